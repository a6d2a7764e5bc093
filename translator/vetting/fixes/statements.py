"""Fixes that change whole statements."""

from collections.abc import Callable
from itertools import takewhile

from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.values import Value
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.edits import inserted_before, replaced
from ndport.translator.vetting.fixes.context import File, Fix, is_plain_array

IMPORTS = {"np": "import numpy as np", "math": "import math"}


def split_chain(node: py.Assign) -> Fix:
    """`a = b = value` becomes `a = value` and `b = a`."""
    first, *others = node.targets
    if not (others and isinstance(first, py.Name)) or first.id in bound_names(*others):
        return ()
    lines = ["{0} = {1}", *(f"{{{at}}} = {{0}}" for at in range(2, len(others) + 2))]
    return (replaced(node, "\n".join(lines), first, node.value, *others),)


def counted_loop(file: File, node: py.For, value_of: Callable[[str], Value]) -> Fix:
    """`for x in a` becomes `for x_index in range(a.shape[0])` and `x = a[x_index]`."""
    match node.target, node.iter:
        case py.Name(name) as item, py.Name() as array:
            index = file.fresh(f"{name.strip('_')}_index".lstrip("_"))
        case py.Tuple([py.Name(index), py.Name() as item]), py.Call(
            py.Name("enumerate"), [py.Name() as array], []
        ) if file.is_builtin("enumerate") and index != array.id:
            pass
        case _:
            return ()
    is_steady = array.id not in bound_names(node.target, *node.body)
    if not (is_steady and is_plain_array(value_of(array.id)) and file.is_builtin("range")):
        return ()
    return (
        replaced(node.target, index),
        replaced(node.iter, "range({0}.shape[0])", array),
        inserted_before(node.body[0], f"{{0}} = {{1}}[{index}]", item, array),
    )


def shape_as_tuple(node: py.List) -> Fix:
    holes = [f"{{{at}}}" for at in range(len(node.elts))]
    if any(isinstance(each, py.Starred) for each in node.elts):
        return ()
    return (replaced(node, f"({', '.join(holes)}{',' * (len(holes) == 1)})", *node.elts),)


def renamed(file: File, target: py.Name, new: str) -> Fix:
    """A new name for what a statement at a function's top level assigns, up to the next one."""
    name, statement = target.id, file.parents[target]
    function = file.parents[statement]
    if not (isinstance(function, py.FunctionDef) and _rebinds(statement, name)):
        return ()
    at = function.body.index(statement)
    span: list[py.Node] = [
        *takewhile(lambda each: not _rebinds(each, name), function.body[at + 1 :])
    ]
    following = function.body[at + 1 + len(span) :][:1]
    span += (each.value for each in following if isinstance(each, py.Assign))
    uses = [each for each in py.walk(*span) if isinstance(each, py.Name) and each.id == name]
    if not all(_may_be_renamed(file, each) for each in uses) or _is_seen_by_name(function, name):
        return ()
    return tuple(replaced(each, new) for each in (target, *uses))


def _rebinds(node: py.Node, name: str) -> bool:
    match node:
        case py.Assign([py.Name(assigned)]):
            return assigned == name
    return False


def _may_be_renamed(file: File, use: py.Name) -> bool:
    """A name that is returned names an output, and `f"{x=}"` prints it."""
    parent = file.parents[use]
    if isinstance(parent, py.Tuple | py.List):
        parent = file.parents[parent]
    return not isinstance(parent, py.Return | py.FormattedValue)


def _is_seen_by_name(function: py.FunctionDef, name: str) -> bool:
    """Whether an inner scope uses it, or something other than an assignment binds it."""
    for part in py.walk(*function.body):
        if isinstance(part, py.FunctionDef | py.Lambda | py.ClassDef | py.OtherStmt | py.Match):
            return True
        if isinstance(part, py.Global | py.Nonlocal):
            return True
        if isinstance(part, py.Alias) and name in bound_names(part):
            return True
    return False


def missing_import(file: File, name: str) -> Fix:
    for statement in file.tree.body:
        match statement:
            case py.ExprStmt(py.Constant()) | py.ImportFrom("__future__"):
                continue
        return (inserted_before(statement, IMPORTS[name]),)
    return ()
