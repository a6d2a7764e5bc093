"""Advances a large grid by several time steps on one trip through memory.

Given `a[1000, 1000]` with `threads`, `chain_sweeps` turns

    for step in range(100):
      for i in range(999):
        for j in range(1000):
          a[i, j] = a[i, j] + a[i + 1, j]

into

    if thread_count() <= 4:
      for step0 in range(0, 100, 4):
        for front in range(0, 1026, 8):
          for step in range(step0, min(step0 + 4, 100)):  # independent, threaded if thread_count() > 1
            let first: int64 = 9 * step0 + front - 9 * step
            for t in range(max(first, 0), min(first + 8, 999)):  # threaded if False
              for j in range(1000):
                a[t, j] = a[t, j] + a[t + 1, j]
    else:
      for step in range(100):
        for i in range(999):
          for j in range(1000):
            a[i, j] = a[i, j] + a[i + 1, j]

Legal when the step is one chain of sweeps, and a step that stays `lag` rows behind the one before
meets none of its rows that are still to come. Staying `rows + lag` behind (9 here), it needs
only what earlier fronts did, so the steps of one front are independent. Small grids, and many
threads, keep the loop.
"""  # noqa: E501

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from ndport.translator.analyses import work
from ndport.translator.analyses.accesses import Access, AccessAnalysis, Footprint, flatten, gather
from ndport.translator.analyses.context import facts_inside, with_facts
from ndport.translator.analyses.effects import Symbol, declared, state, symbols
from ndport.translator.analyses.sweeps import Link, as_sweep, least_lag
from ndport.translator.choices import Choices
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FALSE, INT, TRUE, Expr, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import Alloc, Body, Comment, For, If, Let, Schedule, Statement
from ndport.translator.passes.common.loop_tools import fresh_copy
from ndport.translator.passes.common.rewriting import inherit
from ndport.translator.passes.machine import Candidates, Machine


def skew_steps(
    loop: For, facts: Facts, accesses: AccessAnalysis, choices: Choices, machine: Machine
) -> If | None:
    if loop.step != sizes.ONE or state(loop.start) | state(loop.stop):
        return None
    chain = _whole_chain(loop, facts, accesses, machine)
    grids = [link.sweep.grid for link in chain if link.sweep.grid]
    if not grids:
        return None
    row = Var("", INT)
    step = gather(each for link in chain for each in flatten(link.sweep.behind(row, link.lag)))
    lag = least_lag(step, row, chain, 2 * machine.longest_lag, facts)
    is_large = work.exceeds(map(work.trips, grids[0]), machine.skewed_points)
    if lag is None or facts.decide(is_large) is False:
        return None
    inside = list(traverse.walk((loop,)))
    own = {*map(declared, inside), *(each.var for each in inside if isinstance(each, For))}
    if not own.isdisjoint(
        symbols(is_large)
    ):  # as of a triangle, whose size no test before can tell
        return None
    choose = choices.of_nest(loop.origins)
    steps = choose("steps", machine.skewed_steps, Candidates.steps)
    rows = choose("rows", machine.skewed_rows if len(grids[0]) == 2 else 1, Candidates.rows)
    if steps == 1:
        return None
    threads = ops.op("thread_count")
    most = sizes.minimum(sizes.sub(loop.stop, loop.start), steps)
    skewed = fresh_copy(_skewed(loop, chain, steps, rows, rows + lag))
    condition = ops.all_of(is_large, ops.op("le", threads, most))
    plain = replace(loop, comments=())
    return If(condition, skewed, (plain,), origins=loop.origins, comments=loop.comments)


