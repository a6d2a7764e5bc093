"""The siblings for CuPy, JAX, Pythran and DaCe, which all start from one readable program."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ndport.translator.choices import Choices
from ndport.translator.diagnostics import Diagnostic, Refusal
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.ir.statements import Program
from ndport.translator.options import Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.driver import Pipeline, run_passes
from ndport.translator.passes.siblings.inline_helpers import inline_kernel, inlined_length
from ndport.translator.signature import Signature
from ndport.translator.targets.common.comments import settle_comments
from ndport.translator.targets.common.legalise import legalise
from ndport.translator.targets.common.output import Output
from ndport.translator.targets.numba.definition import Definition
from ndport.translator.targets.numba.python_signature import flat_results, for_python, require_sizes
from ndport.translator.targets.numba.wrapper import Variant
from ndport.translator.targets.python.cupy import CupyFile
from ndport.translator.targets.python.dace import dace_file, require_fixed_memory
from ndport.translator.targets.python.jax import JaxFile, obstacle
from ndport.translator.targets.python.pythran import PythranFile

# Statements. A helper's shapes may only be bounded in its caller, but JAX traces each copy anew.
_MOST_INLINED = 2000


def build(signature: Signature, options: Options, choices: Choices) -> Output:
    options = _plain(options)
    one = _Build(signature, options, choices)
    # The signature is that of every other target.
    is_same = for_python(signature, returns=False)[0] == signature
    completed = (one.program if is_same else evaluate_kernel(signature, options)[0]).signature
    files = _files([one], options)
    return Output(completed, files, tuple(dict.fromkeys(one.warnings)), share=one)


def shared_file(
    wanted: Sequence[tuple[Signature, "_Build | None"]], options: Options
) -> dict[str, str]:
    """The files for those of several builds that translate."""
    options, builds = _plain(options), list[_Build]()
    for signature, known in sorted(wanted, key=lambda each: each[0].precision != "fp64"):
        if not (builds and options.targets == ("pythran",)):
            with suppress(Refusal):  # that build reports it
                builds.append(known or _Build(signature, options, Choices(signature.source)))
    return _files(builds, options)


def _plain(options: Options) -> Options:
    return replace(options, style="readable", openmp=False, blas=False)


class _Build:
    def __init__(self, signature: Signature, options: Options, choices: Choices) -> None:
        self._options, self._choices = options, choices
        self.definition = Definition(signature)
        ours, self._sizes = for_python(signature, returns=False)
        program, warnings = evaluate_kernel(ours, options)
        require_sizes(program, self._sizes)
        self.warnings = list(warnings)
        self.program = run_passes(pipeline.READABLE, program, options, choices)
        results = program.signature.results
        if self.definition.returns and not (results and all(results)):
            self._warn(
                "the sibling returns only the manifest's outputs", "list them all in output_args"
            )

    def _warn(self, text: str, rewrite: str) -> None:
        self.warnings.append(Diagnostic(self.program.place, "sibling", text, rewrite, "warning"))

    def lowered(self, steps: Pipeline, program: Program | None = None) -> Program:
        return run_passes(steps, program or self.program, self._options, self._choices)

    def variant(self, program: Program) -> Variant:
        return Variant(program, self._sizes, flat_results(program.signature))

    def for_jax(self) -> Program:
        """A program that a `jit` can trace, or failing that, one whose loops Python runs."""
        arrays = self.lowered(pipeline.ARRAYS)
        attempts = [pipeline.JITTED, (*pipeline.INLINED, *pipeline.JITTED)]
        for steps in attempts[: 1 + (inlined_length(arrays) <= _MOST_INLINED)]:
            if not (stuck := obstacle(jitted := self.lowered((*steps, *pipeline.NAMED), arrays))):
                return jitted
        text = "the JAX sibling is not jitted, and is slow: it recurses, or the run decides a shape"
        rewrite = "keep shapes fixed, and choose elements with a mask and np.where"
        assert stuck
        place = stuck.origins[-1] if stuck.origins else self.program.place
        self.warnings.append(Diagnostic(place, "sibling", text, rewrite, "warning"))
        return self.lowered(pipeline.NAMED, arrays)


def _files(builds: Sequence[_Build], options: Options) -> dict[str, str]:
    first = builds[0]
    definition, texts = first.definition, dict[str, str]()
    for target in options.targets:
        match target:
            case "cupy":
                variants = [x.variant(x.lowered(pipeline.ARRAYS + pipeline.NAMED)) for x in builds]
                texts[target] = CupyFile(definition, variants).text()
            case "jax":
                texts[target] = JaxFile(definition, [x.variant(x.for_jax()) for x in builds]).text()
            case "pythran":  # it exports one precision
                variant = first.variant(first.lowered(pipeline.PYTHRAN))
                texts[target] = PythranFile(definition, variant).text()
            case "dace":
                for each in builds:
                    require_fixed_memory(each.program)
                legal = (settle_comments(legalise(each.lowered(pipeline.DACE))) for each in builds)
                texts[target] = dace_file(definition, list(map(inline_kernel, legal)))
    return {f"{first.program.signature.kernel}_{name}.py": text for name, text in texts.items()}
