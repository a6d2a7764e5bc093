"""What an operator, a comparison or a test of truth means for each kind of value."""

from collections.abc import Callable

import numpy as np

from ndport.translator.frontend.core import registry
from ndport.translator.frontend.core.builder import Distinct
from ndport.translator.frontend.core.frames import Function, Generator
from ndport.translator.frontend.core.problems import Problem, invalid, unsupported
from ndport.translator.frontend.core.values import (
    Box,
    Choice,
    Dict,
    External,
    Instance,
    List,
    Range,
    Record,
    Value,
    View,
    class_of,
    describe,
    expr_of,
    is_number,
    is_weak,
    plain_member,
    scalar,
    type_of_number,
    types_of,
)
from ndport.translator.frontend.evaluator.names import in_this_case, usable
from ndport.translator.frontend.evaluator.planning import joined_strings
from ndport.translator.frontend.flow.cases import resolve, unit
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects import members, operators
from ndport.translator.frontend.python import containers
from ndport.translator.frontend.python.containers import special, type_of
from ndport.translator.frontend.python.storage import stored_lists, subtrees
from ndport.translator.frontend.python.storage.subtrees import is_subtree
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import BOOL, FALSE, Expr

# The names that the `operator` module has for them.
OPERATORS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "%": "mod",
    "//": "floordiv",
    "**": "pow",
    "@": "matmul",
    "<<": "lshift",
    ">>": "rshift",
    "&": "and_",
    "|": "or_",
    "^": "xor",
    "==": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
}
UNARY_OPERATORS = {"-": "neg", "+": "pos", "~": "invert"}
_ORDERINGS = ("lt", "le", "gt", "ge")


def is_numeric(value: Value) -> bool:
    return isinstance(value, View) or is_number(value)


def truth(ev: State, value: Value) -> Expr:
    if not is_numeric(value := plain_member(value)):
        for name in ("__bool__", "__len__"):
            if (method := members.special(ev, value, name)) is not None:
                return truth(ev, ev.call(method))
        if isinstance(value, Record) and value.is_tuple:
            return expr_of(bool(value.values))
        if (
            isinstance(value, Range)
            or stored_lists.is_run_time_list(value)
            or special(value, "__len__")
        ):
            return truth(ev, ev.call("builtins.len", value))
        # A dtype has a length of zero, and is true all the same.
        return expr_of(isinstance(value, np.dtype) or bool(value))
    return expr_of(ev.call("operator.truth", value))


@registry.rule("protocols.truth")
def _truth_for_rules(ev: State, value: Value, /) -> Value:
    return scalar(truth(ev, value), weak=True)


def unary(ev: State, name: str, operand: Value) -> Value:
    if is_numeric(operand := plain_member(operand)):
        return ev.call(f"operator.{name}", operand)
    if (method := members.special(ev, operand, f"__{name}__")) is not None:
        return ev.call(method)
    if path := special(operand, f"__{name}__"):
        return ev.call(path, operand)
    raise _bad_operands(name, operand)


def binary(ev: State, name: str, left: Value, right: Value, in_place: bool = False) -> Value:
    left, right = plain_member(left), plain_member(right)
    if class_of(left) or class_of(right):
        result = operators.binary(ev, name, left, right, in_place)
        if result is not NotImplemented:
            return result
        if name == "ne":
            return scalar(ops.negate(truth(ev, binary(ev, "eq", left, right))), weak=True)
    left, right = (x.values if isinstance(x, Record) and x.is_tuple else x for x in (left, right))
    methods = [(left, right, "i")] * in_place + [(left, right, ""), (right, left, "r")]
    for value, other, prefix in methods:
        if method := special(value, f"__{prefix}{name.rstrip('_')}__"):
            return ev.call(method, value, other)
    if _is_arithmetic(name, left, right):
        left, right = (stored_lists.as_array(ev, each) for each in (left, right))
        return ev.call(
            f"operator.i{name.rstrip('_')}" if in_place else f"operator.{name}", left, right
        )
    if name in ("eq", "ne"):
        for array, other in ((left, right), (right, left)):
            if isinstance(array, View) and array.ndim and other is None:
                return ev.call("numpy.full_like", array, name == "ne", bool)
        equal = _equal(ev, left, right)
        return scalar(equal if name == "eq" else ops.negate(equal), weak=True)
    if name == "or_" and isinstance(left, type | tuple) and isinstance(right, type | None):
        return (*(left if isinstance(left, tuple) else [left]), right or type(None))
    if name in _ORDERINGS and isinstance(left, tuple | List) and type(left) is type(right):
        return scalar(_ordered(ev, name, left, right), weak=True)
    if name in _ORDERINGS and _is_list(left) and _is_list(right):
        pair = (left, right) if name[0] == "l" else (right, left)
        return ev.call("lists.precedes", *pair, name[1] == "e")
    if name == "add" and isinstance(left, str) and isinstance(right, str):
        return joined_strings(ev, left, right)
    if name == "or_" and isinstance(left, Dict) and not in_place:
        return ev.call("dicts.merged", left, right)
    if (result := containers.operate(ev, name, left, right, in_place)) is not None:
        return result
    raise _bad_operands(name, left, right)


