"""Which of the user's comments the output repeats."""

from ndport.translator.syntax import nodes as py

_FOR_TOOLS = ("noqa", "type:", "pylint:", "fmt:", "pragma", "ruff:", "yapf:")


def comment_texts(node: py.Stmt) -> tuple[str, ...]:
    texts = (each.text.removeprefix(" ").rstrip() for each in node.comments)
    return tuple(text for text in texts if not text.startswith(_FOR_TOOLS))
