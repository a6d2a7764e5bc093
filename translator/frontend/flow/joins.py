"""Where paths meet: after a branch, at a loop head, and at `break`, `continue` and `return`.

The values that a name has on the paths are sorted into as few forms as hold them exactly. A name
with one form lives in that form's cell. One with several becomes a `Choice`, and one tag tells
all such names of the join which of their forms is in use.
"""

import copy
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ndport.translator.frontend.core.builder import Hole
from ndport.translator.frontend.core.forms import Form, Seen, Summariser, parts_of
from ndport.translator.frontend.core.frames import Binding, Broken, Frame, Path
from ndport.translator.frontend.core.plans import Plans
from ndport.translator.frontend.core.problems import NeedStatic, Replan
from ndport.translator.frontend.core.values import (
    Choice,
    Dict,
    List,
    Scalar,
    Value,
    View,
    describe,
    dtype_of,
    python_int,
)
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.cells import Cell, copy_all
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.storage.stored_lists import first_array, is_packed_list
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import INT, Expr, Var, next_serial
from ndport.translator.ir.facts import compare

RESULT = "<result>"
_IS_BOUND = " is bound"
_MISSING = Broken()
WORLD_LIMIT = 32


def tag_in(tag: Expr, worlds: Iterable[int]) -> Expr:
    return ops.any_of(*(compare("eq", tag, world) for world in sorted(worlds)))


def if_chain(arms: Sequence[tuple[Expr, Sequence[ir.Statement]]]) -> list[ir.Statement]:
    """Statements for arms whose conditions exclude each other and leave nothing out."""
    chain = list(arms[-1][1])
    for condition, body in reversed(arms[:-1]):
        chain = [ir.If(condition, tuple(body), tuple(chain))]
    return chain


def _value_on(path: Path, key: str) -> Value:
    if key == RESULT:
        return path.value
    binding = path.names.get(key.removesuffix(_IS_BOUND))
    if key.endswith(_IS_BOUND) and not (binding and isinstance(binding.value, Broken)):
        return binding.is_bound if binding else False
    return binding.value if binding else _MISSING


def choices_in(value: Value, start: int, is_part: bool = False) -> list[Choice]:
    """The value if it is one, and those inside it whose tags a join from `start` cannot see."""
    if isinstance(value, Choice):
        return [value] * (not is_part or value.tag.serial > start)
    found = None if getattr(value, "serial", 0) else parts_of(value)
    return [x for part in found[1] for x in choices_in(part, start, True)] if found else []


def share_all(plans: Plans, values: Iterable[Value]) -> bool:
    """Plan for the containers in these values to be rows of arenas, which any join can carry."""
    has_changed = False
    for value in values:
        if isinstance(value, Choice):
            has_changed |= share_all(plans, (option for _, option in value.options))
        elif isinstance(value, List | Dict) and value.sites:
            has_changed |= plans.share(value)
        elif is_packed_list(value) and (site := plans.sites.get(first_array(value).buffer)):
            has_changed |= plans.box([site])
        elif found := parts_of(value):
            has_changed |= share_all(plans, found[1])
    return has_changed


def _chosen(value: Value, tag: Var, group: frozenset[int]) -> Value:
    if isinstance(value, Choice) and value.tag is tag:
        return next(option for worlds, option in value.options if group <= worlds)
    if not any(each.tag is tag for each in choices_in(value, 0)) or not (found := parts_of(value)):
        return value
    return found[2]([_chosen(part, tag, group) for part in found[1]])


def _preserved(value: Value, start: int) -> Value:
    """With copies of the lists and dicts that were made after `start`."""
    if isinstance(value, List | Dict):
        if value.serial <= start:
            return value
        kept = copy.copy(value)
        for key in value if isinstance(value, Dict) else range(len(value)):
            kept[key] = _preserved(value[key], start)
        return kept
    if not (found := parts_of(value)):
        return value
    parts = [_preserved(part, start) for part in found[1]]
    return value if all(map(operator.is_, parts, found[1])) else found[2](parts)


