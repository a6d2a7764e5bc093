"""Updates a sum once a trip, where its terms would read neighbours in another order than memory's.

Given `a[n, 2], out[1]`, `gather_terms` turns

    var total: float64 = 0.0
    for i in range(n):
      total = total + a[i, 1]
      total = total + a[i, 0]
    out[0] = total

into

    var total: float64 = 0.0
    for i in range(n):
      var part: float64 = -0.0
      part = part + a[i, 1]
      part = part + a[i, 0]
      total = total + part
    out[0] = total

GCC 12 vectorises a chain of several updates of a float wrongly if it must permute their loads, and
counts a term twice. A short inner loop becomes such a chain when it is unrolled. The terms of a sum
or a product may be combined in any order.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, pairwise
from typing import NamedTuple

from ndport.translator.analyses.effects import EffectAnalysis, declared, symbols
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Const, Expr, Load, Op, Var
from ndport.translator.ir.statements import (
    Assign,
    Body,
    For,
    Let,
    Program,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.common.rewriting import (
    inherit,
    map_inner,
    map_procedure_bodies,
    rebuild,
)
from ndport.translator.passes.machine import CPU

_COMBINERS = {"add": "add", "sub": "add", "mul": "mul"}

Total = Var | Load
_Names = dict[Var, list[Expr]]  # all that a trip gives each variable


class _Update(NamedTuple):
    statement: Statement
    target: Total
    around: Body  # the statements between the loop and it
    terms: list[Expr]


def gather_terms(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body, collapsed: int = 0) -> Body:
        return tuple(change(each, collapsed) for each in body)

    def change(statement: Statement, collapsed: int) -> Statement:
        if isinstance(statement, For):
            collapsed = max(collapsed, statement.schedule.collapse) - 1
        statement = map_inner(statement, lambda inner: visit(inner, collapsed))
        # OpenMP makes one loop of a collapsed nest, which must stay perfect.
        if isinstance(statement, For | While) and collapsed <= 0:
            return _gathered(statement, effects)
        return statement

    return map_procedure_bodies(program, visit)


def _gathered(loop: For | While, effects: EffectAnalysis) -> Statement:
    for total, combiner in dict.fromkeys(_candidates(loop.body)):
        # Within a trip, the total may pass through immutable names.
        carriers: set[Expr] = {total}
        updates = list(_updates(loop.body, (), total, combiner, carriers))
        if _may_permute(updates, loop) and _only_accumulates(total, updates, loop, effects):
            loop = replace(loop, body=_in_one_update(loop.body, total, combiner))
    return loop


def _candidates(body: Body) -> Iterator[tuple[Total, str]]:
    for statement in traverse.walk(body):
        match statement:
            case Assign(total, Op("add" | "sub")) | Store(total, Op("add" | "sub")):
                yield from [(total, "add")] * (total.dtype.kind in "fc")
            case Assign(total, Op("mul")) | Store(total, Op("mul")):
                yield from [(total, "mul")] * (total.dtype.kind == "f")


def _updates(
    body: Body, around: Body, total: Total, combiner: str, carriers: set[Expr]
) -> Iterator[_Update]:
    for statement in body:
        match statement:
            case Let(target, value) | Assign(target, value) | Store(target, value) if value:
                is_name = isinstance(statement, Let) and not statement.var.mutable
                is_update = target == total and not isinstance(statement, Let)
                terms = _terms(value, combiner, carriers) if is_name or is_update else None
                if terms is not None:
                    carriers.add(target)
                    yield _Update(statement, target, around, terms)
        for inner in traverse.bodies(statement):
            yield from _updates(inner, (*around, statement), total, combiner, carriers)


def _terms(value: Expr, combiner: str, carriers: set[Expr]) -> list[Expr] | None:
    """What the value combines into the total, in order, if that is all that it does with it."""
    if value in carriers:
        return []
    if not (isinstance(value, Op) and _COMBINERS.get(value.name) == combiner):
        return None
    for chain, term in (value.args, value.args[::-1])[: 1 if value.name == "sub" else 2]:
        if _symbols_of(carriers).isdisjoint(symbols(term)):
            earlier = _terms(chain, combiner, carriers)
            return None if earlier is None else [*earlier, term]
    return None


def _symbols_of(carriers: Iterable[Expr]) -> set[object]:
    return {each.buffer if isinstance(each, Load) else each for each in carriers}


def _may_permute(updates: list[_Update], loop: For | While) -> bool:
    if sum(len(each.terms) + len(each.around) for each in updates) < 2:
        return False
    names: _Names = {}
    for each in traverse.walk(loop.body):
        if isinstance(each, Let | Assign) and each.value is not None:
            names.setdefault(each.var, []).append(each.value)
    read: list[set[Load]] = []
    for update in updates:
        loops = [each for each in update.around if isinstance(each, For)]
        if not all(map(_may_be_unrolled, loops)):
            return False
        for term in update.terms:
            read.append(set(_loads(term, names, set())))
            if not all(_ascends(load, loops) for load in read[-1]):
                return True
    pairs = combinations(read, 2)
    return any(_may_precede(y, x) for first, later in pairs for x in first for y in later)


def _may_be_unrolled(loop: For) -> bool:
    """GCC may learn a length from a call's argument."""
    length = sizes.literal(sizes.sub(loop.stop, loop.start))
    most = CPU.longest_unrolled * abs(sizes.literal(loop.step) or 1)
    return not loop.schedule.simd if length is None else abs(length) <= most


