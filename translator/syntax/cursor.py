"""Follows a conversion through the text, to give each node its span and its comments.

libcst's own positions cost three times its parse, and come from the text that it would print,
which is not always the text that it read.
"""

import re

from ndport.translator.syntax.nodes import Comment, Span, Text

_PIECE = re.compile(r"\s*(#.*|\w+|.)")


class Cursor:
    def __init__(self, source: Text) -> None:
        self.source = source
        self.end = 0  # of the last token that was taken
        self._claimed = 0  # how many comments have found their statement

    def take(self, token: str) -> int:
        """Move past the next occurrence of a token, and give its start.

        Only keywords, punctuation and comments may lie on the way, so every string must be taken.
        """
        text, at = self.source.text, self.end
        is_word = token[-1].isalnum() or token[-1] == "_"
        while True:
            piece = _PIECE.match(text, at)
            assert piece, f"{token!r} is not in the rest of the text"
            start, at = piece.span(1)
            if text[start] == "#":
                self.source.comments.append(Comment(start, piece[1][1:]))
            # The name `i` is not the start of the keyword `in`, but `1` does start `1if`.
            is_prefix = is_word and at - start > len(token) and not token[0].isdigit()
            if text.startswith(token, start) and not is_prefix:
                self.end = start + len(token)
                return start

    def take_verbatim(self, text: str) -> None:
        """Move past part of an f-string, where `#` starts no comment."""
        self.end = self.source.text.index(text, self.end) + len(text)

    def span(self, start: int) -> Span:
        return Span(self.source, start, self.end)

    def claim_comments(self) -> tuple[Comment, ...]:
        """Those that were passed since the last claim."""
        first, self._claimed = self._claimed, len(self.source.comments)
        return tuple(self.source.comments[first:])
