"""Takes a reduction or an integer element from where it was first computed.

Given `x[n, m], out[n]`, `reuse_values` turns

    alloc s: float64[n]
    s[i] := add(x[i, j] for j < m) for i < n
    alloc tmp: float64[n]
    tmp[i] := add(x[i, j] for j < m) for i < n
    out[i] := s[i] * tmp[i] for i < n

into

    alloc s: float64[n]
    s[i] := add(x[i, j] for j < m) for i < n
    alloc tmp: float64[n]
    out[i] := s[i] * s[i] for i < n

`mean` beside `var` repeats a sum, and two slices with the same bounds have equal lengths only if
their bounds are one variable. Legal when nothing that the value reads is written in between, and
each temporary is written only there.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial

from ndport.translator.analyses.effects import EffectAnalysis, Symbol, state
from ndport.translator.analyses.nests import Timeline, covers
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import INT, Buffer, Expr, Load, Var
from ndport.translator.ir.statements import Body, Compute, Let, Program, Statement
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    map_inner,
    map_procedure_bodies,
)
from ndport.translator.passes.machine import Effort

_POSITIONS = tuple(Var("", INT) for _ in range(128))  # stand for the axes of any `Compute`


@dataclass(frozen=True)
class _Known:
    holder: Symbol
    reads: frozenset[Symbol]


def reuse_values(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body, outer: Mapping[Hashable, _Known], same: Substitution) -> Body:
        known = dict(outer)
        has_reduction = any(isinstance(each, Compute) and each.combiner for each in body)
        timeline = Timeline(body, effects) if has_reduction else None
        result = BodyBuilder()
        for position, old in enumerate(body):
            statement = same.header(old) if same.values or same.buffers else old
            key = _element_key(statement)
            if timeline and isinstance(old, Compute) and _defines(old, position, timeline):
                key = _reduction_key(statement)
            if key in known:
                _replace(old, known[key].holder, same)
                result.drop(statement)
                continue
            if writes := effects.of(old).writes:
                known = {k: each for k, each in known.items() if writes.isdisjoint(each.reads)}
            result.add(map_inner(statement, partial(visit, outer=known, same=same)))
            if key is not None:
                # By their old names, as writes are: a buffer whose shape is respelled is a new one.
                reads = frozenset().union(*map(state, traverse.read_expressions(old)))
                known = dict(list(known.items())[-Effort.remembered_values :])
                known[key] = _Known(_holder(statement), reads)
        return result.finish()

    return map_procedure_bodies(program, lambda body: visit(body, {}, Substitution()))


def _element_key(statement: Statement) -> Hashable | None:
    match statement:
        case Let(var, Load() as element) if var.dtype == INT and not var.mutable:
            return element
    return None


def _defines(compute: Compute, position: int, timeline: Timeline) -> bool:
    """Whether a reduction gives a temporary all the contents that it will ever have."""
    buffer = compute.target.buffer
    return (
        compute.combiner is not None
        and buffer in timeline.declared
        and timeline.writes[buffer] == timeline.uses[buffer][:1] == [position]
        and covers(compute.target, compute.axes)
    )


def _reduction_key(compute: Statement) -> Hashable:
    assert isinstance(compute, Compute)
    axes, buffer = compute.axes + compute.reduced, compute.target.buffer
    names: dict[Var, Expr] = {axis.var: var for axis, var in zip(axes, _POSITIONS, strict=False)}
    parts = tuple(traverse.substitute(each, names) for each in traverse.read_expressions(compute))
    return compute.combiner, len(compute.axes), len(axes), buffer.dtype, buffer.shape, parts


def _holder(statement: Statement) -> Symbol:
    assert isinstance(statement, Let | Compute)
    return statement.var if isinstance(statement, Let) else statement.target.buffer


def _replace(statement: Statement, holder: Symbol, same: Substitution) -> None:
    needless = _holder(statement)
    if isinstance(needless, Var) and isinstance(holder, Var):
        same.values[needless] = holder
    elif isinstance(needless, Buffer) and isinstance(holder, Buffer):
        same.buffers[needless] = holder
