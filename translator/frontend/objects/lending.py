"""The objects, lists and dicts of a caller in Python, who gets back what the kernel changed.

The function that `jit` writes around the user's makes each from its leaves, and returns `outcome`.
"""

from ndport.translator.frontend.core.forms import parts_of, same
from ndport.translator.frontend.core.frames import Broken
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import Dict, Instance, List, Record, Value, describe
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.cases import resolve
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects.classes import new
from ndport.translator.frontend.python.stored_lists import is_run_time_list, storage_of
from ndport.translator.result_forms import LIVE, PARTIAL

LENT, NEW, OUTCOME = "lent object", "new object", "outcome"


@rule("intrinsics.instance")
def instance(ev: State, cls: Value, fields: Dict, /) -> Value:
    made = new(ev, cls)
    return Instance(made.cls, fields)


@rule("intrinsics.lent")
def lent(ev: State, label: str, value: Value, /) -> Value:
    contents = _contents(value)
    ev.mutations.lent[label] = contents, contents.copy()
    return value


def _contents(value: Value) -> Value:
    return value.fields if isinstance(value, Instance) else value


@rule("intrinsics.outcome")
def outcome(ev: State, result: Value, /) -> Value:
    """The result, and the changes to each lent object, as plain values that no join can spoil."""
    plain = _Plain(ev)
    changes: list[tuple[str, Value]] = []
    for label, (contents, first) in ev.mutations.lent.items():
        now = mutation.current(ev, contents)
        if isinstance(now, Dict):
            if list(now)[: len(first)] != list(first):
                raise unsupported("removing a key of the caller's dict", "return a new dict")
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
    return Record(OUTCOME, ("result", "changes"), (plain.value(result), tuple(changes)))


class _Plain:
    def __init__(self, ev: State) -> None:
        self.ev, self.numbers = ev, dict[int, str]()
        self.labels = {id(storage_of(x) or x): label for label, (x, _) in ev.mutations.lent.items()}

    def value(self, value: Value) -> Value:
        value = resolve(self.ev, value)
        if isinstance(value, Broken):
            self.ev.call("object.unavailable", value)
        if label := self.labels.get(id(storage_of(value) or _contents(value))):
            return Record(LENT, ("label",), (label,))
        value = mutation.current(self.ev, value)
        if isinstance(value, Instance):
            return self._new(value)
        found = None if is_run_time_list(value) else parts_of(value)
        return found[2]([self.value(part) for part in found[1]]) if found else value

    def _new(self, made: Instance) -> Record:
        if LIVE not in made.cls.members or PARTIAL in made.fields:
            what = f"returning {describe(made)} that is a global, or is of a class defined inside,"
            raise unsupported(what, "return its attributes")
        fields = {name: self.value(value) for name, value in made.fields.items()}
        fields = {name: x for name, x in fields.items() if not isinstance(x, mutation.Unset)}
        number = self.numbers.setdefault(id(made.fields), str(len(self.numbers)))
        return Record(NEW, ("", *fields), (number, *fields.values()), cls=made.cls)
