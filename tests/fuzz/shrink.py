"""Makes a failing kernel smaller for as long as it stays valid and fails in the same way."""

import ast
import os
import re
from dataclasses import replace

import numpy as np

from tests.fuzz import reference
from tests.fuzz.harness import IR, examine
from tests.fuzz.kernels import SYMBOLS
from tests.fuzz.writing.data import fill

_BATCH = 8  # candidates for one compiler run


def cpu_seconds():
    """Of this process and the compilers that it has run."""
    return sum(os.times()[:4])


def shrink(kernel, finding, seconds):
    deadline = cpu_seconds() + seconds
    kernel = replace(kernel, code=ast.unparse(ast.parse(kernel.code)))
    # Without a compiler there is nothing to share.
    size = 1 if finding.target in (None, IR) else _BATCH
    if finding.setting is not None:
        settings = [kernel.settings[number] for number in sorted({0, finding.setting})]
        kernel = replace(kernel, settings=tuple(settings))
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
        except (reference.Invalid, SyntaxError):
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
            if "def kernel" in code and _returns_names(code):
                yield name, replace(kernel, code=code)
    if len(kernel.settings) == 2 and "first" not in tried:
        yield "first", replace(kernel, settings=kernel.settings[1:])
    for number, setting in enumerate(kernel.settings[1:], 1):
        if str(setting) not in tried:
            kept = kernel.settings[:number] + kernel.settings[number + 1 :]
            yield str(setting), replace(kernel, settings=kept)
    if len(kernel.settings) <= 2:
        for name, setting in _input_edits(kernel, kernel.settings[-1]):
            if name not in tried:
                yield name, replace(kernel, settings=(*kernel.settings[:-1], setting))


def _input_edits(kernel, setting):
    """(name, setting): cut the arrays short, then make their elements and the scalars plain."""
    declared = {name: kernel.arrays[name] for name in kernel.parameters if name in kernel.arrays}
    arrays = {name: fill(kernel.seed, name, array, setting) for name, array in declared.items()}
    setting = setting | arrays
    for symbol in set(SYMBOLS).intersection(kernel.parameters):
        length = setting[symbol]
        for cut in slice(length // 2), slice(length // 2, None), slice(-1), slice(1, None):
            if (shorter := len(range(length)[cut])) < length:
                parts = {
                    name: arrays[name][tuple(cut if e == symbol else slice(None) for e in a.shape)]
                    for name, a in declared.items()
                }
                yield (symbol, length, str(cut)), setting | parts | {symbol: shorter}
    for name in kernel.parameters:
        value = np.asarray(setting[name])
        if name in SYMBOLS or np.isin(value, (0, 1)).all():
            continue
        for plain in (0, 1):
            simpler = np.full_like(value, plain)
            yield (name, plain), setting | {name: simpler if name in arrays else simpler.item()}


def _returns_names(code):
    last = code.rpartition("\n")[2]
    return not last.lstrip().startswith("return") or re.fullmatch(r" {4}return \(.*\)", last)


def _text(nodes):
    return "\n".join(map(ast.unparse, nodes)) if isinstance(nodes, list) else ast.unparse(nodes)


def _statement_edits(tree):
    """(list, slice, replacement): drop runs of statements, or keep only the inside of one."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
            for at in range(len(node.value.elts) if node.value.elts[1:] else 0):
                yield node.value.elts, slice(at, at + 1), []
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
