"""Lists and dicts that change in a loop or branch that is decided at run time.

The first such change takes back the outermost statement that began after the container was made.
Ahead of that statement, a list that grows moves into memory. A container that only has its items
replaced gets a hidden name for each, which joins carry as they do any other name. A helper that is
called takes over the hidden names until it returns.
"""

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from ndport.translator.frontend.core.forms import parts_of, same
from ndport.translator.frontend.core.frames import Binding, Frame, Path
from ndport.translator.frontend.core.plans import NO_ITEM
from ndport.translator.frontend.core.problems import NeedMemory, Replan
from ndport.translator.frontend.core.values import Box, Dict, List, ListStorage, Site, Value, View
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.containers import holds_arrays
from ndport.translator.frontend.python.storage import arenas, packed_lists, stored_lists
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import next_serial

Container = List | Dict
_RETRY_LIMIT = 12


@dataclass(frozen=True)
class Unset:
    """What an attribute holds from the start of a statement that may create it."""

    key: str


def is_hidden(name: str) -> bool:
    return name.startswith(" ")


def current(ev: State, value: Value) -> Value:
    """A value as it is now, whatever the paths that led here did to the containers."""
    for container in ev.mutations.tracked:
        _refresh(container, container.home.names)
    storage = stored_lists.storage_of(value)
    return stored_lists.contents(ev, storage) if storage else value


def _refresh(container: Container, names: Mapping[str, Binding]) -> None:
    for key, name in container.slots.items():
        if name in names:
            container[key] = names[name].value


@contextmanager
def handed_over(ev: State, callee: Frame) -> Iterator[None]:
    """The callee's joins carry the hidden names, and the caller then gets their new values."""
    homes = {id(x): (x, x.home) for x in ev.mutations.tracked if ev.can_rebind(x.home)}
    before = {
        name: (home, home.names[name].value)
        for container, home in homes.values()
        for name in container.slots.values()
        if name in home.names
    }
    callee.names.update((name, Binding(value)) for name, (_, value) in before.items())
    try:
        for container, _ in homes.values():
            container.home = callee
        yield
    finally:
        for container, home in homes.values():
            container.home = home
    for name, (home, old) in before.items():
        if not same(new := callee.names[name].value, old):
            ev.rebind(home, name, new)


def on_leaving(ev: State, value: Value, path: Path, start: int) -> Value:
    """A value that can leave the construct that began at `start`, unlike memory made inside."""
    while isinstance(value, List | Dict) and value.serial > start and value.earlier:
        if value.earlier[0] < path.serial:
            break
        value = value.earlier[1]  # the path left before the changes
    if storage := stored_lists.storage_of(value):
        if isinstance(storage, Box) or storage.buffer.serial < start:
            return storage
        if storage.columns:
            if ev.can_replan and ev.plans.box(storage.sites):
                raise Replan
            return storage
        ev.plans.escaped |= storage.sites
        ev.identities.escaped[storage.buffer] = storage.sites
        with ev.scope(path.hole.body, path.known):
            items, weak, _, nesting = stored_lists.contents(ev, storage).values
        return stored_lists.array_list(items, weak, nesting=nesting)
    if stored_lists.is_array_list(value) and (site := ev.plans.sites.get(value.values[0].buffer)):
        ev.plans.escaped.add(site)
    if isinstance(value, List | Dict) and value.tracked_since > start:
        _refresh(value, path.names)
    elif isinstance(value, List | Dict) and value.tracked_since:
        return value
    if not (found := parts_of(value)):
        return value
    parts = [on_leaving(ev, part, path, start) for part in found[1]]
    is_unchanged = all(new is old for new, old in zip(parts, found[1], strict=True))
    if is_unchanged and not getattr(value, "tracked_since", 0):
        return value
    if isinstance(made := found[2](parts), List | Dict):
        made.is_copy = True
    return made


def note_birth(ev: State, container: Container, site: Site) -> None:
    if isinstance(container, List):
        ev.mutations.latest[site] = container
        ev.undo.append(partial(ev.mutations.latest.pop, site, None))


def _placed_before(ev: State, site: Site) -> dict[int, tuple[Container, list[Value]]]:
    """What earlier trials of a statement have found, each at the cost of evaluating it again."""
    found: dict[int, tuple[Container, list[Value]]] = {}
    for birth, examples in ev.plans.placed.get(site, {}).items():
        items = ev.mutations.latest.get(birth)
        if items is None or items.storage or items.slots or items.region != ev.known.region:
            continue
        if items.serial >= max(ev.mutations.statement_start, 1):
            found[id(items)] = items, list(examples)
    return found


def _note_placement(ev: State, site: Site, container: Container, examples: list[Value]) -> None:
    """An array's extents belong to its own trial."""
    is_lasting = not any(x is NO_ITEM or isinstance(x, View | Unset) for x in examples)
    for birth in container.sites if isinstance(container, List) and site else ():
        if is_lasting and examples:
            ev.plans.placed.setdefault(site, {})[birth] = list(examples)
        else:
            ev.plans.placed.get(site, {}).pop(birth, None)