def _is_list(value: Value) -> bool:
    return isinstance(value, List) or stored_lists.is_run_time_list(value)


def _is_arithmetic(name: str, left: Value, right: Value) -> bool:
    if is_numeric(left) and is_numeric(right):
        return True
    for array, other in ((left, right), (right, left)):
        if isinstance(other, tuple | List | Range) or stored_lists.is_array_list(other):
            # A NumPy scalar treats a sequence as an array too, unless it repeats it.
            is_numpy = is_number(array) and not is_weak(array)
            return isinstance(array, View) or (is_numpy and name != "mul")
    return False


def _bad_operands(name: str, *operands: Value) -> Problem:
    kinds = " and ".join(map(describe, operands))
    rewrite = "use numbers or arrays; np.array(...) makes an array of a list"
    is_unordered = name in _ORDERINGS and any(isinstance(x, Instance | Dict) for x in operands)
    has_number = any(is_number(x) and is_weak(x) for x in operands)
    is_unordered |= name in _ORDERINGS and has_number and any(map(_is_list, operands))
    types = [type_of(x) for x in operands if not is_number(x)]
    is_mismatched = len(operands) == 2 and types in ([dict], [set], [frozenset])
    if is_unordered or is_mismatched or any(operand is None for operand in operands):
        return invalid("TypeError", f"`{name.rstrip('_')}` cannot take {kinds}", rewrite)
    return unsupported(f"`{name.rstrip('_')}` of {kinds}", rewrite)


def _by_options(ev: State, test: Callable[[Value, Value], Expr], *pair: Value) -> Expr:
    """For two items of containers, of which either may be a `Choice`."""
    if not any(isinstance(each, Choice) or is_subtree(each) for each in pair):
        return test(*(usable(ev, each) for each in pair))

    def in_one_case() -> Value:
        rows = [resolve(ev, each) for each in pair]
        opened = [usable(ev, each) for each in rows]
        return unit(ev, lambda: of_contents(rows, [in_this_case(ev, each) for each in opened]))

    def of_contents(rows: list[Value], contents: list[Value]) -> Value:
        if all(map(is_subtree, rows)) and all(map(subtrees.items_of, contents)):
            is_same = ops.op("eq", *(expr_of(each.row) for each in rows))
            text = "comparing the trees inside two tuples"
            ev.require(is_same, "NotImplementedError", text, "put a counter before them")
            contents = [(), ()]
        return scalar(test(*contents), weak=True)

    return truth(ev, unit(ev, in_one_case))


def _ordered(ev: State, name: str, left: Value, right: Value) -> Expr:
    """The first items that differ decide, and otherwise the lengths."""
    if not (left and right):
        return truth(ev, binary(ev, name, len(left), len(right)))
    ties = _equal(ev, left[0], right[0])

    def later() -> Value:
        return scalar(_ordered(ev, name, left[1:], right[1:]), weak=True)

    def now() -> Value:
        holds = _by_options(ev, lambda *x: _less(ev, name, *x), left[0], right[0])
        return scalar(holds, weak=True)

    if all(map(is_number, (*left, *right))):
        return ops.select(ties, expr_of(later()), expr_of(now()))
    return truth(ev, ev.choose(ties, later, now))


def _less(ev: State, name: str, left: Value, right: Value) -> Expr:
    """Items that have no order are an error only if all before them tie."""
    if isinstance(left, Instance | Dict | None) or isinstance(right, Instance | Dict | None):
        result = operators.binary(ev, name, left, right, False)
        if result is NotImplemented:
            ev.fail("TypeError", f"{describe(left)} and {describe(right)} have no order")
        return truth(ev, result)
    kinds = {type_of(each) for each in (left, right) if not class_of(each)}
    if len(kinds) == 2 and str in kinds and (tuple in kinds or any(map(is_number, (left, right)))):
        ev.fail("TypeError", "a string and another kind of value have no order")
    if kinds in ({tuple, int}, {tuple, float}):
        ev.fail("TypeError", "a tuple and a number have no order")
    return truth(ev, binary(ev, name, left, right))


def _equal(ev: State, left: Value, right: Value) -> Expr:
    return _by_options(ev, lambda *pair: _plainly_equal(ev, *pair), left, right)


