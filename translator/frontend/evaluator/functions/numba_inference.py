"""The types that Numba infers from paths that a call of ours never takes.

Numba gives a name one type wherever paths meet, while we drop an arm whose test is known, and
unroll some loops. A call that does so is evaluated again on trial, with each such test and length
left to the run. The types that its joins find are noted, and a last evaluation converts to them.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.values import Scalar, Value, dtype_of, is_number
from ndport.translator.frontend.evaluator import names
from ndport.translator.frontend.evaluator.functions.numba_types import as_dtype
from ndport.translator.frontend.flow.cases import tried
from ndport.translator.frontend.flow.parts import Inference
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir.expressions import BOOL, TRUE, Expr, Var
from ndport.translator.syntax import nodes as py


def inferring(
    ev: State,
    function: Function,
    arguments: Mapping[str, Value],
    evaluate: Callable[[Mapping[str, Value]], Value],
) -> Value:
    outer, inference, mark = ev.inlining.inference, Inference(function), ev.checkpoint()

    def call(given: Mapping[str, Value] = arguments) -> Value:
        return _met(ev, inference, "result", evaluate(given))

    def speculative_call() -> Value:
        ev.known = replace(ev.known, speculative=True, is_conditional=True)
        return call({name: _unknown(value) for name, value in arguments.items()})

    ev.inlining.inference, could_replan = inference, ev.plans.is_open
    try:
        result = call()
        if not inference.has_skipped:
            return result
        ev.rollback(mark)
        inference.is_trial, ev.plans.is_open = True, False
        tried(ev, TRUE, speculative_call)
        inference.is_trial, ev.plans.is_open = False, could_replan
        return call()
    finally:
        ev.inlining.inference, ev.plans.is_open = outer, could_replan


def _unknown(value: Value) -> Value:
    """Numba sees no argument's value, so no arm fails for it."""
    is_plain = type(value) in (int, float) and abs(value) < 2**63
    return Scalar(Var("", dtype_of(value)), weak=True) if is_plain else value


def _current(ev: State) -> Inference | None:
    inference, active = ev.inlining.inference, ev.inlining.active
    return inference if inference and active and active[-1][0] is inference.function else None


def is_on_trial(ev: State) -> bool:
    return bool((inference := _current(ev)) and inference.is_trial)


def note_skipping(ev: State) -> None:
    if inference := _current(ev):
        inference.has_skipped = True


def condition(ev: State, test: py.Expr, holds: Expr) -> Expr:
    """That of a branch or a `while`."""
    inference = _current(ev)
    if not inference or ev.facts.decide(holds) is None or _is_pruned(ev, inference.function, test):
        return holds
    inference.has_skipped = True
    return Var("", BOOL) if inference.is_trial else holds


def _is_pruned(ev: State, function: Function, test: py.Expr) -> bool:
    """Numba drops an arm itself if constants, ranks or tests for None decide against it."""

    def is_constant(node: py.Expr) -> bool:
        match node:
            case py.Name(name):
                return name not in ev.frame.local_names or name in _constants(function.node)
            case py.Attribute(owner, attribute):
                return attribute == "ndim" or is_constant(owner)
            case py.Call(py.Name("len"), [py.Name(name)]) if name in ev.frame.names:
                return isinstance(ev.frame.names[name].value, tuple)
        return isinstance(node, py.Constant)

    match test:
        case py.BoolOp(values=parts):
            return all(_is_pruned(ev, function, part) for part in parts)
        case py.UnaryOp("not", operand):
            return _is_pruned(ev, function, operand)
        case py.Compare(left, [operator], [right]):
            return operator.startswith("is") or (is_constant(left) and is_constant(right))
    return is_constant(test)


def _constants(function: py.FunctionDef) -> set[str]:
    """The names that are only ever given one literal."""
    counts = Counter(name for statement in function.body for name in bound_names(statement))
    counts.update(parameter.name for parameter in function.parameters)
    found = set()
    for statement in function.body:
        match statement:
            case py.Assign([py.Name(name)], py.Constant()) if counts[name] == 1:
                found.add(name)
    return found


def names_meet(ev: State, where: Hashable, live: Iterable[str]) -> None:
    if not (inference := _current(ev)):
        return
    for name in sorted(ev.frame.names.keys() & live):
        binding = ev.frame.names[name]
        value = _met(ev, inference, (where, name), binding.value)
        if value is not binding.value and binding.is_bound is True:
            names.bind(ev, name, value)


def values_meet(ev: State, where: py.Expr, value: Value) -> Value:
    return _met(ev, inference, where, value) if (inference := _current(ev)) else value


def _met(ev: State, inference: Inference, key: Hashable, value: Value) -> Value:
    if type(value) is tuple:
        items = tuple(_met(ev, inference, (key, at), item) for at, item in enumerate(value))
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if not is_number(value):
        return value
    if inference.is_trial:
        inference.dtypes[key] = dtype_of(value)
    dtype = np.result_type(dtype_of(value), inference.dtypes.get(key, BOOL))
    return value if dtype == dtype_of(value) else as_dtype(ev, value, dtype)
