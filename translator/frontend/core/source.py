"""A Python file as the evaluator needs it: syntax tree, places and comments."""

import ast
import io
import tokenize
from functools import cached_property
from pathlib import Path

from ndport.translator.diagnostics import Place
from ndport.translator.user_files import read_python

Located = ast.stmt | ast.expr | ast.arg | ast.excepthandler
_TOOL_COMMENTS = ("noqa", "type:", "pylint:", "fmt:", "pragma", "ruff:", "yapf:")


class SourceFile:
    def __init__(self, path: Path, is_library: bool = False) -> None:
        self.path = path
        self.is_library = is_library
        self.text, self.tree = read_python(path)
        self.lines = self.text.split("\n")
        self._places: dict[Located, Place] = {}

    def place(self, node: Located) -> Place:
        if node not in self._places:
            line = self.lines[node.lineno - 1]
            column = len(line.encode()[: node.col_offset].decode(errors="ignore")) + 1
            self._places[node] = Place(self.path, node.lineno, column, line)
        return self._places[node]

    def comments(self, node: ast.stmt) -> tuple[str, ...]:
        """The comment lines above a statement, and those at the ends of its own lines."""
        if not self._comments:
            return ()
        first = node.lineno
        while first > 1 and self._is_blank_or_comment(first - 1):
            first -= 1
        inner = getattr(node, "body", None)
        last = node.lineno if inner else node.end_lineno or node.lineno
        return tuple(self._comments[n] for n in range(first, last + 1) if n in self._comments)

    def _is_blank_or_comment(self, number: int) -> bool:
        text = self.lines[number - 1].strip()
        return not text or (text.startswith("#") and number in self._comments)

    @cached_property
    def _comments(self) -> dict[int, str]:
        if self.is_library or "#" not in self.text:
            return {}
        tokens = tokenize.generate_tokens(io.StringIO(self.text).readline)
        found = {
            token.start[0]: token.string[1:].removeprefix(" ").rstrip()
            for token in tokens
            if token.type == tokenize.COMMENT
        }
        return {line: text for line, text in found.items() if not text.startswith(_TOOL_COMMENTS)}
