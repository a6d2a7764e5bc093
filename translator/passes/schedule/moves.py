"""What the search may do to a loop: each transform, where it could help, and its values to try."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ndport.translator.analyses import costs, work
from ndport.translator.analyses.nests import height, is_vector_loop
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import FALSE, Load, Var
from ndport.translator.ir.statements import Alloc, Body, For, If, Let, Store
from ndport.translator.passes.machine import Candidates
from ndport.translator.passes.schedule.cost_model import rounded
from ndport.translator.passes.schedule.search import Offer, Search
from ndport.translator.passes.transforms.distribute import (
    distribute,
    distribute_end,
    free_end,
    leading_values,
    with_calls_first,
)
from ndport.translator.passes.transforms.fold import fold
from ndport.translator.passes.transforms.interchange import interchange
from ndport.translator.passes.transforms.jam import jam
from ndport.translator.passes.transforms.peel import counter_tests, peel
from ndport.translator.passes.transforms.sink import sink
from ndport.translator.passes.transforms.site import Site
from ndport.translator.passes.transforms.skew import skew
from ndport.translator.passes.transforms.speculate import ENDLESS, Speculation
from ndport.translator.passes.transforms.stagger import stagger
from ndport.translator.passes.transforms.tile import tile
from ndport.translator.passes.transforms.unroll import specialise, unroll
from ndport.translator.passes.transforms.wavefront import slant

Move = Callable[[Site, Search], Offer | None]


def unrolling(site: Site, search: Search) -> Offer | None:
    loop, machine = site.loop, search.machine
    if not loop.schedule.independent or _size(loop) > machine.longest_copy or _height(site) > 2:
        return None
    lengths = {each.stop for each in _inner_loops(loop) if costs.literal_trips(each) is None}
    if not lengths and any(isinstance(each, Alloc) for each in traverse.walk(loop.body)):
        return Offer(_named("unroll", site), (1,), lambda _: unroll(site))
    length = lengths.pop() if len(lengths) == 1 else None
    inside = {each.var for each in traverse.walk((loop,)) if isinstance(each, Let | For)}
    if not isinstance(length, Var) or length in inside or length.mutable:
        return None
    if not 1 < (value := search.model.estimates.value(length)) <= machine.short_loop:
        return None
    # Rows that are as long as the loop have a known stride then.
    rows = (extent for each in _elements(loop) for extent in each.buffer.shape[1:][-1:])
    visible = (each for each in rows if isinstance(each, Var) and each not in inside)
    alike = [length, *(each for each in visible if search.model.estimates.value(each) == value)]
    return Offer(_named("unroll", site), (value,), partial(specialise, site, alike))


def peeling(site: Site, search: Search) -> Offer | None:
    loop = site.loop
    if _height(site) > 1 or _size(loop) > search.machine.largest_repeated:
        return None
    if not loop.schedule.independent or not counter_tests(loop.body, loop.var):
        return None
    return Offer(_named("peel", site), (1,), lambda _: peel(site))


def skewing(site: Site, search: Search) -> Offer | None:
    loop, machine = site.loop, search.machine
    if loop.schedule.independent or _height(site) < 2 or _size(loop) > machine.largest_repeated:
        return None
    is_fed = any(loop.var in traverse.variables(element) for element in _elements(loop))
    if is_fed and _height(site) > 2 and jam(site, 2):  # a contraction, whose steps are its terms
        return None
    points = machine.front_points[min(_height(site), 3) - 2]
    if loop.stop is ENDLESS or skew(replace(site, threads=False), 2, points, 0) is None:
        return _speculating(site, search, points)
    points = search.choices.of_nest(loop.origins)("front", points, Candidates.front)
    least = least_points(loop.body, search)

    def alone(steps: int) -> Body | None:
        return skew(replace(site, threads=False), steps, points, least) if steps else None

    return Offer("steps", Candidates.steps, lambda steps: skew(site, steps, points, least), alone)


def _speculating(site: Site, search: Search, points: int) -> Offer | None:
    loop, machine = site.loop, search.machine
    stop = sizes.size(machine.unknown_steps) if loop.stop is ENDLESS else loop.stop
    alone = replace(site, loop=replace(loop, stop=stop), threads=False)

    def usual(steps: int) -> Body | None:
        found = Speculation.of(alone, steps) if steps else None
        return found.usual_path(points, 0) if found else None

    if usual(2) is None:
        return None
    points = search.choices.of_nest(loop.origins)("front", points, Candidates.front)
    least = least_points(loop.body, search)

    def form(steps: int) -> Body | None:
        found = Speculation.of(site, steps)
        return found.form(points, least, machine.speculated_bytes) if found else None

    return Offer("steps", Candidates.steps, form, lambda x: usual(x) if x else (alone.loop,))


def sinking(site: Site, search: Search) -> Offer | None:
    """Where an innermost loop makes poor use of vectors."""
    loop, machine, model = site.loop, search.machine, search.model
    if (
        not loop.schedule.independent
        or _height(site) != 2
        or _size(loop) > machine.largest_repeated
    ):
        return None
    for inner in _inner_loops(loop):
        if height(inner, site.unrolled) and (
            not (inner.schedule.independent and is_vector_loop(inner, site.unrolled))
            or model.estimates.trips(inner) < machine.overlapped_trips
            or any(_crosses(element, inner.var, loop.var) for element in _elements(inner))
        ):
            return Offer(_named("sink", site), Candidates.sink, partial(sink, site))
    return None


def swapping(site: Site, _: Search) -> Offer | None:
    """Where the inner of two loops stores across rows."""
    match site.loop.body:
        case (For() as inner,) if _height(site) == 2:
            targets = (each.target for each in traverse.walk(inner.body) if isinstance(each, Store))
            if any(_crosses(each, inner.var, site.loop.var) for each in targets):
                return Offer(_named("swap", site), (1,), lambda _: interchange(site))
    return None


def tiling(site: Site, search: Search) -> Offer | None:
    """Where the outer loop comes back to lines that the inner ones have passed."""
    loop = site.loop
    if not 2 <= _height(site) <= 3 or _size(loop) > search.machine.longest_copy:
        return None
    inner = max(loop.body, key=work.weight)
    if not isinstance(inner, For) or not any(
        _crosses(element, inner.var, loop.var)
        or (_height(site) > 2 and _shares(element, loop, inner))
        for element in _elements(inner)
    ):
        return None
    return Offer(_named("tile", site), Candidates.tile, partial(tile, site))


def jamming(site: Site, search: Search, independent: bool) -> Offer | None:
    """Where the trips share an element that a vector loop runs along."""
    loop, machine = site.loop, search.machine
    if loop.schedule.independent != independent:
        return None
    if _height(site) < 2 or search.model.estimates.trips(loop) < machine.many_trips:
        return None
    innermost = [each for each in _inner_loops(loop) if is_vector_loop(each, site.unrolled)]
    if not any(_shares(element, loop, each) for each in innermost for element in _elements(each)):
        return None
    factors = [each for each in Candidates.jam if each * _size(loop) <= machine.largest_jammed]
    return Offer(_named("jam", site), factors, partial(jam, site), novelty=0.4)


def splitting(site: Site, search: Search) -> Offer | None:
    """Where a loop that has no vector form starts with costly arithmetic."""
    if _height(site) > 1 or site.loop.schedule.independent:
        return None
    site = with_calls_first(site)
    cost = sum(costs.cost(let.value) for let in leading_values(site) if let.value)
    if cost < search.machine.worth_splitting:
        return None
    return Offer(_named("split", site), Candidates.split, partial(distribute, site))


def trailing(site: Site, search: Search) -> Offer | None:
    """Where a recurrence is followed by costly arithmetic."""
    loop, machine = site.loop, search.machine
    if _height(site) > 1 or loop.schedule.independent or _size(loop) > machine.longest_copy:
        return None
    if _cost(loop.body[1:]) < machine.worth_splitting or (at := free_end(site)) is None:
        return None
    if _cost(loop.body[at:]) < machine.worth_splitting:
        return None
    return Offer(_named("trail", site), Candidates.split, partial(distribute_end, site, at))


def staggering(site: Site, search: Search) -> Offer | None:
    """Where each point waits for the one before it, and each row for the one above."""
    loop = site.loop
    if _height(site) != 2 or not isinstance(inner := loop.body[-1], For):
        return None
    if inner.schedule.independent:
        return None
    if loop.schedule.independent or loop.schedule.threaded not in (None, FALSE):
        return None
    # A chain of integers is short, and branches would lose more than it gains.
    if any(
        isinstance(x, If) or (isinstance(x, Store) and x.value.dtype.kind not in "fc")
        for x in inner.body
    ):
        return None
    factors = [x for x in Candidates.jam if x * _size(loop) <= search.machine.largest_jammed]
    if not factors or (lean := slant(site)) is None:
        return None
    return Offer(_named("stagger", site), factors, partial(stagger, site, lean), novelty=0.4)


def folding(site: Site, search: Search) -> Offer | None:
    loop = site.loop
    if _height(site) > 1 or not any(var.dtype.kind == "f" for _, var in loop.schedule.reductions):
        return None
    is_sum = all(combiner == "add" for combiner, _ in loop.schedule.reductions)
    if not is_sum and search.model.estimates.trips(loop) <= search.machine.sum_block:
        return None  # the two halves of a row would defeat the prefetcher
    trip = search.model.trip(loop)
    if trip.lanes == 1 or trip.chain <= trip.issue:
        return None
    return Offer(_named("fold", site), Candidates.fold, partial(fold, site))


def least_points(body: Body, search: Search) -> int:
    """How many elements of its largest array make a body worth a thread."""
    arrays = {each.target.buffer for each in traverse.walk(body) if isinstance(each, Store)}
    points = max((search.model.estimates.value(sizes.mul(*x.shape)) for x in arrays), default=1)
    return int(rounded(search.machine.thread_cycles * points / max(search.model.issue(body), 1)))


def _named(name: str, site: Site) -> str:
    """The loops of one nest differ in their height, which is 1 for the innermost."""
    return f"{name}{_height(site)}"


def _height(site: Site) -> int:
    return height(site.loop, site.unrolled)


def _cost(body: Body) -> int:
    values = (value for each in traverse.walk(body) for value in traverse.read_expressions(each))
    return sum(map(costs.cost, values))


def _size(loop: For) -> int:
    return traverse.count(loop.body)


def _inner_loops(loop: For) -> Iterator[For]:
    return (each for each in traverse.walk(loop.body) if isinstance(each, For))


def _elements(loop: For) -> list[Load]:
    return traverse.elements(loop.body)


def _crosses(element: Load, inner: Var, outer: Var) -> bool:
    """Whether the inner loop steps over rows, along which the outer one runs."""
    steps = [costs.stride(element, var) for var in (inner, outer)]
    is_far = (
        steps[0] is not None and abs(sizes.literal(steps[0]) or 2) > 1 and steps[0] != sizes.ZERO
    )
    return is_far and steps[1] is not None and sizes.literal(steps[1]) in (1, -1)


def _shares(element: Load, outer: For, inner: For) -> bool:
    used = traverse.variables(element)
    return inner.var in used and outer.var not in used
