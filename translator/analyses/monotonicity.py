"""Finds when a loop's first or last trip decides whether a condition holds on all of them."""

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import Expr, Op, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.inequalities import connective, relation
from ndport.translator.ir.statements import For
from ndport.translator.ir.traverse import substitute, variables


def on_every_trip(condition: Expr, loop: For, facts: Facts) -> Expr | None:
    """A condition without the counter that holds exactly when this one does on every trip.

    It speaks for a loop that has a trip. `facts` are those inside the loop.
    """
    var = loop.var
    if var not in variables(condition):
        return condition
    sign = -1 if loop.descending else 1
    stride = sizes.mul(sign, loop.step)
    steps = sizes.floordiv(sizes.sub(sizes.mul(sign, sizes.sub(loop.stop, loop.start)), 1), stride)
    least, most = (loop.start, sizes.add(loop.start, sizes.mul(steps, loop.step)))[::sign]
    match connective(condition):
        case name, left, right if name == "and" or var not in variables(left) & variables(right):
            first, second = (on_every_trip(each, loop, facts) for each in (left, right))
            if first is None or second is None:
                return None
            return (ops.all_of if name == "and" else ops.any_of)(first, second)
    if (trend := _trend_of_truth(condition, var, facts)) is not None:
        return substitute(condition, {var: most if trend < 0 else least})
    match relation(condition):
        case "ge", slack if _is_linear(slack, var):
            return ops.all_of(*(substitute(condition, {var: end}) for end in (least, most)))
    return None


def _is_linear(value: Expr, var: Var) -> bool:
    return not any(var in variables(part) for part in sizes.split(value, var))


def _agreed(trends: list[int | None]) -> int | None:
    moving = set(trends) - {0}
    return None if len(moving) > 1 else next(iter(moving), 0)


def _trend_of_truth(condition: Expr, var: Var, facts: Facts) -> int | None:
    """1 if a larger variable can only make it true, -1 if only false, 0 if neither."""
    if var not in variables(condition):
        return 0
    if parts := connective(condition):
        return _agreed([_trend_of_truth(part, var, facts) for part in parts[1:]])
    kind, slack = relation(condition) or ("", sizes.ZERO)
    return _trend(slack, var, facts) if kind == "ge" else None


def _trend(value: Expr, var: Var, facts: Facts) -> int | None:
    """1 if a size never falls as the variable rises, -1 if it never rises, 0 if it is fixed."""
    trends: list[int | None] = []
    for atom in sizes.atoms(value):
        if var not in variables(atom):
            continue
        factor = sizes.split(value, atom)[0]
        own = _trend_of_atom(atom, var, facts)
        if own is None or var in variables(factor):
            return None
        if facts.nonnegative(factor):
            trends.append(own)
        else:
            trends.append(-own if facts.at_most(factor, 0) else None)
    return _agreed(trends)


def _trend_of_atom(atom: Expr, var: Var, facts: Facts) -> int | None:
    match atom:
        case Var():
            return 1
        case Op("min" | "max", args):
            return _agreed([_trend(arg, var, facts) for arg in args])
        case Op("floordiv", (dividend, divisor)) if var not in variables(divisor):
            return _trend(dividend, var, facts) if facts.positive(divisor) else None
    return None