@dataclass
class _Carried:
    """One name, or whether it is bound, or the construct's result."""

    summariser: Summariser
    seen: dict[Hole, Seen] = field(default_factory=dict)  # by path
    forms: list[Form] = field(default_factory=list)
    form_on: dict[Hole, int] = field(default_factory=dict)
    cells: list[Cell] = field(default_factory=list)

    def classify(self, name: str, plans: Plans) -> None:
        def joins_others(hole: Hole) -> bool:
            value = self.seen[hole][0]
            return not isinstance(value, View) or self.summariser.sees(value.buffer)

        classes: list[tuple[list[Hole], Form]] = []
        # Fresh arrays go first: the buffer that they need can then take in the other arrays too.
        for hole in sorted(self.seen, key=joins_others):
            for number, (members, _) in enumerate([*classes, ([], None)]):
                form = self.summariser.summarise([self.seen[each] for each in (*members, hole)])
                if form is not None:
                    classes[number : number + 1] = [([*members, hole], form)]
                    break
            else:
                raise NeedStatic(
                    f"{name} is {describe(self.seen[hole][0])} that cannot leave the run-time"
                    " loop or branch in which it was made",
                    "define it before the loop or branch, and pass what varies as an argument",
                    region=1,
                ).unless(partial(share_all, plans, [self.seen[hole][0]]))
        position = {hole: number for number, hole in enumerate(self.seen)}
        classes.sort(key=lambda found: min(position[hole] for hole in found[0]))
        self.forms = [form for _, form in classes]
        self.form_on = {hole: n for n, (members, _) in enumerate(classes) for hole in members}


