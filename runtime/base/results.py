"""What the commands report: one result for each kernel, configuration, target and preset."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from ndport.translator.diagnostics import Diagnostic

Status: TypeAlias = Literal[
    "ok",
    "refused",
    "build-failed",
    "mismatch",
    "inconclusive",
    "crashed",
    "timeout",
    "reference-failed",
    "skipped",
]


def debugging() -> bool:
    """Whether ndport's own faults should end in a traceback instead of a result."""
    return os.environ.get("NDPORT_DEBUG", "") not in ("", "0")


class Failure(Exception):
    """Ends the work on one result with a status. The command goes on to the next."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status: Status = status
        self.message = message

    def __str__(self) -> str:
        return f"{self.status}: {self.message}"

    def amended(self, ending: str) -> Self:
        """The same kind of failure, with more at the end of its message."""
        return type(self)(self.status, self.message + ending)


class SetupError(Exception):
    """A missing tool or an unusable folder. It ends the whole command."""


@dataclass(frozen=True)
class Result:
    """How one target of one build fared. `--json` prints these fields."""

    kernel: str  # the manifest's path without its extension
    configuration: str | None
    target: str
    precision: str
    preset: str | None = None
    status: Status = "ok"
    message: str = ""
    warnings: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    files: tuple[Path, ...] = ()

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "skipped")

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "files": [str(path) for path in self.files],
            "diagnostics": [
                {
                    "path": str(diagnostic.place.path),
                    "line": diagnostic.place.line,
                    "column": diagnostic.place.column,
                    "end": diagnostic.place.end,
                    "severity": diagnostic.severity,
                    "code": diagnostic.code,
                    "text": diagnostic.text,
                    "rewrite": diagnostic.rewrite,
                }
                for diagnostic in self.diagnostics
            ],
        }
