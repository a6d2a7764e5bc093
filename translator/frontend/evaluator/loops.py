"""Loops. A body is evaluated on trial until what it hands to its next trip has a stable form."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod
from typing import TypeGuard

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.core.builder import Entered, Hole, Link
from ndport.translator.frontend.core.frames import Broken, Generator, Path, Target
from ndport.translator.frontend.core.knowledge import Knowledge
from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.problems import (
    NeedMemory,
    NeedStatic,
    PathEnds,
    StartOver,
    unsupported,
)
from ndport.translator.frontend.core.values import (
    Box,
    Choice,
    List,
    Range,
    Scalar,
    Value,
    View,
    is_number,
    python_int,
    scalar,
    size_of,
    types_of,
    with_types,
)
from ndport.translator.frontend.evaluator.functions import numba_inference
from ndport.translator.frontend.evaluator.generators import run_generator
from ndport.translator.frontend.evaluator.protocols import truth
from ndport.translator.frontend.flow import forecasts, mutation
from ndport.translator.frontend.flow.branches import Action, after_exits, block, branch
from ndport.translator.frontend.flow.cases import unit
from ndport.translator.frontend.flow.joins import Join
from ndport.translator.frontend.flow.parts import Unrollable
from ndport.translator.frontend.flow.session import LongNest
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python import iteration
from ndport.translator.frontend.python.containers import opened
from ndport.translator.frontend.python.storage.list_memory import Holder, extent, memory_of
from ndport.translator.frontend.python.storage.stored_lists import is_run_time_list
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import BOOL, FALSE, INT, TRUE, Expr, Var, next_serial
from ndport.translator.ir.facts import compare
from ndport.translator.syntax import nodes as py

UNROLL_LIMIT = 1024
_SHORT_SEQUENCE = 8  # a simple loop over this many numbers is clearer unrolled
_NEIGHBOURS = 9  # trips of a nest over such sequences
_MOST_OPEN_TRIPS = 64  # of a `while` that the run may have left, which then seldom has an end
_FEW_TRIPS = 2  # which are unrolled even in a kernel that has grown too large
_MOST_COPIES = 48  # of a nest's body, before its containers are tried in memory
_TRIAL_LIMIT = 24
_RESIZING = "changing the length of a list in a loop over an iterator of it"
Loop = py.For | py.While


@dataclass(frozen=True)
class _Trips:
    """How a loop runs at run time."""

    enter: Callable[[Knowledge], Knowledge]
    begin: Callable[[], None]  # binds the target, or leaves the loop if its test fails
    build: Callable[[ir.Body], ir.Statement]


def condition_of(ev: State, test: py.Expr) -> Expr:
    """Whether a test holds. One that cannot be evaluated is unknown, so both arms get checked."""

    def holds(node: py.Expr) -> Value:
        # Only truth matters here, so the operands of `and` and `or` need no common type.
        if isinstance(node, py.BoolOp):
            return connect(node.values, node.op == "and")
        if isinstance(node, py.UnaryOp) and node.op == "not":
            return scalar(ops.negate(truth(ev, holds(node.operand))), weak=True)
        return scalar(truth(ev, ev.evaluate(node)), weak=True)

    def connect(operands: Sequence[py.Expr], is_and: bool) -> Value:
        first = holds(operands[0])
        if len(operands) == 1:
            return first
        arms = (lambda: unit(ev, lambda: connect(operands[1:], is_and)), lambda: not is_and)
        return branch(ev, truth(ev, first), *(arms if is_and else reversed(arms)))

    result = unit(ev, lambda: ev.recovering(lambda: holds(test)))
    return Var("", BOOL) if isinstance(result, Broken) else truth(ev, result)


def run_for(ev: State, node: py.For) -> None:
    streamed = len(ev.lists.streamed)
    given = ev.recovering(lambda: ev.evaluate(node.iter))
    iterable = stream = ev.recovering(lambda: opened(ev, given))
    if isinstance(iterable, Generator):
        _run_over_generator(ev, node, iterable)
        return
    mark = ev.checkpoint()
    if not isinstance(iterable, Broken):
        stream = ev.recovering(lambda: iteration.stream_of(ev, iterable))
    if isinstance(stream, Broken):
        stream = iteration.Stream(Var("", INT), lambda _: Broken())
    memories = {
        each: memory for each in ev.lists.streamed[streamed:] if (memory := memory_of(each))
    }
    before = {each: memory.resizes for each, memory in memories.items()}
    _run_over(ev, node, iterable, stream)
    if not (resized := [each for each in memories if memories[each].resizes != before[each]]):
        return
    if getattr(given, "kind", None) == "deque":
        ev.rollback(mark)
        _run_over_generator(ev, node, ev.call("deques.walk", given))
    elif is_run_time_list(iterable):
        ev.rollback(mark)
        _run_over_generator(ev, node, ev.call("lists.walk", iterable))
    elif all(isinstance(each, Box) for each in resized):
        ev.rollback(mark)
        _run_over_unchanged(ev, node, iterable, resized)
    else:
        raise unsupported(_RESIZING, "loop with an index: `while i < len(items)`")


def _run_over_unchanged(ev: State, node: py.For, iterable: Value, lists: list[Holder]) -> None:
    """Some list of their arena changes its length, and only the run can tell that it is another."""
    stream, extents = iteration.stream_of(ev, iterable), [extent(ev, each) for each in lists]

    def require_unchanged() -> None:
        for each, old in zip(lists, extents, strict=True):
            is_same = (compare("eq", *pair) for pair in zip(old, extent(ev, each), strict=True))
            ev.require(ops.all_of(*is_same), "NotImplementedError", _RESIZING, "loop over a copy")

    def item(at: Expr) -> Value:
        require_unchanged()
        return stream.item(at)

    _run_over(ev, node, iterable, replace(stream, item=item, source=None))
    require_unchanged()


def _assigned(ev: State, node: Loop) -> list[str]:
    frame = ev.frame
    assigned = bound_names(node.target if isinstance(node, py.For) else node.test, *node.body)
    return assigned + sorted(frame.liveness.changed_by_closures & frame.local_names - {*assigned})


def _run_over_generator(ev: State, node: py.For, generator: Generator) -> None:
    def trip(item: Value) -> None:
        _trip(ev, node, lambda: _bind_target(ev, node, item))

    assigned, live = _assigned(ev, node), ev.frame.liveness.at_head[node]
    _leavable(ev, node, lambda: run_generator(ev, generator, assigned, live, trip))


def run_yield_from(ev: State, source: py.Expr) -> None:
    on_yield = ev.frame.on_yield
    assert on_yield
    run_generator(ev, ev.call("lazy.each", ev.evaluate(source)), (), frozenset(), on_yield)


def _run_over(ev: State, node: py.For, iterable: Value, stream: iteration.Stream) -> None:
    count = iteration.static_length(ev, stream)
    if count is not None and numba_inference.is_on_trial(ev):
        stream = iteration.in_memory(ev, stream) if type(iterable) is tuple and count else stream
        if stream.any_position:
            iterable, count, stream = None, None, replace(stream, length=Var("", INT))
    is_kept = ev.session.keeps_loops and not ev.in_library and (count or 0) > _FEW_TRIPS
    if is_kept and not stream.any_position:
        stream = iteration.in_memory(ev, stream)

    def unrolled() -> None:
        position = 0
        numba_inference.note_skipping(ev)
        # A list may grow while it is looped over.
        while position < (len(iterable) if isinstance(iterable, List) else count or 0):
            at = sizes.size(position)
            mutation.current(ev, None)
            item = iterable[position] if isinstance(iterable, List) else stream.item(at)
            _trip(ev, node, lambda item=item: _bind_target(ev, node, item))  # type: ignore[misc]
            position += 1
            if position > UNROLL_LIMIT:
                raise _too_long()
        stream.finish()

    if (
        count is not None
        and not (is_kept and stream.any_position)
        and _prefers_unrolling(ev, node, iterable, stream, count)
    ):
        _leavable(ev, node, unrolled)
        return
    loop = Unrollable(next_serial(), spares_memory=not is_kept)

    def trips() -> _Trips:
        loop.counters.add(counter := Var("", INT))
        return _counted(ev, node, iterable, stream, counter)

    if count is None or count > UNROLL_LIMIT:
        _run_time_loop(ev, node, trips)
    elif _needs_unrolling(ev, loop, lambda: _run_time_loop(ev, node, trips)):
        with _copied(ev, 1 if ev.in_library or ev.is_importing else count):
            _leavable(ev, node, unrolled)


@contextmanager
def _copied(ev: State, count: int) -> Iterator[None]:
    outer = ev.around.copies
    is_nest = min(outer, count) > _FEW_TRIPS
    if is_nest and outer * count > _MOST_COPIES and ev.session.keeps_loops is None:
        raise LongNest
    ev.around.copies = outer * count
    try:
        yield
    finally:
        ev.around.copies = outer


def _too_long() -> Exception:
    what = f"unrolling a loop of over {UNROLL_LIMIT} trips"
    return unsupported(what, "keep the items in an array instead of a list")


def _prefers_unrolling(
    ev: State, node: py.For, iterable: Value, stream: iteration.Stream, count: int
) -> bool:
    if not stream.any_position or count == 0:
        return True
    if isinstance(iterable, Range | View):
        return False
    inner = [part for part in _inside(node) if isinstance(part, Loop | py.Break)]
    # Offsets to neighbours, as in a stencil, must be literal for its terms to fuse.
    offsets = [x.iter.elts for x in inner if isinstance(x, py.For) and _is_display(x.iter)]
    if inner and len(offsets) == len(inner) and not ev.options.is_readable:
        return count <= _FEW_TRIPS or count * prod(map(len, offsets)) <= _NEIGHBOURS
    return count <= (_FEW_TRIPS if inner else _SHORT_SEQUENCE)


def _is_display(node: py.Expr) -> TypeGuard[py.Tuple | py.List]:
    return isinstance(node, py.Tuple | py.List)


def _inside(node: Loop) -> Iterator[py.Node]:
    return py.walk(*node.body)


def _bind_target(ev: State, node: py.For, item: Value) -> None:
    def bind() -> Value:
        return ev.recovering(lambda: ev.assign(node.target, item))

    if isinstance(unit(ev, bind) if isinstance(item, Choice) else bind(), Broken):
        ev.assign(node.target, Broken())


def _counted(
    ev: State, node: py.For, iterable: Value, stream: iteration.Stream, counter: Var
) -> _Trips:
    bounds: tuple[Expr, Expr, Expr] = sizes.ZERO, stream.length, sizes.ONE
    item, descending = stream.item, False
    if isinstance(iterable, Range):
        start, stop, step = map(size_of, (iterable.start, iterable.stop, iterable.step))
        ascending = ev.hope(compare("gt", step, 0))
        if ascending or (descending := ev.hope(compare("lt", step, 0))):
            bounds, item = (start, stop, step), python_int
    is_threaded = isinstance(iterable, Range) and iterable.is_threaded
    schedule = ir.Schedule(independent=True, threaded=TRUE) if is_threaded else ir.Schedule()
    leaving = py.Break | py.Return | py.Raise | py.Assert | py.Try | py.Yield
    may_leave = any(isinstance(part, leaving) for part in _inside(node))
    return _Trips(
        lambda known: known.in_range(counter, bounds, descending, may_leave),
        lambda: _bind_target(ev, node, item(counter)),
        lambda body: ir.For(counter, *bounds, body, descending, schedule),
    )


def run_while(ev: State, node: py.While) -> None:
    finished = Target(ir.Label("finished"), ev.frame)

    def test() -> None:
        assert ev.frame.on_break
        target = finished if node.orelse else ev.frame.on_break
        condition = numba_inference.condition(ev, node.test, condition_of(ev, node.test))
        if loop.knows_first_trip is None:
            loop.knows_first_trip = ev.facts.decide(condition) is not None
        branch(ev, condition, lambda: None, lambda: ev.leave(target))

    def unrolled() -> None:
        exits = ev.exits.open
        numba_inference.note_skipping(ev)
        for trip in range(UNROLL_LIMIT):
            holds = ev.facts.decide(condition_of(ev, node.test))
            may_have_left = ev.exits.open != exits
            if (holds is None or may_have_left) and not isinstance(need, NeedMemory):
                ev.try_remedy(need)  # before the loops around this one are unrolled too
            if holds is None or (may_have_left and trip > _MOST_OPEN_TRIPS):
                raise need
            if not holds:
                return
            _trip(ev, node, lambda: None)
        raise _too_long()

    trips = _Trips(
        lambda known: replace(known, samples=()), test, lambda body: ir.While(TRUE, body)
    )
    loop = Unrollable(next_serial(), knows_first_trip=False if ev.in_containers else None)
    found = _needs_unrolling(ev, loop, lambda: _run_time_loop(ev, node, lambda: trips, finished))
    if found:
        need: NeedStatic = found
        _leavable(ev, node, unrolled)


def _needs_unrolling(ev: State, loop: Unrollable, action: Action) -> NeedStatic | None:
    """Try a run-time loop, and take it back if it meets something that unrolling solves."""
    mark = ev.checkpoint()
    ev.around.unrollable.append(loop)
    try:
        action()
    except NeedStatic as need:
        if not loop.solves(need):
            raise
        ev.rollback(mark)
        return need
    finally:
        ev.around.unrollable.pop()
    return None


@contextmanager
def _jumping(ev: State, kind: str) -> Iterator[Target]:
    frame, attribute = ev.frame, f"on_{kind}"
    outer, target = getattr(frame, attribute), Target(ir.Label(kind), frame)
    setattr(frame, attribute, target)
    try:
        yield target
    finally:
        setattr(frame, attribute, outer)


def _leavable(ev: State, node: Loop, action: Action) -> None:
    """Run a loop and then its `else`, inside the block that `break` leaves."""
    frame, outer = ev.frame, ev.frame.on_break

    def then_else() -> None:
        action()
        frame.on_break = outer
        ev.run(node.orelse)

    with _jumping(ev, "break") as target:
        block(ev, target, frame.liveness.after[node], then_else, Join(ev, frame))
    numba_inference.names_meet(ev, node, frame.liveness.after[node])


def _trip(ev: State, node: Loop, begin: Callable[[], None]) -> None:
    numba_inference.names_meet(ev, (node, "head"), ev.frame.liveness.at_head[node])
    begin()
    with _jumping(ev, "continue") as target:
        live = ev.frame.liveness.at_head[node]
        block(ev, target, live, lambda: ev.run(node.body), Join(ev, ev.frame))


def _accumulators(node: Loop) -> set[str]:
    """Names that the loop mentions only as `name op= value` or `name = name op value`, once."""
    mentions = Counter(part.id for part in py.walk(node) if isinstance(part, py.Name))
    found = set()
    for part in _inside(node):
        match part:
            case py.AugAssign(py.Name(name)) if mentions[name] == 1:
                found.add(name)
            case py.Assign([py.Name(name)], py.BinOp(py.Name(operand))):
                if name == operand and mentions[name] == 2:
                    found.add(name)
    return found


def _run_time_loop(
    ev: State, node: Loop, new_trips: Callable[[], _Trips], finished: Target | None = None
) -> None:
    frame, assigned = ev.frame, _assigned(ev, node)
    head, live = Join(ev, frame), frame.liveness.at_head[node]
    may_round = live.intersection(assigned) and node not in ev.session.exact_loops
    accumulators = _accumulators(node) if may_round else set()
    for name in assigned:
        if name in live:
            head.carry(name, carried=True, accumulates=name in accumulators)
            if ev.in_containers:
                head.expect_change(name)
        else:
            head.entry.pop(name, None)
    for name in dict.fromkeys((*filter(mutation.is_hidden, frame.names), *sorted(frame.borrowed))):
        head.carry(name)
    comments = ev.comments.take()
    entry = Path(dict(frame.names), None, ev.known, Hole())
    entries, _ = head.observe([entry])
    visit = forecasts.next_visit(ev, node)
    if foretold := forecasts.paths(ev, visit, entry):
        head.observe(foretold)
    mark = ev.checkpoint()

    def repeat() -> None:
        exits, body = ev.exits.open, list[ir.Statement]()
        # The counter is made here so that it is younger than the joins, which cannot see it.
        start, trips = next_serial(), new_trips()
        inside = replace(ev.known, region=next_serial(), loops=(*ev.known.loops, start))
        with ev.scope(body, trips.enter(inside)):
            head.load()
            try:
                _trip(ev, node, trips.begin)
                ends = [ev.path(frame)]
            except PathEnds:
                ends = []
        ends, widened = head.observe(ends)
        if widened:
            forecasts.record(ev, visit, head)
            raise _Widened
        for path in ends:
            head.store(path)
        loop = trips.build(tuple(body))
        _hope_for_a_trip(ev, loop, entry.hole)
        ev.comments.pending = comments
        ev.emit(loop)
        if not _replaces_rounded_starts(ev, head, loop, ends, exits):
            ev.session.exact_loops.add(node)
            raise StartOver
        if finished:
            raise PathEnds
        after_exits(ev, exits)
        head.load()
        if isinstance(loop, ir.For):
            _keep_first_types_if_skipped(ev, loop, entry, ends)

    def repeat_until_finished() -> None:
        assert finished
        block(ev, finished, live, repeat, Join(ev, frame))

    first_trip_errors: list[Diagnostic] = []
    for trial in range(_TRIAL_LIMIT):
        ev.diagnostics += first_trip_errors
        head.declare()
        for path in entries:
            path.hole.body.clear()
            head.store(path)
        ev.body.append(entry.hole)
        head.load()
        try:
            _leavable(ev, node, repeat_until_finished if finished and node.orelse else repeat)
            return
        except _Widened:
            if trial == 0:
                # Only this trial knows what the first trip sees, such as a name with no value.
                found = ev.diagnostics[mark.diagnosed :]
                first_trip_errors = [each for each in found if each in ev.around.first_trip_errors]
            head.preserve()
            ev.rollback(mark)
            if finished:
                finished.body.clear()
    raise head.unsettled()


def _hope_for_a_trip(ev: State, loop: ir.Statement, entry: Hole) -> None:
    """Only with no trip does `u = step(u)` leave the caller's own array, which may be returned."""
    links = [each for each in entry.body if isinstance(each, Link) and each.original]
    if not (ev.hopes.are_free and links and isinstance(loop, ir.For)):
        return
    if ev.hope(compare("gt" if loop.descending else "lt", loop.start, loop.stop)):
        ev.emit(Entered(links[0].copy, None, ev.place))