def _whole_chain(loop: For, facts: Facts, accesses: AccessAnalysis, machine: Machine) -> list[Link]:
    """The step as one chain, if all else in it only declares what may be declared elsewhere."""
    written = {symbol for each in loop.body for symbol in accesses.effects.of(each).writes}
    varying = {loop.var, *map(declared, loop.body)}
    chain: list[Link] = []
    row = Var("", INT)
    for statement, known in with_facts(loop.body, facts_inside(loop, facts)[0]):
        values = traverse.read_expressions(statement)
        if isinstance(statement, Alloc):
            if statement.buffer.growable or not all(varying.isdisjoint(symbols(v)) for v in values):
                return []
        elif isinstance(statement, Let):
            if statement.var.mutable or not all(written.isdisjoint(state(v)) for v in values):
                return []
        else:
            sweep = as_sweep(statement, accesses, machine.longest_sweep, machine.short_loop)
            if sweep is None or len(chain) == machine.longest_step:
                return []
            # What each step declares may differ between steps, so it must not place an access.
            places = [each.variables for each in _written(sweep.footprint, written)]
            places += [traverse.variables(sweep.start), traverse.variables(sweep.stop)]
            if not all(map(varying.isdisjoint, places)):
                return []
            is_edge = sweep.body == (statement,)  # whose row is a subscript, and so not negative
            if not (is_edge or known.nonnegative(sweep.start)):
                return []
            lag = least_lag(sweep.behind(row, 0), row, chain, machine.longest_lag, facts)
            if lag is None:
                return []
            chain.append(Link(sweep, lag))
    return chain


def _written(footprint: Footprint, written: Container[Symbol]) -> Iterator[Access]:
    return (access for buffer, access in flatten(footprint) if buffer in written)


def _skewed(loop: For, chain: Sequence[Link], steps: int, rows: int, skew: int) -> Body:
    start, front, first = (
        Var(name, INT) for name in (f"{loop.var.name or 't'}0", "front", "first")
    )
    sweep = chained(chain)
    end = sizes.add(sweep.stop, (steps - 1) * skew)
    first_row = sizes.sub(front, sizes.mul(sizes.sub(loop.var, start), skew))
    stop = sizes.minimum(sizes.add(first, rows), sweep.stop)
    step = (
        *(each for each in loop.body if isinstance(each, Let)),
        Let(first, first_row),
        replace(sweep, start=sizes.maximum(first, 0), stop=stop),
    )
    has_threads = ops.op("gt", ops.op("thread_count"), sizes.ONE)
    schedule = Schedule(independent=True, threaded=has_threads)
    last = sizes.minimum(sizes.add(start, steps), loop.stop)
    times = For(loop.var, start, last, sizes.ONE, step, schedule=schedule, origins=loop.origins)
    fronts = For(front, sizes.ZERO, end, sizes.size(rows), (times,))
    note = f"Up to {steps} steps cross the grid together, each {skew} rows behind the one before."
    return (
        *(each for each in loop.body if isinstance(each, Alloc)),
        For(start, loop.start, loop.stop, sizes.size(steps), (fronts,), comments=(Comment(note),)),
    )


def chained(chain: Sequence[Link]) -> For:
    """One serial loop over rows that runs each sweep at its lag."""
    row, stop = Var("", INT), sizes.maximum(*(link.stop for link in chain))
    body: list[Statement] = []
    for link in chain:
        sweep = link.sweep
        start = sizes.add(sweep.start, link.lag)
        active: Expr = ops.all_of(
            compare("ge", row, start) if start != sizes.ZERO else TRUE,
            compare("lt", row, link.stop) if link.stop != stop else TRUE,
        )
        if sizes.add(start, 1) == link.stop:
            active = compare("eq", row, start)
        first, *rest = trip = fresh_copy(sweep.body, {sweep.row: sizes.sub(row, link.lag)})
        if active == TRUE:
            body += [inherit(first, sweep.statement), *rest]
        else:
            body.append(inherit(If(active, trip), sweep.statement))
    origins = tuple(dict.fromkeys(at for link in chain for at in link.sweep.statement.origins))
    serial = Schedule(threaded=FALSE)
    return For(row, sizes.ZERO, stop, sizes.ONE, tuple(body), schedule=serial, origins=origins)
