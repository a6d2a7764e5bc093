"""An `__init__` that makes objects of its own class, as a function that returns the object.

Such a function recurses like any other, whereas `__init__` would be handed half-made objects.
"""

from dataclasses import replace
from functools import cache

from ndport.translator.frontend.stacked.machine import callee_name
from ndport.translator.frontend.stacked.snippets import rebuilt, snippet
from ndport.translator.syntax import nodes as py


@cache
def as_factory(node: py.FunctionDef, class_name: str) -> py.FunctionDef | None:
    """It takes the class in place of `self`. None if the method does not recurse."""
    returns = set(py.returns(node))
    recurses = any(callee_name(each) == class_name for each in py.walk(*node.body))
    is_plain = node.parameters and node.parameters[0].is_positional and not node.is_generator
    if not (recurses and is_plain) or any(each.value for each in returns):
        return None
    own, *others = node.parameters

    def returning(part: py.Node) -> py.Node | None:
        return snippet("return made", part)[0] if part in returns else None

    first = snippet("made = NEW(cls); self = made", node, self=own.name)
    body = (*first, *rebuilt(node.body, returning), *snippet("return made", node))
    return replace(node, parameters=(replace(own, name="cls "), *others), body=body)
