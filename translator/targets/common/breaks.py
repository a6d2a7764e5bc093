"""How a printer says where a line may break.

These functions join pieces of code, and leave invisible marks at the joints. `layout.wrap` breaks a
long line at the cheapest marks and drops the rest, so it needs to know no language's syntax. A
plain space is a place of last resort, and text that must keep its spaces is made `unbroken`.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple


class Joint(IntEnum):
    """What it costs to break at a place. Each bracket around the place adds `NESTING`."""

    LIST = 0
    CLAUSE = 1  # and the parts of a conditional expression
    OR = 2
    AND = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    ASSIGNMENT = 7
    POWER = 8
    AFTER_OPENING = 25
    SPACE = 48
    AFTER_CLOSING = 80


NESTING = 10

# Unicode reserves these code points for a program's own use, so no text of the user's has them.
_OPEN, _CLOSE, _FIXED_SPACE = "\ufdd0", "\ufdd1", "\ufdd2"
_MARKS = {joint: chr(0xFDD3 + number) for number, joint in enumerate(Joint)}
_JOINTS = {mark: joint for joint, mark in _MARKS.items()}
_INVISIBLE = re.compile(f"[{_OPEN}{_CLOSE}{''.join(_JOINTS)}]")
_PLACES = re.compile(f"{_INVISIBLE.pattern}| ")


def unbroken(text: str) -> str:
    return text.replace(" ", _FIXED_SPACE)


def before(sign: str, joint: Joint) -> str:
    """An operator or keyword, with its spaces, that may start a line."""
    return _MARKS[joint] + unbroken(sign)


def after(sign: str, joint: Joint) -> str:
    """One that may end a line."""
    return unbroken(sign) + _MARKS[joint]


COMMA, PLUS = after(", ", Joint.LIST), before(" + ", Joint.SUM)


def listed(*items: str) -> str:
    return COMMA.join(items)


def enclosed(text: str, brackets: str = "()") -> str:
    return f"{brackets[0]}{_OPEN}{text}{brackets[1]}{_CLOSE}"


def called(function: str, *arguments: str) -> str:
    return function + enclosed(listed(*arguments))


def indexed(array: str, *indices: str) -> str:
    return array + enclosed(listed(*indices), "[]")


def assigned(target: str, value: str, sign: str = "=") -> str:
    return target + after(f" {sign} ", Joint.ASSIGNMENT) + value


def clauses(*parts: str) -> str:
    """The parts of a directive or a heading."""
    return before(" ", Joint.CLAUSE).join(parts)


def at_commas(line: str) -> str:
    """A line of a support routine, which is written by hand and may break inside its brackets."""
    if '"' in line or "//" in line:
        return unbroken(line)
    return line.replace(", ", COMMA).replace("(", "(" + _OPEN).replace(")", ")" + _CLOSE)


def plain(text: str) -> str:
    """The text as it is printed."""
    return text if text.isascii() else _INVISIBLE.sub("", text).replace(_FIXED_SPACE, " ")


class Break(NamedTuple):
    """A place where a line may break."""

    position: int  # in the plain text
    cost: int
    inside: int  # where the contents of the enclosing bracket start, or -1


def places(text: str) -> Iterator[Break]:
    """Where the text may break, from left to right."""
    starts, hidden = [-1], 0
    for match in _PLACES.finditer(text):
        mark, nesting = match.group(), NESTING * len(starts)
        hidden += mark != " "
        position = match.end() - hidden
        if mark == _OPEN:
            starts.append(position)
            yield Break(position, nesting + Joint.AFTER_OPENING, -1)
        elif mark == _CLOSE:
            del starts[max(len(starts) - 1, 1) :]
            yield Break(position, nesting + Joint.AFTER_CLOSING, -1)
        else:
            yield Break(position, nesting + _JOINTS.get(mark, Joint.SPACE), starts[-1])