def statement(ev: State, action: Callable[[], Value], node: Hashable = None) -> None:
    """Run a statement, again and again until each container that it changes has a place."""
    mark, outer = ev.checkpoint(), ev.mutations.statement_start
    site = (node, ev.place, ev.calls) if node else None
    plans = _placed_before(ev, site) if ev.plans.placed else {}
    owners: dict[ListStorage, Container] = {}
    try:
        ev.mutations.statement_start = mark.serial
        while True:
            for container, examples in plans.values():
                if storage := _place(ev, container, examples, mark.serial):
                    owners[storage], storage.serial = container, container.serial
            try:
                action()
                for container, examples in plans.values():
                    _remember(ev, container, examples)
                return
            except NeedMemory as need:
                subject = need.container
                if isinstance(subject, ListStorage) and subject not in owners:
                    raise
                container = owners[subject] if isinstance(subject, ListStorage) else subject
                if container.serial < outer or ev.can_unroll_for(need):
                    raise
                needed = list(map(stored_lists.example_of, need.examples))
                ev.rollback(mark)
                if container.serial > mark.serial:
                    _plan_from_birth(ev, container, needed)
                    ev.try_remedy(need)
                    ev.report(need)
                    return
                is_new = id(container) not in plans
                examples = plans.setdefault(id(container), (container, []))[1]
                unset = [each for each in examples if isinstance(each, Unset)]
                more = [x for x in needed if not (isinstance(x, Unset) and x in unset)]
                examples += more
                is_item = (not isinstance(each, Unset) for each in examples)
                if sum(is_item) > _RETRY_LIMIT or not (is_new or more):
                    examples.append(NO_ITEM)
                _note_placement(ev, site, container, examples)
    finally:
        ev.mutations.statement_start = outer
        for storage in owners:
            storage.serial = 0


def _remember(ev: State, container: Container, examples: list[Value]) -> None:
    """So that a later trial need not find out again what a hash table holds."""
    is_inner = container.sites and container.sites <= ev.plans.inner
    if is_inner and stored_lists.storage_of(container) and not any(map(holds_arrays, examples)):
        ev.plans.grow(container.sites, examples)


def _plan_from_birth(ev: State, container: Container, examples: list[Value]) -> None:
    """For one that changes in the very statement that makes it."""
    can_grow = isinstance(container, List) and all(each is not NO_ITEM for each in examples)
    if ev.can_replan and can_grow and ev.plans.grow(container.sites, examples):
        raise Replan


def _place(
    ev: State, container: Container, examples: list[Value], start: int
) -> ListStorage | None:
    current(ev, None)
    _set(ev, container, earlier=(next_serial(), copy.copy(container)))
    if all(isinstance(each, Unset) for each in examples):
        for each in (each for each in examples if each.key not in container):
            container[each.key] = each
            ev.undo.append(partial(container.__delitem__, each.key))
        _track(ev, container)
        return None
    storage = keep_in_memory(ev, container, examples, start) if type(container) is List else None
    if storage is None:
        _set(ev, container, serial=0)  # so that the change is reported this time
    return storage


def keep_in_memory(
    ev: State, container: List, examples: Sequence[Value], start: int
) -> ListStorage | None:
    """The examples have been met since `start`."""
    lessons = next((ev.plans.examples.setdefault(site, []) for site in container.sites), [])
    extents = [extent for each in examples if isinstance(each, View) for extent in each.shape]
    has_shapes = not any(isinstance(each, View) for each in lessons)
    every, storage = [*examples, *lessons], None
    if has_shapes and all(sizes.age(extent) < start for extent in extents):
        storage = stored_lists.new_storage(ev, container, every)
    if storage is None and (container or every):
        storage = packed_lists.new_storage(ev, container, every)
    if storage is None:
        return None
    ev.mutations.are_present = True
    storage.sites, storage.lessons = container.sites, lessons if container.sites else None
    if container.is_frozen:
        ev.plans.frozen.add(storage)
    holders = (name for name, each in ev.frame.names.items() if each.value is container)
    arenas.name_storage(storage, next(holders, "items").strip())
    items = list(container)
    ev.undo.append(lambda: container.__setitem__(slice(None), items))
    # Whatever reaches the list without reading it by name finds nothing that it can use.
    container[:] = [storage]
    _set(ev, container, storage=storage, slots={})
    return storage


def _track(ev: State, container: Container) -> None:
    held = {name: getattr(x.value, "fields", x.value) for name, x in ev.frame.names.items()}
    holders = (name for name, value in held.items() if value is container)
    stem, serial = next(holders, "item"), next_serial()
    keys = list(container) if isinstance(container, Dict) else range(len(container))
    taken = {name for each in ev.mutations.tracked for name in each.slots.values()}
    slots: dict[Value, str] = {}
    for key in keys:
        name = f" {stem} {key if str(key).replace('_', '').isalnum() else len(slots)}"
        while name in taken:
            name += " "
        taken.add(name)
        slots[key] = name
        ev.frame.names[name] = Binding(container[key])
    before = container.copy()
    ev.undo.append(lambda: [container.__setitem__(key, before[key]) for key in keys])
    _set(ev, container, home=ev.frame, slots=slots, tracked_since=serial)
    ev.mutations.tracked.append(container)
    ev.undo.append(ev.mutations.tracked.pop)


def _set(ev: State, container: Container, **attributes: Value) -> None:
    before = {name: getattr(container, name) for name in attributes}
    ev.undo.append(lambda: vars(container).update(before))
    vars(container).update(attributes)


def leaving(ev: State, path: Path, keys: list[str], start: int) -> Path:
    """The path with each value that a join carries made ready to leave."""
    if not ev.mutations.are_present:
        return path
    names = dict(path.names)
    for key in keys:
        if key in names:
            names[key] = replace(names[key], value=on_leaving(ev, names[key].value, path, start))
    return replace(path, names=names, value=on_leaving(ev, path.value, path, start))
