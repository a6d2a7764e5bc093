"""Applies edits to Python text, and keeps its layout and comments."""

import io
import re
from codecs import BOM_UTF8
from difflib import SequenceMatcher
from importlib.util import decode_source
from tokenize import detect_encoding

from ndport.translator.recursion_limit import deep_recursion
from ndport.translator.syntax.edits import Edit, NodeId
from ndport.translator.syntax.memo import memoised


def edited_module(text: str, edits: tuple[Edit, ...]) -> str:
    from ndport.translator.syntax import transform

    with deep_recursion():
        return transform.module_text(text, edits)


def edited_file(data: bytes, edits: tuple[Edit, ...]) -> bytes:
    """Lines that no edit touches keep their bytes. The others keep the encoding and line end.

    libcst alone does not promise that: it drops the space of `except E :`, for one.
    """
    encoding = detect_encoding(io.BytesIO(data).readline)[0]
    mark = BOM_UTF8 * data.startswith(BOM_UTF8)
    text, lines = decode_source(data), data.removeprefix(mark).splitlines(keepends=True)
    old, new = (re.findall(".*\n|.+", edited_module(text, each)) for each in ((), edits))
    parts = [mark]
    for change, start, stop, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if change == "equal":
            parts += lines[start:stop]
            continue
        ends = (re.search(rb"\r\n?|\n", line) for line in (*lines[start:], *lines[:1]))
        end = next((found[0] for found in ends if found), b"\n")
        changed = "".join(new[first:last]).encode(encoding.removesuffix("-sig"))
        parts.append(changed.replace(b"\n", end))
    return b"".join(parts)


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