def _replaces_rounded_starts(
    ev: State, head: Join, loop: ir.Statement, ends: list[Path], exits: int
) -> bool:
    """A sum of `float32` may hold its start, a Python float, rounded, if a term is sure to come."""
    if not (rounded := head.rounded_names()):
        return True
    lasts = (end.names[name].value for end in ends for name in rounded)
    if not isinstance(loop, ir.For) or ev.exits.open != exits:
        return False
    is_replaced = not any(kind.weak for last in lasts for kind in types_of(last))
    return is_replaced and ev.hope(
        compare("gt" if loop.descending else "lt", loop.start, loop.stop)
    )


def _keep_first_types_if_skipped(ev: State, loop: ir.For, entry: Path, ends: list[Path]) -> None:
    """A sum from `0.0` is a Python float only if its loop has no trip, which needs no flag."""
    skipped = compare("ge" if loop.descending else "le", loop.stop, loop.start)
    for name, binding in ev.frame.names.items():
        if not (isinstance(now := binding.value, Scalar) and now.other_types):
            continue
        first, *lasts = (each.names.get(name) for each in (entry, *ends))
        if (
            first
            and first is not binding
            and all(x and is_number(x.value) for x in (first, *lasts))
        ):
            lasting = {kind for last in lasts if last for kind in types_of(last.value)}
            types = {
                kind: ops.all_of(skipped, types_of(first.value).get(kind, FALSE))
                for kind, _ in now.other_types
                if kind not in lasting
            }
            value = with_types(now, dict(now.other_types) | types)
            ev.frame.names[name] = replace(binding, value=value)


class _Widened(Exception):
    """The trial showed that the loop's head must hold more."""
