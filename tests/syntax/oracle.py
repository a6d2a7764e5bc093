"""Python's own parser as the judge of ours: the same nodes, values, spans and comments."""

import ast
import io
import tokenize

from ndport.translator.syntax import nodes as py

_KINDS = {
    "Expr": "ExprStmt",
    **dict.fromkeys(("ListComp", "SetComp", "DictComp", "GeneratorExp"), "Comprehension"),
    "YieldFrom": "Yield",
    "Await": "OtherExpr",
    **dict.fromkeys(("TryStar", "TypeAlias"), "OtherStmt"),
    **dict.fromkeys(("AsyncFunctionDef", "AsyncFor", "AsyncWith"), "OtherStmt"),
}


def _their_children(node):
    for name, value in ast.iter_fields(node):
        if name not in ("annotation", "returns", "type_params"):
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, ast.AST):
                    yield each


def _operator(node):
    if isinstance(node, ast.UnaryOp):
        return ast.unparse(ast.UnaryOp(node.op, ast.Name(""))).strip()
    if isinstance(node, ast.BoolOp):
        return type(node.op).__name__.lower()
    return ast.unparse(ast.BinOp(ast.Name(""), node.op, ast.Name(""))).strip()


def theirs(text):
    """Kind, value, start and end of each statement and expression."""
    lines, found, pending = text.split("\n"), set(), [(ast.parse(text), False)]
    shared = set()

    def at(line, offset):
        return line, len(lines[line - 1].encode()[:offset].decode()) + 1

    while pending:
        node, in_string = pending.pop()
        in_string |= isinstance(node, ast.FormattedValue)
        pending += [(each, in_string) for each in _their_children(node)]
        if isinstance(node, ast.Call) and [*map(type, node.args)] == [ast.GeneratorExp]:
            bare = node.args[0].end_col_offset == node.end_col_offset
            shared |= {node.args[0]} if bare else set()  # the brackets are the call's
        if in_string or node in shared or not isinstance(node, ast.stmt | ast.expr):
            continue
        value = None
        if isinstance(node, ast.Name):
            value = node.id, not isinstance(node.ctx, ast.Load)
        elif isinstance(node, ast.Constant):
            value = repr(node.value)
        elif hasattr(node, "op"):
            value = _operator(node)
        elif isinstance(node, ast.JoinedStr):
            value = tuple(getattr(each, "conversion", None) or each.value for each in node.values)
            pending[len(pending) - len(node.values) :] = []
        kind = _KINDS.get(type(node).__name__, type(node).__name__)
        span = at(node.lineno, node.col_offset), at(node.end_lineno, node.end_col_offset)
        found.add((kind, value, *span))
    return found


def ours(tree):
    found = set()
    for node in py.walk(tree):
        value = getattr(node, "op", None)
        if isinstance(node, py.Name):
            value = node.id, node.is_target
        elif isinstance(node, py.Constant):
            value = repr(node.value)
        elif isinstance(node, py.JoinedStr):
            value = tuple(
                each.value
                if isinstance(each, py.Constant)
                else ord(each.conversion)
                if each.conversion
                else -1
                for each in node.values
            )
        source, start, end = node.span
        found.add((type(node).__name__, value, source.position(start), source.position(end)))
    return found


def their_comments(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return [token.string[1:] for token in tokens if token.type == tokenize.COMMENT]


def our_comments(tree):
    held = (
        getattr(node, name, ()) for node in py.walk(tree) for name in ("comments", "comments_below")
    )
    return [comment.text for comment in sorted(each for some in held for each in some)]
