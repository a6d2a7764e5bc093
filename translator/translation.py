"""From a kernel's signature to its generated files."""

import gc
import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ndport.translator.backends.output import Output
from ndport.translator.choices import Choices, Parameter
from ndport.translator.diagnostics import Diagnostic
from ndport.translator.options import TARGETS, Options
from ndport.translator.signature import Signature

_RECURSION_LIMIT = 10_000  # the evaluator takes several frames for each level of the user's code
_BACKENDS = {"native": TARGETS, "cuda": ("cuda",), "numba": ("numba",)}


@dataclass(frozen=True)
class Translation:
    signature: Signature  # completed with what the kernel writes and returns
    files: Mapping[str, str]  # file name -> text: sources, headers and the binding
    warnings: tuple[Diagnostic, ...]
    parameters: tuple[Parameter, ...] = ()  # the choices that were made


def translate(signature: Signature, options: Options) -> Translation:
    """Translate one build of a kernel, or raise `Refusal` with all of its problems."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    choices = Choices(signature.source, options.settings)
    outputs: list[Output] = []
    with _without_cycle_collection():
        for name, family in _BACKENDS.items():
            if targets := tuple(target for target in options.targets if target in family):
                backend = importlib.import_module(f"ndport.translator.backends.{name}")
                outputs.append(backend.build(signature, replace(options, targets=targets), choices))
    return Translation(
        outputs[0].signature,
        {name: text for output in outputs for name, text in output.files.items()},
        tuple(dict.fromkeys(warning for output in outputs for warning in output.warnings)),
        choices.parameters,
    )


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
