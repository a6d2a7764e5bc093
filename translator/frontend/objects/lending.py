"""The objects, lists and dicts of a caller in Python, who gets back what the kernel changed.

The function that `jit` writes around the user's makes each from its leaves, and returns `outcome`.
"""

from collections.abc import Container
from dataclasses import replace

from ndport.translator.frontend.core.forms import parts_of, same
from ndport.translator.frontend.core.frames import Broken
from ndport.translator.frontend.core.problems import Replan, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Arena,
    Box,
    Class,
    Dict,
    Instance,
    List,
    ListStorage,
    Record,
    Value,
    View,
)
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.cases import resolve
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects.aliasing import OUTCOME, keep_identities
from ndport.translator.frontend.objects.classes import new
from ndport.translator.frontend.python.storage import arenas
from ndport.translator.frontend.python.storage.item_layouts import (
    Boxed,
    Constant,
    Either,
    Group,
    Layout,
    Numbers,
    Strings,
)
from ndport.translator.frontend.python.storage.stored_lists import (
    array_list,
    columns_of,
    is_packed_list,
    is_run_time_list,
    storage_of,
)
from ndport.translator.ir import sizes
from ndport.translator.result_forms import KEY_LISTS, LIVE, PARTIAL

LENT, NEW = "lent object", "new object"


@rule("intrinsics.instance")
def instance(ev: State, cls: Value, fields: Value, /) -> Value:
    made = new(ev, cls)
    if isinstance(made.fields, Dict):
        fields.sites = made.fields.sites
        return Instance(made.cls, fields)
    assigned = dict(ev.plans.assigned)
    values = {name: resolve(ev, value) for name, value in fields.items()}
    for name, value in values.items():
        arenas.set_attribute(ev, made.fields, name, value)
    ev.plans.newborn.remove(made.fields.row)  # it is the caller's
    ev.plans.assigned = assigned
    return made


@rule("intrinsics.unchanging")
def unchanging(ev: State, container: Value, /) -> Value:
    if isinstance(container, View):
        ev.session.module_arrays.add(container.buffer)
    contents = _contents(container)
    ev.plans.freezing.update(_memories(contents))
    for each in contents.values if isinstance(contents, Record) else [contents]:
        if isinstance(each, List | Dict):
            each.region, each.serial, each.is_frozen = 0, 0, True
    return container


def _memories(value: Value) -> list[ListStorage | Arena]:
    """Of a list, or of the lists of a hash table."""
    if holder := storage_of(value) or (isinstance(value, Box) and value):
        return [holder.arena if isinstance(holder, Box) else holder]
    is_table = isinstance(value, Record) and not is_run_time_list(value)
    return [x for part in value.values for x in _memories(part)] if is_table else []


@rule("intrinsics.passed")
def passed(ev: State, container: Value, /) -> Value:
    ev.mutations.passed += _memories(container) or [container]
    return unchanging(ev, container)


@rule("intrinsics.of_program")
def of_program(ev: State, label: str, container: Value, /) -> Value:
    if not isinstance(container, List | Dict) or storage_of(container):
        return passed(ev, container)
    ev.identities.globals[container.identity] = label, container
    return unchanging(ev, container)


@rule("intrinsics.lent")
def lent(ev: State, label: str, value: Value, /) -> Value:
    if is_run_time_list(value) and not storage_of(value):
        value = ev.call("lists.listed", value)  # so that a change is seen
    contents = _contents(value)
    key = contents if (at := _key_position(contents)) is None else contents.values[at]
    if isinstance(box := storage_of(key) or key, Box):
        row = ev.tabulate([sizes.ONE], lambda _: box.row.expr)
        ev.mutations.rows[label] = box.arena, array_list(row, True)
        ev.mutations.arenas.update(x for x in _memories(contents) if isinstance(x, Arena))
    if any(isinstance(each, Arena) for each in _memories(contents)):
        unchanging(ev, contents)
    elif isinstance(contents, List | Dict):
        ev.mutations.lent[label] = contents, contents.copy()
    else:
        ev.plans.changed.difference_update(_memories(contents))
        ev.mutations.lent[label] = storage_of(contents) or contents, None
    ev.plans.frozen |= ev.plans.freezing
    return value


@rule("intrinsics.original")
def original(ev: State, number: int, matrix: Record, /) -> Record:
    fields = dict(zip(matrix.names, matrix.values, strict=True)) | {"_original": number}
    return replace(matrix, values=tuple(fields.values()))


def _key_position(value: Value) -> int | None:
    """Of the list by which a hash table, a set or a deque is known."""
    names = value.names if isinstance(value, Record) and "_class" in value.names else ()
    return next((names.index(name) for name in KEY_LISTS if name in names), None)


@rule("intrinsics.watched")
def watched(ev: State, label: str, cls: Class, names: tuple[str, ...], objects: Value, /) -> Value:
    ev.mutations.watched[label] = cls, names, ev.call("lists.listed", objects)
    return objects


@rule("intrinsics.originals")
def originals(ev: State, label: str, containers: Value, /) -> Value:
    now = mutation.current(ev, containers)
    layout: Value = now.values[1] if is_packed_list(now) else None

    def column(position: int) -> Value:
        return array_list(ev.copy(columns_of(now)[position].values[0]), True)

    at = _key_position(layout.example) if isinstance(layout, Group) else None
    lists = [layout] if at is None else layout.parts
    if isinstance(key := lists[at or 0], Boxed):
        ev.mutations.rows[label] = key.arena, column(sum(len(x.columns) for x in lists[: at or 0]))
        ev.mutations.arenas.update(each.arena for each in lists if isinstance(each, Boxed))
    elif isinstance(layout, Group) and isinstance(layout.example, Dict):
        identities = column(-1) if layout.has_identity else None
        ev.mutations.records[label] = layout.example, identities
    return containers


