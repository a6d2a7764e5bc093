"""Lines of Python. A statement may only be broken inside brackets, and indentation is syntax."""

import json
from collections.abc import Iterable
from typing import TypeAlias

from ndport.translator.targets.common import layout
from ndport.translator.targets.common.breaks import enclosed, listed, plain, unbroken

Lines: TypeAlias = list[str]


def indented(lines: Lines) -> Lines:
    return [line and f"    {line}" for line in lines or ["pass"]]


def bracketed(head: str, inside: str, tail: str, depth: int) -> Lines:
    """`head` ends with an opening bracket. The lines will stand `depth` levels deep."""
    room = max(layout.WIDTH - 4 * depth, layout.WIDTH // 2)
    if len(whole := plain(head + inside + tail)) <= room:
        return [whole]
    first, *rest = layout.wrap(inside, 0, width=room - 4)
    return [head, *indented([first, *(_flush(line) for line in rest)]), tail]


def _flush(line: str) -> str:
    return line.lstrip() if len(line) - len(line.lstrip()) == 4 else line


def statement(head: str, value: str, tail: str, depth: int) -> Lines:
    """A statement around one expression, which gets brackets if it needs several lines."""
    if len(whole := plain(head + value + tail)) <= layout.WIDTH - 4 * depth:
        return [whole]
    return bracketed(head + "(", value, ")" + tail, depth)


def string(text: str) -> str:
    """Adjacent literals that join to the text."""
    literals = (json.dumps(piece, ensure_ascii=False) for piece in layout.pieces(text))
    return " ".join(map(unbroken, literals))


def verbatim(code: str) -> str:
    """Code of the user's, which may break at any space unless it has a string."""
    return unbroken(code) if "'" in code or '"' in code else code


def exact_string(text: str) -> str:
    """One literal that keeps every character."""
    return unbroken('"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"')


def docstring(text: str) -> Lines:
    lines = [layout.printable(line).rstrip() for line in text.strip().splitlines()]
    lines = [line.replace("\\", "\\\\").replace('"""', '\\"\\"\\"') for line in lines]
    match lines:
        case []:
            return []
        case [only] if not only.endswith('"'):
            return [f'"""{only}"""']
    return [f'"""{lines[0]}', *lines[1:], '"""']


def comments(lines: Iterable[str], depth: int) -> Lines:
    return [line.lstrip() for line in layout.comment(lines, "#", 4 * depth)]


def tuple_of(items: list[str]) -> str:
    return enclosed(listed(*items) + "," * (len(items) == 1))
