"""Gives threads to cheap nests as soon as those that share their arrays get them.

Given `a[n], b[n]`, `thread_together` turns

    for i in range(n):  # independent, threaded if n > 100000
      b[i] = a[i]
    for i in range(n):  # independent, threaded if n > 10000
      a[i] = exp(b[i])

into

    for i in range(n):  # independent, threaded if n > 10000
      b[i] = a[i]
    for i in range(n):  # independent, threaded if n > 10000
      a[i] = exp(b[i])

One thread would fetch the array from all the others' caches, and be the first to touch its pages.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

from ndport.translator.analyses.effects import EffectAnalysis, Symbol
from ndport.translator.analyses.estimates import Estimates
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import TRUE, Bound, Buffer, Const, Expr, Op
from ndport.translator.ir.statements import Body, For, Program, Statement
from ndport.translator.passes.common.rewriting import map_procedure_bodies, rebuild
from ndport.translator.passes.machine import CPU
from ndport.translator.passes.schedule.cost_model import rounded


@dataclass(frozen=True)
class _Threshold:
    points: Expr
    limit: float


def thread_together(program: Program) -> Program:
    effects, estimates = EffectAnalysis(program), Estimates(program, grown=True)

    def limit_beside(other: _Threshold | None, own: _Threshold) -> float:
        """The points that a nest has when the other gets threads. A cut loop has no threshold."""
        if other is None or other.points == own.points:
            return other.limit if other else 0
        mine, theirs = (estimates.known(each.points) for each in (own, other))
        if mine and theirs and 1 / CPU.alike_points <= mine / theirs <= CPU.alike_points:
            return rounded(max(other.limit * mine / theirs, 1))
        return own.limit

    def lowered(body: Body) -> Body:
        users: dict[Symbol, set[_Threshold | None]] = defaultdict(set)
        for loop in (each for each in traverse.walk(body) if isinstance(each, For)):
            if (test := _threshold(loop)) or loop.schedule.threaded == TRUE:
                for symbol in effects.of(loop).uses if test else effects.of(loop).writes:
                    users[symbol].add(test)

        def change(loop: Statement) -> Body:
            if not isinstance(loop, For) or (own := _threshold(loop)) is None:
                return (loop,)
            buffers = (each for each in effects.of(loop).uses if isinstance(each, Buffer))
            others = {own}.union(*(users[each] for each in buffers))
            # A loop over blocks combines the copies of a cut loop, and may have just one trip.
            others -= set() if loop.step == sizes.ONE else {None}
            shared = min(limit_beside(other, own) for other in others)
            limit = ops.const(int(max(shared, own.limit // CPU.remote_slowdown)), own.points.dtype)
            condition = ops.op("gt", own.points, limit)
            return (replace(loop, schedule=replace(loop.schedule, threaded=condition)),)

        return rebuild(body, change) if users else body

    return map_procedure_bodies(program, lowered)


def _threshold(loop: For) -> _Threshold | None:
    match loop.schedule.threaded:
        case Op("gt", (points, Const(limit))) if not isinstance(points, Bound):
            return _Threshold(points, limit.real)
    return None
