"""Sees to it that each of the user's comments is printed exactly once, at its statement.

Passes carry comments along, but they also copy statements and remove them. So this runs last.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import count

from ndport.translator.diagnostics import Place
from ndport.translator.ir.statements import Body, Comment, Program, Statement
from ndport.translator.ir.traverse import bodies, map_bodies, walk


def settle_comments(program: Program, elsewhere: Container[Place | None] = ()) -> Program:
    """Leaves out the comments at some places, which are printed beside their constants."""
    if not program.comments:
        return program
    procedures = (program.entry, *program.procedures)
    statements = [each for procedure in procedures for each in walk(procedure.body)]
    placed: dict[int, list[Comment]] = defaultdict(list)  # by position in `statements`
    seen = {each for each in program.comments if each.place in elsewhere}
    for at, statement in enumerate(statements):
        for comment in statement.comments:
            if comment not in seen or not comment.place:
                seen.add(comment)
                placed[at].append(comment)
    homeless = []
    for comment in (each for each in program.comments if each not in seen):
        if (home := _home(comment, statements)) is None:
            homeless.append(comment)
            continue
        at, is_below = home
        placed[at].insert(_slot(comment, placed[at]), replace(comment, is_below=is_below))

    positions = count()

    def settled(body: Body) -> Body:
        return tuple(
            map_bodies(replace(each, comments=tuple(placed[next(positions)])), settled)
            for each in body
        )

    entry, *others = (replace(each, body=settled(each.body)) for each in procedures)
    heading = (*program.heading, *homeless)
    return replace(program, entry=entry, procedures=tuple(others), heading=heading)


def _home(comment: Comment, statements: Sequence[Statement]) -> tuple[int, bool] | None:
    """The statement that is nearest to the comment's own, and whether the comment follows it."""
    assert comment.about
    first, last = comment.about.line, (comment.about.end or (comment.about.line,))[0]
    best = None
    for at, statement in enumerate(statements):
        lines = [each.line for each in statement.origins if each.path == comment.about.path]
        if lines:
            distances = [max(first - line, line - last, 0) for line in lines]
            is_earlier = min(distances) > 0 and lines[distances.index(min(distances))] < first
            is_below = is_earlier or (comment.is_below and not min(distances))
            # Of the statements that stand for it: the first, or the outermost one that ends last.
            order = -(at + _size(statement)) if is_below else at
            rank = min(distances), is_earlier, max(distances) > 0, order
            if best is None or rank < best[0]:
                best = rank, at, is_below
    return best[1:] if best else None


def _size(statement: Statement) -> int:
    return sum(1 for body in bodies(statement) for _ in walk(body))


def _slot(comment: Comment, others: Sequence[Comment]) -> int:
    """Its position among them, in the order of the source."""
    later = (at for at, each in enumerate(others) if _precedes(comment.place, each.place))
    return next(later, len(others))


def _precedes(one: Place | None, other: Place | None) -> bool:
    return bool(one and other and one.path == other.path and one.line < other.line)


def texts(statement: Statement, below: bool = False) -> Iterator[str]:
    """The lines to print above a statement, or below it."""
    for comment in statement.comments:
        if comment.is_below == below:
            yield comment.text


def heading_lines(program: Program) -> Iterator[str]:
    """The file's own comments, each run of them after an empty line."""
    following = None
    for comment in program.heading:
        assert comment.place
        if (comment.place.path, comment.place.line) != following:
            yield ""
        following = comment.place.path, comment.place.line + 1
        yield comment.text
