"""Helpers under `@njit("float32(int64, float64[:])")`, whose numbers Numba converts."""

import ast
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.values import Value, dtype_of, is_number
from ndport.translator.frontend.evaluator.names import usable
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir.expressions import DType


def converting_call(
    ev: State,
    function: Function,
    arguments: Mapping[str, Value],
    call: Callable[[Mapping[str, Value]], Value],
) -> Value:
    def needs_no_conversion(parameters: list[ast.expr]) -> bool:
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
    return _converted(ev, call({**arguments, **converted}), result, is_result=True)


def _parsed(text: str) -> tuple[ast.expr | None, list[ast.expr]]:
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        raise invalid("SyntaxError", f"{text!r} is no Numba signature", "correct it") from None
    if isinstance(tree, ast.Call):
        return tree.func, tree.args
    return None, tree.elts if isinstance(tree, ast.Tuple) else [tree]


def _dtype(kind: ast.expr | None) -> DType | None:
    """None for all but the types of numbers."""
    name = kind.id.replace("boolean", "bool") if isinstance(kind, ast.Name) else ""
    known = name in np.sctypeDict or (name[:1] in tuple("biufc") and name[1:].isdigit())
    return np.dtype(name) if known and np.dtype(name).kind in "biufc" else None


def _takes_the_arrays(parameters: list[ast.expr], arguments: Mapping[str, Value]) -> bool:
    return all(
        not is_number(value) and _dtype(kind.value) == dtype_of(value)
        for value, kind in zip(arguments.values(), parameters, strict=False)
        if isinstance(kind, ast.Subscript)
    )


def _converted(ev: State, value: Value, kind: ast.expr | None, is_result: bool = False) -> Value:
    if isinstance(value, tuple):
        pairs = zip(value, _item_types(kind, len(value)), strict=False)
        return tuple(_converted(ev, item, each, is_result) for item, each in pairs)
    if (dtype := _dtype(kind)) is None:
        return value
    value = usable(ev, value)
    if not is_number(value) or dtype_of(value) == dtype:
        return value
    number = ev.call(dtype.type, value)
    # Numba returns Python's numbers, and computes on narrow integers in 64 bits.
    return ev.call("ndarray.item", number) if is_result or dtype.kind in "iu" else number


def _item_types(kind: ast.expr | None, count: int) -> Iterator[ast.expr | None]:
    for position in range(count):
        match kind:
            case ast.Call(ast.Name("UniTuple"), [item, _]):
                yield item
            case ast.Call(ast.Name("Tuple"), [ast.Tuple(items) | ast.List(items)]):
                yield items[position] if position < len(items) else None
            case _:
                yield None
