"""Writes the loops inside a kernel: which trips a thread takes, and where a block waits.

A team loop is one whose trips the threads of a block share.
Outside its team loops, every thread of a block runs the same statements on the same values. So
control flow is uniform, one thread makes each store, and a barrier stands wherever one thread's
access may meet another's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ndport.translator.analyses.effects import EffectAnalysis, Effects, state
from ndport.translator.analyses.nests import depends_on, perfect_nest
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.device import (
    POINTS,
    Barrier,
    BlockReduce,
    Coordinate,
    Strided,
    Team,
    Tile,
    builtin,
)
from ndport.translator.ir.expressions import INT, TRUE, Buffer, Expr, Var
from ndport.translator.ir.statements import (
    Assign,
    Block,
    Body,
    Exit,
    For,
    If,
    Label,
    Let,
    Schedule,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.common.rewriting import Substitution
from ndport.translator.passes.cuda.nest_tools import point_count, trip_count
from ndport.translator.passes.cuda.ordered_loops import neutral
from ndport.translator.passes.machine import Card

IS_LEADER = ops.op("eq", builtin("lane"), sizes.ZERO)
IS_FIRST_THREAD = ops.op("eq", builtin("thread_x"), sizes.ZERO)
IS_FIRST_BLOCK = ops.op("eq", builtin("block_id"), sizes.ZERO)


def collapsed(head: For) -> list[For]:
    """The loops that are spread along with the head. Any that have moved since run in order."""
    nest: list[For] = []
    for loop in perfect_nest(head)[: head.schedule.collapse]:
        varies = any(map(state, traverse.read_expressions(loop)))
        if nest and (varies or depends_on(loop, [each.var for each in nest])):
            break
        nest.append(loop)
    return nest


def strided(
    nest: Sequence[For], body: Body, worker: str, workers: str, most: Expr | None = None
) -> Statement:
    """One loop over a worker's points of a nest. The names are those of builtins.

    With `most`, only so many workers take part.
    """
    first, stride = builtin(worker), builtin(workers)
    if most is None:
        return _strided(nest, body, first, stride)
    loop = _strided(nest, body, first, sizes.minimum(stride, most))
    return If(ops.op("lt", first, most), (loop,))


def _may_overflow(loop: For, body: Body) -> bool:
    """Whether a stride may take its counter past the integers. One that is an index is small."""
    if sizes.literal(loop.start) is not None:
        return sizes.is_huge(loop.start)
    indices = (index for each in traverse.elements(body) for index in each.indices)
    return all(sizes.literal(sizes.sub(index, loop.var)) is None for index in indices)


def _strided(nest: Sequence[For], body: Body, first: Expr, stride: Expr) -> For:
    head, schedule = nest[0], Strided()
    if len(nest) == 1 and not _may_overflow(head, body):
        start = sizes.add(head.start, sizes.mul(first, head.step))
        step = sizes.mul(stride, head.step)
        return replace(head, start=start, step=step, body=body, schedule=schedule)
    point, names = Var("point", INT), []
    rest: Expr = point
    letters = {loop.var: Var(c, INT) for loop, c in zip(nest, "ijklmn", strict=False)}
    counters = {old: new for old, new in letters.items() if not old.name}
    body = Substitution(counters).body(body)
    for loop in reversed(nest):
        index = rest if loop is head else ops.op("rem", rest, trip_count(loop))
        value = sizes.add(loop.start, sizes.mul(index, loop.step))
        var = counters.get(loop.var, loop.var)
        comments = () if loop is head else loop.comments
        names.append(Coordinate(var, value, span=(loop.start, loop.stop), comments=comments))
        rest = ops.op("quot", rest, trip_count(loop))
    bounds = first, point_count(nest), stride
    merged = For(point, *bounds, (*reversed(names), *body), schedule=schedule)
    return replace(merged, origins=head.origins, comments=head.comments)


def over_threads(
    nest: Sequence[For], points: int, merged: int
) -> tuple[Statement, tuple[Expr, ...]]:
    """A thread's loops, and the points along each axis. x is innermost, and z takes all the rest.

    A thread that takes several points takes neighbours along y. It keeps the rows that they share
    in registers, and has more loads under way at once.
    """
    outer = nest[:-merged]
    groups = [group for group in (nest[-merged:], outer[-1:], outer[:-1]) if group]
    body, loops = nest[-1].body, list(groups)
    if outer and points > 1 and not _may_overflow(outer[-1], body):
        rows, first = outer[-1], Var("first", INT)
        step = sizes.mul(builtin(POINTS), rows.step)
        nearer = sizes.maximum if rows.descending else sizes.minimum
        stop = nearer(sizes.add(first, step), rows.stop)
        own = rows.var if rows.var.name else Var("row", INT)
        inner = Substitution({rows.var: own}).body(body)
        jumps = any(isinstance(each, Exit) for each in traverse.walk(inner))
        schedule = Schedule() if jumps or rows.step != sizes.ONE else Tile(end=rows.stop)
        body = (
            For(
                own, first, stop, rows.step, inner, rows.descending, schedule, origins=rows.origins
            ),
        )
        loops[1] = [replace(rows, var=first, step=step)]
    row = nest[-1]
    if (
        outer
        and merged == 1
        and row.step == sizes.ONE
        and 0 < (sizes.literal(row.start) or 0) < Card.few_points
    ):
        # Threads start where a row does, so that a warp's stores fill whole lines.
        body = (If(ops.op("ge", row.var, row.start), body),)
        groups[0] = loops[0] = [replace(row, start=sizes.ZERO)]
    for group, axis in zip(loops, "xyz", strict=False):
        body = (strided(group, body, f"thread_{axis}", f"threads_{axis}"),)
    return body[0], tuple(map(point_count, groups))


@dataclass(frozen=True)
class Unsynchronised:
    """The buffers that some thread may have touched since the last barrier."""

    reads: frozenset[Buffer] = frozenset()
    writes: frozenset[Buffer] = frozenset()

    @staticmethod
    def of(effects: Effects, kind: type[Buffer] = Buffer) -> "Unsynchronised":
        parts = (effects.reads, effects.writes)
        return Unsynchronised(
            *(frozenset(s for s in part if isinstance(s, kind)) for part in parts)
        )

    def __or__(self, other: "Unsynchronised") -> "Unsynchronised":
        return Unsynchronised(self.reads | other.reads, self.writes | other.writes)

    def meets(self, other: "Unsynchronised") -> bool:
        return bool(self.writes & (other.reads | other.writes) or self.reads & other.writes)


def for_team(body: Body, unsynchronised: Unsynchronised, effects: EffectAnalysis) -> Body:
    result: list[Statement] = []
    for statement in body:
        own = Unsynchronised.of(effects.of(statement))
        if unsynchronised.meets(own):
            result.append(Barrier())
            unsynchronised = Unsynchronised()
        match result[-1:], statement:
            case [If(condition, then) as last], Store() if condition is IS_LEADER:
                result[-1] = replace(last, then=(*then, statement))
            case _:
                result += _statement(statement, own, result, effects)
        unsynchronised |= own
    return tuple(result)


def _statement(
    statement: Statement, own: Unsynchronised, before: list[Statement], effects: EffectAnalysis
) -> Body:
    """Nothing earlier is in the way of the statement, but a loop's own earlier trips are."""
    match statement:
        case For(schedule=Team()):
            return _team_loop(statement, before)
        case Store():
            return (If(IS_LEADER, (replace(statement, comments=()),), comments=statement.comments),)
        case While(condition, body) if own.writes & state(condition):
            end = Label("done")
            test = If(ops.negate(condition), (Exit(end),))
            body = for_team((test, *body), own, effects)
            return (Block(end, (replace(statement, condition=TRUE, body=body),)),)
        case For() | While():
            unsynchronised = own
        case If(condition):
            unsynchronised = Unsynchronised(
                frozenset(s for s in state(condition) if isinstance(s, Buffer))
            )
        case _:
            unsynchronised = Unsynchronised()
    return (traverse.map_bodies(statement, lambda body: for_team(body, unsynchronised, effects)),)


def _team_loop(loop: For, before: list[Statement]) -> Body:
    """One thread brings along what an accumulator holds so far."""
    nest, reductions = collapsed(loop), loop.schedule.reductions
    declarations = []
    for statement in reversed(before):
        if not isinstance(statement, Let | Barrier):
            break
        declarations.append(statement)
    resets = tuple(
        Assign(var, neutral(combiner, var))
        for combiner, var in reductions
        if Let(var, ops.identity(combiner, var.dtype)) not in declarations
    )
    return (
        *([If(ops.negate(IS_LEADER), resets)] if resets else []),
        strided(nest, nest[-1].body, "lane", "lanes"),
        *(BlockReduce(*pair) for pair in reductions),
    )
