"""The kernel's entry function, found by parsing its file. Nothing in the file is run."""

import ast
from dataclasses import dataclass
from pathlib import Path

from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.manifest.fields import closest
from ndport.translator.user_files import read_python


@dataclass(frozen=True)
class Parameter:
    place: Place
    default: ast.expr | None
    keyword_only: bool


@dataclass(frozen=True)
class Entry:
    name: str
    parameters: dict[str, Parameter]
    constants: dict[str, int]  # the module's names that are bound once, to a whole number


def find_entry(source: Path, name: str | None, module: str, named_at: Place) -> Entry:
    """The function `name`; without a name, the only function, or the one named as the module."""
    text, tree = read_python(source)
    lines = text.split("\n")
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
    defaults = [*[None] * (len(positional) - len(declared.defaults)), *declared.defaults]
    parameters = {
        argument.arg: Parameter(place(argument), default, keyword_only=False)
        for argument, default in zip(positional, defaults, strict=True)
    }
    for argument, default in zip(declared.kwonlyargs, declared.kw_defaults, strict=True):
        parameters[argument.arg] = Parameter(place(argument), default, keyword_only=True)
    return Entry(wanted, parameters, _integer_constants(tree))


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
