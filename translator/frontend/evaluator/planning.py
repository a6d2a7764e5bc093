"""Gives each new container the form that its site's plan asks for. See `core/plans.py`."""

import sys
from collections.abc import Callable

from ndport.translator.frontend.core.problems import NeedStatic, NewItemTypes, Replan
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import SUBTREE, Dict, List, Record, Site, Value
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects.aliasing import keep_identities
from ndport.translator.frontend.python.storage import arenas, stored_lists, subtrees
from ndport.translator.frontend.python.string_values import for_the_run
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import next_serial
from ndport.translator.ir.traverse import variables
from ndport.translator.syntax import nodes as py

_MOST_ATTEMPTS = 60


def until_planned(ev: State, action: Callable[[], Value]) -> Value:
    """Evaluate a procedure's outermost function, again and again while its plans change."""
    plans, mark = ev.plans, ev.checkpoint()
    try:
        for _ in range(_MOST_ATTEMPTS):
            plans.is_open = True
            try:
                return _attempt_with_stacks(ev, action)
            except (Replan, NewItemTypes) as change:
                # Starting over would lose the plans, but a procedure may rely on the old types.
                if isinstance(change, NewItemTypes) and ev.session.procedures.summaries:
                    raise
                ev.rollback(mark)
    finally:
        plans.is_open = False
    return _attempt(ev, action)


def _attempt_with_stacks(ev: State, action: Callable[[], Value]) -> Value:
    """A recursion that fails as a loop may yet be shallow enough to inline."""
    plans, diagnosed = ev.plans, len(ev.diagnostics)
    try:
        return _attempt(ev, action)
    finally:
        has_failed = any(each.severity == "error" for each in ev.diagnostics[diagnosed:])
        if (
            has_failed
            and plans.stacked
            and plans.stacks_early
            and not isinstance(sys.exception(), Replan | NewItemTypes)
        ):
            plans.stacks_early = False
            plans.stacked.clear()
            raise Replan


def _attempt(ev: State, action: Callable[[], Value]) -> Value:
    plans = ev.plans
    for findings in (plans.sites, plans.escaped, plans.frozen, plans.freezing, plans.changed):
        findings.clear()
    plans.slices.clear()
    plans.copied.clear()
    plans.newborn.clear()
    plans.assigned.clear()
    ev.mutations.forget_callers()
    ev.identities.start_attempt(ev.variable("made", sizes.ONE) if ev.carries_identities else None)
    for arena in plans.every_arena():
        ev.mutations.are_present = True
        arenas.allocate(ev, arena)
    result = action()
    if ev.session.signature.returns and plans.is_open and not ev.session.procedures.unfinished:
        keep_identities(ev, result)
    return result


def site_of(ev: State, node: py.Expr) -> Site:
    if owner := ev.plans.owner:
        return node, *owner[1:], owner[0]
    return node, ev.place, frozenset(ev.calls)  # a set, so that a recursion has few


def as_planned(ev: State, node: py.Expr, value: Value, start: int) -> Value:
    """The value of an expression whose evaluation began at `start`."""
    plans = ev.plans
    if not ev.can_replan or ev.is_trusted:
        return value
    if isinstance(node, py.Tuple | py.Call) and subtrees.items_of(value) and not ev.in_library:
        return _as_tree(ev, value)
    if type(value) is tuple:
        if isinstance(node, py.BinOp) and ev.known.loops:
            plans.tuple_sums.add(site := site_of(ev, node))
            return ev.call("tuples.long", value) if site in plans.long_tuples else value
        return value
    if isinstance(value, List | Dict) and value.serial > start and not value.sites:
        value.sites = frozenset([site := site_of(ev, node)])
        mutation.note_birth(ev, value, site)
        is_stack = isinstance(node, py.List) and not node.text.startswith("[")  # one of ours
        if is_stack or (ev.in_library and ev.frame.source.path.stem in ("dicts", "sets")):
            plans.inner.add(site)
    elif stored_lists.is_run_time_list(value) and not stored_lists.storage_of(value):
        buffer = stored_lists.first_array(value).buffer
        if buffer.serial >= start and buffer not in plans.sites:
            site = plans.sites[buffer] = site_of(ev, node)
        elif _makes_a_list(node):
            plans.slices.add(site := site_of(ev, node))
        else:
            return value
    else:
        return value
    if isinstance(value, Dict):
        return ev.call("hash table.of", value) if site in plans.hashed else value
    if arena := plans.arena_at([site]):
        return _boxed(ev, arenas.new_box(ev, arena), value)
    if site not in plans.growable:
        return value
    if isinstance(value, Record):
        return ev.call("lists.listed", value)
    mutation.keep_in_memory(ev, value, (), next_serial())
    return value


