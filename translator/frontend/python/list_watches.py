"""Notices a list that changes its length while an iterator or a comprehension is under way.

Both take the list's length when they start, whereas Python asks for it at every item.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.values import List, Value
from ndport.translator.frontend.python.storage.list_memory import Holder, extent, memory_of
from ndport.translator.frontend.python.storage.stored_lists import storage_of
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.facts import compare

_WHAT = "changing the length of a list while an iterator over it is in use"
_REWRITE = "iterate over a copy, or loop with an index"


@dataclass(frozen=True)
class Watch:
    items: List | Holder
    count: int  # its length, or for a list in memory how many resizes have been evaluated
    place: tuple[Expr, ...] = ()  # its first row and its length, in memory

    @property
    def may_have_changed(self) -> bool:
        if isinstance(self.items, List):
            return self.items.storage is not None or len(self.items) != self.count
        return _resizes(self.items) != self.count

    def require_unchanged(self, b: Builder) -> None:
        if not self.may_have_changed:
            return
        if isinstance(self.items, List):
            raise unsupported(_WHAT, _REWRITE)
        pairs = zip(self.place, extent(b, self.items), strict=True)
        is_same = ops.all_of(*(compare("eq", *pair) for pair in pairs))
        b.require(is_same, "NotImplementedError", _WHAT, _REWRITE)


def _resizes(holder: Holder) -> int:
    memory = memory_of(holder)
    return memory.resizes if memory else 0


def watches(b: Builder, values: Iterable[Value]) -> list[Watch]:
    """For those of the values that are lists, or iterators over some."""
    found: list[Watch] = []
    for value in values:
        if holder := storage_of(value):
            found.append(Watch(holder, _resizes(holder), extent(b, holder)))
        elif isinstance(value, List):
            found.append(Watch(value, len(value)))
        else:
            found += getattr(value, "watches", ())
    return found
