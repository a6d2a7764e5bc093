"""What a back end gives."""

from collections.abc import Mapping
from dataclasses import dataclass

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.signature import Signature


@dataclass(frozen=True)
class Output:
    signature: Signature  # completed with what the kernel writes and returns
    files: Mapping[str, str]  # file name -> text
    warnings: tuple[Diagnostic, ...]
