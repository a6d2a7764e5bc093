"""Plans a result so that its lists, dicts and objects are one where Python's are.

Copies carry numbers for that (`core/identities.py`), and a list of run-time length moves to an
arena. Both cost an evaluation and some speed, so only a result that could show it gets them.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from itertools import combinations

from ndport.translator.frontend.core.forms import parts_of
from ndport.translator.frontend.core.problems import Replan, unsupported
from ndport.translator.frontend.core.values import (
    Arena,
    Box,
    Choice,
    Dict,
    List,
    ListStorage,
    Record,
    Value,
)
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.storage.item_layouts import Boxed, Group, Layout
from ndport.translator.frontend.python.storage.stored_lists import (
    first_array,
    is_array_list,
    is_run_time_list,
    storage_of,
)
from ndport.translator.ir.expressions import Buffer, Var

OUTCOME = "outcome"  # the kind of a record, whose contents have been planned for
_Worlds = Mapping[Var, frozenset[int]]  # for which values of each tag


def keep_identities(ev: State, result: Value) -> None:
    """Raises `Replan` if it has changed the plans."""
    held = _Contents()
    held.add(result, {})
    copies = [each for each in held.containers.values() if each.is_copy]
    kinds = {*map(_kind, copies), *held.stored}
    if any(held.may_have(each, kinds) for each in ev.mutations.passed):
        # `jit` answers this by lending its arguments.
        raise unsupported("returning a list or a dict that was passed in", "return a copy of it")
    lent = {id(x): x for x, _ in ev.mutations.lent.values() if isinstance(x, List | Dict)}
    counts = Counter(map(_kind, (held.containers | lent).values()))
    counts.update(_kind(example) for example, _ in ev.mutations.records.values())
    counts.update(_kind(each) for _, each in ev.identities.globals.values())
    may_repeat = held.stored or any(counts[kind] > 1 for kind in kinds)
    has_changed = _keep_lists_apart(ev, held.whole_lists)
    if may_repeat and not ev.identities.are_carried:
        ev.identities.are_carried = has_changed = True
    if has_changed:
        raise Replan
    for each in copies if may_repeat else ():
        ev.identity_of(each)


def _kind(container: List | Dict) -> Hashable:
    """Equal for a container and its copies."""
    return tuple(container) if isinstance(container, Dict) else len(container)


class _Contents:
    """What a value holds that could be changed in place."""

    def __init__(self) -> None:
        self.containers: dict[int, List | Dict] = {}
        self.whole_lists: list[tuple[Record, _Worlds]] = []
        self.stored: set[Hashable] = set()  # the kinds that run-time containers hold as copies
        self._memories: set[Arena | ListStorage] = set()

    def add(self, value: Value, worlds: _Worlds) -> None:
        if isinstance(value, Choice):
            for tags, option in value.options:
                self.add(option, {**worlds, value.tag: tags})
        elif isinstance(box := storage_of(value) or value, Box):
            self._add_arena(box.arena)
        elif isinstance(storage := box, ListStorage):
            self._memories.add(storage)
            self._add_layout(storage.layout)
        elif is_run_time_list(value):
            self.whole_lists.append((value, worlds))
            self._add_layout(None if is_array_list(value) else value.values[1])
        elif getattr(value, "kind", None) != OUTCOME and (found := parts_of(value)):
            if isinstance(value, List | Dict):
                self.containers[id(value)] = value
            for part in found[1]:
                self.add(part, worlds)

    def may_have(self, original: Value, copied_kinds: set[Hashable]) -> bool:
        if isinstance(original, List | Dict) and not storage_of(original):
            return id(original) in self.containers or _kind(original) in copied_kinds
        return any((storage_of(original) or original) is each for each in self._memories)

    def _add_arena(self, arena: Arena) -> None:
        if arena not in self._memories:
            self._memories.add(arena)
            for store in arena.stores.values():
                self._add_layout(store.layout)

    def _add_layout(self, layout: Layout | None) -> None:
        if isinstance(layout, Boxed):
            self._add_arena(layout.arena)
        elif isinstance(layout, Group) and layout.container is not None:
            self.stored.add(_kind(layout.container))
        for part in layout.parts if layout else ():
            self._add_layout(part)


def _keep_lists_apart(ev: State, lists: list[tuple[Record, _Worlds]]) -> bool:
    """Give memory to lists that were made whole, if two of them may be one."""

    def origins(items: Record) -> set[Buffer]:
        return ev.identities.origins(first_array(items).buffer)

    shared = [(each, origins(each) & ev.identities.repeating) for each, _ in lists]
    for (one, own), (other, others) in combinations(lists, 2):
        can_meet = all(own[tag] & others[tag] for tag in own.keys() & others.keys())
        are_slices = _is_of_arrays(one) and len(origins(one) | origins(other)) == 1
        if one is not other and can_meet and not are_slices:
            shared.append((one, origins(one) & origins(other)))
    buffers = sorted({x for _, some in shared for x in some}, key=lambda buffer: buffer.serial)
    if any([_give_memory(ev, buffer) for buffer in buffers]):  # noqa: C419
        return True
    if any(some and not _is_of_arrays(each) for each, some in shared):
        raise unsupported("returning two lists that may be one", "return `list(...)` of one")
    return False


def _give_memory(ev: State, buffer: Buffer) -> bool:
    if sites := ev.identities.escaped.get(buffer):
        return ev.plans.box(sites)
    return buffer in ev.plans.sites and ev.plans.grow([ev.plans.sites[buffer]])


def _is_of_arrays(items: Record) -> bool:
    """The slices of such a list are other lists in the same buffer."""
    return is_array_list(items) and first_array(items).ndim > 1 and "list" not in items.values[3]
