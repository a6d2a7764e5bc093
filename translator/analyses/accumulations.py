"""Recognises loop nests, written by hand, that only sum products."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ndport.translator.analyses.effects import state
from ndport.translator.analyses.nests import only_names
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Expr, Load, Op, Var
from ndport.translator.ir.statements import Assign, Axis, Body, For, If, Let, Statement, Store


@dataclass(frozen=True)
class Accumulation:
    """At each point of `axes` where the guards hold, `target += product`.

    With `result`, the sum over `reduced` is first taken into `total`, and then `target = result`.
    """

    axes: tuple[Axis, ...]
    guards: tuple[Expr, ...]
    target: Load
    product: Expr
    subtracts: bool
    reduced: tuple[Axis, ...] = ()
    total: Var | None = None
    result: Expr | None = None

    def substituted(self, change: Callable[[Expr], Expr]) -> "Accumulation":
        return replace(
            self,
            guards=tuple(map(change, self.guards)),
            target=Load(self.target.buffer, tuple(map(change, self.target.indices))),
            product=change(self.product),
            result=None if self.result is None else change(self.result),
        )


def as_accumulation(loop: For) -> Accumulation | None:
    values: dict[Var, Expr] = {}
    axes, guards, body = _descend((loop,), values)
    found = None
    match body:
        case (Store(target, value),) if step := _step(value, target):
            found = Accumulation(axes, guards, target, *step)
        case (Let(Var(mutable=True) as total, start), For() as inner, Store(target, result)):
            reduced, inner_guards, leaf = _descend((inner,), values)
            match leaf:
                case (Assign(var, value),) if var is total and (step := _step(value, total)):
                    first = start or ops.const(0, total.dtype)
                    result = traverse.substitute(result, {total: _plus(first, total, step[1])})
                    guards += inner_guards
                    found = Accumulation(axes, guards, target, *step, reduced, total, result)
        case (Store(target, start), For() as inner):
            reduced, inner_guards, leaf = _descend((inner,), values)
            match leaf:
                case (Store(same, value),) if same == target and (step := _step(value, target)):
                    total = Var("", target.dtype, mutable=True)
                    result = _plus(start, total, step[1])
                    guards += inner_guards
                    found = Accumulation(axes, guards, target, *step, reduced, total, result)
    if found is None or not axes:
        return None
    found = found.substituted(lambda value: traverse.substitute(value, values))
    moving = {axis.var for axis in found.axes + found.reduced}
    extents = tuple(axis.extent for axis in found.axes + found.reduced)
    if any(moving & traverse.variables(extent) for extent in extents):
        return None
    if any(map(state, (*found.target.indices, *found.guards, *extents))) or {
        found.target.buffer,
        found.total,
    } & state(found.product):
        return None
    return found


def _descend(
    body: Body, values: dict[Var, Expr]
) -> tuple[tuple[Axis, ...], tuple[Expr, ...], Body]:
    """Enter loops and guards while each is all there is. `values` spells variables by axes."""
    axes: list[Axis] = []
    guards: list[Expr] = []
    while True:
        kept: list[Statement] = []
        for statement in body:
            match statement:
                case Let(Var(mutable=False) as var, value) if value and (
                    not kept or only_names(statement)
                ):
                    values[var] = traverse.substitute(value, values)
                case _:
                    kept.append(statement)
        body = tuple(kept)
        match body:
            case (For(var, start, stop, sizes.ONE, inner),):
                axes.append(Axis(var, traverse.substitute(sizes.sub(stop, start), values)))
                if state(traverse.substitute(start, values)):
                    return (), (), ()
                if start != sizes.ZERO:
                    values[var] = sizes.add(var, traverse.substitute(start, values))
            case (If(condition, inner, ()),):
                guards.append(condition)
            case _:
                return tuple(axes), tuple(guards), body
        body = inner


def _step(value: Expr, total: Expr) -> tuple[Expr, bool] | None:
    """The product that `value` adds to the total, and whether it is subtracted instead."""
    match value:
        case Op("add" | "sub" as name, (first, Op("mul") as product)) if first == total:
            return product, name == "sub"
        case Op("add", (Op("mul") as product, second)) if second == total:
            return product, False
    return None


def _plus(start: Expr, total: Var, subtracts: bool) -> Expr:
    if start == ops.const(0, total.dtype) and not subtracts:
        return total
    return ops.op("sub" if subtracts else "add", start, total)
