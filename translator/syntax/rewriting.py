"""Applies edits to Python text, and keeps its layout and comments."""

from ndport.translator.recursion_limit import deep_recursion
from ndport.translator.syntax.edits import Edit, NodeId
from ndport.translator.syntax.memo import memoised


def edited_module(text: str, edits: tuple[Edit, ...]) -> str:
    from ndport.translator.syntax import transform

    with deep_recursion():
        return transform.module_text(text, edits)


@memoised
def edited_function(
    text: str, function: NodeId, name: str, edits: tuple[Edit, ...], parameters: str | None
) -> str:
    """A `def` at the left margin, under a new name and undecorated, or `name = (lambda ...)`.

    `parameters` replaces what stands in the brackets of the `def`.
    """
    from ndport.translator.syntax import transform

    with deep_recursion():
        return transform.function_text(text, function, name, edits, parameters)


def filled(template: str, *expressions: str) -> str:
    """The template with these in place of `{0}`, `{1}` and so on, in brackets only where needed."""
    from ndport.translator.syntax import transform

    return transform.filled_text(template, expressions)