def _new_attributes(ev: State, cls: Class, passed: tuple[str, ...], objects: Value) -> Dict:
    """A list of values for each attribute that is assigned on some object of the class."""
    arena, columns = ev.plans.arena_at([cls]), Dict()
    for name in (name for owner, name in ev.plans.assigned if owner is arena):
        if not (arena and name in passed and _is_by_value(arena.stores[name].layout)):
            what = f"assigning to `{name}` of the caller's objects in a long container"
            raise unsupported(what, "assign only numbers, to attributes that they all have")
        columns[name] = ev.call("lists.attributes", mutation.current(ev, objects), name)
    return columns


def _is_by_value(layout: Layout) -> bool:
    if isinstance(layout, Either):
        return all(map(_is_by_value, layout.parts))
    return isinstance(layout, Numbers | Constant | Strings)


def _contents(value: Value) -> Value:
    return value.fields if isinstance(value, Instance) else value


@rule("intrinsics.outcome")
def outcome(ev: State, result: Value, /) -> Value:
    """The result, and the changes to each lent object, as plain values that no join can spoil."""
    plain = _Plain(ev)
    changes: list[tuple[str, Value]] = []
    for label, (contents, first) in ev.mutations.lent.items():
        now = mutation.current(ev, contents)
        if first is None:
            if not ev.plans.changed.isdisjoint(_memories(now)):
                changes.append((label, ev.call("lists.contents", now)))
        elif isinstance(now, Dict) and list(now)[: len(first)] != list(first):
            changes.append((label, tuple((key, plain.value(x)) for key, x in now.items())))
        elif isinstance(now, Dict):
            items = {key: resolve(ev, value) for key, value in now.items()}
            changed = {
                key: plain.value(value)
                for key, value in items.items()
                if not (
                    isinstance(value, mutation.Unset) or (key in first and same(first[key], value))
                )
            }
            changes += [(label, Dict(changed))] * bool(changed)
        elif not isinstance(now, List):
            changes.append((label, now))
        elif len(now) != len(first) or not all(map(same, now, first)):
            changes.append((label, List(map(plain.value, now))))
    for label, (cls, names, objects) in ev.mutations.watched.items():
        if columns := _new_attributes(ev, cls, names, objects):
            changes.append((label, plain.value(columns)))
    made = Record(OUTCOME, ("result", "changes"), (plain.value(result), tuple(changes)))
    if ev.can_replan:  # while the objects in it are still whole
        keep_identities(ev, (*made.values, *plain.objects))
    return made


class _Plain:
    def __init__(self, ev: State) -> None:
        self.ev, self.numbers = ev, dict[int, str]()
        self.objects: list[Dict] = []  # the attributes of the new ones
        self.copies: dict[int, tuple[Value, Value]] = {}
        self.labels = {id(storage_of(x) or x): label for label, (x, _) in ev.mutations.lent.items()}

    def value(self, value: Value) -> Value:
        value = resolve(self.ev, value)
        if isinstance(value, Broken):
            self.ev.call("object.unavailable", value)
        if label := self.labels.get(id(storage_of(value) or _contents(value))):
            return Record(LENT, ("label",), (label,))
        if not isinstance(value, List | Dict):
            return self._copy(value)
        if id(value) not in self.copies:  # what is returned twice stays one object
            self.copies[id(value)] = value, self._copy(value)
        return self.copies[id(value)][1]

    def _copy(self, value: Value) -> Value:
        value = mutation.current(self.ev, value)
        if is_packed_list(value):
            self._share_lent(value.values[1])
        if isinstance(value, Instance) and isinstance(value.fields, Dict):
            return self._new(value.cls, value.fields)
        found = None if is_run_time_list(value) or isinstance(value, Instance) else parts_of(value)
        return found[2]([self.value(part) for part in found[1]]) if found else value

    def _share_lent(self, layout: Layout) -> None:
        """The caller's object may have attributes that a copy lacks."""
        plans = self.ev.plans
        if isinstance(layout, Group) and isinstance(layout.example, Instance):
            copied = (x for key, x in plans.copied.items() if key in self.labels)
            if any([plans.share(x) for x in copied if x.sites & layout.sites]):  # noqa: C419
                raise Replan
        for part in layout.parts:
            self._share_lent(part)

    def _new(self, cls: Class, own: Dict) -> Record:
        require_live(cls, own)
        self.objects.append(own)
        fields = {name: self.value(value) for name, value in own.items()}
        fields = {name: x for name, x in fields.items() if not isinstance(x, mutation.Unset)}
        number = self.numbers.setdefault(id(own), str(len(self.numbers)))
        return Record(NEW, ("", " ", *fields), (number, own.identity, *fields.values()), cls=cls)


def require_live(cls: Class, attributes: Container[str]) -> None:
    if LIVE not in cls.members or PARTIAL in attributes:
        what = f"returning a `{cls.name}` that is a global, or is of a class defined inside,"
        raise unsupported(what, "return its attributes")
