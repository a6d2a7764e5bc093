"""Which exceptions a call may end with, when it has several faults and their order is open."""

import ast
import builtins
import re
import warnings
from contextlib import suppress

import numpy as np

from tests.fuzz.reference import ERRORS

_MOST_FAILURES = 500
_GROWING = ("round", "abs", "pow", "int")  # their integer may outgrow 64 bits
_HIDDEN = re.compile(
    "broadcast|cannot convert float|out of bounds for u?int|too large to convert"
)  # harmless data is never to blame for these


def is_instance(error, name):
    """Whether a caller that catches NumPy's error also catches the one with this name."""
    ours = np.linalg.LinAlgError if name == "LinAlgError" else getattr(builtins, name, None)
    public = next(kind for kind in type(error).__mro__ if not kind.__name__.startswith("_"))
    return name == public.__name__ or (ours is not None and issubclass(ours, public))


def could_raise(kernel, setting, name, line):
    """Whether Python raises this at that line, once the errors before it are out of the way.

    The kernel runs again, and goes on after each statement that fails. A line that needs the
    result of such a statement might raise anything.
    """
    survivor = _Survivor()
    tree = ast.fix_missing_locations(survivor.visit(ast.parse(kernel.source)))
    names = {"_failed": survivor.failed, "_computed": survivor.computed}
    with warnings.catch_warnings(action="ignore"):
        exec(compile(tree, "<kernel>", "exec"), names)
        with suppress(_Enough):
            names["kernel"](**kernel.inputs(setting))
    return line in survivor.unknown or any(is_instance(error, name) for error in survivor.errors)


def _base_alone(node):
    """A logarithm has two faults if its number is negative and its base is 1."""
    match node:
        case ast.Call(ast.Attribute(ast.Name("math"), "log"), [_, base]):
            return ast.Call(node.func, [ast.Constant(1), base], [])
    return None


class _Enough(BaseException):
    """Going on after errors may never end."""


class _Survivor(ast.NodeTransformer):
    def __init__(self):
        self.statements, self.errors, self.unknown = [], [], set()
        self.failures = 0

    def visit(self, node):
        is_builtin = isinstance(node, ast.Call) and ast.unparse(node.func) in _GROWING
        if isinstance(node, ast.BinOp) or is_builtin:
            return ast.Call(ast.Name("_computed", ast.Load()), [self.generic_visit(node)], [])
        if not isinstance(node, ast.stmt) or isinstance(node, ast.FunctionDef):
            return self.generic_visit(node)
        own = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        parts = [p for one in own for p in ast.walk(one) if isinstance(p, ast.expr)]
        parts += [each for each in map(_base_alone, parts) if each]
        store = ast.unparse(node) if isinstance(node, ast.Assign | ast.AugAssign) else None
        self.statements.append((node.lineno, node.end_lineno, [*map(ast.unparse, parts)], store))
        call = f"_failed({len(self.statements) - 1}, _error, globals() | locals())"
        guard = ast.parse(f"try: pass\nexcept Exception as _error: {call}").body[0]
        guard.body = [self.generic_visit(node)]
        return guard

    def computed(self, value):
        """An integer that outgrows 64 bits is an error of the translation's, if not of Python's."""
        if type(value) is int and abs(value) >= 2**63:
            self.errors.append(OverflowError())
        return value

    def failed(self, number, error, names):
        first, last, parts, store = self.statements[number]
        self.unknown.update(range(first + isinstance(error, ERRORS), last + 1))
        self.errors.append(error)
        attempts = [(part, names) for part in parts]
        if store:  # a fault of the data may hide one of the shapes or of the scalar arguments
            arrays = {n: v for n, v in names.items() if isinstance(v, np.ndarray)}
            harmless = np.zeros_like if isinstance(error, IndexError) else np.ones_like
            plain = {name: harmless(array) for name, array in arrays.items()}
            attempts.append((store, names | plain))
            for least in (1, 8) if isinstance(error, IndexError) else ():  # axes too short to index
                longer = {
                    name: harmless(array, shape=np.maximum(array.shape, least).astype(int))
                    for name, array in arrays.items()
                    if store.startswith(f"{name}[") or (least > 1 and f"{name}[" in store)
                }
                attempts.append((store, names | plain | longer))
        for code, values in attempts:
            try:
                exec(code, values)
            except ERRORS as other:
                is_hidden = isinstance(other, ZeroDivisionError) or _HIDDEN.search(str(other))
                self.errors += [other] * bool(values is names or is_hidden)
            except Exception:
                continue  # a slice, or a name of a comprehension
        self.failures += 1
        if self.failures > _MOST_FAILURES:
            raise _Enough
