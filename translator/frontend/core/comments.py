"""Carries the user's comments from the syntax tree to the statements that are emitted.

`targets/common/comments.py` later sees to it that each one is printed exactly once.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ndport.translator.diagnostics import Place
from ndport.translator.ir.statements import Comment
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile

_FOR_TOOLS = re.compile(r" ?(noqa|type:|pylint:|fmt:|pragma|ruff:|yapf:)")
_FOR_LOADERS = re.compile(r"!|.*coding[:=]")  # on the first two lines
_LONGEST_DEFINITION = 40


class Comments:
    """Those that wait for the next statement of one procedure."""

    def __init__(self, reached: dict[Comment, None]) -> None:
        self.pending: tuple[Comment, ...] = ()
        self._reached = reached  # by any procedure of the kernel
        self._queued: set[Comment] = set()
        self._collected: list[Comment] | None = None

    def add(self, comments: Iterable[Comment], undo: list[Callable[[], object]]) -> None:
        for comment in comments:
            if self._collected is not None:
                self._collected.append(comment)
            elif comment not in self._queued:
                self._queued.add(comment)
                undo.append(lambda comment=comment: self._queued.discard(comment))  # type: ignore[misc]
                self._reached.setdefault(comment)
                self.pending += (comment,) * (not comment.is_below)

    def leave_out_reached(self) -> None:
        """For a second version of the kernel, which would repeat the first one's."""
        self._queued.update(self._reached)

    def take(self) -> tuple[Comment, ...]:
        taken, self.pending = self.pending, ()
        return taken

    @contextmanager
    def collecting(self) -> Iterator[list[Comment]]:
        """Keep the comments of module-level code aside, for where its names are used."""
        outer = self.take(), self._collected
        self._collected = collected = list[Comment]()
        try:
            yield collected
        finally:
            self.pending, self._collected = outer


def comments_of(source: SourceFile, node: py.Stmt) -> list[Comment]:
    place = source.place(node)
    # What a helper returns is computed in its caller's statement, so nothing comes after that.
    stays_below = not isinstance(node, py.Return)
    return [
        *(replace(each, about=place) for each in _kept(source, node.comments)),
        *(
            replace(x, about=place, is_below=stays_below)
            for x in _kept(source, node.comments_below)
        ),
    ]


def own_comments(source: SourceFile, node: py.Stmt) -> list[Comment]:
    """Those of a module-level statement, without the headings of the file."""
    headings = {each.place for each in _kept(source, _headings(source, node))}
    return [each for each in comments_of(source, node) if each.place not in headings]


def module_level_comments(source: SourceFile, node: py.Stmt) -> list[Comment]:
    """A constant may be folded into its uses, so its comment must say what it is about."""
    comments = own_comments(source, node)
    if comments and isinstance(node, py.Assign | py.AnnAssign):
        targets = node.targets if isinstance(node, py.Assign) else (node.target,)
        subject = node.text if len(node.text) <= _LONGEST_DEFINITION else targets[0].text
        comments[0] = replace(comments[0], text=f"{subject}: {comments[0].text.lstrip()}")
    return [replace(each, is_below=False) for each in comments]


def used_at(comments: Iterable[Comment], place: Place) -> Iterator[Comment]:
    return (replace(each, about=place) for each in comments)


def file_comments(source: SourceFile) -> list[Comment]:
    """Those that are about no one definition, such as a licence or the title of a section."""
    headings = (each for node in source.tree.body for each in _headings(source, node))
    return _kept(source, (*headings, *source.tree.comments))


def _headings(source: SourceFile, node: py.Stmt) -> tuple[py.Comment, ...]:
    match node:
        case _ if node.span.start > 0 and source.text[node.span.start - 1] != "\n":
            return ()  # not at the top level
        case py.Import() | py.ImportFrom() | py.ExprStmt(py.Constant()):
            return node.comments
    code = min(each.span.start for each in (node, *getattr(node, "decorators", ())))
    start = node.comments[0].start if node.comments else code
    gaps = [each.end() for each in re.finditer(r"\n\s*\n", source.text[start:code])]
    return tuple(each for each in node.comments if gaps and each.start < start + gaps[-1])


def _kept(source: SourceFile, comments: Iterable[py.Comment]) -> list[Comment]:
    kept = []
    for start, text in comments:
        line, column = source.tree.span.source.position(start)
        if not (_FOR_TOOLS.match(text) or (line <= 2 and _FOR_LOADERS.match(text))):
            kept.append(Comment(text.removeprefix(" ").rstrip(), Place(source.path, line, column)))
    return kept