def _makes_a_list(node: py.Expr) -> bool:
    """Whether Python makes a new one, although we may only borrow the rows."""
    match node:
        case py.Subscript(_, py.Slice()) | py.Call(py.Name("list")):
            return True
    return False


def joined_strings(ev: State, left: str, right: str) -> Value:
    """One that is fed back in a run-time loop would have a new value at each trial."""
    plans = ev.plans
    if not (ev.known.loops and ev.can_replan and plans.makes_strings) or ev.in_library:
        return left + right
    if ev.place in plans.long_strings:
        return for_the_run(ev, left + right)
    earlier = plans.string_sums.setdefault(ev.place, set())
    if left and right and not earlier.isdisjoint((left, right)):
        plans.long_strings.add(ev.place)
        plans.forget_examples()
        ev.session.forecasts.clear()
        raise Replan
    earlier.add(left + right)
    return left + right


def _as_tree(ev: State, value: Value) -> Value:
    plans = ev.plans
    branches = subtrees.branches_of(value)
    if (known := plans.trees.get(ev.place)) and branches <= known:
        return subtrees.flattened(ev, value, known)
    if known or (ev.known.loops and subtrees.keeps_deepening(ev, value)):
        plans.trees.setdefault(ev.place, set()).update(branches)
        plans.box([SUBTREE])
        plans.forget_examples()
        ev.session.forecasts.clear()
        raise Replan
    return value


def _boxed(ev: State, box: Value, items: Value) -> Value:
    """What stands for the caller's other lists may be frozen already, and this one is new."""
    plans, arena = ev.plans, box.arena
    was_frozen, was_changed = arena in plans.frozen, arena in plans.changed
    plans.frozen.discard(arena)
    if isinstance(items, List):
        arenas.fill(ev, box, items)
    else:
        ev.call("lists.extend", box, items)
    plans.frozen |= {arena} if was_frozen else set()
    plans.changed -= set() if was_changed else {arena}
    return box


@rule("intrinsics.or_else")
def or_else(ev: State, unrolled: Value, looped: Value, /) -> Value:
    """If only an integer argument is missing, `jit` writes that in, and the first will serve."""
    numbers = {each.name for each in ev.session.signature.arguments if not each.symbol}
    unmet: list[NeedStatic] = []

    def first() -> Value:
        try:
            return ev.call(unrolled)
        except NeedStatic as need:
            needed = variables(need.value) if need.value is not None else ()
            if ev.options.hosted and needed and all(each.name in numbers for each in needed):
                unmet.append(need)
            raise

    def second() -> Value:
        if unmet:
            raise unmet[0]
        return ev.call(looped)

    return ev.or_else(first, second)


@rule("intrinsics.made_at")
def made_at(ev: State, node: py.Expr, make: Value, /) -> Value:
    """What a factory such as `list` makes, planned as if this expression had."""
    start = next_serial()
    return as_planned(ev, node, ev.call(make), start)


@rule("intrinsics.made_for")
def made_for(ev: State, items: Value, make: Value, /) -> Value:
    """All that is made for one list has the same sites, so that one plan serves every caller."""
    holder, plans = stored_lists.storage_of(items) or items, ev.plans
    boxed = (x for x, arena in plans.arenas.items() if arena.root is getattr(holder, "arena", None))
    sites = [each for each in getattr(holder, "sites", boxed) if isinstance(each, tuple)]
    outer, plans.owner = plans.owner, sites[0] if sites else ()
    try:
        return ev.call(make)
    finally:
        plans.owner = outer
