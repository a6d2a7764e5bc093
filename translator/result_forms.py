"""How a caller in Python rebuilds what the function returns from the kernel's output arrays."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

# In place of an exception's name: the call needs another translation, and nothing has been written.
UNMET_GUARD = "UnmetGuard"
# The name of a preset that only guides hopes. Where it fails, the call raises as NumPy would.
GUIDE = "one call"
# The bytes that a recursion may fill where the stack's size is unknown. Linux gives 8 MiB.
USUAL_STACK = 6 << 20
# Each changes what plain code means, so no class that has one is translated.
CLASS_HOOKS = (
    *("__new__", "__getattr__", "__getattribute__", "__setattr__", "__init_subclass__"),
    *("__get__", "__set__", "__set_name__"),
)
# The containers that the library implements as records, by their field `_class`.
COLLECTIONS: dict[str, type] = {
    kind.__name__: kind
    for kind in (dict, defaultdict, Counter, OrderedDict, set, frozenset, deque, tuple, str)
}
KEY_LISTS = ("_hashes", "_items")  # a mutable one has one of these, by which it is known
LIVE = "__live__"  # a member of each class that stands for one of the running program's
SUBTREE_CLASS = "sub tree"  # of an arena whose rows each stand for the tuple that they hold
PARTIAL = " partial"  # an attribute of each object that stands for one with more attributes
UNKNOWN_IDENTITY = 0  # see `frontend/core/identities.py`
EVENT_SETTINGS = ("terminal", "direction")  # the attributes of a function that `solve_ivp` reads
# Where an element is in Python: an array's number, and then an offset. See `frontend/origins.py`.
ADDRESS: np.dtype[Any] = np.dtype(np.uint64)
OFFSET_BITS = 36
# An array's byte order or class, if it is not the usual one. See `frontend/quirks.py`.
Quirk: TypeAlias = Literal["swapped", "maybe swapped", "matrix", "maybe matrix"] | None


@dataclass(frozen=True)
class Constant:
    value: Any


@dataclass(frozen=True)
class Number:
    output: str  # of one element
    weak: bool  # a Python number
    # If the run decides its type: the dtype and weakness of each other one, and the output that
    # has a flag for each.
    other_types: tuple[tuple[np.dtype[Any], bool], ...] = ()
    flags: str | None = None


@dataclass(frozen=True)
class Given:
    """An argument itself."""

    name: str


@dataclass(frozen=True)
class Fresh:
    """A new array: an output, transposed by `axes`.

    With a `shape`, which is the output that holds it, the data decides the size. The elements are
    then at the front of the output, if there is room for them.
    """

    output: str
    axes: tuple[int, ...]
    shape: str | None = None
    quirk: Quirk = None


@dataclass(frozen=True)
class Window:
    """A view. The output `layout` holds its offset, its shape and its strides, in bytes."""

    base: Given | Fresh
    layout: str
    dtype: np.dtype[Any]
    writeable: bool


@dataclass(frozen=True)
class Listed:
    """A list whose length the run decides."""

    rows: Fresh | Made
    weak: bool
    nesting: tuple[str, ...]  # "list" or "tuple" for each level inside an item, or "0-D"
    # If its numbers have several types: the dtype and weakness of each, and each item's number.
    types: tuple[tuple[np.dtype[Any], bool], ...] = ()
    tags: Fresh | None = None


@dataclass(frozen=True)
class Container:
    kind: Literal["tuple", "list", "dict", "named tuple"]
    keys: tuple[Any, ...]  # or the names of the fields
    items: tuple[Form, ...]


@dataclass(frozen=True)
class Made:
    """What one of the caller's functions makes of some values.

    "object", "named tuple" and "enum member" have a class's name and then attributes as `keys`,
    "lent" has the label of one of the caller's own objects, and "outcome" those of the objects
    that have changed: its items are their changes, and then the result. A "collection" has the
    call's "objects", and the fields of one of the library's dicts, sets and deques. A "sparse"
    matrix has the name of SciPy's class, and as items the number of the caller's matrix that it is,
    or 0. Unless that is known not to be 0, its extents, its data and its indices follow.

    The others are for results that share memory or objects: see `shared_memory.py` and
    `identities.py` in `marshalling/`.
    """

    how: (
        Literal["object", "named tuple", "enum member", "lent", "outcome", "collection", "sparse"]
        | Literal["memory", "origins", "traced", "whole", "last"]
        | Literal["objects", "own", "identified", "boxed", "global"]
    )
    keys: tuple[str, ...]
    items: tuple[Form, ...] = ()
    number: str = ""  # tells equal objects apart


@dataclass(frozen=True)
class Item:
    """How a value is made from one row of a table. `at` holds positions among the table's `items`.

    A "column" is that row of a list, and a "constant" is the same for all rows. A "group" is its
    `template` with its parts as items, and may have a column of identities. An "either" is the part
    that a column names. An "array" has its pool, and the columns of its offset and extents. A "box"
    has the column of its row, and then the position of its arena.
    """

    how: Literal["column", "constant", "group", "either", "array", "box"]
    at: tuple[int, ...] = ()
    parts: tuple[Item, ...] = ()
    template: Container | Made | None = None


@dataclass(frozen=True)
class Arena:
    """Lists, whose `columns` are their first rows and counts. Or objects, with flags there."""

    number: int  # the same in every table
    cls: str | None
    columns: tuple[int, ...]
    stores: tuple[tuple[str, Item], ...]


@dataclass(frozen=True)
class Table:
    """A list of run-time length, kept in columns.

    The first of the `items` has its length, and the last is the call's "objects".
    """

    item: Item
    items: tuple[Form, ...]
    arenas: tuple[Arena, ...]
    is_single: bool = False  # it stands for its one item


Form: TypeAlias = Constant | Number | Given | Fresh | Window | Listed | Container | Made | Table


@dataclass(frozen=True)
class Returns:
    """Filled in by the translation."""

    cases: tuple[Form, ...] = ()
    case: str | None = None  # the output that says which applies, if there are several
    capacity: str | None = None  # the scalar that is the length of each output with a `shape`
    outputs: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()  # the user's files that were read
    interrupt: str | None = None  # the scalar that is the address of an int32, which Ctrl-C sets
    depth: str | None = None  # the scalar that says how deep a recursion may go
    level_bytes: int = 0  # of stack, at most, for each level of that


def all_forms(returns: Returns) -> Iterator[Form]:
    """The form of each case, and all those inside them."""
    waiting = list(returns.cases)
    while waiting:
        yield (form := waiting.pop())
        match form:
            case Container(items=items) | Made(items=items) | Table(items=items):
                waiting += items
            case Window(base=inner):
                waiting.append(inner)
            case Listed(rows=rows, tags=tags):
                waiting += filter(None, (rows, tags))
