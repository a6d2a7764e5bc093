"""Copies the elements under a mask without a branch that the data decides.

Given `x[n], keep: bool[n], out[m]`, `compact_without_branches` turns

    alloc kept: float64[m]
    var found: int64 = 0
    for i in range(n):
      if keep[i]:
        kept[found] = x[i]
        found = found + 1
    out[0] = kept[0]

into

    alloc kept: float64[m]
    var found: int64 = 0
    for block in range(0, n, 64):
      var any: uint8 = 0
      for i in range(block, min(block + 64, n)):  # independent, bitor(any)
        any = any | uint8(keep[i])
      if any != 0:
        for i in range(block, min(block + 64, n)):
          if found < m:
            kept[found] = x[i]
          found = found + int64(keep[i])
    out[0] = kept[0]

An element that is not selected is stored too, and the next one replaces it. That is legal as the
array is new, so that all from `found` on is undefined. The branch that remains fails only at the
very end, and a block of the mask with no true element is skipped after one vector test.
"""

from dataclasses import dataclass, replace
from functools import partial

from ndport.translator.analyses import costs
from ndport.translator.analyses.context import (
    entry_facts,
    facts_inside,
    map_bodies_with_facts,
    with_facts,
)
from ndport.translator.analyses.effects import EffectAnalysis, Symbol, declared, symbols
from ndport.translator.analyses.nests import can_speculate, is_short, only_names, perfect_nest
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import FALSE, INT, Buffer, Expr, Load, Select, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    Check,
    For,
    If,
    Let,
    Procedure,
    Program,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import in_blocks, skipped_unless_any
from ndport.translator.passes.common.rewriting import (
    Substitution,
    inherit,
    map_procedures,
)
from ndport.translator.passes.machine import CPU


def compact_without_branches(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body, facts: Facts, new: frozenset[Symbol] = frozenset()) -> Body:
        """Nothing has touched the `new` arrays yet."""
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            found = _compaction(statement, known) if new and isinstance(statement, For) else None
            if (
                found
                and isinstance(statement, For)
                and new >= {x.target.buffer for x in found.stores}
            ):
                result.append(_rewritten(statement, found))
            else:
                inside = partial(visit, new=new if isinstance(statement, If) else frozenset())
                result.append(map_bodies_with_facts(statement, known, inside))
            new -= effects.of(statement).uses if new else new
            if isinstance(statement, Alloc) and not statement.buffer.growable:
                new |= {statement.buffer}
        return tuple(result)

    def change(procedure: Procedure) -> Procedure:
        # Of an output with room to spare, the caller takes only the front.
        spare = (x for x in procedure.buffers if [*map(_name, x.shape)] == [capacity])
        body = visit(procedure.body, entry_facts(procedure), frozenset(spare if capacity else ()))
        return replace(procedure, body=body)

    capacity = program.signature.returns and program.signature.returns.capacity
    return map_procedures(program, change)


def _name(extent: Expr) -> str | None:
    return extent.name if isinstance(extent, Var) else None


def without_branches(loop: For, limit: Expr, facts: Facts) -> For:
    """For a loop that is known to append up to a limit, and so replaces all else that it stores."""
    found = _compaction(loop, facts)
    return _rewritten(loop, found, limit) if found and not found.check else loop


@dataclass(frozen=True)
class _Compaction:
    """A nest that only appends."""

    values: Body  # which each trip computes first
    condition: Expr
    check: Check | None  # that the cursor is inside the array
    stores: list[Store]
    cursor: Var
    rooms: list[Expr]  # that each array has the cursor's row


