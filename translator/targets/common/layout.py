"""Lines of bounded width: statements, comments and string literals."""

import re
import textwrap
from collections.abc import Iterable

from ndport.translator.targets.common.breaks import listed, places, plain

WIDTH = 100
# Deeper nests stay at this column, so that a line always has room for a name.
DEEPEST_INDENT = 56
_SHORT_LINE = 20  # what a break costs more if it leaves two thirds of the line empty


def wrap(marked: str, indent: int, tail: str = "", head: str = "", width: int = WIDTH) -> list[str]:
    """Break a statement at the cheapest of its `breaks`. Continued lines end and start as given."""
    indent, text = min(indent, DEEPEST_INDENT), plain(marked)
    if indent + len(text) <= width:
        return [" " * indent + text]
    # A last line must hold more than punctuation.
    end = len(text.rstrip(");{ "))
    breaks = [place for place in places(marked) if place.position < end]
    lines: list[str] = []
    start, following, margin = 0, 0, " " * indent
    # Lines align under their bracket only where a parameter with the longest name still fits.
    rightmost = min(width // 2, width - 28 - max(map(len, re.findall(r"\w*", text))))
    shifts: dict[int, int] = {}  # for each line's first position, from a position to its column
    while len(margin) + len(text) - start > width:
        while following < len(breaks) and breaks[following].position <= start:
            following += 1
        if following == len(breaks):
            break
        room = width - len(margin) - len(tail)
        best, least = breaks[following], None
        for at in range(following, len(breaks)):
            position, cost, _ = breaks[at]
            used = position - start - (text[position - 1] == " ")
            if used > room:
                break
            cost += _SHORT_LINE if len(margin) - indent + used < (width - indent) // 3 else 0
            if least is None or cost <= least:
                best, least = breaks[at], cost
        position, _, inside = best
        shifts[start] = len(margin) - start
        lines.append(margin + text[start:position].rstrip() + tail)
        shift = next((shifts[first] for first in reversed(shifts) if first < inside), None)
        if head or shift is None or inside + shift > rightmost:
            margin = " " * (indent if head else indent + 4) + head
        else:
            margin = " " * (inside + shift)
        start = position + (text[position] == " ")
    return [*lines, margin + text[start:]]


def printable(text: str) -> str:
    """Text without control characters, which could end a line or reorder it on screen."""
    return "".join(c if c.isprintable() else " " for c in text.expandtabs(4))


def comment(lines: Iterable[str], marker: str, indent: int = 0) -> list[str]:
    """Comment lines that no compiler reads as a directive or joins to the next line."""
    margin = " " * min(indent, DEEPEST_INDENT) + marker
    room = WIDTH - len(margin) - 2
    result = []
    for line in lines:
        text = printable(line).rstrip()
        pieces = [text] if len(text) <= room else textwrap.wrap(text, room, break_on_hyphens=False)
        for piece in pieces:
            guard = "." if piece.endswith(("\\", "??/")) else ""
            result.append(f"{margin} {piece}{guard}".rstrip())
    return result


def pieces(text: str, length: int = 72) -> list[str]:
    """A string cut, at spaces where it has any, into parts that each fit a line."""
    parts = textwrap.wrap(printable(text), length, drop_whitespace=False, break_on_hyphens=False)
    return parts or [""]


def fill(items: Iterable[str], room: int) -> list[str]:
    """The items joined by commas into as few runs of at most `room` characters as possible."""
    runs: list[list[str]] = []
    used = room
    for item in items:
        used += len(plain(item)) + 2
        if used > room:
            runs.append([])
            used = len(plain(item))
        runs[-1].append(item)
    return [listed(*run) for run in runs]


def pack(text: str, width: int) -> list[str]:
    """A Fortran statement in the fewest lines, which may end inside a name."""
    room, text = width - 2, plain(text)
    parts = [text[start : start + room] for start in range(0, len(text), room)]
    return "&\n&".join(parts).splitlines()
