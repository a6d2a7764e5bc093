"""Makes a failing kernel smaller for as long as it stays valid and fails in the same way."""

import ast
import os
from dataclasses import replace

from tests.fuzz import reference
from tests.fuzz.harness import examine

_BATCH = 8  # candidates for one compiler run


def cpu_seconds():
    """Of this process and the compilers that it has run."""
    return sum(os.times()[:4])


def shrink(kernel, finding, seconds):
    deadline = cpu_seconds() + seconds
    kernel = replace(kernel, code=ast.unparse(ast.parse(kernel.code)))
    # A failure of the translator needs no compiler, so there is nothing to share.
    size = _BATCH if finding.target else 1
    tried = set()
    while cpu_seconds() < deadline:
        for batch in _batches(kernel, tried, size):
            results = zip(batch, examine(batch, finding.variant), strict=True)
            alike = [
                (smaller, found)
                for (smaller, _), found in results
                if found and (found.kind, found.cause) == (finding.kind, finding.cause)
            ]
            if alike:
                kernel, finding = alike[0]
                break
            if cpu_seconds() > deadline:
                break
        else:
            break
    return kernel, finding


def _batches(kernel, tried, size):
    """Valid candidates with their references, boldest first. An edit that failed is not retried."""
    batch = []
    for key, candidate in _candidates(kernel, tried):
        try:
            batch.append((key, (candidate, reference.expected(candidate))))
        except reference.Invalid:
            continue  # it may become valid once its users are gone
        if len(batch) == size:
            yield [case for _, case in batch]
            tried.update(key for key, _ in batch)
            batch = []
    if batch:
        yield [case for _, case in batch]
        tried.update(key for key, _ in batch)


def _candidates(kernel, tried):
    tree = ast.parse(kernel.code)
    for key in (*_statement_edits(tree), *_expression_edits(tree)):
        container, at, replacement = key
        old = container[at]
        name = _text(old), _text(replacement)
        if name not in tried:
            container[at] = replacement
            code = ast.unparse(tree)
            if isinstance(at, slice):
                at = slice(at.start, at.start + len(replacement))
            container[at] = old
            if "def kernel" in code:
                yield name, replace(kernel, code=code)
    preset, *others = kernel.settings
    for number, setting in enumerate(others):
        if str(setting) not in tried:
            kept = (preset, *others[:number], *others[number + 1 :])
            yield str(setting), replace(kernel, settings=kept)


def _text(nodes):
    return "\n".join(map(ast.unparse, nodes)) if isinstance(nodes, list) else ast.unparse(nodes)


def _statement_edits(tree):
    """(list, slice, replacement): drop runs of statements, or keep only the inside of one."""
    for node in ast.walk(tree):
        for body in (getattr(node, "body", None), getattr(node, "orelse", None)):
            if not isinstance(body, list):
                continue
            for length in sorted({len(body) // 2, len(body) // 4, 1} - {0}, reverse=True):
                for start in reversed(range(0, len(body), length)):
                    yield body, slice(start, start + length), []
            for at, statement in enumerate(body):
                if isinstance(statement, ast.If | ast.For | ast.While):
                    yield body, slice(at, at + 1), statement.body
                    yield body, slice(at, at + 1), statement.orelse


def _expression_edits(tree):
    """(container, key, replacement): put an operand, or 1, in the place of an operation."""
    for parent in ast.walk(tree):
        for field, value in ast.iter_fields(parent):
            places = range(len(value)) if isinstance(value, list) else (field,)
            container = value if isinstance(value, list) else vars(parent)
            for at in places:
                for simpler in _operands(container[at]):
                    yield container, at, simpler


def _operands(node):
    match node:
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
            found = [left, right]
        case ast.IfExp(_, left, right):
            found = [left, right]
        case ast.BoolOp(_, values):
            found = values
        case ast.UnaryOp(_, value) | ast.Attribute(value, "T" | "real" | "imag"):
            found = [value]
        case ast.Subscript(value, _, ast.Load()):
            found = [value]
        case ast.Call(ast.Attribute(value), args) if not ast.unparse(value).startswith("np"):
            found = [value]
        case ast.Call(function, args):
            found = [*args, *([function.value] if isinstance(function, ast.Attribute) else [])]
        case _:
            return []
    return [*found, ast.Constant(1)]