def _compaction(loop: For, facts: Facts) -> _Compaction | None:
    nest = perfect_nest(loop)
    match nest[-1].body:
        case [*before, If(condition, [*inside, Assign(cursor) as step], ())] if cursor.dtype == INT:
            lets = [each for each in (*before, *inside) if isinstance(each, Let)]
        case _:
            return None
    # Up to its step, a copy of the cursor is the cursor.
    copies = Substitution({x.var: cursor for x in lets if x.value is cursor and not x.var.mutable})
    if any(isinstance(each, Let) and each.var.mutable for each in lets):
        return None
    unused = {*copies.values, *(x.var for x in inside if isinstance(x, Let) and only_names(x))}
    values, (*guarded, following) = (
        copies.body(tuple(x for x in part if declared(x) not in unused))
        for part in (before, (*inside, step))
    )
    check = guarded.pop(0) if guarded and isinstance(guarded[0], Check) else None
    guarded = [each for statement in guarded for each in _written_out(statement)]
    stores = [each for each in guarded if isinstance(each, Store)]
    computed = [each.value for each in values if isinstance(each, Let) and each.value]
    if not stores or len(stores) < len(guarded) or len(computed) < len(values):
        return None
    assert isinstance(following, Assign) and isinstance(check, Check | None)
    if following.value != sizes.add(cursor, 1) or not (ends := _row_ends(stores, cursor)):
        return None
    rooms = [compare("lt", *end) for end in ends]
    if check and {check.condition} != {*rooms}:
        return None
    targets, stored = {each.target.buffer for each in stores}, [each.value for each in stores]
    bounds = (bound for each in nest for bound in (each.start, each.stop))
    moving = {cursor, *targets, *unused}
    if any(symbols(value) & moving for value in (condition, *computed, *stored, *bounds)):
        return None
    for each in nest:
        (facts,) = facts_inside(each, facts)

    def is_free(value: Expr, *others: Expr) -> bool:
        is_cheap = costs.cost(value) <= CPU.speculated_cost
        return is_cheap and can_speculate(value, facts, *computed, *others)

    if not all(is_free(value, condition) for value in stored):
        return None
    match condition:
        case Select(first, second, otherwise) if otherwise == FALSE and is_free(second, first):
            condition = ops.all_of(first, second)
    return _Compaction(values, condition, check, stores, cursor, rooms)


def _written_out(statement: Statement) -> Body:
    """The stores of a short row, such as a point's coordinates."""
    match statement:
        case For(var, start, _, step, body) if is_short(statement, CPU.narrow_product):
            trips = range(costs.literal_trips(statement) or 0)
            if all(isinstance(each, Store) for each in body):
                values = (sizes.add(start, sizes.mul(trip, step)) for trip in trips)
                return tuple(x for value in values for x in Substitution({var: value}).body(body))
    return (statement,)


def _row_ends(stores: list[Store], cursor: Var) -> list[tuple[Expr, Expr]] | None:
    """For each array, the last index of the cursor's row and its limit, if they only append."""
    ends: dict[Buffer, tuple[Expr, Expr]] = {}
    for store in stores:
        pairs = zip(store.target.indices, store.target.buffer.shape, strict=True)
        match [pair for pair in pairs if sizes.literal(pair[0]) is None]:
            case [(index, extent)]:
                width, column = map(sizes.literal, sizes.split(index, cursor))
            case _:
                return None
        if width is None or column is None or not 0 <= column < width:
            return None
        end = sizes.add(sizes.mul(cursor, width), width - 1), extent
        if ends.setdefault(store.target.buffer, end) != end:
            return None
    return list(ends.values())


def _rewritten(loop: For, found: _Compaction, limit: Expr | None = None) -> For:
    *outer, inner = perfect_nest(loop)
    condition, cursor = found.condition, found.cursor
    rooms = [ops.op("lt", cursor, limit)] if limit else found.rooms
    full = (replace(found.check, condition=ops.op("not", condition)),) if found.check else ()
    storing = inherit(If(ops.all_of(*rooms), tuple(found.stores), full), inner.body[-1])
    step = Assign(cursor, sizes.add(cursor, ops.cast(condition, INT)))
    result = replace(inner, body=(*found.values, storing, step))
    is_mask = isinstance(condition, Load) and costs.stride(condition, inner.var) == sizes.ONE
    is_mask &= not found.values
    if is_mask and inner.step == sizes.ONE and not is_short(inner, CPU.mask_block):
        result = in_blocks(
            result, CPU.mask_block, lambda part: skipped_unless_any(part, (), condition)
        )
    for each in reversed(outer):
        result = replace(each, body=(result,))
    return result
