"""Tuples that nest to a depth which the run decides, such as `(weight, left, right)`.

Where an expression keeps making deeper tuples, those inside its result move to an arena, and it
holds their rows. A row becomes a tuple again wherever it is read, so no rule meets one.
"""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import partial

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.values import SUBTREE, Box, Choice, Record, Value
from ndport.translator.frontend.python.storage import arenas
from ndport.translator.ir import ops
from ndport.translator.ir.facts import compare

_CONTENT = "tuple"  # the one attribute of a row
_LEAST_DEPTH = 3


def is_subtree(value: Value) -> bool:
    return isinstance(value, Box) and value.arena.cls is SUBTREE


def items_of(value: Value) -> tuple[Value, ...] | None:
    """Of a tuple or a named tuple."""
    if isinstance(value, Record):
        return value.values if value.is_tuple else None
    return value if type(value) is tuple else None


def _inner(value: Value, depth: int = 1) -> Iterator[tuple[int, int]]:
    """The depth and the length of each tuple inside."""
    for item in items_of(value) or ():
        for option in (x for _, x in item.options) if isinstance(item, Choice) else [item]:
            if items := items_of(option):
                yield depth + 1, len(items)
                yield from _inner(option, depth + 1)


def keeps_deepening(b: Builder, value: Value) -> bool:
    """Whether it holds a tuple of its own length, and is deeper than the last one made here."""
    if not (inside := list(_inner(value))):
        return False
    depth, before = max(inside)[0], b.plans.depths.get(b.place)
    b.plans.depths[b.place] = depth
    is_alike = any(length == len(items_of(value) or ()) for _, length in inside)
    return is_alike and before is not None and depth > max(before, _LEAST_DEPTH - 1)


def branches_of(value: Value) -> set[int]:
    """The positions that may hold a tuple."""
    return {at for at, item in enumerate(items_of(value) or ()) if any(_inner((item,)))}


def flattened(b: Builder, value: Value, branches: Container[int]) -> Value:
    """Leaves move too, so that all nodes have one form."""
    items = enumerate(items_of(value) or ())
    kept = tuple(_kept(b, item) if at in branches else item for at, item in items)
    return replace(value, values=kept) if isinstance(value, Record) else kept


def _kept(b: Builder, value: Value) -> Value:
    if is_subtree(value):
        return value
    if isinstance(value, Choice):
        (tags, first), *others = value.options
        is_first = ops.any_of(*(compare("eq", value.tag, tag) for tag in sorted(tags)))
        rest = replace(value, options=tuple(others))
        one = partial(_kept, b, first)
        return b.choose(is_first, one, partial(_kept, b, rest)) if others else one()
    arena = b.plans.arena_at([SUBTREE])
    assert arena
    arenas.set_attribute(b, box := arenas.new_box(b, arena), _CONTENT, value)
    return box


def content(b: Builder, row: Box) -> Value:
    """The result may be a `Choice`."""
    return arenas.attribute(b, row, _CONTENT)
