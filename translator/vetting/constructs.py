"""The parts of canonical form that show in the syntax alone."""

from collections.abc import Iterator

from ndport.translator.syntax import nodes as py
from ndport.translator.vetting.finding import DECLARE, VOCABULARY, Finding, brief

_CONTAINERS = {py.List: "list", py.Dict: "dict", py.Set: "set"}
FILL_LOOP = "t = np.empty((N,), dtype=np.float64)\nfor i in range(N):\n    t[i] = ..."


def stored_values(function: py.FunctionDef) -> Iterator[py.Expr]:
    for node in py.walk(function):
        match node:
            case py.Assign([py.Subscript()], value):
                yield value


def findings(root: py.Stmt) -> Iterator[Finding]:
    pending: list[py.Node] = [root]
    while pending:
        node = pending.pop()
        found = list(_findings_of(node, is_nested=node is not root))
        yield from found
        if not (found and isinstance(node, py.List | py.Dict)):  # a table is one finding
            pending += py.children(node)


def _findings_of(node: py.Node, is_nested: bool) -> Iterator[Finding]:
    match node:
        case py.FunctionDef() | py.Lambda():
            yield from _definition(node, is_nested)
        case py.For(_, py.Call(py.Name("range"))):
            pass
        case py.For(target, iterable):
            text = f"this loop runs over `{brief(iterable)}`, not over a range"
            rewrite = "count with `for i in range(...)`, and index the arrays with `i`"
            if isinstance(iterable, py.Name) and isinstance(target, py.Name):
                rewrite = f"for i in range({iterable.id}.shape[0]):\n"
                rewrite += f"    {target.id} = {iterable.id}[i]"
            yield Finding(iterable, VOCABULARY, text, rewrite)
        case py.Assign([first, _, *_] as targets, value):
            lines = [f"{brief(first)} = {value.text}"]
            lines += [f"{brief(target)} = {brief(first)}" for target in targets[1:]]
            yield Finding(node, VOCABULARY, "this assignment is chained", "\n".join(lines))
        case py.List(is_target=True):
            pass
        case py.List() | py.Dict() | py.Set():
            rewrite = f"use an array, or a tuple for a shape:\n{FILL_LOOP}"
            yield Finding(node, DECLARE, f"this makes a {_CONTAINERS[type(node)]}", rewrite)
        case py.Comprehension():
            rewrite = f"write the loop out:\n{FILL_LOOP}"
            yield Finding(node, VOCABULARY, "this is a comprehension", rewrite)
        case py.Call(_, args, keywords):
            spread = [arg for arg in args if isinstance(arg, py.Starred)]
            for arg in (*spread, *(one.value for one in keywords if one.arg is None)):
                text = "these arguments are unpacked with `*`"
                yield Finding(arg, VOCABULARY, text, "pass each argument by itself")


def _definition(node: py.FunctionDef | py.Lambda, is_nested: bool) -> Iterator[Finding]:
    if is_nested:
        rewrite = "define it with `def` at the top of the file, and pass it what it uses"
        yield Finding(node, VOCABULARY, "this function is defined inside another", rewrite)
    for rest in (each for each in node.parameters if each.is_variadic):
        text = f"`{rest.name}` takes any number of arguments"
        yield Finding(rest, VOCABULARY, text, "name each parameter")
    for decorator in getattr(node, "decorators", ()):
        yield Finding(decorator, VOCABULARY, "this is a decorator", "remove it")