class Join:
    def __init__(self, ev: State, frame: Frame) -> None:
        """Call where the paths part."""
        self.ev, self.frame, self.site = ev, frame, ev.place
        self.entry = dict(frame.names)
        self.summariser = Summariser(
            next_serial(),
            ev.place in ev.exact_sites,
            ev.session.signature.precision == "fp32",
            keeps_types=not ev.is_trusted,
            keeps=ev.keeps,
            unifies=ev.inlining.numba is not None,
            tagged=ev.lists.tags,
            carries_identities=ev.carries_identities,
        )
        self.carried: dict[str, _Carried] = {}
        self.holes: list[Hole] = []
        self.worlds: list[tuple[int, ...]] = []  # for each tag, the form of each name with several
        self.tag: Var | None = None

    def carry(self, name: str, carried: bool = False, accumulates: bool = False) -> None:
        summariser = replace(self.summariser, carried=carried, accumulates=accumulates)
        self.carried[name] = _Carried(summariser)
        if name != RESULT:
            self.carried[name + _IS_BOUND] = _Carried(self.summariser)

    def expect_change(self, name: str) -> None:
        """Start with a variable for a counter or a hash, which spares the loop a trial."""
        value, facts = self.entry[name].value if name in self.entry else None, self.ev.facts
        if type(value) is int and value >= 0:
            later = python_int(count := Var("", INT))
            facts = facts.assume(compare("ge", count, min(value, 1)))
            self.carried[name].seen[Hole()] = later, facts
        elif type(value) in (int, np.uint64):
            later = Scalar(Var("", dtype_of(value)), weak=type(value) is int)
            self.carried[name].seen[Hole()] = later, facts

    def carry_changed(self, paths: Sequence[Path], live: frozenset[str] | None) -> None:
        """Carry the result, and the live names whose bindings differ from those at the entry."""
        changed = {
            name: None
            for path in paths
            for name in (*path.names, *self.entry)
            if path.names.get(name) is not self.entry.get(name)
        }
        for name in changed:
            is_held = name in self.entry or name in self.frame.borrowed
            if is_held if mutation.is_hidden(name) else live is None or name in live:
                self.carry(name)
            else:
                self.entry.pop(name, None)
        self.carry(RESULT)

    def observe(self, paths: Iterable[Path]) -> tuple[list[Path], bool]:
        """Widen the forms to hold these paths too. Gives the paths to store, and whether it did."""
        plain = [
            mutation.leaving(self.ev, each, list(self.carried), self.summariser.start)
            for path in paths
            for each in self._without_choices(path)
        ]
        before = [each.forms for each in self.carried.values()], self.worlds
        self.holes += [path.hole for path in plain]
        for key, carried in self.carried.items():
            for path in plain:
                if not isinstance(value := _value_on(path, key), Broken):
                    carried.seen[path.hole] = value, path.known.facts
            carried.classify("the result" if key == RESULT else f"`{key.strip()}`", self.ev.plans)
            values = (value for value, _ in carried.seen.values())
            if self.ev.can_replan and self.ev.plans.lengthen_tuples(values):
                raise Replan
        self.worlds = list(dict.fromkeys(map(self._world, self.holes)))
        if len(self.worlds) > WORLD_LIMIT:
            raise self.unsettled()
        return plain, before != ([each.forms for each in self.carried.values()], self.worlds)

    def preserve(self) -> None:
        """Call before a trial is taken back, which empties the objects that it has filled."""
        for each in self.carried.values():
            for hole, (value, facts) in each.seen.items():
                each.seen[hole] = _preserved(value, self.summariser.start), facts

    def rounded_names(self) -> list[str]:
        """Those whose variable is too narrow for a Python float that some path gives it."""
        return [
            name
            for name, each in self.carried.items()
            if each.summariser.accumulates
            and any(
                each.summariser.rounds(value, each.forms[each.form_on[hole]])
                for hole, (value, _) in each.seen.items()
            )
        ]

    def unsettled(self) -> NeedStatic:
        names = [key for key, each in self.carried.items() if len(each.forms) > 1] or self.carried
        listed = ", ".join(f"`{name}`" for name in names if name.isidentifier()) or "the result"
        values = [value for name in names for value, _ in self.carried[name].seen.values()]
        return NeedStatic(
            f"the type, rank or length of {listed} keeps changing here",
            "give each name one dtype and one rank, and use a new name for any other kind of value",
            region=1,
        ).unless(partial(share_all, self.ev.plans, values))

    def _world(self, hole: Hole) -> tuple[int, ...]:
        several = (each for each in self.carried.values() if len(each.forms) > 1)
        return tuple(each.form_on.get(hole, 0) for each in several)

    def _without_choices(self, path: Path) -> list[Path]:
        """Split a path until each carried name has one plain value on it."""
        values = {key: _value_on(path, key) for key in self.carried}
        start = self.summariser.start
        found = ((key, choices_in(value, start)) for key, value in values.items())
        choices = [(key, choice) for key, some in found for choice in some]
        if not choices:
            return [path]
        tag = choices[0][1].tag
        choices = [(key, choice) for key, choice in choices if choice.tag is tag]
        every = frozenset[int]().union(*(worlds for worlds, _ in choices[0][1].options))
        groups = [path.known.tags.get(tag, every)]
        for _, choice in choices:
            groups = [both for old in groups for new, _ in choice.options if (both := old & new)]
        split = []
        for group in groups:
            names, value = dict(path.names), path.value
            for key in dict(choices):
                option = _chosen(values[key], tag, group)
                if key == RESULT:
                    value = option
                else:
                    names[key] = replace(names[key], value=option, is_home=False)
            split.append(Path(names, value, path.known, Hole(), path.serial))
        arms = [
            (tag_in(tag, group), [each.hole]) for group, each in zip(groups, split, strict=True)
        ]
        path.hole.body.extend(if_chain(arms))
        return [plain for each in split for plain in self._without_choices(each)]

    def declare(self) -> None:
        """Emit the cells, ahead of the construct."""
        for key, carried in self.carried.items():
            single = len(carried.forms) == 1 and key in self.entry
            home = self.entry[key].home if single else None
            name = "" if key == RESULT else "_".join(key.split())
            carried.cells = [Cell.declare(self.ev, form, name, home) for form in carried.forms]
        self.tag = None
        if len(self.worlds) > 1:
            self.tag = Var("phase", INT, mutable=True)
            self.ev.body.append(ir.Let(self.tag, None))

    def store(self, path: Path) -> None:
        """Fill an observed path's hole."""
        ev, copies = self.ev, list[tuple[Cell, View]]()
        comments = ev.comments.take()
        with ev.scope(path.hole.body, path.known):
            for key, carried in self.carried.items():
                if path.hole not in carried.form_on:
                    continue
                cell, binding = carried.cells[carried.form_on[path.hole]], path.names.get(key)
                if binding and binding.is_home and binding.home is cell.var:
                    cell.store_type(ev, binding.value)
                else:
                    cell.store(ev, _value_on(path, key), copies)
            copy_all(ev, copies, self.site)
            if self.tag:
                ev.emit(ir.Assign(self.tag, sizes.size(self.worlds.index(self._world(path.hole)))))
        ev.comments.pending = comments

    def load(self) -> Value:
        """Bind the names to what the cells hold now, and give the result."""
        tag = Var("phase", INT)
        if self.tag:
            self.ev.body.append(ir.Let(tag, self.tag))
        values: dict[str, Value] = {}
        worlds = iter(zip(*self.worlds, strict=True))
        for key, carried in self.carried.items():
            options = [cell.load(self.ev) for cell in carried.cells]
            if len(options) > 1:
                forms = next(worlds)
                tags = [frozenset(n for n, f in enumerate(forms) if f == form) for form in forms]
                pairs = {each: options[form] for each, form in zip(tags, forms, strict=True)}
                values[key] = Choice(tag, tuple(pairs.items()))
            else:
                values[key] = options[0] if options else _MISSING
        self.frame.names = names = dict(self.entry)
        for key, carried in self.carried.items():
            if key + _IS_BOUND not in values:
                continue
            if (is_bound := values[key + _IS_BOUND]) is False:
                names.pop(key, None)
            elif is_bound is _MISSING:
                names[key] = Binding(_MISSING)
            else:
                home = carried.cells[0].var if len(carried.cells) == 1 else None
                names[key] = Binding(values[key], is_bound, home, home is not None)
        return values.get(RESULT)

    def merge(self, paths: Sequence[Path], live: frozenset[str] | None) -> None:
        """Make all paths hand over. Then emit the construct and call `load`."""
        self.carry_changed(paths, live)
        plain, _ = self.observe(paths)
        self.declare()
        for path in plain:
            self.store(path)
