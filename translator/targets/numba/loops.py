"""Fits loops to Numba: what `prange` can say, and no allocation that each trip repeats."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

import numpy as np

from ndport.translator.analyses.effects import CallGraph
from ndport.translator.analyses.memory import fits_stack
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import BOOL, FALSE, INT, Buffer, Expr, Load, Op, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Block,
    Body,
    Call,
    For,
    If,
    Label,
    Let,
    Procedure,
    Program,
    Statement,
    While,
)
from ndport.translator.ir.traverse import (
    bodies,
    map_bodies,
    map_expressions,
    substitute,
    variables,
    walk,
)
from ndport.translator.targets.common.arithmetic import cancelled_offset
from ndport.translator.targets.common.names import declared
from ndport.translator.targets.common.statements import collapsed
from ndport.translator.targets.common.survey import mentions, parts

# The combiners that Numba knows, as ours spell them. An accumulator of `fmax` is never NaN.
EXTREMA = {"min": "min", "max": "max", "fmin": "min", "fmax": "max"}
# The placement of an allocation that was moved to where its extents may still be negative.
EARLY: Final = "heap"
# In one function. Numba's compile time grows faster than their number.
_MOST_PRANGES = 12


def is_threaded(statement: Statement) -> bool:
    return isinstance(statement, For) and statement.schedule.threaded not in (None, FALSE)


def fit_loops(program: Program) -> Program:
    # Numba's fallback thread pool stops the process if a thread enters a `prange`.
    serial = set(CallGraph(program.procedures).recursive) | {
        call.procedure
        for procedure in program.procedures
        for loop in filter(is_threaded, walk(procedure.body))
        for call in walk((loop,))
        if isinstance(call, Call)
    }

    def fit(procedure: Procedure) -> Procedure:
        # Our routines have many flat loops, which would take minutes to compile and gain little.
        least = 2 if procedure.is_library else 1
        nests = [] if procedure.name in serial else list(_threaded_nests(procedure.body, 0, least))
        deepest = sorted(nests, key=lambda nest: -nest[0])[:_MOST_PRANGES]
        body = _scheduled(procedure.body, {var for _, var in deepest})
        return replace(procedure, body=_hoisted(body))

    return replace(program, procedures=tuple(map(fit, program.procedures)))


def _threaded_nests(body: Body, around: int, least_depth: int) -> Iterator[tuple[int, Var]]:
    """Each loop that `prange` can take, with the depth of its nest, the loops around included."""
    for statement in body:
        match statement:
            case For(var, schedule=schedule) if is_threaded(statement):
                if _depth(statement) >= least_depth and all(
                    _is_reducible(*each) for each in schedule.reductions
                ):
                    yield around + _depth(statement), var
        for inner in bodies(statement):
            yield from _threaded_nests(
                inner, around + isinstance(statement, For | While), least_depth
            )


def _depth(statement: Statement) -> int:
    inner = (_depth(each) for body in bodies(statement) for each in body)
    return isinstance(statement, For | While | Call) + max(inner, default=0)


def _scheduled(body: Body, threaded: set[Var]) -> Body:
    result: list[Statement] = []
    for statement in body:
        statement = map_bodies(statement, lambda inner: _scheduled(inner, threaded))
        if not isinstance(statement, For):
            result.append(statement)
            continue
        schedule = replace(statement.schedule, simd=False)
        if statement.var in threaded:
            result += _reducing(_counting(replace(statement, schedule=schedule)))
        else:
            result.append(replace(statement, schedule=replace(schedule, threaded=None)))
    return tuple(result)


def _is_reducible(combiner: str, total: Var) -> bool:
    is_wide = total.dtype.kind in "fc" or total.dtype == INT
    return combiner in (*EXTREMA, "and", "or") or (combiner == "add" and is_wide)


def _counting(loop: For) -> For:
    """One loop with step 1 for the whole nest. Its variable is unsigned, so only an index as is."""
    nest = collapsed(loop)
    if len(nest) == 1 and loop.step == sizes.ONE and _only_indexes(loop):
        return loop
    trip = Var("trip", np.dtype(np.uint64))
    signed = ops.cast(trip, INT)
    _name_counters(nest)
    if len(nest) == 1 and loop.step == sizes.ONE:
        return replace(loop, var=trip, body=(Let(loop.var, signed), *loop.body))
    counts = list(map(_trips, nest))
    lets = []
    for at, each in enumerate(nest):
        inner = sizes.mul(*counts[at + 1 :])
        index: Expr = signed if inner == sizes.ONE else ops.op("quot", signed, inner)
        index = ops.op("rem", index, counts[at]) if at else index
        value = sizes.add(each.start, sizes.mul(each.step, index))
        lets.append(Let(each.var, value, comments=each.comments if at else ()))
    counting = replace(loop, var=trip, start=sizes.ZERO, stop=sizes.mul(*counts), step=sizes.ONE)
    return replace(counting, body=(*lets, *nest[-1].body), descending=False)


def _name_counters(nest: list[For]) -> None:
    """They stop being loop variables, and would be named as any other temporary is."""
    taken = {symbol.name for each in walk(nest[:1]) for symbol in mentions(each)}
    free = (name for name in "ijklmn" if name not in taken)
    for each in nest:
        each.var.name = each.var.name or next(free, "")


def _trips(loop: For) -> Expr:
    distance, stride = sizes.sub(loop.stop, loop.start), loop.step
    if loop.descending:
        distance, stride = sizes.neg(distance), sizes.neg(stride)
    return sizes.maximum(sizes.floordiv(sizes.add(distance, stride, -1), stride), 0)


def _only_indexes(loop: For) -> bool:
    found = [part for statement in walk(loop.body) for part in parts(statement)]
    elements = [part for part in found if isinstance(part, Load)]
    if any(cancelled_offset(element) is not None for element in elements):
        return False
    return found.count(loop.var) == sum(element.indices.count(loop.var) for element in elements)


def _reducing(loop: For) -> Body:
    """Numba knows a reduction by one update at the loop's top level, so each trip has a part."""
    before: list[Statement] = []
    after: list[Statement] = []
    body, reductions = loop.body, []
    for combiner, total in loop.schedule.reductions:
        match [statement for statement in walk(body) if total in mentions(statement)]:
            case [Assign(var, Op("add", (left, right))) as only] if (
                total is var is left and total not in variables(right) and only is body[-1]
            ):
                reductions.append((combiner, total))
                continue
        part = Var(f"{total.name}_part", total.dtype, mutable=True)
        start = Let(part, ops.identity(combiner.removeprefix("f"), total.dtype))
        body = (start, *_renamed(body, total, part))
        term: Expr = part
        if total.dtype == BOOL:  # count the trips that decide it
            count = Var(f"{total.name}_trips", INT, mutable=True)
            test = ops.op("ne" if combiner == "or" else "eq", count, sizes.ZERO)
            before.append(Let(count, sizes.ZERO))
            after.append(Assign(total, ops.op(combiner, total, test)))
            term = ops.cast(part if combiner == "or" else ops.negate(part), INT)
            combiner, total = "add", count
        body = (*body, Assign(total, Op(combiner, (total, term), total.dtype)))
        reductions.append((combiner, total))
    schedule = replace(loop.schedule, reductions=tuple(reductions))
    return (*before, replace(loop, body=body, schedule=schedule), *after)


