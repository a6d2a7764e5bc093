"""Helpers under `@njit("float32(int64, float64[:])")`, whose numbers Numba converts."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.values import Value, dtype_of, is_number
from ndport.translator.frontend.evaluator.functions.numba_types import as_dtype
from ndport.translator.frontend.evaluator.names import usable
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir.expressions import DType
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.parsing import parse_expression


def converting_call(
    ev: State,
    function: Function,
    arguments: Mapping[str, Value],
    call: Callable[[Mapping[str, Value]], Value],
) -> Value:
    def needs_no_conversion(parameters: Sequence[py.Expr]) -> bool:
        pairs = zip(arguments.values(), map(_dtype, parameters), strict=False)
        return all(not is_number(x) or dtype is None or dtype_of(x) == dtype for x, dtype in pairs)

    declared = [_parsed(text) for text in function.signatures]
    if len(declared) > 1:
        # Numba ranks conversions, and tells overloads apart by their arrays too.
        declared = [each for each in declared if needs_no_conversion(each[1])]
        declared = [each for each in declared if _takes_the_arrays(each[1], arguments)]
        if not declared:
            what = f"a call of `{function.node.name}` that fits none of its signatures exactly"
            raise unsupported(what, "convert the arguments to the types of one")
    result, parameters = declared[0]
    pairs = zip(arguments.items(), parameters, strict=False)
    converted = {name: _converted(ev, value, kind) for (name, value), kind in pairs}
    return _converted(ev, call({**arguments, **converted}), result)


def _parsed(text: str) -> tuple[py.Expr | None, Sequence[py.Expr]]:
    try:
        tree = parse_expression(text)
    except SyntaxError:
        raise invalid("SyntaxError", f"{text!r} is no Numba signature", "correct it") from None
    if isinstance(tree, py.Call):
        return tree.func, tree.args
    return None, tree.elts if isinstance(tree, py.Tuple) else [tree]


def _dtype(kind: py.Expr | None) -> DType | None:
    """None for all but the types of numbers."""
    name = kind.id.replace("boolean", "bool") if isinstance(kind, py.Name) else ""
    known = name in np.sctypeDict or (name[:1] in tuple("biufc") and name[1:].isdigit())
    return np.dtype(name) if known and np.dtype(name).kind in "biufc" else None


def _takes_the_arrays(parameters: Sequence[py.Expr], arguments: Mapping[str, Value]) -> bool:
    return all(
        not is_number(value) and _dtype(kind.value) == dtype_of(value)
        for value, kind in zip(arguments.values(), parameters, strict=False)
        if isinstance(kind, py.Subscript)
    )


def _converted(ev: State, value: Value, kind: py.Expr | None) -> Value:
    if isinstance(value, tuple):
        pairs = zip(value, _item_types(kind, len(value)), strict=False)
        return tuple(_converted(ev, item, each) for item, each in pairs)
    if (dtype := _dtype(kind)) is None:
        return value
    value = usable(ev, value)
    if not is_number(value) or dtype_of(value) == dtype:
        return value
    return as_dtype(ev, value, dtype)


def _item_types(kind: py.Expr | None, count: int) -> Iterator[py.Expr | None]:
    for position in range(count):
        match kind:
            case py.Call(py.Name("UniTuple"), [item, _]):
                yield item
            case py.Call(py.Name("Tuple"), [py.Tuple(items) | py.List(items)]):
                yield items[position] if position < len(items) else None
            case _:
                yield None
