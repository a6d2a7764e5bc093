"""The Numba sibling: one Python file for all builds of a kernel."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ndport.translator import result_forms as forms
from ndport.translator.choices import Choices
from ndport.translator.diagnostics import Diagnostic, Refusal
from ndport.translator.frontend.kernel import GENERAL_VERSION_LIMIT, evaluate_kernel
from ndport.translator.ir.statements import Call, Check, Program
from ndport.translator.ir.traverse import walk
from ndport.translator.options import Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.driver import run_passes
from ndport.translator.signature import Signature
from ndport.translator.targets.common.output import Output
from ndport.translator.targets.numba.definition import Definition
from ndport.translator.targets.numba.file import render
from ndport.translator.targets.numba.python_signature import flat_results, for_python, require_sizes
from ndport.translator.targets.numba.results import can_print
from ndport.translator.targets.numba.wrapper import Variant

_NOTHING = forms.Constant(None)
_Returning = tuple[Program, forms.Returns]


def build(signature: Signature, options: Options, choices: Choices) -> Output:
    # Refusals, warnings and the signature are those of every other target.
    program, warnings = _evaluated(signature, options)
    definition = Definition(signature)
    variant, remarks = _variant(signature, definition, options, choices, program)
    warnings = tuple(dict.fromkeys(warnings + remarks))
    return Output(
        program.signature, render(definition, [variant], options), warnings, share=variant
    )


def shared_file(
    builds: Sequence[tuple[Signature, Variant | None]], options: Options
) -> dict[str, str]:
    """The file for those of several builds that translate. Its arguments' types pick one."""
    definition = Definition(builds[0][0])
    choices = Choices(builds[0][0].source, options.settings)
    variants = []
    for signature, known in builds:
        with suppress(Refusal):  # that build reports it
            variants.append(known or _variant(signature, definition, options, choices)[0])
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
    """`evaluated` is the program of `signature`, if it is at hand."""
    remarks: list[Diagnostic] = []
    found = general = None
    if definition.returns:
        ours, sizes = for_python(signature, returns=True)
        try:
            found, general = _returning(ours, options, remarks)
        except Refusal as refusal:
            cause = refusal.diagnostics[0]
            text = f"the Numba function returns only the manifest's outputs: {cause.text}"
            remarks.append(Diagnostic(cause.place, "numba-result", text, cause.rewrite, "warning"))
    if found is None:
        ours, sizes = for_python(signature, returns=False)
        program = evaluated if evaluated and ours == signature else _evaluated(ours, options)[0]
        found = program, flat_results(program.signature)
        require_sizes(program, sizes)

    def lowered(program: Program, returns: forms.Returns) -> Variant:
        return Variant(run_passes(pipeline.NUMBA, program, options, choices), sizes, returns)

    return replace(lowered(*found), general=general and lowered(*general)), tuple(remarks)


def _returning(
    signature: Signature, options: Options, remarks: list[Diagnostic]
) -> tuple[_Returning, _Returning | None]:
    """The program for calls like the presets, and one for the others if it leaves any."""
    program, returns = usual = _with_any_result(signature, options, remarks)
    guards = [each.failure.text for each in program.entry.body if isinstance(each, Check)]
    if guards and _is_small(program):
        with suppress(Refusal):  # with no preset, there is no guard
            return usual, _with_any_result(replace(signature, presets={}), options, remarks)
    if guards and len(returns.cases) == 1 and _is_flat(returns.cases[0]):
        with suppress(Refusal):
            program, _ = _evaluated(signature, options)
            return (program, flat_results(program.signature)), None
    for guard in guards:
        text = f"the Numba function raises for other calls: {guard}"
        rewrite = "return arrays and numbers that every path computes, or add a preset"
        remarks.append(Diagnostic(program.place, "numba-result", text, rewrite, "warning"))
    return usual, None


def _with_any_result(
    signature: Signature, options: Options, remarks: list[Diagnostic]
) -> _Returning:
    program, _ = _evaluated(replace(signature, returns=forms.Returns()), options)
    assert program.signature.returns is not None
    if not all(map(can_print, forms.all_forms(program.signature.returns))):
        text = "it cannot rebuild a dict, a set or a list of tuples whose size the run decides"
        raise Refusal(Diagnostic(program.place, "unsupported", text, "return arrays"))
    return program, program.signature.returns


def _is_small(program: Program) -> bool:
    """Whether a second version is worth its time. Without hopes, each call would be inlined."""
    statements = [x for procedure in program.procedures for x in walk(procedure.body)]
    calls = sum(isinstance(each, Call) for each in statements)
    return len(statements) * max(calls, 1) <= GENERAL_VERSION_LIMIT


def _is_flat(form: forms.Form) -> bool:
    """Whether the outputs of the C ABI can say it."""
    match form:
        case forms.Container("tuple" | "list", _, items):
            return bool(items) and all(
                isinstance(each, forms.Given | forms.Number | forms.Fresh) for each in items
            )
    return isinstance(form, forms.Given | forms.Number | forms.Fresh) or form == _NOTHING
