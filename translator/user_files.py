"""Reading users' files, with a diagnostic for each way in which that can fail."""

import ast
import warnings
from importlib.util import decode_source
from pathlib import Path

from ndport.translator.diagnostics import Diagnostic, Place, Refusal

MAX_FILE_BYTES = 4 * 2**20


def read_bytes(path: Path) -> bytes:
    """The contents of one of the user's files."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        text = f"cannot read the file: {error.strerror}"
        raise Refusal(Diagnostic(Place(path, 1), "unreadable-file", text)) from None
    if len(data) > MAX_FILE_BYTES:
        text = f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB"
        rewrite = "keep data in a file of its own, and load it in the initializer"
        raise Refusal(Diagnostic(Place(path, 1), "limit", text, rewrite))
    return data


def read_python(source: Path) -> tuple[str, ast.Module]:
    """A Python file's text, with plain line ends, and its syntax tree."""
    text = _decode(source)
    return text, _parse(source, text, text.split("\n"))


def _decode(source: Path) -> str:
    data = read_bytes(source)
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        offset = error.start if isinstance(error, UnicodeDecodeError) else 0
        place = Place(source, data.count(b"\n", 0, offset) + 1)
        rewrite = "save it as UTF-8, or name its encoding on line 1: `# -*- coding: latin-1 -*-`"
        cause = f"Python cannot decode this file: {error}"
        raise Refusal(Diagnostic(place, "syntax", cause, rewrite)) from None


def _parse(source: Path, text: str, lines: list[str]) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only compiling finds such errors as `break` outside a loop.
            compile(text, "<kernel>", "exec", dont_inherit=True)
            return ast.parse(text)
    except (SyntaxError, ValueError) as error:
        number = min(max(getattr(error, "lineno", 1) or 1, 1), len(lines))
        column = max(getattr(error, "offset", 1) or 1, 1)
        place = Place(source, number, column, lines[number - 1])
        cause = f"this is not valid Python: {getattr(error, 'msg', error)}"
        rewrite = "correct it, so that Python itself can load the file"
        if "character" in cause:
            rewrite = "type it again: pasted text often has no-break spaces or curly quotes"
        raise Refusal(Diagnostic(place, "syntax", cause, rewrite)) from None
    except (RecursionError, MemoryError):
        cause = "an expression nests too deeply for Python to parse"
        rewrite = "split it into several statements"
        raise Refusal(Diagnostic(Place(source, 1), "limit", cause, rewrite)) from None
