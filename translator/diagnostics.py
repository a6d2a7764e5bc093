"""What we tell users about their files: a place, a cause and a way out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Place:
    """A position in a user's file. Lines and columns count characters from 1."""

    path: Path
    line: int
    column: int = 1
    source_line: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Diagnostic:
    place: Place
    code: str
    text: str
    rewrite: str = ""
    severity: Literal["error", "warning"] = "error"
    calls: tuple[Place, ...] = ()  # the calls that led to `place`, innermost first

    @property
    def headline(self) -> str:
        return f"{self.place}: {self.severity}[{self.code}]: {self.text}"

    def __str__(self) -> str:
        lines = [self.headline]
        if source := self.place.source_line.rstrip():
            before_caret = source[: self.place.column - 1].expandtabs(4)
            lines += [f"    {source.expandtabs(4)}", f"    {' ' * len(before_caret)}^"]
        lines += [f"  called from {call}: {call.source_line.strip()[:100]}" for call in self.calls]
        if self.rewrite:
            lines.append("  help: " + self.rewrite.replace("\n", "\n        "))
        return "\n".join(lines)


class Refusal(Exception):
    """The input cannot be translated. Holds every problem found, warnings too."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))
