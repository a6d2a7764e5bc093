"""`numpyto_common.sanitize`: hides comments and names from the agents that the harness grades."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Name

__all__ = ["build_name_map", "mangle", "strip_comments", "tree_sitter_available"]

_LEXERS = {"hip": "cuda"} | {name: name for name in ("c", "cpp", "cuda", "fortran", "python")}
_NOTICE = re.compile(r"copyright|licen[cs]e|\(c\)|©|creative commons", re.IGNORECASE)
_DIRECTIVE = re.compile(r"!\$|!(dir|gcc)\$|#\s*pythran\b", re.IGNORECASE)
_WORD = re.compile(r'"(?:\\.|[^"\\])*"|\w+')


def tree_sitter_available() -> bool:
    """Pygments reads the text here."""
    return False


def strip_comments(source: str, lang: str) -> str:
    """A licence at the top stays, as it demands, up to its first empty line. So do directives."""
    tokens = list(_tokens(source, lang))
    start = _notice_length(tokens)
    kept = [text for _, text in tokens[:start]]
    for kind, text in tokens[start:]:
        if _is_comment(kind) and not _DIRECTIVE.match(text):
            is_inside_line = text.startswith("/*")
            kept.append(" " if is_inside_line else "\n" * text.endswith("\n"))
        else:
            kept.append(text)
    return "".join(kept)


def build_name_map(entries: Iterable[str], helpers: Iterable[str]) -> dict[str, str]:
    names = {name: f"kernel{n}" for n, name in enumerate(dict.fromkeys(entries), 1)}
    others = (name for name in dict.fromkeys(helpers) if name not in names)
    return names | {name: f"f{n}" for n, name in enumerate(others, 1)}


def mangle(source: str, lang: str, name_map: Mapping[str, str]) -> str:
    """With each identifier renamed that the map lists. Strings and comments stay."""
    fold = str.lower if lang == "fortran" else str
    names = {fold(old): new for old, new in name_map.items()}
    return "".join(
        _WORD.sub(lambda word: names.get(fold(word[0]), word[0]), text)
        if kind in Name or kind in Comment.Preproc
        else text
        for kind, text in _tokens(source, lang)
    )


def _tokens(source: str, lang: str) -> Iterator[tuple[Any, str]]:
    if lang not in _LEXERS:
        raise ValueError(f"cannot sanitize {lang}; the languages are {', '.join(_LEXERS)}")
    # Some lexers know a comment only by the end of its line.
    for at, kind, text in get_lexer_by_name(_LEXERS[lang]).get_tokens_unprocessed(source + "\n"):
        yield kind, text[: len(source) - at] if at + len(text) > len(source) else text


def _is_comment(kind: Any) -> bool:
    return kind in Comment and kind not in (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)


def _notice_length(tokens: list[tuple[Any, str]]) -> int:
    """How many tokens belong to the first paragraphs of comments that speak of a licence."""
    length, is_notice = 0, False
    for position, (kind, text) in enumerate(tokens):
        if kind in Comment and text.strip("#/! \t\n") and not text.startswith("#!"):
            if not _is_comment(kind):
                break
            is_notice = is_notice or bool(_NOTICE.search(text))
            length = position + 1 if is_notice else length
        elif kind in Comment:
            is_notice = False
        elif text.strip():
            break
        elif (tokens[position - 1][1][-1:] + text).count("\n") > 1:
            is_notice = False
    return length
