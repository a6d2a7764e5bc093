"""The keys, values and items of a dict whose keys are known: tuples, made anew at each use."""

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.values import Dict, Value

PARTS = ("keys", "values", "items")


def view(b: Builder, mapping: Dict, part: str) -> tuple[Value, ...]:
    """The empty tuple is one object, and so cannot follow its dict."""
    if made := tuple(getattr(mapping, part)()):
        b.lists.views[id(made)] = made, mapping, part
    return made


def dict_of(b: Builder, value: Value) -> Dict | None:
    found = b.lists.views.get(id(value))
    return found[1] if found else None


def refreshed(b: Builder, value: Value) -> Value:
    """A view as its dict now has it. Any other value stays."""
    found = b.lists.views.get(id(value))
    return view(b, *found[1:]) if found else value
