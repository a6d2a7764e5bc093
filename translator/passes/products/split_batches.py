"""Takes a batch of matrix products one sample at a time, together with the work around them.

Given `q[m, n, n], out[m, n, n]`, `split_batches` turns

    alloc s: float64[m, n, n]
    s[b, i, j] := add(q[b, i, k] * q[b, j, k] for k < n) for b < m, i < n, j < n
    out[b, i, j] := exp(s[b, i, j]) for b < m, i < n, j < n

into

    for b in range(m):  # independent
      alloc s: float64[n, n]
      s[i, j] := add(q[b, i, k] * q[b, j, k] for k < n) for i < n, j < n
      out[b, i, j] := exp(s[i, j]) for i < n, j < n

The products would be called once for each sample anyway, and after that nothing could be fused with
them. Temporaries now hold one sample and stay in cache, and threads can share out the samples.
Peeling an axis off a `Compute` is always legal; `fuse_loops` and `shrink_temporaries` do the rest.
"""

from dataclasses import replace

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.contractions import as_contraction
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr, Load, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Axis, Body, Compute, For, Program, Schedule, Statement
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import CPU, Machine
from ndport.translator.passes.schedule.fuse_loops import Fuser
from ndport.translator.passes.schedule.shrink_temporaries import Shrinker


def split_batches(program: Program, machine: Machine = CPU) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))
    fuser, shrinker = Fuser(accesses, True, machine), Shrinker(accesses)

    def visit(body: Body, facts: Facts) -> Body:
        batches = {extent for each in body if (extent := _batch(each, machine)) is not None}
        if batches:
            body = tuple(_peeled(statement, batches) for statement in body)
            body = shrinker.sink(fuser.neighbours(body, facts), facts)
        return tuple(map_bodies_with_facts(s, known, visit) for s, known in with_facts(body, facts))

    return map_procedures(program, lambda p: replace(p, body=visit(p.body, entry_facts(p))))


def _batch(statement: Statement, machine: Machine) -> Expr | None:
    """How many samples there are, if the statement has matrix products for each."""
    if isinstance(statement, For) and statement.schedule.independent:
        found = filter(None, map(as_contraction, traverse.walk(statement.body)))
        if any(each.is_matrix_product(machine.narrow_product) for each in found):
            return statement.stop
    product = as_contraction(statement)
    if product is None or not product.is_matrix_product(machine.narrow_product):
        return None
    axis = _leading_axis(statement)
    return axis.extent if axis is not None and axis in product.batch else None


def _leading_axis(statement: Statement) -> Axis | None:
    """The axis that comes before all others in memory, wherever it is used."""
    if not isinstance(statement, Compute):
        return None
    axes = {each.var: each for each in statement.axes + statement.reduced}

    def moving(element: Load) -> list[Expr]:
        return [each for each in element.indices if not traverse.variables(each).isdisjoint(axes)]

    first = next(iter(moving(statement.target)), None)
    axis = axes.get(first) if isinstance(first, Var) else None
    if axis is None or axis.extent == sizes.ONE or state(axis.extent):
        return None
    reads = (load for v in traverse.read_expressions(statement) for load in traverse.loads(v))
    later = [index for each in (statement.target, *reads) for index in moving(each)[1:]]
    later += [each.extent for each in axes.values()]
    return None if any(axis.var in traverse.variables(each) for each in later) else axis


def _peeled(statement: Statement, batches: set[Expr]) -> Statement:
    axis = _leading_axis(statement)
    if axis is None or axis.extent not in batches:
        return statement
    assert isinstance(statement, Compute)
    product = as_contraction(statement)
    if product is not None and axis not in product.batch:  # its rows, which make it efficient
        return statement
    inner = replace(statement, axes=tuple(each for each in statement.axes if each is not axis))
    schedule = Schedule(independent=True)
    loop = For(axis.var, sizes.ZERO, axis.extent, sizes.ONE, (inner,), schedule=schedule)
    return replace(loop, origins=statement.origins)
