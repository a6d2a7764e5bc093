"""Gives a selection room for all that its mask could choose, so that the host needs no count.

Given `x[n], out[1]` with `n = 1000`, `reserve_selections` turns

    var total: int64 = 0
    for i in range(n):
      total = total + int64(x[i] > 0.0)
    let count: int64 = total
    alloc kept: float64[count]
    kept[0] = x[0]

into

    var total: int64 = 0
    for i in range(n):
      total = total + int64(x[i] > 0.0)
    let count: int64 = total
    alloc kept: float64[max(n, 0)]
    kept[0] = x[0]

The array then lies in the workspace, and the loop around it can be a grid kernel, which neither
allocates nor waits. Legal as the first extent has no part in an address. It is done only where some
argument is as large, and where a wait would show beside the work.
"""

from collections import Counter
from dataclasses import replace

from ndport.translator.analyses.memory import Capacities
from ndport.translator.analyses.nests import perfect_nest
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import BOOL, Cast, Expr, Op, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    Call,
    For,
    Let,
    Procedure,
    Program,
)
from ndport.translator.passes.common.rewriting import Substitution, map_procedures
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.cuda.nest_tools import trip_count
from ndport.translator.passes.machine import Card


def reserve_selections(program: Program) -> Program:
    estimates = CardEstimates(program)

    def change(procedure: Procedure) -> Procedure:
        statements, capacities = list(traverse.walk(procedure.body)), Capacities(procedure)
        calls = [each for each in statements if isinstance(each, Call)]
        passed = {buffer for call in calls for buffer in call.buffers}
        writes = Counter(each.var for each in statements if isinstance(each, Assign))
        writes.update(var for call in calls for var in call.results)
        limits: dict[Expr, Expr] = {}
        for body in (procedure.body, *(b for each in statements for b in traverse.bodies(each))):
            limits |= {var: most for var, most in _counts(body).items() if writes[var] == 1}
        roomier = Substitution()
        for statement in statements:
            match statement:
                case Let(var, value) if value in limits and not var.mutable:
                    limits[var] = limits[value]
                case Alloc(buffer) if buffer.shape and buffer not in passed:
                    if not (found := _limit_of(buffer.shape[0], limits)):
                        continue
                    most, rest = capacities.expand(found[0]), buffer.shape[1:]
                    if (
                        sizes.literal(sizes.mul(*rest)) in range(Card.few_points + 1)
                        and capacities.is_known_at_entry(most)
                        and estimates.value(most) <= Card.phase_points
                        and capacities.is_modest(most)
                    ):
                        roomier.reshape(buffer, (sizes.add(most, found[1]), *rest))
        return (
            replace(procedure, body=roomier.body(procedure.body)) if roomier.buffers else procedure
        )

    return map_procedures(program, change)


def _limit_of(extent: Expr, limits: dict[Expr, Expr]) -> tuple[Expr, int] | None:
    """For an extent near a count: the most of that, and how many elements it has beyond it."""
    for count in traverse.variables(extent) & limits.keys():
        for near in (count, sizes.maximum(count, 0)):
            if (extra := sizes.literal(sizes.sub(extent, near))) is not None:
                return limits[count], max(extra, 0)
    return None


def _counts(body: Body) -> dict[Var, Expr]:
    """The variables that start at 0 and gain at most 1 at each point of a nest, with its points."""
    found: dict[Var, Expr] = {}
    zeros = {each.var for each in body if isinstance(each, Let) and each.value == sizes.ZERO}
    for nest in (perfect_nest(each) for each in body if isinstance(each, For)) if zeros else ():
        points = sizes.mul(*(sizes.maximum(trip_count(loop), 0) for loop in nest))
        for step in nest[-1].body:
            if isinstance(step, Assign) and step.var in zeros and _adds_a_flag(step):
                found[step.var] = points
    return found


def _adds_a_flag(step: Assign) -> bool:
    match step.value:
        case Op("add", (total, term)) if total is step.var:
            pass
        case _:
            term = sizes.sub(step.value, step.var)
    return isinstance(term, Cast) and term.value.dtype == BOOL
