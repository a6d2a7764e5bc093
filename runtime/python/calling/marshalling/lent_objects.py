"""Lends the caller's objects, lists and dicts to a kernel, and gives them their new contents."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from ndport.runtime.python.live.call import LiveKernel
from ndport.runtime.python.live.columns import Watched
from ndport.runtime.python.live.objects import Mentions, set_attributes
from ndport.runtime.python.live.opening import Opener, Tail, holds_object
from ndport.runtime.python.live.parts import matrix_label
from ndport.runtime.python.live.patterns import containers_in
from ndport.translator import result_forms as forms
from ndport.translator.diagnostics import Refusal

_current: ContextVar[tuple[Opener, set[int]]] = ContextVar("lent")


class _StartAgain(Exception):
    """The call's objects were opened before enough was known of the code."""


class Lending:
    """What one function has shown that it needs of the objects that it is passed."""

    def __init__(self) -> None:
        self.is_on = False  # some call has had objects, or has changed a list or dict
        self.mentions: Mentions = frozenset()
        self._globals: set[int] = set()  # the ids of what the code also reaches without a call
        self._packs = True
        self._compares = False  # it has an `is`, which would not recognise those

    def call(self, action: Callable[[dict[str, Any]], Any], arguments: dict[str, Any]) -> Any:
        """Lists and dicts are lent only if they must be, since that makes a call cost more."""
        if not (self.is_on or any(map(holds_object, arguments.values()))):
            try:
                return action(arguments)
            except Refusal:
                if not any(type(x) in (list, dict) for x in containers_in(arguments.values())):
                    raise
        self.is_on = True
        while True:
            opener = Opener(self.mentions, self._packs)
            opened = {name: opener.open(value, name) for name, value in arguments.items()}
            if opener.has_split_an_alias():
                if not self._packs:
                    raise TypeError("an item of a long container is also passed; pass a copy of it")
                self._packs = False
                continue
            token = _current.set((opener, self._globals))
            try:
                for label in opener.originals if self._compares else ():
                    _require_not_global(label, "uses `is`")
                return action(opened)
            except _StartAgain:
                continue
            except Refusal:
                if not (self._packs and opener.has_packed):
                    raise
                self._packs = False  # the code may need to know a list's length
            finally:
                _current.reset(token)

    def learn(self, live: LiveKernel) -> None:
        """From a new specialisation's source, before it is translated."""
        watches = live.watches
        variables = (*watches.items, *watches.attributes)
        self._globals.update(id(x) for owner, _, value in variables for x in (owner, value))
        self._globals.update(id(container) for container, _ in watches.contents)
        self._globals.update(
            id(x) for each in live.lifted.values() for x in (each.owner, each.read())
        )
        if self.is_on:
            compares = self._compares or live.constants is not None
            known = _current.get()[0].mentions, self._compares
            self.mentions, self._compares = self.mentions | live.mentions, compares
            if known != (self.mentions, compares):
                raise _StartAgain


def _require_not_global(label: str, deed: str) -> None:
    if id(_original(label)) in _current.get()[1]:
        raise TypeError(f"`{label}` is both passed and read as a global, and the function {deed}")


def maker(form: forms.Made, classes: Mapping[Any, Any]) -> Callable[..., Any]:
    """It takes the values of the form's items."""
    if form.how == "outcome":
        return partial(_give_back, form.keys)
    first, *names = form.keys
    if form.how == "lent":
        return lambda: _original(first)
    if form.how == "enum member":
        return lambda: classes[first][names[0]]
    return partial(_new_object if form.how == "object" else _new_tuple, classes[first], names)


def _original(label: str) -> Any:
    found = _current.get()[0].originals[label]
    return found.whole if type(found) is Tail else found


def own_matrix(number: int, classes: Mapping[Any, Any]) -> Any:
    return classes[matrix_label(number)] if number < 0 else _original(matrix_label(number))


@contextmanager
def lending_matrices(matrices: Iterable[Any]) -> Iterator[None]:
    """For a call whose sparse arguments no `Lending` has opened."""
    opener = Opener(frozenset())
    opener.originals = {matrix_label(number): x for number, x in enumerate(matrices, 1)}
    token = _current.set((opener, set()))
    try:
        yield
    finally:
        _current.reset(token)


def originals(label: str) -> list[Any]:
    """The one that has this label, or all that travel in columns under it."""
    found = _original(label)
    return found.objects if type(found) is Watched else [found]


def stacks() -> list[tuple[Any, list[Any]]]:
    """The arrays of this call that each join many of the caller's, with those."""
    return lent[0].stacks if (lent := _current.get(None)) else []


def _new_object(kind: type, names: list[str], *values: Any) -> Any:
    made = kind.__new__(kind)  # type: ignore[call-overload]
    set_attributes(made, dict(zip(names, values, strict=True)))
    return made


def _new_tuple(kind: type, _: list[str], *values: Any) -> Any:
    return kind(*values)


def _give_back(labels: tuple[str, ...], *values: Any) -> Any:
    for label, new in zip(labels, values, strict=False):
        _require_not_global(label, "changes it")
        if type(original := _current.get()[0].originals[label]) is Tail:
            original.whole.extend(new)
        elif type(original) is Watched:
            if not _current.get()[1].isdisjoint(map(id, original.objects)):
                raise TypeError(f"an object in `{label.split()[0]}` is a global too, and changes")
            for name, column in new.items():
                for each, value in zip(original.objects, column, strict=True):
                    set_attributes(each, {name: value})
        elif type(original) is list:
            original[:] = new
        elif type(original) is dict and type(new) is dict:
            original.update(new)
        elif type(original) in forms.COLLECTIONS.values():  # all its new contents
            contents = list(new)
            original.clear()
            refill = original.extend if type(original) is deque else original.update
            refill(dict(contents) if isinstance(original, dict) else contents)
        else:
            set_attributes(original, new)
    return values[-1]
