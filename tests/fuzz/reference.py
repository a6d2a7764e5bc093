"""Runs a kernel in NumPy, and rejects it unless its answer is fixed to the last bit.

Every floating value must be a short binary fraction. Then sums and products are exact in any
order and with fused multiply-add, and comparisons and casts cannot tip. Only a statement that
assigns to a name starting with `rough` may round, and only other such names may depend on it.
"""

import ast
import copy
import math
import warnings
from contextlib import contextmanager

import numpy as np

ROUGH = "rough"
_GRIDS = {4: (2.0**4, 2.0**9), 8: (2.0**10, 2.0**15)}  # bytes -> (1 / spacing, limit)
_STEPS = 4000


class Invalid(Exception):
    """NumPy raises, or the answer depends on rounding or on the platform."""


class Watcher:
    def __init__(self):
        self.steps = 0
        self.single = False  # whether anything was computed in single precision

    def __call__(self, value):
        self.steps += 1
        if self.steps > _STEPS:
            raise Invalid("too long")
        if type(value) is int and abs(value) >= 2**31:
            raise Invalid("a large Python int")
        if isinstance(value, float | np.float32):
            scale, limit = self.grid(8 if isinstance(value, float) else 4)
            number = float(value)
            if math.isfinite(number) and (abs(number) > limit or number * scale % 1):
                raise Invalid("rounding")
        elif isinstance(value, complex | np.inexact | np.ndarray):
            self.array(np.asarray(value))
        return value

    def grid(self, itemsize):
        if itemsize not in _GRIDS:
            raise Invalid("half precision")
        self.single |= itemsize == 4
        return _GRIDS[itemsize]

    def array(self, values):
        if values.dtype.kind == "c":
            if not np.isfinite(values).all():
                raise Invalid("complex infinities depend on the formula")
            self.array(np.stack([values.real, values.imag]))
        elif values.dtype.kind == "f":
            scale, limit = self.grid(values.itemsize)
            finite = values[np.isfinite(values)]
            if finite.size and (abs(finite).max() > limit or (finite * scale % 1).any()):
                raise Invalid("rounding")

    def rough(self, value):
        values = np.asarray(value)
        if values.dtype.kind in "fc":
            self.grid(values.real.itemsize)
            if not (abs(values) < 1000).all():
                raise Invalid("a large value that is rounded")
        return value

    def converted(self, value, target):
        """The value, if it can be converted to the target's dtype on any platform."""
        dtype = target.dtype if isinstance(target, np.ndarray) else np.dtype(target)
        values = np.asarray(value)
        if dtype.kind in "iu" and values.dtype.kind == "f":
            limits = np.iinfo(dtype)
            if not ((values >= limits.min) & (values <= limits.max)).all():
                raise Invalid("a float that the integer cannot hold")
        return value


def _watched(method, *args):
    watch = ast.Name("_watch", ast.Load())
    return ast.Call(ast.Attribute(watch, method, ast.Load()), list(args), [])


def _base(target):
    """The variable that a store goes into."""
    return next(node.id for node in ast.walk(target) if isinstance(node, ast.Name))


class _Instrument(ast.NodeTransformer):
    method = "__call__"

    def visit_BinOp(self, node):
        return _watched(self.method, self.generic_visit(node))

    def visit_Call(self, node):
        node = self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "astype" and node.args:
            node.func.value = _watched("converted", node.func.value, node.args[0])
        return _watched(self.method, node)

    def visit_While(self, node):
        node = self.generic_visit(node)
        node.test = _watched(self.method, node.test)
        return node

    def visit_Assign(self, node):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        name = ast.Name(_base(target), ast.Load())
        whole = copy.deepcopy(target.value) if isinstance(target, ast.Subscript) else None
        self.method = method = "rough" if name.id.startswith(ROUGH) else "__call__"
        node = self.generic_visit(node)
        self.method = "__call__"
        if whole:
            node.value = _watched("converted", node.value, whole)
        return [node, ast.Expr(_watched(method, name))]

    visit_AugAssign = visit_Assign


def instrument(source):
    tree = _Instrument().visit(ast.parse(source))
    return compile(ast.fix_missing_locations(tree), "<kernel>", "exec")


@contextmanager
def strictly():
    """Turns whatever NumPy raises or warns of into `Invalid`, but for what integers define."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "overflow encountered in scalar")
        warnings.filterwarnings("ignore", "divide by zero encountered in .*(floor_div|remainder)")
        try:
            yield
        except Exception as error:
            raise Invalid(f"{type(error).__name__}: {error}") from error


def namespace():
    return {"np": np, "math": math, "_watch": Watcher()}


def expected(kernel):
    """The arguments after the call at each setting, and the tolerance for rough arrays."""
    results, single = [], False
    with strictly():
        code = instrument(kernel.source)
        for setting in kernel.settings:
            names, values = namespace(), kernel.inputs(setting)
            exec(code, names)
            names["kernel"](**values)
            results.append(values)
            single |= names["_watch"].single
    return results, 1e-4 if single else 1e-10
