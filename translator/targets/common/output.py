"""What a back end gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.ir.statements import Program
from ndport.translator.signature import Signature


@dataclass(frozen=True)
class Lowered:
    """The program that the printers read, for `explain` and `profile`."""

    program: Program
    render: Callable[[Program], Mapping[str, str]]  # the files of a changed copy of it


@dataclass(frozen=True)
class Output:
    """The files of one back end, and what it learned about the kernel."""

    signature: Signature  # completed with what the kernel writes and returns
    files: Mapping[str, str]  # file name -> text
    warnings: tuple[Diagnostic, ...]
    lowered: Lowered | None = None
    share: object = None  # this build's part of a file that serves several; see `shared_files`
