"""Makes a plain function of a method. The new function is only ever read, never run.

def step(self, n):                       def step(self_t, self_u, n):
    self.u += n * self.rate()     ->         def self_rate():
    self.t += n                                  return -self_u
                                             self_u += n * self_rate()
                                             self_t += n
                                             return (self_t,)
"""

import inspect
import linecache
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from ndport.runtime.python.capture.functions import enclosed
from ndport.runtime.python.live.definitions import find_definition
from ndport.runtime.python.live.rewriting import Definition
from ndport.runtime.python.live.scopes import first_name, local_names, outside_names
from ndport.runtime.verify.capture_file.values import fields_of
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.edits import Edit, inserted_after, inserted_before, replaced


@dataclass(frozen=True)
class PlainCall:
    """A call of a plain function, which may stand for a call of a method of `owner`."""

    function: FunctionType
    arguments: Mapping[str, Any]
    owner: Any = None
    assigned: tuple[str, ...] = ()  # the attributes whose new values are returned too
    returns_value: bool = True

    def result(self, returned: Any) -> Any:
        """What the plain function returns, once the method has returned this."""
        if not self.assigned:
            return returned
        fields = fields_of(self.owner)
        return (*[returned] * self.returns_value, *map(fields.get, self.assigned))


def plain_call(function: FunctionType, arguments: Mapping[str, Any]) -> PlainCall:
    """Raises `TypeError` if the method uses its object other than through attributes."""
    if not _is_method(function, arguments):
        return PlainCall(function, arguments)
    (prefix, owner), *others = arguments.items()
    flattener = _Flattener(owner, prefix)
    found, node, edits = flattener.edited(function)
    made = {*flattener.variables, *flattener.methods}
    if clash := flattener.namespace.keys() & (flattener.own | made) | flattener.taken & made:
        raise TypeError(f"the method and those that it calls use `{min(clash)}` for two things")

    used = dict(sorted(flattener.variables.items()))
    fields = flattener.fields
    passed = {name: fields[field] for name, field in used.items() if field in fields} | dict(others)
    unset = [f"{name} = None\n" for name in used if name not in passed]
    if prologue := "".join((*unset, *(f"{text}\n" for text in flattener.methods.values()))):
        edits.append(_at_start(node, prologue))
    assigned = sorted(flattener.assigned)
    returns_value = any(each.value for each in py.returns(node))
    if assigned:
        edits += _also_returning(node, assigned, returns_value)
    text = found.rewritten(node.name, edits, ", ".join(passed))
    namespace = {**flattener.namespace, "__name__": function.__module__}
    plain = defined(text, namespace, f"<{function.__qualname__}>")
    return PlainCall(plain, passed, owner, tuple(map(used.__getitem__, assigned)), returns_value)


def _is_method(function: FunctionType, arguments: Mapping[str, Any]) -> bool:
    if not function.__code__.co_argcount:
        return False
    first = next(iter(arguments.values()))
    holder = function.__code__.co_qualname.split(".")[-2:-1]
    classes = (first if isinstance(first, type) else type(first)).__mro__
    return any([each.__name__] == holder for each in classes)


def _at_start(function: py.FunctionDef, statements: str) -> Edit:
    insert = inserted_before if function.docstring is None else inserted_after
    return insert(function.body[0], statements)


def _also_returning(function: py.FunctionDef, names: list[str], has_value: bool) -> Iterator[Edit]:
    def statement(value: str) -> str:
        values = [value] * has_value + names
        return f"return ({', '.join(values)}{',' * (len(values) == 1)})"

    for each in py.returns(function):
        yield (
            replaced(each, statement("{0}"), each.value)
            if each.value
            else replaced(each, statement("None"))
        )
    if not isinstance(function.body[-1], py.Return):
        yield inserted_after(function.body[-1], statement("None"))


