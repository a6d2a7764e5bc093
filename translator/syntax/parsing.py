"""From Python text to a syntax tree."""

import textwrap
import warnings

from ndport.translator.recursion_limit import deep_recursion
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.memo import memoised

_TOP_LEVEL_AWAIT = 0x2000  # the compiler's flag for what a notebook allows


class Unreadable(SyntaxError):
    """Valid Python that libcst does not take."""


@memoised
def parse(text: str, file: str) -> py.Module:
    """Raises `SyntaxError`, or `RecursionError` if the text nests too deeply.

    Python's own compiler judges the text and words the error. Lines must end in a plain newline.
    Two files never share nodes, even if their texts are equal.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<kernel>", "exec", _TOP_LEVEL_AWAIT, dont_inherit=True)
    except ValueError as error:  # a null character
        raise SyntaxError(str(error)) from None
    except MemoryError:
        raise RecursionError from None

    import libcst

    from ndport.translator.syntax.read_statements import read

    try:
        with deep_recursion():
            return read(text)[0]
    except libcst.ParserSyntaxError as error:
        raise Unreadable(error.message, ("", error.editor_line, 1, "")) from None


def parse_expression(text: str) -> py.Expr:
    match parse(text.strip(), text).body:
        case [py.ExprStmt(value)]:
            return value
    raise SyntaxError("this is not one expression")


def parse_statements(text: str) -> py.Body:
    """As the body of a function, so they may return."""
    return parse("def f():\n" + textwrap.indent(text, " "), text).functions["f"].body
