"""Turns the last assignments to a function's result into `return` statements."""

from dataclasses import dataclass, replace

from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.statements import Assign, Block, Body, Exit, If, Label, Let, Statement
from ndport.translator.ir.traverse import map_bodies, walk
from ndport.translator.targets.common.survey import mentions


@dataclass(frozen=True)
class Return(Let):
    """Gives its value to the caller. Its variable is a mere placeholder."""

    value: Expr


def returning(value: Expr) -> Return:
    return Return(Var("", value.dtype, mutable=True), value)


def with_returns(body: Body, result: Var) -> Body | None:
    """The body with a `Return` at the end of every path, if each ends by setting the result."""
    match body:
        case (*rest, Assign(var, value) as last) if var is result:
            return _through(tuple(rest), value, last) or (*rest, _like(last, value))
        case (*rest, If(_, then, otherwise) as last):
            arms = with_returns(then, result), with_returns(otherwise, result)
            if arms[0] and arms[1]:
                return (*rest, replace(last, then=arms[0], otherwise=arms[1]))
        case (*rest, Block(label, inner) as last) if not last.comments:
            ended = with_returns(_on_exit(inner, label, result), result)
            if ended and Exit(label) not in walk(ended):
                return (*rest, *ended)
    return None


def _through(rest: Body, value: Expr, copy: Statement) -> Body | None:
    """The same, where the paths meet in another variable that is then copied to the result."""
    if not (isinstance(value, Var) and value.mutable) or copy.comments:
        return None
    kept = tuple(x for x in rest if x != Let(value, None) or x.comments)
    ended = with_returns(kept, value) if len(kept) < len(rest) else None
    return None if not ended or any(value in mentions(x) for x in walk(ended)) else ended


def _like(source: Statement, value: Expr) -> Return:
    return replace(returning(value), comments=source.comments, origins=source.origins)


def _on_exit(body: Body, label: Label, result: Var) -> Body:
    match body:
        case (*rest, Assign(var, value) as last, Exit() as out) if var is result:
            if out.label is label and not out.comments:
                body = (*rest, _like(last, value))
    return tuple(map_bodies(x, lambda inner: _on_exit(inner, label, result)) for x in body)