def _renamed(body: Body, old: Var, new: Var) -> Body:
    def rename(statement: Statement) -> Statement:
        statement = map_expressions(statement, lambda value: substitute(value, {old: new}))
        match statement:
            case Assign(var) if var is old:
                return replace(statement, var=new)
            case For(schedule=schedule):
                pairs = tuple((how, new if var is old else var) for how, var in schedule.reductions)
                statement = replace(statement, schedule=replace(schedule, reductions=pairs))
        return map_bodies(statement, lambda inner: _renamed(inner, old, new))

    return tuple(map(rename, body))


def _hoisted(body: Body) -> Body:
    """Moves allocations out of the serial loops that do not change their shape."""
    result: list[Statement] = []
    for statement in body:
        statement = map_bodies(statement, _hoisted)
        if isinstance(statement, For | While | If) and not is_threaded(statement):
            statement = _without_allocations(statement, result)
        result.append(statement)
    return tuple(result)


def _without_allocations(statement: Statement, before: list[Statement]) -> Statement:
    local = set(map(declared, walk((statement,))))

    def can_move(buffer: Buffer) -> bool:
        if isinstance(statement, If):  # a branch that is not taken must not ask for much
            return fits_stack(buffer)
        return not buffer.growable and all(local.isdisjoint(variables(e)) for e in buffer.shape)

    def strip(body: Body) -> Body:
        kept: list[Statement] = []
        for each in body:
            if isinstance(each, Alloc) and can_move(each.buffer):
                before.append(Alloc(each.buffer, EARLY))
                kept += [Block(Label(""), (), comments=each.comments)] if each.comments else []
            else:
                kept.append(map_bodies(each, strip) if isinstance(each, Block) else each)
        return tuple(kept)

    return map_bodies(statement, strip)
