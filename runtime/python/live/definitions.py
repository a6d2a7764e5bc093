"""The source of a live function, and the names in it that it does not bind itself."""

import __future__

import ast
import dis
import linecache
import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.frontend.core.liveness import bound_names, parameter_names

FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda
# These depend on the rest of the file, or on where a function starts.
_INCIDENTAL = ("PUSH_NULL", "EXTENDED_ARG", "NOP")


@dataclass(frozen=True)
class Definition:
    path: Path
    lines: tuple[str, ...]  # of the whole file or notebook cell
    node: FunctionNode

    def place(self, node: ast.stmt | ast.expr | ast.arg) -> Place:
        line = self.lines[node.lineno - 1]
        return Place(self.path, node.lineno, self.column(node.lineno, node.col_offset) + 1, line)

    def column(self, line: int, offset: int) -> int:
        """The syntax tree counts bytes, and we count characters."""
        return len(self.lines[line - 1].encode()[:offset].decode())


def find_definition(function: FunctionType) -> Definition:
    """Raises `Refusal` unless the source is at hand, and is what Python compiled."""
    code = function.__code__
    for is_last_try in (False, True):
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        named = [node for node in _functions(text) if _name(node) == code.co_name]
        for node in sorted(named, key=lambda node: abs(node.lineno - code.co_firstlineno)):
            if _compiles_to(node, code):
                return Definition(Path(code.co_filename), tuple(text.split("\n")), node)
        if not is_last_try:
            linecache.checkcache(code.co_filename)
    cause = f"Python has not kept the source of `{code.co_name}`"
    rewrite = "define it with `def` in a file or a notebook"
    if text:
        cause = f"the source of `{code.co_name}` is not the plain function that is running"
        rewrite = "if the file has changed, reload the module or restart the program"
    place = Place(Path(code.co_filename), code.co_firstlineno)
    raise Refusal(Diagnostic(place, "no-source", cause, rewrite))


@lru_cache(maxsize=16)
def _functions(text: str) -> list[FunctionNode]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, FunctionNode)]


def _name(node: FunctionNode) -> str:
    return node.name if isinstance(node, ast.FunctionDef) else "<lambda>"


def _compiles_to(node: FunctionNode, code: CodeType) -> bool:
    if "@pytest_ar" in _all_names(code):  # pytest has rewritten its `assert` statements
        return True
    module: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    bare = copy(node)
    if isinstance(bare, ast.FunctionDef):
        bare.decorator_list = []
        module.body[0].body = [bare]
        if bare.name not in code.co_freevars:
            module.body[0].body.insert(0, ast.parse(f"global {bare.name}").body[0])
    else:
        module.body[0].body = [ast.copy_location(ast.Expr(bare), bare)]
    try:
        with warnings.catch_warnings(action="ignore"):
            flags = code.co_flags & __future__.annotations.compiler_flag
            outer = _inner(compile(module, "", "exec", flags, dont_inherit=True))[-1]
    except SyntaxError:
        return False
    return _operations(code) in map(_operations, _inner(outer))


def _inner(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def _all_names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*map(_all_names, _inner(code)))


def _operations(code: CodeType) -> list[Any]:
    steps = [step for step in dis.get_instructions(code) if step.opname not in _INCIDENTAL]
    offsets = [step.offset for step in steps]
    found: list[Any] = [code.co_varnames]
    for step in steps:
        if isinstance(step.argval, CodeType):
            found.append(_operations(step.argval))
        elif step.opcode in dis.hasjrel:
            found.append((step.opname, sum(offset < step.argval for offset in offsets)))
        elif isinstance(step.argval, frozenset):
            found.append(step.argval)
        else:
            found.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), repr(step.argval)))
    return found


def outside_names(function: FunctionNode) -> Iterator[list[ast.expr]]:
    """Each use of a global or enclosing name: its node, then those of the attributes after it."""
    body = function.body if isinstance(function.body, list) else [function.body]
    declared = (node for part in body for node in ast.walk(part))
    shared = {name for node in declared if isinstance(node, ast.Global) for name in node.names}
    own = {*parameter_names(function.args), *bound_names(*body)} - shared
    for part in body:
        yield from _unbound(part, own)


def _unbound(node: ast.AST, own: set[str]) -> Iterator[list[ast.expr]]:
    chain: list[ast.expr] = []
    while isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
        chain.insert(0, node)
        node = node.value
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Name(name, ast.Load()) if name not in own:
            yield [node, *chain]
        case ast.FunctionDef() | ast.Lambda():
            yield from (use for use in outside_names(node) if ast.unparse(use[0]) not in own)
            defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
            children = [*defaults, *getattr(node, "decorator_list", ())]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            first = node.generators[0]
            yield from _unbound(first.iter, own)
            children = [each for each in children if each is not first] + first.ifs
            own = own | set(bound_names(*(each.target for each in node.generators)))
        case ast.AnnAssign():
            children.remove(node.annotation)
    for child in children:
        yield from _unbound(child, own)


def compares_objects(node: ast.AST) -> bool:
    """Whether it is an `is` between things other than constants such as None."""
    if not isinstance(node, ast.Compare):
        return False
    has_is = any(isinstance(each, ast.Is | ast.IsNot) for each in node.ops)
    operands = node.left, *node.comparators
    return has_is and sum(not isinstance(each, ast.Constant) for each in operands) > 1


def local_names(function: FunctionNode) -> set[str]:
    """What is bound anywhere inside, and so could hide a name that we bring in."""
    nodes = list(ast.walk(function))
    stored = (each for each in nodes if isinstance(each, ast.Name))
    return {
        *(each.id for each in stored if not isinstance(each.ctx, ast.Load)),
        *(each.arg for each in nodes if isinstance(each, ast.arg)),
        *(each.name for each in nodes[1:] if isinstance(each, ast.FunctionDef)),
        *bound_names(*(each for each in nodes if isinstance(each, ast.alias))),
    }
