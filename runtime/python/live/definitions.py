"""Finds the source of a live function, and makes sure that it is what Python compiled."""

import __future__

import dis
import linecache
import warnings
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from ndport.runtime.python.live.rewriting import Definition, FunctionNode, function_lines
from ndport.runtime.python.live.syntax_cache import cached_syntax
from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import refusal_for
from ndport.translator.syntax.parsing import Unreadable, parse

# These depend on the rest of the file, or on where a function starts.
_INCIDENTAL = ("PUSH_NULL", "EXTENDED_ARG", "NOP")
# The texts that came with pickled functions, whose code may name no file, or one that is not here.
received_files: dict[str, str] = {}


def find_definition(function: FunctionType) -> Definition:
    """Raises `Refusal` unless the source is at hand, and is what Python compiled."""
    code = function.__code__
    for is_last_try in (False, True):
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        for file, each in ({code.co_filename: text} if text else received_files).items():
            named = [node for node in _functions(each, file) if _name(node) == code.co_name]
            for node in sorted(named, key=lambda node: abs(node.line - code.co_firstlineno)):
                if _compiles_to(found := Definition(Path(file), node), code):
                    return found
        if not is_last_try:
            linecache.checkcache(code.co_filename)
    cause = f"Python has not kept the source of `{code.co_name}`"
    rewrite = "define it with `def` in a file or a notebook"
    if text:
        cause = f"the source of `{code.co_name}` is not the plain function that is running"
        rewrite = "if the file has changed, reload the module or restart the program"
    place = Place(Path(code.co_filename), code.co_firstlineno)
    raise Refusal(Diagnostic(place, "no-source", cause, rewrite))


def _functions(text: str, file: str) -> list[FunctionNode]:
    try:
        with cached_syntax():
            return _functions_in(parse(text, file))
    except Unreadable as error:
        raise refusal_for(error, Path(file), text) from None
    except (SyntaxError, RecursionError):
        return []


@lru_cache(maxsize=16)
def _functions_in(tree: py.Module) -> list[FunctionNode]:
    return [node for node in py.walk(tree) if isinstance(node, FunctionNode)]


def _name(node: FunctionNode) -> str:
    return node.name if isinstance(node, py.FunctionDef) else "<lambda>"


def _compiles_to(found: Definition, code: CodeType) -> bool:
    if "@pytest_ar" in _all_names(code):  # pytest has rewritten its `assert` statements
        return True
    name = code.co_name.replace("<lambda>", "_lambda_")
    declared = "pass" if name in code.co_freevars else f"global {name}"
    head = f"def outer({', '.join(code.co_freevars)}):\n    {declared}"
    lines = (each.indented().text for each in function_lines(found, name))
    module = "\n".join((head, *lines))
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
