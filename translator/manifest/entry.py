"""The kernel's entry function, found by parsing its file. Nothing in the file is run."""

import ast
import warnings
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.manifest.document import read_bytes
from ndport.translator.manifest.fields import closest


@dataclass(frozen=True)
class Parameter:
    place: Place
    has_default: bool
    keyword_only: bool


@dataclass(frozen=True)
class Entry:
    name: str
    parameters: dict[str, Parameter]
    constants: dict[str, int]  # the module's names that are bound once, to a whole number


def find_entry(source: Path, name: str | None, module: str, named_at: Place) -> Entry:
    """The function `name`; without a name, the only function, or the one named as the module."""
    text = _decode(source)
    lines = text.split("\n")
    tree = _parse(source, text, lines)
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    wanted = name or (next(iter(functions)) if len(functions) == 1 else module)
    if wanted not in functions:
        hint = closest(wanted, functions) if name else ""
        if functions and not hint:
            hint = f"name the kernel in the manifest, as in `func_name: {list(functions)[-1]}`"
        cause = f"{source.name} defines no function `{wanted}` at its top level"
        raise Refusal(Diagnostic(named_at, "no-entry", cause, hint))

    def place(argument: ast.arg) -> Place:
        line = lines[argument.lineno - 1]
        column = len(line.encode()[: argument.col_offset].decode()) + 1
        return Place(source, argument.lineno, column, line)

    declared = functions[wanted].args
    positional = declared.posonlyargs + declared.args
    first_default = len(positional) - len(declared.defaults)
    parameters = {
        argument.arg: Parameter(place(argument), index >= first_default, keyword_only=False)
        for index, argument in enumerate(positional)
    }
    for argument, default in zip(declared.kwonlyargs, declared.kw_defaults, strict=True):
        parameters[argument.arg] = Parameter(place(argument), bool(default), keyword_only=True)
    return Entry(wanted, parameters, _integer_constants(tree))


def _decode(source: Path) -> str:
    data = read_bytes(source)
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        offset = error.start if isinstance(error, UnicodeDecodeError) else 0
        place = Place(source, data.count(b"\n", 0, offset) + 1)
        rewrite = "save it as UTF-8, or name its encoding on line 1: `# -*- coding: latin-1 -*-`"
        cause = f"Python cannot decode this file: {error}"
        raise Refusal(Diagnostic(place, "syntax", cause, rewrite)) from None


def _parse(source: Path, text: str, lines: list[str]) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only compiling finds such errors as `break` outside a loop.
            compile(text, "<kernel>", "exec", dont_inherit=True)
            return ast.parse(text)
    except (SyntaxError, ValueError) as error:
        number = min(max(getattr(error, "lineno", 1) or 1, 1), len(lines))
        column = max(getattr(error, "offset", 1) or 1, 1)
        place = Place(source, number, column, lines[number - 1])
        cause = f"this is not valid Python: {getattr(error, 'msg', error)}"
        raise Refusal(Diagnostic(place, "syntax", cause)) from None
    except (RecursionError, MemoryError):
        cause = "an expression nests too deeply for Python to parse"
        rewrite = "split it into several statements"
        raise Refusal(Diagnostic(Place(source, 1), "limit", cause, rewrite)) from None


def _integer_constants(tree: ast.Module) -> dict[str, int]:
    constants: dict[str, int] = {}
    bindings: list[str] = []
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef):
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                bindings.append(node.id)
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(int(value))):
                constants[name] = value
            case ast.AnnAssign(ast.Name(name), _, ast.Constant(int(value))):
                constants[name] = value
    return {name: value for name, value in constants.items() if bindings.count(name) == 1}
