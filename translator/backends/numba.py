"""The Numba sibling: one Python file for all builds of a kernel."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ndport.translator.backends.output import Output
from ndport.translator.backends.python_signature import for_python
from ndport.translator.choices import Choices
from ndport.translator.diagnostics import Diagnostic, Refusal
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.ir.statements import Program
from ndport.translator.options import Options
from ndport.translator.passes.chain_sweeps import chain_sweeps
from ndport.translator.passes.pipeline import lower
from ndport.translator.passes.place_memory import place_memory
from ndport.translator.passes.select_products import select_products
from ndport.translator.signature import Signature
from ndport.translator.targets.numba.definition import Definition
from ndport.translator.targets.numba.file import render
from ndport.translator.targets.numba.wrapper import Variant


def build(signature: Signature, options: Options, choices: Choices) -> Output:
    # Refusals, warnings and the signature are those of every other target.
    program, warnings = _evaluated(signature, options)
    definition = Definition(signature)
    variant, remarks = _variant(signature, definition, options, choices, program)
    return Output(program.signature, render(definition, [variant], options), warnings + remarks)


def shared_file(signatures: Sequence[Signature], options: Options) -> dict[str, str]:
    """The file for those of several builds that translate. Its arguments' types pick one."""
    definition = Definition(signatures[0])
    choices = Choices(signatures[0].source, options.settings)
    variants = []
    for signature in signatures:
        with suppress(Refusal):  # that build reports it
            variants.append(_variant(signature, definition, options, choices)[0])
    return render(definition, variants, options)


def _evaluated(signature: Signature, options: Options) -> tuple[Program, tuple[Diagnostic, ...]]:
    """Numba has products but no raw LAPACK, so solvers are our own loops."""
    return evaluate_kernel(signature, replace(options, blas=False))


def _variant(
    signature: Signature,
    definition: Definition,
    options: Options,
    choices: Choices,
    evaluated: Program | None = None,
) -> tuple[Variant, tuple[Diagnostic, ...]]:
    def attempt(returns: bool) -> Variant:
        ours, sizes = for_python(signature, returns)
        program = evaluated if evaluated and ours == signature else _evaluated(ours, options)[0]
        # Numba frees its own arrays, and cannot vectorise the tiles of the packed product.
        without = [place_memory, chain_sweeps, *([] if options.blas else [select_products])]
        return Variant(lower(program, options, choices, without), sizes)

    if not definition.returns:
        return attempt(returns=False), ()
    try:
        return attempt(returns=True), ()
    except Refusal as refusal:
        cause = refusal.diagnostics[0]
    variant = attempt(returns=False)
    _require_sizes(variant, cause)
    text = f"the Numba function returns only the manifest's outputs, because {cause.text}"
    return variant, (Diagnostic(cause.place, "numba-result", text, cause.rewrite, "warning"),)


def _require_sizes(variant: Variant, cause: Diagnostic) -> None:
    """Raise unless a caller's arguments decide the shape of every output."""
    signature = variant.program.signature
    known = {*signature.inputs, *variant.sizes}
    if any(not each.is_pointer and each.name not in known for each in signature.arguments):
        raise Refusal(cause)
