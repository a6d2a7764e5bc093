"""Rebuilds the lists, dicts, sets and objects that generated code has kept in columns."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ndport.runtime.python.calling.marshalling.identities import Objects
from ndport.runtime.python.calling.marshalling.shared_memory import Traced, joined_fields
from ndport.runtime.python.live.objects import set_attributes
from ndport.translator import result_forms as forms
from ndport.translator.frontend.library.intrinsics import string, structured

Maker = Callable[[forms.Container | forms.Made], Callable[..., Any]]
_REMOVED = 2**64 - 1  # the hash of a dict's entry that is gone


def collection(names: Sequence[str], objects: Objects, *values: Any) -> Any:
    """From the fields of the library's record. Two that share a list are the same one."""
    fields = dict(zip(names, values, strict=True))
    if "_fields" in fields:
        names, axes, parts = values
        if (array := joined_fields(names, len(axes), parts)) is None:
            array = structured(*values)
        return array if array.ndim else array[()]
    kind = forms.COLLECTIONS[fields["_class"]]
    if kind in (str, tuple, frozenset):
        return _from_fields(kind, fields)
    if type(items := next(fields[name] for name in forms.KEY_LISTS if name in fields)) is kind:
        return items  # the caller's own, which was noted in the place of this list
    if (key := ("collection", id(items))) not in objects:
        objects[key] = items, _from_fields(kind, fields)  # so that no other list gets that id
    return objects[key][1]


def _from_fields(kind: type, fields: Mapping[str, Any]) -> Any:
    if kind is deque:
        return deque(fields["_items"], fields["maxlen"])
    if kind is str:
        return string(fields["_codes"])
    if kind is tuple:
        return tuple(fields["_items"])
    if kind in (set, frozenset):
        slots = fields.get("_slots", ())
        return kind(fields.get("_items") or [fields["_keys"][at] for at in slots if at >= 0])
    entries = zip(fields["_keys"], fields["_values"], fields["_hashes"], strict=True)
    pairs = {key: value for key, value, code in entries if code != _REMOVED}
    return defaultdict(fields["default_factory"], pairs) if kind is defaultdict else kind(pairs)


def rebuild(table: forms.Table, maker: Maker, classes: Mapping[Any, Any], *values: Any) -> Any:
    """`values` are those of the table's items."""
    items = _Rows(table, maker, classes, values).every(table.item, len(values[0]))
    return items[0] if table.is_single else items


class _Rows:
    def __init__(
        self, table: forms.Table, maker: Maker, classes: Mapping[Any, Any], values: Sequence[Any]
    ) -> None:
        self.arenas, self.maker, self.classes, self.values = table.arenas, maker, classes, values
        self.objects: Objects = values[-1]
        self.arrays: dict[tuple[int, ...], Any] = {}  # what several rows hold is one object

    def _maker(self, template: forms.Container | forms.Made) -> Callable[..., Any]:
        make = self.maker(template)
        return partial(make, self.objects) if getattr(template, "how", "") == "collection" else make

    def every(self, item: forms.Item, count: int) -> list[Any]:
        """Column by column, which is faster than row by row."""
        if item.how == "column":
            return list(self.values[item.at[0]])
        if not (item.template and item.parts):
            return [self.one(item, row) for row in range(count)]
        columns = [self.every(part, count) for part in item.parts]
        if getattr(item.template, "kind", None) == "tuple":
            return list(zip(*columns, strict=True))
        made = map(self._maker(item.template), *columns)
        if item.at:
            return list(map(self.objects.identified, self.values[item.at[0]], made))
        return list(made)

    def one(self, item: forms.Item, row: int) -> Any:
        if item.template:
            made = self._maker(item.template)(*(self.one(part, row) for part in item.parts))
            return self.objects.identified(self.values[item.at[0]][row], made) if item.at else made
        first = self.values[item.at[0]]
        if item.how == "column":
            return first[row]
        if item.how == "either":
            return self.one(item.parts[first[row]], row)
        if item.how == "box":
            return self._boxed(item.at[1], first[row])
        if item.how == "constant":
            return first
        start, *shape = (self.values[at][row] for at in item.at[1:])
        if isinstance(first, Traced):
            return first.stretch(slice(start, start + math.prod(shape)), shape)
        if (key := (item.at[0], start, *shape)) not in self.arrays:
            self.arrays[key] = first[start : start + math.prod(shape)].reshape(shape).copy()
        return self.arrays[key]

    def _boxed(self, position: int, row: int) -> Any:
        arena = self.arenas[position]
        if (key := (arena.number, row)) in self.objects:
            return self.objects[key]
        columns = [self.values[at][row] for at in arena.columns]
        if arena.cls is None:
            items = self.objects[key] = list[Any]()
            rows = range(columns[0], columns[0] + columns[1])
            items += [self.one(item, at) for _, item in arena.stores for at in rows]
            return items
        if arena.cls == forms.SUBTREE_CLASS:
            return self.objects.setdefault(key, self.one(arena.stores[0][1], row))
        kind = self.classes[arena.cls]
        made = self.objects[key] = kind.__new__(kind)
        stores = zip(arena.stores, columns, strict=False)
        set_attributes(made, {name: self.one(x, row) for (name, x), is_set in stores if is_set})
        return made