def _plainly_equal(ev: State, left: Value, right: Value) -> Expr:
    left, right = plain_member(left), plain_member(right)
    if stored_lists.is_run_time_list(left) or stored_lists.is_run_time_list(right):
        if _is_list(left) and _is_list(right):
            return truth(ev, ev.call("lists.equal", left, right))
        if is_numeric(left) or is_numeric(right):
            raise _bad_operands("==", left, right)
        return FALSE
    for one, other in ((left, right), (right, left)):
        if method := special(one, "__eq__"):
            return truth(ev, ev.call(method, one, other))
    if left is right and not is_number(left):
        return expr_of(True)
    if is_numeric(left) and is_numeric(right):
        return truth(ev, binary(ev, "eq", left, right))
    if class_of(left) or class_of(right):
        if (result := operators.binary(ev, "eq", left, right, False)) is not NotImplemented:
            return truth(ev, result)
        if isinstance(left, Instance) or isinstance(right, Instance):
            return _identical(ev, left, right)
    left, right = (x.values if isinstance(x, Record) and x.is_tuple else x for x in (left, right))
    if isinstance(left, tuple | List) and type(left) is type(right):
        if len(left) != len(right):
            return expr_of(False)
        return ops.all_of(*(_equal(ev, *pair) for pair in zip(left, right, strict=True)))
    if isinstance(left, Dict) and isinstance(right, Dict):
        if left.keys() != right.keys():
            return FALSE
        return ops.all_of(*(_equal(ev, left[key], right[key]) for key in left))
    if isinstance(left, np.dtype) or isinstance(right, np.dtype):
        return expr_of(bool(left == right))
    compound = Dict | slice | Range | Record
    if isinstance(left, View | compound) or isinstance(right, View | compound):
        if not (is_numeric(left) or is_numeric(right)):
            if type(left) is not type(right):
                return expr_of(False)
            if containers.is_static(left) and containers.is_static(right):
                return expr_of(left == right)
        raise _bad_operands("==", left, right)
    return expr_of(not is_number(left) and not is_number(right) and bool(left == right))


def compare(ev: State, how: str, left: Value, right: Value) -> Value:
    match how:
        case "is" | "is not":
            condition = _identical(ev, left, right)
        case "in" | "not in":
            condition = _contains(ev, right, left)
        case _:
            return binary(ev, OPERATORS[how], left, right)
    negated = "not" in how
    return scalar(ops.negate(condition) if negated else condition, weak=True)


def _original(value: Value) -> Value:
    """The number of the caller's sparse matrix that it is, or 0."""
    is_sparse = getattr(value, "kind", None) == "sparse"
    return value.values[value.names.index("_original")] if is_sparse else 0


def _identical(ev: State, left: Value, right: Value) -> Expr:
    if isinstance(left, Instance) and isinstance(right, Instance):
        if left.cls is not right.cls:
            return FALSE
        left, right = left.fields, right.fields
    left, right = (stored_lists.storage_of(each) or each for each in (left, right))
    if isinstance(left, Box) and isinstance(right, Box) and left.arena is right.arena:
        return ops.op("eq", expr_of(left.row), expr_of(right.row))
    if (cls := class_of(left)) and cls.kind == "enum":
        return expr_of(class_of(right) is cls and left.values[0] == right.values[0])
    numbers = [_original(each) for each in (left, right)]
    if any(type(each) is int and each != 0 for each in numbers):
        return ops.op("eq", *map(expr_of, numbers))
    for flag, other in ((left, right), (right, left)):
        if isinstance(flag, bool) and is_number(other):
            is_bool = types_of(other).get(type_of_number(flag), FALSE)
            value = ops.cast(expr_of(other), BOOL) if is_bool != FALSE else FALSE
            return ops.all_of(is_bool, value if flag else ops.negate(value))
    if isinstance(left, View) and isinstance(right, View) and (left is right or left != right):
        if left.buffer is not right.buffer:
            ev.emit(Distinct(left.buffer, right.buffer, ev.place))
        return expr_of(left is right)
    if is_numeric(left) and is_numeric(right):
        raise unsupported("`is` between these values", "compare with ==, or pass a flag")
    is_alike = type(left) is type(right) and left is not right
    if is_alike and (id(left) in ev.copies or id(right) in ev.copies):
        what = f"`is` on {describe(left)} that a loop, a branch, a cache or a recursion hands on"
        problem = unsupported(what, "compare with ==, or pass a flag")
        shared = [each for each in (left, right) if isinstance(each, List | Dict)]
        raise problem.unless(lambda: any(map(ev.plans.share, shared)))
    by_name = isinstance(left, str | External | Function | np.dtype) and type(left) is type(right)
    return expr_of(left is right or (by_name and left == right))


def _contains(ev: State, container: Value, item: Value) -> Expr:
    if (method := members.special(ev, container, "__contains__")) is not None:
        return truth(ev, ev.call(method, item))
    if path := special(container, "__contains__"):
        return truth(ev, ev.call(path, container, item))
    is_flat = stored_lists.is_array_list(container) and not container.values[3] and is_number(item)
    is_lazy = isinstance(container, Generator) or special(container, "__iter__")
    if is_lazy or (stored_lists.is_run_time_list(container) and not is_flat):
        return truth(ev, ev.call("lists.contains", container, item))
    if isinstance(container, str):
        return truth(ev, ev.call("str.method", container, "__contains__", item))
    if isinstance(container, Range):
        container = ev.call("numpy.arange", container.start, container.stop, container.step)
    if isinstance(container := containers.as_operand(container), View):
        return truth(ev, ev.call("numpy.any", binary(ev, "eq", container, item)))
    return ops.any_of(*(_equal(ev, each, item) for each in ev.items(container)))
