"""A function's lines, moved to the left margin and with some expressions replaced."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from ndport.runtime.python.live.syntax_cache import cached_syntax
from ndport.translator.diagnostics import Place
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.edits import Edit, id_of, replaced
from ndport.translator.syntax.files import place_of
from ndport.translator.syntax.rewriting import edited_function

FunctionNode: TypeAlias = py.FunctionDef | py.Lambda


@dataclass(frozen=True)
class Definition:
    """The syntax tree of one function, and the file that it is in."""

    path: Path
    node: FunctionNode

    def place(self, node: py.Node) -> Place:
        return place_of(self.path, node)

    def rewritten(
        self, name: str, edits: Sequence[Edit] = (), parameters: str | None = None
    ) -> str:
        """Its text under a new name, at the left margin and without its decorators."""
        text = self.node.span.source.text
        with cached_syntax():
            return edited_function(text, id_of(self.node), name, tuple(edits), parameters)


@dataclass(frozen=True)
class Line:
    """One line of the standalone source."""

    text: str
    origin: Place | None = None  # where the user's text that it starts with stands
    is_in_string: bool = False  # so its indentation is data

    def indented(self) -> "Line":
        if self.is_in_string:
            return self
        origin = self.origin and replace(self.origin, column=self.origin.column - 4)
        return Line(self.text and f"    {self.text}", origin)


def function_lines(
    found: Definition, name: str, new: Mapping[py.Expr, str] | None = None
) -> list[Line]:
    """The function with some expressions replaced. Each line knows where it came from."""
    edits = []
    for old, text in (new or {}).items():
        breaks = "\n" * (old.end_line - old.line)  # so that the number of lines stays
        edits.append(replaced(old, f"({text}{breaks})" if breaks else text))
    start, in_strings = found.place(found.node), _lines_in_strings(found.node)
    originals, lines = found.node.span.source.lines, []
    for number, text in enumerate(found.rewritten(name, edits).split("\n")[:-1], start.line):
        original = originals[min(number, len(originals)) - 1]
        column = start.column if number == start.line else 1 + _indent(original) - _indent(text)
        lines.append(Line(text, Place(found.path, number, column, original), number in in_strings))
    return lines


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _lines_in_strings(function: py.Node) -> set[int]:
    """Those that continue a string, other than a docstring."""
    nodes = list(py.walk(function))
    unused = {node.value for node in nodes if isinstance(node, py.ExprStmt)}
    return {
        number
        for node in nodes
        if isinstance(node, py.Constant | py.JoinedStr) and node not in unused
        for number in range(node.line + 1, node.end_line + 1)
    }
