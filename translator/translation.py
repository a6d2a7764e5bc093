"""From a kernel's signature to its generated files."""

import gc
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.options import Options
from ndport.translator.passes.pipeline import lower
from ndport.translator.signature import Signature
from ndport.translator.targets.render import render

_RECURSION_LIMIT = 10_000  # the evaluator takes several frames for each level of the user's code


@dataclass(frozen=True)
class Translation:
    signature: Signature  # completed with what the kernel writes and returns
    files: Mapping[str, str]  # file name -> text: sources, headers and the binding
    warnings: tuple[Diagnostic, ...]


def translate(signature: Signature, options: Options) -> Translation:
    """Translate one build of a kernel, or raise `Refusal` with all of its problems."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    with _without_cycle_collection():
        program, warnings = evaluate_kernel(signature, options)
        return Translation(program.signature, render(lower(program, options), options), warnings)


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
