"""Makes a plain function of a method. The new function is only ever read, never run.

def step(self, n):                       def step(self_t, self_u, n):
    self.u += n * self.rate()     ->         def self_rate():
    self.t += n                                  return -self_u
                                             self_u += n * self_rate()
                                             self_t += n
                                             return (self_t,)
"""

import ast
import inspect
import linecache
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from ndport.runtime.python.capture.functions import enclosed
from ndport.runtime.python.live.definitions import find_definition, local_names, outside_names
from ndport.runtime.verify.captures.values import fields_of


@dataclass(frozen=True)
class PlainCall:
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
    node = flattener.rewritten(function)
    own, made = local_names(node), {*flattener.variables, *flattener.methods}
    if clash := flattener.namespace.keys() & own | flattener.taken & made:
        raise TypeError(f"the method and those that it calls use `{min(clash)}` for two things")

    used = dict(sorted(flattener.variables.items()))
    fields = flattener.fields
    passed = {name: fields[field] for name, field in used.items() if field in fields} | dict(others)
    node.args = ast.arguments([], [ast.arg(name) for name in passed], None, [], [], None, [])
    unset = [ast.parse(f"{name} = None").body[0] for name in used if name not in passed]
    start = ast.get_docstring(node) is not None
    node.body[start:start] = [*unset, *flattener.methods.values()]
    assigned = sorted(flattener.assigned)
    returns_value = any(each.value for each in _returns(node))
    if assigned:
        if not isinstance(node.body[-1], ast.Return):
            node.body.append(ast.Return(None))
        for each in _returns(node):
            values = [each.value or ast.Constant(None)] * returns_value
            each.value = ast.Tuple([*values, *map(ast.Name, assigned)], ast.Load())
    namespace = {**flattener.namespace, "__name__": function.__module__}
    plain = defined(node, namespace, f"<{function.__qualname__}>")
    return PlainCall(plain, passed, owner, tuple(map(used.__getitem__, assigned)), returns_value)


def _is_method(function: FunctionType, arguments: Mapping[str, Any]) -> bool:
    if not function.__code__.co_argcount:
        return False
    first = next(iter(arguments.values()))
    holder = function.__code__.co_qualname.split(".")[-2:-1]
    classes = (first if isinstance(first, type) else type(first)).__mro__
    return any([each.__name__] == holder for each in classes)


class _Flattener(ast.NodeTransformer):
    def __init__(self, owner: Any, prefix: str) -> None:
        self.owner, self.prefix, self.fields = owner, prefix, fields_of(owner)
        self.variables: dict[str, str] = {}  # name -> attribute
        self.assigned: set[str] = set()
        self.methods: dict[str, ast.FunctionDef] = {}
        self.namespace: dict[str, Any] = {}
        self.taken: set[str] = set()
        self._self: str | None = None
        self._stored: set[str] = set()
        self._called: set[str] = set()

    def rewritten(self, function: FunctionType, is_static: bool = False) -> ast.FunctionDef:
        node = deepcopy(find_definition(function).node)
        if not isinstance(node, ast.FunctionDef) or "__class__" in function.__code__.co_freevars:
            raise TypeError(f"`{function.__qualname__}` is a lambda, or uses super()")
        self._add_globals(function, node)
        self.taken |= {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        outer = self._self, self._stored
        parameters = node.args.posonlyargs or node.args.args
        self._self, self._stored = "" if is_static else parameters.pop(0).arg, set()
        node.decorator_list, node.returns = [], None
        self.generic_visit(node)
        if outer[0] is not None and self._stored:
            start = ast.get_docstring(node) is not None
            node.body.insert(start, ast.Nonlocal(sorted(self._stored)))
        self._self, self._stored = outer
        return node

    def _add_globals(self, function: FunctionType, node: ast.FunctionDef) -> None:
        visible = function.__globals__ | enclosed(function)
        for name in {ast.unparse(chain[0]) for chain in outside_names(node)} & visible.keys():
            if self.namespace.setdefault(name, visible[name]) is not visible[name]:
                raise TypeError(f"the method and those that it calls use `{name}` for two things")

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._stored = self._stored, set()
        self.generic_visit(node)
        node.body[:0] = [ast.Nonlocal(sorted(self._stored))] * bool(self._stored)
        self._stored = outer
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id == self._self:
            raise TypeError(f"line {node.lineno} uses `{node.id}` itself, and not an attribute")
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        """An array is updated in place, so the attribute stays the same object."""
        before = set(self.assigned)
        self.generic_visit(node)
        if isinstance(node.target, ast.Name) and node.target.id not in before:
            field = self.variables.get(node.target.id, "")
            if isinstance(self.fields.get(field), np.ndarray):
                self.assigned.discard(node.target.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not (isinstance(node.value, ast.Name) and node.value.id == self._self):
            return self.generic_visit(node)
        name, is_read = f"{self.prefix}_{node.attr}", isinstance(node.ctx, ast.Load)
        member = inspect.getattr_static(self.owner, node.attr, None)
        if node.attr in self.fields or (member is None and not is_read) or name in self.variables:
            self.variables[name] = node.attr
            if not is_read:
                self._stored.add(name)
                self.assigned.add(name)
            return ast.Name(name, node.ctx)
        is_property = isinstance(member, property)
        function = member.fget if is_property else getattr(member, "__func__", member)
        if not (is_read and isinstance(function, FunctionType)):
            raise TypeError(f"`{ast.unparse(node)}` is neither data nor a plain method")
        if name not in self._called:
            self._called.add(name)
            self.methods[name] = self.rewritten(function, isinstance(member, staticmethod))
            self.methods[name].name = name
        return (
            ast.Call(ast.Name(name, node.ctx), [], []) if is_property else ast.Name(name, node.ctx)
        )


def _returns(node: ast.AST) -> Iterator[ast.Return]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return):
            yield child
        elif not isinstance(child, ast.FunctionDef):
            yield from _returns(child)


def defined(node: ast.stmt, namespace: dict[str, Any], file: str) -> FunctionType:
    """A function whose source Python can find, as for one in a notebook."""
    text = ast.unparse(ast.fix_missing_locations(node)) + "\n"
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    module = compile(text, file, "exec", dont_inherit=True)
    return FunctionType(next(filter(inspect.iscode, module.co_consts)), namespace)
