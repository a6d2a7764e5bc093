"""From a kernel's signature to its generated files."""

import gc
import importlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from types import ModuleType

from ndport.translator.choices import MODULE, Choices, Parameter
from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.ir.statements import Program
from ndport.translator.options import FRAMEWORKS, TARGETS, Options, Settings
from ndport.translator.recursion_limit import deep_recursion, in_one_chunk
from ndport.translator.signature import Signature
from ndport.translator.targets.common.output import Lowered, Output

_BACKENDS: dict[str, tuple[str, ...]] = {"native": TARGETS, "cuda": ("cuda",), "numba": ("numba",)}
_BACKENDS |= {"python": FRAMEWORKS, "pluto": ("pluto",), "isopar": ("cpp_isopar",)}


@dataclass(frozen=True)
class Translation:
    signature: Signature  # completed with what the kernel writes and returns
    files: Mapping[str, str]  # file name -> text: sources, headers and the binding
    warnings: tuple[Diagnostic, ...]
    parameters: tuple[Parameter, ...] = ()  # the choices that were made
    lowered: Mapping[str, Lowered] = field(default_factory=dict)  # by target, if they were kept
    shares: Mapping[str, object] = field(default_factory=dict)  # by back end


@deep_recursion()
def translate(signature: Signature, options: Options) -> Translation:
    """Translate one build of a kernel, or raise `Refusal` with all of its problems."""
    outputs: list[Output] = []
    parameters: list[Parameter] = []
    lowered: dict[str, Lowered] = {}
    shares: dict[str, object] = {}
    with _without_cycle_collection():
        for name, shared in _programs(options):
            choices = Choices(signature.source, shared.settings)
            output = in_one_chunk(
                partial(_backend(name).build, _tuned(signature, choices), shared, choices)
            )
            outputs.append(output)
            parameters += choices.parameters
            shares |= {name: output.share} if output.share else {}
            if options.keep_programs and output.lowered:
                lowered |= dict.fromkeys(shared.targets, output.lowered)
    return Translation(
        outputs[0].signature,
        _files(outputs, options),
        tuple(dict.fromkeys(warning for output in outputs for warning in output.warnings)),
        tuple(dict.fromkeys(parameters)),
        lowered,
        shares,
    )


@deep_recursion()
def shared_files(
    builds: Sequence[tuple[Signature, Translation | None]], options: Options
) -> dict[str, str]:
    """The Python siblings that serve all these builds, some of which may be translated already."""
    files: dict[str, str] = {}
    for name in ("numba", "python"):
        if targets := tuple(target for target in options.targets if target in _BACKENDS[name]):
            parts = [(signature, done and done.shares.get(name)) for signature, done in builds]
            make = partial(_backend(name).shared_file, parts, replace(options, targets=targets))
            with _without_cycle_collection():
                files |= in_one_chunk(make)
    return files


def _backend(name: str) -> ModuleType:
    return importlib.import_module(f"ndport.translator.targets.{name}.backend")


def _tuned(signature: Signature, choices: Choices) -> Signature:
    """With the values chosen for the module's constants. The first of each is the source's own."""
    tuned = {}
    for name, (own, *others) in signature.tunables.items():
        if (chosen := choices.choose(MODULE, name, own, others, variant=True)) != own:
            tuned[name] = chosen
    return replace(signature, tuned=tuned) if tuned else signature


@deep_recursion()
def evaluate(signature: Signature, options: Options) -> tuple[Program, tuple[Diagnostic, ...]]:
    """The frontend alone: the program before any pass, and its warnings."""
    from ndport.translator.frontend.kernel import evaluate_kernel

    with _without_cycle_collection():
        return evaluate_kernel(signature, options)


def _programs(options: Options) -> Iterator[tuple[str, Options]]:
    """A back end and its options, for each set of targets that can share one program."""
    special = dict(options.target_settings)
    for name, family in _BACKENDS.items():
        groups: dict[tuple[Settings, bool], list[str]] = {}
        for target in options.targets:
            if target in family:
                has_arrays = options.is_readable and target == "fortran"
                key = special.get(target, options.settings), has_arrays
                groups.setdefault(key, []).append(target)
        style = options.style if family is TARGETS else "fast"
        for (settings, _), targets in groups.items():
            yield name, replace(options, targets=tuple(targets), settings=settings, style=style)


def _files(outputs: Sequence[Output], options: Options) -> dict[str, str]:
    from ndport.translator.targets.common.interface import merged_binding
    from ndport.translator.targets.common.line_directives import with_directives

    files = {name: text for output in outputs for name, text in output.files.items()}
    signature = outputs[0].signature
    binding = f"{signature.base}_binding.json"
    if len(bindings := [one.files[binding] for one in outputs if binding in one.files]) > 1:
        if (merged := merged_binding(bindings)) is None:
            text = "these targets number their errors differently, and cannot share one binding"
            rewrite = "translate each target into a folder of its own, with -t and -o"
            raise Refusal(Diagnostic(Place(signature.source, 1), "name-clash", text, rewrite))
        files[binding] = merged
    if options.line_directives:
        return {name: with_directives(name, text) for name, text in files.items()}
    return files


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """The IR is millions of acyclic objects; searching them for cycles would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
