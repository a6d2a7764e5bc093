"""Evaluating a function's body in the place of its call."""

from collections.abc import Mapping

from ndport.translator.frontend.core.frames import Frame, Function, Target
from ndport.translator.frontend.core.liveness import (
    Liveness,
    nonlocal_names,
    own_names,
)
from ndport.translator.frontend.core.values import Value
from ndport.translator.frontend.evaluator import names
from ndport.translator.frontend.evaluator.numba_types import under_numba
from ndport.translator.frontend.evaluator.observer import watching
from ndport.translator.frontend.flow.branches import block
from ndport.translator.frontend.flow.joins import Join
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir.expressions import next_serial
from ndport.translator.ir.statements import Label


def inline(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    is_nested = function.parent is not None and not function.source.is_library
    with under_numba(ev, function.numba or (ev.inlining.numba if is_nested else None)):
        return _inline(ev, function, arguments)


def _inline(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    node, scopes = function.node, ev.session.scopes
    if node not in scopes:
        scopes[node] = own_names(node) - nonlocal_names(node.body), Liveness(node.body)
    frame = Frame(function.source, *scopes[node], function.parent)
    target = frame.on_return = Target(Label(node.name), frame)
    join = Join(ev, frame)
    frame.serial = next_serial()  # younger than the join, so that no closure of it slips through
    outer_calls = ev.calls
    if ev.inlining.active and not ev.in_library and not function.source.is_library:
        ev.calls = (ev.place, *ev.calls)

    def run_body() -> None:
        for observer in watching(ev):
            observer.enters(ev, function, arguments)
        for name, value in arguments.items():
            names.bind(ev, name, value)
        ev.run(node.body)

    ev.inlining.active.append((function, ev.known.region))
    try:
        with ev.entering(frame):
            result = block(ev, target, frozenset(), run_body, join)
    finally:
        ev.calls = outer_calls
        ev.inlining.active.pop()
    frame.has_returned = not target.exits
    return result
