"""What we tell users about their files: a place, a cause and a way out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

_CONTEXT = 160  # characters on each side of the caret


@dataclass(frozen=True)
class Place:
    """A position in a user's file. Lines and columns count characters from 1."""

    path: Path
    line: int
    column: int = 1
    source_line: str = ""
    # The line and column just past what stands here, if that is known.
    end: tuple[int, int] | None = field(default=None, compare=False)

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
            lines += _excerpt(source, self.place)
        lines += [f"  called from {call}: {call.source_line.strip()[:100]}" for call in self.calls]
        if self.rewrite:
            lines.append("  help: " + self.rewrite.replace("\n", "\n        "))
        return "\n".join(lines)


def _excerpt(source: str, place: Place) -> list[str]:
    """The line, with the span underlined. Of a very long line, only the part around its start."""
    before, after = source[: place.column - 1], source[place.column - 1 :]
    line, column = place.end or (place.line, place.column + 1)
    marked = after[:_CONTEXT][: column - place.column if line == place.line else None]
    if len(before) > _CONTEXT:
        before = "..." + before[-_CONTEXT:]
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT] + "..."
    # A control character would act on the terminal.
    shown = "".join(c if c.isprintable() else "?" for c in (before + after).expandtabs(4))
    start, stop = (len(each.expandtabs(4)) for each in (before, before + marked))
    return [f"    {shown}", f"    {' ' * start}{'^' * max(stop - start, 1)}"]


class Refusal(Exception):
    """The input cannot be translated. Holds every problem found, warnings too."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))
