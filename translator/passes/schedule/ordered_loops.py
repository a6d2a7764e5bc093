"""Threads for a loop that cannot have them as it stands, where a transform can part its trips."""

from dataclasses import dataclass, replace
from functools import partial, reduce

from ndport.translator.analyses.estimates import Estimates
from ndport.translator.analyses.nests import height
from ndport.translator.analyses.reductions import free_order
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FALSE, FLOAT, INT, Bound, Buffer, Expr, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.statements import Body, For, If, Let, Schedule, Store
from ndport.translator.passes.cleanup.restore_updates import with_updates
from ndport.translator.passes.common.loop_tools import fresh_copy, without_comments
from ndport.translator.passes.common.rewriting import inherit
from ndport.translator.passes.schedule.compact_without_branches import without_branches
from ndport.translator.passes.schedule.cost_model import rounded
from ndport.translator.passes.schedule.threads import Enclosing, Threader, is_uneven
from ndport.translator.passes.transforms.ascending import shared_index, with_test
from ndport.translator.passes.transforms.parts import one_part, over_parts, trip_count
from ndport.translator.passes.transforms.privatise import accumulated, privatise
from ndport.translator.passes.transforms.scan import running_sums, scan
from ndport.translator.passes.transforms.site import Site, told
from ndport.translator.passes.transforms.wavefront import slant, wavefront
from ndport.translator.passes.transforms.windows import privatise_windows


@dataclass(frozen=True)
class _Way:
    name: str  # of its parameter
    worth: Expr  # how many threads the loop is worth, as a float
    fewest: int  # threads, below which the loop stays as it is
    form: Body


def shared_anyway(site: Site, threader: Threader, around: Enclosing) -> Body | None:
    """By default only where the largest preset comes near the work that two threads need."""
    loop, capacities, parts = site.loop, threader.capacities, Bound("parts", INT)
    if not loop.origins or not threader.may_reorder(loop, site.facts, around):
        return None
    estimates = threader.presets or threader.model.estimates
    is_optional = threader.has_wide_loop(loop.body) or capacities.needs_heap(loop, site.facts)
    if not is_optional:
        way = _way(site, threader, estimates, parts)
    else:
        way = None if around.reordered == loop.origins else _outer_way(site, threader, parts)
    if way is None:
        return None
    # Without presets every array is taken to be large, which says nothing against a small copy.
    likely = None if is_optional and not threader.presets else estimates.known(way.worth)
    is_near = (
        likely is None
        or likely * threader.machine.growth_beyond_presets >= way.fewest + 1
        or not capacities.is_known_at_entry(capacities.expand(way.worth))
    )
    if not threader.choices.of_nest(loop.origins)(way.name, is_near, (False, True)):
        return None
    count = ops.cast(ops.op("min", way.worth, ops.cast(ops.op("thread_count"), FLOAT)), INT)
    if way.fewest == 1:
        return Let(parts, sizes.maximum(count, 1), origins=loop.origins), *way.form
    choice = If(
        compare("ge", parts, way.fewest), way.form, _copy(loop) if is_optional else _alone(loop)
    )
    return Let(parts, count, origins=loop.origins), inherit(choice, loop)


def _way(site: Site, threader: Threader, estimates: Estimates, parts: Var) -> _Way | None:
    loop, cycles = site.loop, threader.machine.thread_cycles
    shares = partial(_shares, loop, threader)
    if height(loop, site.unrolled) > 1 and (lean := slant(site)) is not None:
        # The tiles grow as the square of the threads, and each must be worth one.
        return _Way(
            "wavefront", ops.op("sqrt", shares(2 * cycles)), 1, wavefront(site, lean, parts)
        )
    updating = replace(site, loop=replace(loop, body=with_updates(loop.body)))
    if combiners := accumulated(updating):
        elements = sizes.add(*(sizes.mul(*each.shape) for each in combiners))
        if (estimates.known(shares(0, elements)) or 0) < threader.machine.many_trips and (
            form := _in_windows(
                updating, combiners, parts, shares(4 * threader.machine.copy_cycles)
            )
        ):
            return _Way("private", shares(2 * cycles), threader.machine.fewest_for_two_passes, form)
        return _Way(
            "private",
            shares(cycles, elements),
            2,
            privatise(updating, combiners, parts, is_uneven(loop)),
        )
    fewest = threader.machine.fewest_for_two_passes
    if totals := running_sums(site):
        form = scan(site, totals, parts, partial(without_branches, facts=site.facts))
        return _Way("scan", shares(2 * cycles), fewest, form)
    if (index := shared_index(site)) is not None:
        test, ascends, free = with_test(site, index)
        form = *test, If(ascends, (replace(free, comments=()),), _alone(loop))
        return _Way("ascending", shares(2 * cycles), fewest, form)
    return None


def _outer_way(site: Site, threader: Threader, parts: Var) -> _Way | None:
    """For a loop that had better leave the threads to its inner loops, unless it has many trips.

    One of those is wide, or the loop uses the heap and keeps its memory only on one thread.
    """
    loop, machine = site.loop, threader.machine
    updating = replace(site, loop=replace(loop, body=with_updates(loop.body)))
    suits = compare("ge", trip_count(loop), machine.ample_trips)
    elements: Expr | None = None
    form: Body
    if (reductions := free_order(loop, site.facts, site.accesses)) is not None:
        part = Var("part", INT)
        lets, own = one_part(loop, part, parts, is_uneven(loop))
        shared = over_parts(loop, part, parts, (*lets, own), Schedule(reductions=reductions))
        name, form = "heap", (told(replace(shared, comments=()), "each thread allocates"),)
    elif combiners := accumulated(updating):
        elements = sizes.add(*(sizes.mul(*each.shape) for each in combiners))
        suits = ops.all_of(suits, compare("le", elements, machine.cached_copy))
        name, form = "private", privatise(updating, combiners, parts, is_uneven(loop))
    else:
        return None
    shares = _shares(loop, threader, machine.thread_cycles, elements)
    return _Way(name, ops.select(suits, shares, ops.const(0, FLOAT)), 2, form)


def _in_windows(site: Site, combiners: dict[Buffer, str], parts: Var, most: Expr) -> Body | None:
    (buffer, combiner), *others = combiners.items()
    if others or not all(
        isinstance(s, Let | Store | If | For) for s in traverse.walk(site.loop.body)
    ):
        return None
    return privatise_windows(site, buffer, combiner, parts, most, _alone(site.loop))


def _alone(loop: For) -> Body:
    return _copy(replace(loop, schedule=replace(loop.schedule, threaded=FALSE)))


def _copy(loop: For) -> Body:
    return without_comments(fresh_copy((loop,)))


def _shares(loop: For, threader: Threader, cycles: int, elements: Expr | None = None) -> Expr:
    """How many threads the loop is worth, if each costs so many cycles, and more for a copy.

    It is a float, which cannot overflow.
    """
    counts, each = threader.cycles_per_point(loop)
    factors = [ops.cast(sizes.maximum(count, 0), FLOAT) for count in counts or (sizes.ONE,)]
    price: Expr = ops.const(rounded(cycles / each), FLOAT)
    if elements is not None:
        share = ops.op(
            "div",
            ops.cast(elements, FLOAT),
            ops.const(rounded(each / threader.machine.copy_cycles), FLOAT),
        )
        price = ops.op("add", price, share)
    return ops.op("div", reduce(partial(ops.op, "mul"), factors), price)
