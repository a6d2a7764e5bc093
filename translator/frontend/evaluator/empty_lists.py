"""NumPy makes a 1-D array of float64 of an empty list, whatever it would have held."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from ndport.translator.frontend.core.problems import Problem
from ndport.translator.frontend.core.values import List, Value, View, dtype_of, is_number, size_of
from ndport.translator.frontend.evaluator.names import usable
from ndport.translator.frontend.flow.cases import tried
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.stored_lists import is_array_list, is_run_time_list
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import FLOAT
from ndport.translator.ir.facts import compare


def call(ev: State, apply: Callable[[Sequence[Value]], Value], args: Sequence[Value]) -> Value:
    """Apply a function of NumPy, in two cases for each list whose emptiness it would show."""
    args = [_current(ev, each) for each in args]

    def decide(args: Sequence[Value], lists: Sequence[Value]) -> Value:
        if not lists:
            return apply(args)
        has_items = compare("ge", size_of(ev.call("builtins.len", lists[0])), 1)

        def filled() -> Value:
            return decide(args, lists[1:])

        def empty() -> Value:
            return decide(_emptied(ev, tuple(args), lists[0]), lists[1:])

        if ev.facts.prove(has_items):
            return filled()
        usual, other = tried(ev, has_items, filled)[0], tried(ev, ops.negate(has_items), empty)[0]
        if isinstance(other, Problem) and other.exception == "ValueError":
            ev.require(has_items, other.exception, other.text, "test the list first")
        is_alike = None in (kinds := (_kind(usual), _kind(other))) or kinds[0] == kinds[1]
        if is_alike or not ev.keeps("no items") or ev.hope(has_items):
            return filled()
        return ev.choose(has_items, filled, empty)

    return decide(args, list(filter(_may_show, _parts(args))))


def _current(ev: State, value: Value) -> Value:
    """A sequence of lists, as `np.concatenate` takes, with each as it is now."""
    if type(value) not in (tuple, List):
        return value
    items = [usable(ev, item) for item in value]
    return tuple(items) if any(map(is_run_time_list, items)) else value


def _parts(args: Sequence[Value]) -> Iterator[Value]:
    for each in args:
        yield from each if type(each) is tuple else (each,)


def _may_show(value: Value) -> bool:
    if is_array_list(value):
        return bool(value.values[0].dtype != FLOAT or value.values[0].ndim > 1)
    return is_run_time_list(value)


def _emptied(ev: State, value: Value, items: Value) -> Value:
    if value is items:
        return ev.new_list(())
    return tuple(_emptied(ev, each, items) for each in value) if type(value) is tuple else value


def _kind(result: Value) -> Hashable:
    """None for all but numbers and arrays."""
    if type(result) is tuple:
        return tuple(map(_kind, result))
    if isinstance(result, View):
        return str(result.dtype), result.ndim
    return str(dtype_of(result)) if is_number(result) else None
