"""From a kernel's signature to its generated files."""

from collections.abc import Mapping
from dataclasses import dataclass

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.options import Options
from ndport.translator.passes.pipeline import lower
from ndport.translator.signature import Signature
from ndport.translator.targets.render import render


@dataclass(frozen=True)
class Translation:
    signature: Signature  # completed with what the kernel writes and returns
    files: Mapping[str, str]  # file name -> text: sources, headers and the binding
    warnings: tuple[Diagnostic, ...]


def translate(signature: Signature, options: Options) -> Translation:
    """Translate one build of a kernel, or raise `Refusal` with all of its problems."""
    program, warnings = evaluate_kernel(signature, options)
    return Translation(program.signature, render(lower(program, options), options), warnings)