class _Flattener:
    """Turns each attribute into a variable, and each method that is called into a closure."""

    def __init__(self, owner: Any, prefix: str) -> None:
        self.owner, self.prefix, self.fields = owner, prefix, fields_of(owner)
        self.variables: dict[str, str] = {}  # name -> attribute
        self.assigned: set[str] = set()
        self.methods: dict[str, str] = {}  # name -> text
        self.namespace: dict[str, Any] = {}
        self.taken: set[str] = set()  # the names that the methods mention
        self.own: set[str] = set()  # those that they bind
        self._called: set[str] = set()

    def edited(
        self, function: FunctionType, is_static: bool = False, is_closure: bool = False
    ) -> tuple[Definition, py.FunctionDef, list[Edit]]:
        found = find_definition(function)
        node = found.node
        if not isinstance(node, py.FunctionDef) or "__class__" in function.__code__.co_freevars:
            raise TypeError(f"`{function.__qualname__}` is a lambda, or uses super()")
        self._add_globals(function, node)
        instance = "" if is_static else node.parameters[0].name
        self.taken |= {each.id for each in py.walk(node) if isinstance(each, py.Name)}
        self.own |= local_names(node) - {instance}
        return found, node, list(self._function(node, instance, is_closure))

    def _add_globals(self, function: FunctionType, node: py.FunctionDef) -> None:
        visible = function.__globals__ | enclosed(function)
        for name in set(map(first_name, outside_names(node))) & visible.keys():
            if self.namespace.setdefault(name, visible[name]) is not visible[name]:
                raise TypeError(f"the method and those that it calls use `{name}` for two things")

    def _function(self, node: py.FunctionDef, instance: str, is_closure: bool) -> Iterator[Edit]:
        stored: set[str] = set()
        pending: list[py.Node] = [*reversed(node.body)]
        updated: set[py.Node] = set()
        while pending:
            match part := pending.pop():
                case py.FunctionDef():
                    yield from self._function(part, instance, is_closure=True)
                    pending += part.parameters
                case py.Attribute(py.Name(name)) if name == instance:
                    yield replaced(part, self._member(part, part in updated, stored))
                case py.Name(name) if name == instance:
                    raise TypeError(f"line {part.line} uses `{name}` itself, and not an attribute")
                case _:
                    updated.update([part.target] if isinstance(part, py.AugAssign) else ())
                    pending += reversed(py.children(part))
        if is_closure and stored:
            yield _at_start(node, f"nonlocal {', '.join(sorted(stored))}")

    def _member(self, node: py.Attribute, is_updated: bool, stored: set[str]) -> str:
        name = f"{self.prefix}_{node.attr}"
        member = inspect.getattr_static(self.owner, node.attr, None)
        is_new = member is None and node.is_target
        if node.attr in self.fields or is_new or name in self.variables:
            self.variables[name] = node.attr
            if node.is_target:
                stored.add(name)
                # An array is updated in place, so the attribute stays the same object.
                if not (is_updated and isinstance(self.fields.get(node.attr), np.ndarray)):
                    self.assigned.add(name)
            return name
        is_property = isinstance(member, property)
        function = member.fget if is_property else getattr(member, "__func__", member)
        if node.is_target or not isinstance(function, FunctionType):
            raise TypeError(f"`{node.text}` is neither data nor a plain method")
        if name not in self._called:
            self._called.add(name)
            is_static = isinstance(member, staticmethod)
            found, method, edits = self.edited(function, is_static, is_closure=True)
            parameters = method.parameters[not is_static :]
            defaults = {each.name: each.default.text for each in parameters if each.default}
            header = py.spelled_parameters(parameters, defaults)
            self.methods[name] = found.rewritten(name, edits, header)
        return f"{name}()" if is_property else name


def defined(text: str, namespace: dict[str, Any], file: str) -> FunctionType:
    """A function whose source Python can find, as for one in a notebook."""
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    module = compile(text, file, "exec", dont_inherit=True)
    return FunctionType(next(filter(inspect.iscode, module.co_consts)), namespace)
