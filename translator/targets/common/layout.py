"""Lines of bounded width: statements, comments and string literals."""

import re
import textwrap
from collections.abc import Iterable, Iterator

WIDTH = 100
# Deeper nests stay at this column, so that a line always has room for a name.
DEEPEST_INDENT = 56

# What it costs to break beside each token. Among equally nested places the cheapest wins.
_BREAK_BEFORE = {
    **dict.fromkeys((" ? ", " : ", " bind(", " result(", " initializer("), 1),
    **dict.fromkeys((" if (", " private(", " reduction(", " collapse(", " schedule("), 1),
    **dict.fromkeys((" || ", " .or. "), 2),
    **dict.fromkeys((" && ", " .and. "), 3),
    **dict.fromkeys((" == ", " != ", " /= ", " < ", " <= ", " > ", " >= "), 4),
    **dict.fromkeys((" + ", " - ", " | ", " ^ ", " & ", " // "), 5),
    **dict.fromkeys((" * ", " / ", " % "), 6),
}
_BREAK_AFTER = {"; ": 0, ", ": 0, " = ": 7, " += ": 7, " -= ": 7, "**": 7, "*": 6, "/": 6, " ": 48}
_TOKEN = re.compile(
    r'"(?:[^"\\]|\\.)*"|[][(){}]|\(\*|'
    + "|".join(map(re.escape, sorted({*_BREAK_BEFORE, *_BREAK_AFTER}, key=len, reverse=True)))
)


def _breaks(text: str) -> Iterator[tuple[int, int, int]]:
    """(position, cost, position of the enclosing bracket or -1) of each place to break."""
    brackets = [-1]
    for match in _TOKEN.finditer(text):
        token, nesting = match.group(), 10 * len(brackets)
        if token in _BREAK_BEFORE:
            yield match.start(), nesting + _BREAK_BEFORE[token], brackets[-1]
        # A star after a space or a colon is part of a declaration.
        elif token in _BREAK_AFTER and (token != "*" or text[match.start() - 1] not in " (:"):
            yield match.end(), nesting + _BREAK_AFTER[token], brackets[-1]
        if token[-1] in "([{":
            brackets.append(match.end() - 1)
            yield match.end(), nesting + 25, -1
        elif token in ")]}" and len(brackets) > 1:
            brackets.pop()
            yield match.end(), nesting + 80, -1


def wrap(text: str, indent: int, tail: str = "", head: str = "", width: int = WIDTH) -> list[str]:
    """Break a statement at its loosest joints. Continued lines end and start as given."""
    indent = min(indent, DEEPEST_INDENT)
    if indent + len(text) <= width:
        return [" " * indent + text]
    breaks = [place for place in _breaks(text) if place[0] < len(text.rstrip(");{ "))]
    lines: list[str] = []
    start, following, margin = 0, 0, " " * indent
    # Lines align under their bracket only where a parameter with the longest name still fits.
    rightmost = min(width // 2, width - 28 - max(map(len, re.findall(r"\w*", text))))
    columns: dict[int, int] = {}  # where the contents of each bracket begin
    while len(margin) + len(text) - start > width:
        while following < len(breaks) and breaks[following][0] <= start:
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
            cost += 20 if len(margin) - indent + used < (width - indent) // 3 else 0
            if least is None or cost <= least:
                best, least = breaks[at], cost
        position, _, bracket = best
        for match in re.finditer(r"[([]", text[start:position]):
            columns[start + match.start()] = len(margin) + match.end()
        lines.append(margin + text[start:position].rstrip() + tail)
        column = columns.get(bracket, width)
        if head or column > rightmost:
            column = indent if head else indent + 4
        margin = " " * column + head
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
    runs: list[str] = []
    for item in items:
        if runs and len(runs[-1]) + len(item) + 2 <= room:
            runs[-1] += ", " + item
        else:
            runs.append(item)
    return runs


def pack(text: str, width: int) -> list[str]:
    """A Fortran statement in the fewest lines, which may end inside a name."""
    room = width - 2
    parts = [text[start : start + room] for start in range(0, len(text), room)]
    return "&\n&".join(parts).splitlines()
