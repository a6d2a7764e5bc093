"""The types of the numbers in a list of run-time length, such as `[0.0] * n` after stores.

All items are kept in one dtype. If the kernel's lists of that dtype hold several types, each list
has a second array of tags, indexed alike, which is dead code unless a type shows. A list that has
lost it, as to a procedure, can only say which types are possible.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ndport.translator.frontend.builder import Builder
from ndport.translator.frontend.problems import StartOver
from ndport.translator.frontend.values import (
    NumberType,
    Value,
    View,
    expr_of,
    scalar,
    types_of,
    with_types,
)
from ndport.translator.ir import ops
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import TRUE, Buffer, DType, Expr

TAG: DType = np.dtype(np.uint8)


def note(b: Builder, items: Iterable[Value], dtype: DType, weak: bool) -> None:
    """For numbers that a list takes in. Code that reads its items may be evaluated already."""
    kinds = {kind for item in items for kind in types_of(item)}
    if not b.is_trusted and any(kind[:2] != (dtype, weak) for kind in kinds):
        kinds |= {NumberType(dtype, weak)}
        known = b.item_types.get(dtype, ())
        if any(kind.is_guess for kind in kinds):
            _do_without_tags(b, dtype)
        kinds = {kind._replace(is_guess=False) for kind in kinds}
        if not kinds <= set(known):
            b.item_types[dtype] = tuple(sorted(kinds.union(known), key=str))
            raise StartOver


def _do_without_tags(b: Builder, dtype: DType) -> None:
    if dtype not in b.untagged:
        b.untagged.add(dtype)
        raise StartOver


def escapes(b: Builder, buffer: Buffer) -> None:
    """For a buffer that a procedure gets, whose stores would leave the tags behind."""
    if buffer in b.item_tags:
        _do_without_tags(b, buffer.dtype)


def allocate_tags(b: Builder, buffer: Buffer) -> None:
    """Call right after a list's own buffer is allocated."""
    if buffer.dtype in b.item_types.keys() - b.untagged and not b.is_trusted:
        b.item_tags[buffer] = Buffer("types", TAG, buffer.shape, growable=buffer.growable)
        b.emit(ir.Alloc(b.item_tags[buffer]))


def tags_of(b: Builder, items: View) -> View | None:
    tags = b.item_tags.get(items.buffer)
    return replace(items, buffer=tags) if tags else None


def tag(b: Builder, item: Value, dtype: DType) -> Expr:
    kinds = b.item_types[dtype]
    (own, _), *others = types_of(item).items()

    def number(kind: NumberType) -> Expr:
        alike = (n for n, each in enumerate(kinds) if each[:2] == kind[:2])
        return ops.const(kinds.index(kind) if kind in kinds else next(alike), TAG)

    result = number(own)
    for kind, condition in others:
        result = ops.select(condition, number(kind), result)
    return result


def copy(b: Builder, items: View) -> View:
    made = b.copy(items)
    if tags := tags_of(b, items):
        b.item_tags[made.buffer] = b.copy(tags).buffer
    return made


def typed(b: Builder, number: Expr, weak: bool, tagged: Value = None) -> Value:
    """An item with its type. `tagged` is its tag, if the list has them."""
    kinds = b.item_types.get(number.dtype)
    if not kinds or b.is_trusted:
        return scalar(number, weak)
    if tagged is None:
        return with_types(scalar(number), {kind._replace(is_guess=True): TRUE for kind in kinds})
    tests = (ops.op("eq", expr_of(tagged), ops.const(n, TAG)) for n in range(len(kinds)))
    return with_types(scalar(number), dict(zip(kinds, tests, strict=True)))


def require_own_dtype(b: Builder, items: View) -> None:
    """For a list that becomes an array, which is of integers if no item is a float."""
    kinds, tags = b.item_types.get(items.dtype, ()), tags_of(b, items)
    own: list[Expr] = [
        ops.const(n, TAG) for n, kind in enumerate(kinds) if kind.dtype.kind == items.dtype.kind
    ]
    if tags is None or len(own) == len(kinds):
        return
    found = b.reduce((), tags.shape, "or", lambda _, at: _is_among(tags.read(at), own))
    b.require(
        ops.any_of(b.let(found.read(())), ops.op("eq", items.size, ops.const(0, items.size.dtype))),
        "NotImplementedError",
        f"no item of this list is of {items.dtype}, so its array would have another dtype",
        "pass the dtype",
    )


def _is_among(value: Expr, options: list[Expr]) -> Expr:
    return ops.any_of(*(ops.op("eq", value, each) for each in options))
