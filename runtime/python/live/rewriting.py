"""A function's lines, moved to the left margin and with some expressions replaced."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ndport.runtime.python.live.definitions import Definition
from ndport.translator.diagnostics import Place


@dataclass(frozen=True)
class Line:
    text: str
    origin: Place | None = None  # where the user's text that it starts with stands
    is_in_string: bool = False  # so its indentation is data

    def indented(self) -> "Line":
        if self.is_in_string:
            return self
        origin = self.origin and replace(self.origin, column=self.origin.column - 4)
        return Line(self.text and f"    {self.text}", origin)


def function_lines(found: Definition, name: str, edits: Mapping[ast.expr, str]) -> list[Line]:
    """The function under a new name, without its decorators."""
    node = found.node
    first, start = node.lineno, found.column(node.lineno, node.col_offset)
    texts = list(found.lines[first - 1 : node.end_lineno])
    if isinstance(node, ast.Lambda):
        texts[-1] = texts[-1].encode()[: node.end_col_offset].decode() + ")"
    for old in sorted(edits, key=lambda old: (old.lineno, old.col_offset), reverse=True):
        top, bottom = old.lineno - first, (old.end_lineno or old.lineno) - first
        before = texts[top][: found.column(old.lineno, old.col_offset)]
        after = texts[bottom][found.column(bottom + first, old.end_col_offset or 0) :]
        # Brackets keep the number of lines.
        edited = edits[old] if top == bottom else "(" + edits[old] + "\n" * (bottom - top) + ")"
        texts[top : bottom + 1] = (before + edited + after).split("\n")
    margin = texts[0][:start] if texts[0][:start].isspace() else ""
    lines, in_strings = [], _lines_in_strings(node)
    for number, text in enumerate(texts, first):
        cut = start if number == first else len(margin) * text.startswith(margin)
        cut *= number not in in_strings
        origin = Place(found.path, number, cut + 1, found.lines[number - 1])
        lines.append(Line(text[cut:], origin, number in in_strings))
    head = f"{name} = ({lines[0].text}"
    if isinstance(node, ast.FunctionDef):
        head = re.sub(r"def\s+\w+", f"def {name}", lines[0].text, count=1)
    return [replace(lines[0], text=head), *lines[1:]]


def _lines_in_strings(function: ast.AST) -> set[int]:
    """Those that continue a string, other than a docstring."""
    nodes = list(ast.walk(function))
    unused = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return {
        number
        for node in nodes
        if isinstance(node, ast.Constant | ast.JoinedStr) and node not in unused
        for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)
    }
