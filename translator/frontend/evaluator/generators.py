"""A loop over a generator, whose body is evaluated in place: each `yield` runs a trip of the loop.

The generator's own loops and branches then enclose those trips, so their joins must carry what the
trips assign. The generator's frame borrows those names, and hands them back at each `yield`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.core.frames import Binding, Broken, Frame, Generator
from ndport.translator.frontend.core.liveness import nonlocal_names
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.values import Value
from ndport.translator.frontend.evaluator.functions.inlining import new_frame, run_in
from ndport.translator.frontend.evaluator.functions.numba_types import under_numba
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.iteration import spend

_DEPTH_LIMIT = 8


def run_generator(
    ev: State,
    generator: Generator,
    assigned: Sequence[str],
    live: frozenset[str],
    trip: Callable[[Value], None],
) -> None:
    """`trip` may bind the names `assigned`, of which a later trip or statement reads the `live`."""
    function, consumer = generator.function, ev.frame
    spend(ev, generator)
    if nonlocal_names(function.node.body):
        raise unsupported("`nonlocal` in a generator", "yield the new value")
    if sum(each.node is function.node for each, _ in ev.inlining.active) > _DEPTH_LIMIT:
        raise unsupported("a generator that recurses this deep", "keep the work on a list")
    # A generator that is itself looping has borrowed names of its own to pass on.
    hidden = {name: f" {name}" for name in assigned if name in live}
    hidden |= {name: f" {name}" for name in consumer.borrowed}
    hidden = {name: _unused(each, consumer) for name, each in hidden.items()}
    frame = new_frame(ev, function)
    frame.borrowed = frozenset(hidden.values())
    _copy_names(consumer, frame, hidden)
    others = {name: x for name, x in consumer.names.items() if name not in (*assigned, *hidden)}
    waiting = others | dict.fromkeys(assigned, _unavailable(ev))
    context, back = _context(ev), {inner: name for name, inner in hidden.items()}

    def on_yield(item: Value) -> None:
        consumer.names = dict(others)
        _copy_names(frame, consumer, back)
        try:
            with mutation.handed_over(ev, consumer), ev.entering(consumer), context():
                trip(item)
            _copy_names(consumer, frame, hidden)
        finally:
            consumer.names = dict(waiting)

    frame.on_yield, before = on_yield, consumer.names
    consumer.names = dict(waiting)
    try:
        with under_numba(ev, function.numba):
            run_in(ev, frame, function, generator.arguments)
    except BaseException:
        consumer.names = before
        raise
    consumer.names = {name: x for name, x in consumer.names.items() if name not in assigned}
    _copy_names(frame, consumer, back)


def _unused(name: str, frame: Frame) -> str:
    return _unused(f"{name} ", frame) if name in frame.names else name


def _copy_names(source: Frame, target: Frame, names: dict[str, str]) -> None:
    for old, new in names.items():
        if old in source.names:
            target.names[new] = source.names[old]
        else:
            target.names.pop(new, None)


def _unavailable(ev: State) -> Binding:
    text = "the generator of this loop reads a name that the loop assigns, which is not supported"
    rewrite = "move that test or computation into the loop"
    return Binding(Broken((Diagnostic(ev.place, "unsupported", text, rewrite, calls=ev.calls),)))


def _context(ev: State) -> Callable[[], Value]:
    """A way back to the calls and handlers of the present statement."""

    def now() -> tuple[Value, ...]:
        return ev.place, ev.calls, ev.exits.handlers, ev.inlining.active, ev.inlining.numba

    def restore(state: tuple[Value, ...]) -> None:
        ev.place, ev.calls, ev.exits.handlers, ev.inlining.active, ev.inlining.numba = state

    place, calls, handlers, active, numba = now()
    saved = place, calls, list(handlers), list(active), numba

    @contextmanager
    def entered() -> Iterator[None]:
        inner = now()
        restore(saved)
        try:
            yield
        finally:
            restore(inner)

    return entered
