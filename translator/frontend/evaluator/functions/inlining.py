"""Evaluating a function's body in the place of its call."""

from collections.abc import Mapping
from functools import partial

from ndport.translator.frontend.core.frames import Broken, Frame, Function, Target
from ndport.translator.frontend.core.liveness import (
    Liveness,
    nonlocal_names,
    own_names,
)
from ndport.translator.frontend.core.values import Instance, Value
from ndport.translator.frontend.evaluator import names
from ndport.translator.frontend.evaluator.functions.numba_inference import inferring
from ndport.translator.frontend.evaluator.functions.numba_types import under_numba
from ndport.translator.frontend.evaluator.observer import watching
from ndport.translator.frontend.evaluator.planning import until_planned
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.branches import block
from ndport.translator.frontend.flow.joins import Join
from ndport.translator.frontend.flow.state import State, is_trusted
from ndport.translator.ir.expressions import next_serial
from ndport.translator.ir.statements import Label


def inline(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    if not (ev.inlining.active or ev.is_importing):
        return until_planned(ev, lambda: _as_statement(ev, function, arguments))
    return _as_statement(ev, function, arguments)


def _as_statement(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    is_nested = function.parent is not None and not function.source.is_library
    with under_numba(ev, function.numba or (ev.inlining.numba if is_nested else None)):
        if function.numba and not ev.is_importing:
            return inferring(ev, function, arguments, partial(_inline, ev, function))
        if not any(isinstance(each, Instance) for each in arguments.values()):
            return _inline(ev, function, arguments)
        # The caller's statement may have made the object, and may use it after the call.
        results: list[Value] = []
        mutation.statement(ev, lambda: results.append(_inline(ev, function, arguments)))
        return results[0] if results else Broken()


def _inline(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    return run_in(ev, new_frame(ev, function), function, arguments)


def new_frame(ev: State, function: Function) -> Frame:
    node, scopes = function.node, ev.session.scopes
    if node not in scopes:
        scopes[node] = own_names(node) - nonlocal_names(node.body), Liveness(node.body)
    return Frame(function.source, *scopes[node], function.parent)


def run_in(ev: State, frame: Frame, function: Function, arguments: Mapping[str, Value]) -> Value:
    if ev.mutations.tracked and not is_trusted(function.source):
        with mutation.handed_over(ev, frame):
            return _run(ev, function, arguments, frame)
    return _run(ev, function, arguments, frame)


def _run(ev: State, function: Function, arguments: Mapping[str, Value], frame: Frame) -> Value:
    node = function.node
    target = frame.on_return = Target(Label(node.name), frame)
    join = Join(ev, frame)
    frame.serial = next_serial()  # younger than the join, so that no closure of it slips through
    outer_calls = ev.calls
    if not (function.source.is_library or ev.is_importing):
        ev.plans.frozen |= ev.plans.freezing  # the caller's containers are built by now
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
