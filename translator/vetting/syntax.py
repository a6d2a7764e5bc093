"""The parts of canonical form that show in the syntax alone."""

import ast
from collections.abc import Iterator

from ndport.translator.vetting.finding import DECLARE, VOCABULARY, Finding, brief

_CONTAINERS = {ast.List: "list", ast.Dict: "dict", ast.Set: "set"}
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
FILL_LOOP = "t = np.empty((N,), dtype=np.float64)\nfor i in range(N):\n    t[i] = ..."


def stored_values(function: ast.FunctionDef) -> Iterator[ast.expr]:
    for node in ast.walk(function):
        match node:
            case ast.Assign([ast.Subscript()], value):
                yield value


def findings(root: ast.stmt) -> Iterator[Finding]:
    pending: list[ast.AST] = [root]
    while pending:
        node = pending.pop()
        found = list(_findings_of(node, is_nested=node is not root))
        yield from found
        if not (found and isinstance(node, ast.List | ast.Dict)):  # a table is one finding
            pending += _children(node)


def _children(node: ast.AST) -> list[ast.AST]:
    """Without annotations, which are not evaluated."""
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    return [child for child in ast.iter_child_nodes(node) if child not in annotations]


def _findings_of(node: ast.AST, is_nested: bool) -> Iterator[Finding]:
    match node:
        case ast.FunctionDef() | ast.Lambda():
            yield from _definition(node, is_nested)
        case ast.For(_, ast.Call(ast.Name("range"))):
            pass
        case ast.For(target, iterable):
            text = f"this loop runs over `{brief(iterable)}`, not over a range"
            rewrite = "count with `for i in range(...)`, and index the arrays with `i`"
            if isinstance(iterable, ast.Name) and isinstance(target, ast.Name):
                rewrite = f"for i in range({iterable.id}.shape[0]):\n"
                rewrite += f"    {target.id} = {iterable.id}[i]"
            yield Finding(iterable, VOCABULARY, text, rewrite)
        case ast.Assign([first, _, *_] as targets, value):
            lines = [f"{brief(first)} = {ast.unparse(value)}"]
            lines += [f"{brief(target)} = {brief(first)}" for target in targets[1:]]
            yield Finding(node, VOCABULARY, "this assignment is chained", "\n".join(lines))
        case ast.List(_, ast.Store() | ast.Del()):
            pass
        case ast.List() | ast.Dict() | ast.Set():
            rewrite = f"use an array, or a tuple for a shape:\n{FILL_LOOP}"
            yield Finding(node, DECLARE, f"this makes a {_CONTAINERS[type(node)]}", rewrite)
        case _ if isinstance(node, _COMPREHENSIONS):
            rewrite = f"write the loop out:\n{FILL_LOOP}"
            yield Finding(node, VOCABULARY, "this is a comprehension", rewrite)
        case ast.Call(_, args, keywords):
            spread = [arg for arg in args if isinstance(arg, ast.Starred)]
            for arg in (*spread, *(one.value for one in keywords if one.arg is None)):
                text = "these arguments are unpacked with `*`"
                yield Finding(arg, VOCABULARY, text, "pass each argument by itself")


def _definition(node: ast.FunctionDef | ast.Lambda, is_nested: bool) -> Iterator[Finding]:
    if is_nested:
        rewrite = "define it with `def` at the top of the file, and pass it what it uses"
        yield Finding(node, VOCABULARY, "this function is defined inside another", rewrite)
    for rest in filter(None, (node.args.vararg, node.args.kwarg)):
        text = f"`{rest.arg}` takes any number of arguments"
        yield Finding(rest, VOCABULARY, text, "name each parameter")
    for decorator in getattr(node, "decorator_list", ()):
        yield Finding(decorator, VOCABULARY, "this is a decorator", "remove it")