def _loads(value: Expr, names: _Names, seen: set[Var]) -> Iterator[Load]:
    """Those behind the trip's names too, but for gathers, which are never grouped."""
    for load in traverse.loads(value):
        indices = tuple(_spelled(index, names) for index in load.indices)
        if not any(any(traverse.loads(index)) for index in indices):
            yield Load(load.buffer, indices)
    for var in traverse.variables(value) & names.keys() - seen:
        seen.add(var)
        for given in names[var]:
            yield from _loads(given, names, seen)


def _spelled(index: Expr, names: _Names) -> Expr:
    while named := [var for var in traverse.variables(index) if var in names and not var.mutable]:
        index = traverse.substitute(index, {var: names[var][0] for var in named})
    return index


def _ascends(load: Load, loops: list[For]) -> bool:
    """Whether these nested loops go through the array in the order of its memory."""
    axes = []
    for loop in loops:
        used = [
            at for at, index in enumerate(load.indices) if loop.var in traverse.variables(index)
        ]
        for at in used:
            factor, rest = sizes.split(load.indices[at], loop.var)
            step = sizes.literal(sizes.mul(factor, loop.step))
            if step is None or step < 0 or loop.var in traverse.variables(rest):
                return False
        axes += used[:1]
    return all(outer < inner for outer, inner in pairwise(axes))


def _may_precede(load: Load, other: Load) -> bool:
    if load.buffer is not other.buffer:
        return False
    gaps = (
        sizes.literal(sizes.sub(x, y)) for x, y in zip(load.indices, other.indices, strict=True)
    )
    return (next((gap for gap in gaps if gap != 0), 0) or 0) < 0


def _only_accumulates(
    total: Total, updates: list[_Update], loop: For | While, effects: EffectAnalysis
) -> bool:
    if (inside := effects.of_body(loop.body)).exits:
        return False
    carried = _symbols_of((total, *(update.target for update in updates)))
    own = [statement for update in updates for statement in (update.statement, *update.around)]
    for statement in traverse.walk((loop,)):
        if any(statement is update.statement for update in updates):
            continue
        if declared(statement) in carried:
            return False
        if statement is loop or any(statement is each for each in own):
            uses = {x for value in traverse.read_expressions(statement) for x in symbols(value)}
        else:
            uses = {*effects.of(statement).uses, *effects.of(statement).writes}
        if not carried.isdisjoint(uses):
            return False
    if isinstance(total, Load):
        # GCC keeps an element in a register too. Its store must not be new to any trip.
        moving = {each.var for each in traverse.walk((loop,)) if isinstance(each, For | Let)}
        address = {x for index in total.indices for x in symbols(index)}
        is_certain = any(x.target == total and all(map(_always_runs, x.around)) for x in updates)
        return is_certain and address.isdisjoint(moving | inside.writes)
    return True


def _always_runs(statement: Statement) -> bool:
    if not isinstance(statement, For):
        return False
    span = sizes.mul(sizes.sub(statement.stop, statement.start), statement.step)
    return (sizes.literal(span) or 0) > 0


def _in_one_update(body: Body, total: Total, combiner: str) -> Body:
    part = Var("part", total.dtype, mutable=True)

    def redirected(value: Expr) -> Expr:
        return part if value == total else traverse.map_operands(value, redirected)

    def redirect(statement: Statement) -> Body:
        match statement:
            case Assign(target, value) | Store(target, value) if target == total:
                return (inherit(Assign(part, redirected(value)), statement),)
            case Let(_, value) if value:
                return (replace(statement, value=redirected(value)),)
            case For(schedule=schedule):
                kept = tuple((x, part if var is total else var) for x, var in schedule.reductions)
                return (replace(statement, schedule=replace(schedule, reductions=kept)),)
        return (statement,)

    # Adding -0.0 changes nothing, not even a zero's sign.
    zero = complex(-0.0, -0.0) if total.dtype.kind == "c" else -0.0
    first = Const(zero, total.dtype) if combiner == "add" else ops.const(1, total.dtype)
    whole = ops.op(combiner, total, part)
    last = Store(total, whole) if isinstance(total, Load) else Assign(total, whole)
    return (Let(part, first), *rebuild(body, redirect), last)
