"""The functions that a canonical kernel may call, and what to write for the others."""

import math
from collections.abc import Sequence

from ndport.translator.frontend.core.values import Value, View
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.rewriting import filled
from ndport.translator.vetting.constructs import FILL_LOOP
from ndport.translator.vetting.finding import DECLARE, ONE_SHAPE, VOCABULARY, Finding, brief

DECLARATIONS = ("numpy.zeros", "numpy.empty", "numpy.ones")
_WORDS = {
    *("exp", "sqrt", "power", "abs", "sin", "cos", "log", "maximum", "minimum", "sign", "tanh"),
    *("sum", "max", "min", "mean", "prod", "matmul", "dot", "where"),
    *("absolute", "amax", "amin", "pow"),  # other names of the same functions
}
_REARRANGING = ("reshape", "transpose")
_GROWING = {
    *("array", "asarray", "append", "concatenate", "concat", "stack", "hstack", "vstack"),
    *("dstack", "column_stack", "block", "insert", "delete", "resize"),
}
_CONTAINERS = ("builtins.list", "builtins.dict", "builtins.set", "collections.deque")
_GRIDS = ("mgrid", "ogrid", "r_", "c_")
OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "true_divide": "/"}
_DECLARE_LIKE = "t = np.empty({0}.shape, dtype={0}.dtype)"
_BEST = "best = 0\nfor i in range(1, {0}.shape[0]):\n    if {0}[i] %s {0}[best]:\n        best = i"
# `{0}`, `{1}` and `{2}` stand for the call's arguments.
_REWRITES = {
    **{name: f"{{0}} {symbol} {{1}}" for name, symbol in OPERATORS.items()},
    "square": "{0} ** 2",
    "negative": "-{0}",
    "reciprocal": "1.0 / {0}",
    "fabs": "np.abs({0})",
    "clip": "np.minimum(np.maximum({0}, {1}), {2})",
    "tan": "np.sin({0}) / np.cos({0})",
    "log2": "np.log({0}) / np.log(2.0)",
    "log10": "np.log({0}) / np.log(10.0)",
    "var": "np.mean(({0} - np.mean({0})) ** 2)",
    "std": "np.sqrt(np.mean(({0} - np.mean({0})) ** 2))",
    "linalg.norm": "np.sqrt(np.sum(np.abs({0}) ** 2))",
    "empty_like": "np.empty({0}.shape, dtype={0}.dtype)",
    "zeros_like": "np.zeros({0}.shape, dtype={0}.dtype)",
    "ones_like": "np.ones({0}.shape, dtype={0}.dtype)",
    "ndarray": "np.empty({0}, dtype=...)",
    "full": "t = np.empty({0}, dtype=...)\nt[:] = {1}",
    "full_like": _DECLARE_LIKE + "\nt[:] = {1}",
    "copy": _DECLARE_LIKE + "\nt[:] = {0}",
    "astype": "t = np.empty({0}.shape, dtype={1})\nt[:] = {0}",
    "fill": "{0}[:] = {1}",
    "outer": "for i in range({0}.shape[0]):\n    t[i, :] = {0}[i] * {1}",
    "cumsum": "t[0] = {0}[0]\nfor i in range(1, {0}.shape[0]):\n    t[i] = t[i - 1] + {0}[i]",
    "arange": "t = np.empty(({0},), dtype=np.int64)\nfor i in range({0}):\n    t[i] = i",
    "eye": "t = np.zeros(({0}, {0}), dtype=np.float64)\nfor i in range({0}):\n    t[i, i] = 1.0",
    "diff": "{0}[1:] - {0}[:-1]",
    "hypot": "np.sqrt({0} ** 2 + {1} ** 2)",
    "ravel": "t = np.empty(({0}.size,), dtype={0}.dtype)\nt[:] = np.reshape({0}, ({0}.size,))",
    "argmax": _BEST % ">",
    "argmin": _BEST % "<",
}
_WRITE_OUT = f"compute it in loops, into a declared array:\n{FILL_LOOP}"


def call(node: py.Call, path: str, args: Sequence[Value], is_stored: bool) -> Finding | None:
    """`is_stored` says that the result goes straight into an array that exists."""
    package, _, name = path.partition(".")
    function = brief(node.func)
    operands = [*node.args]
    if package == "ndarray" and isinstance(node.func, py.Attribute):
        function, operands = f".{name}", [node.func.value, *operands]
    is_growth = package in ("list", "deque") and name.startswith(("append", "extend", "insert"))
    if is_growth or path in _CONTAINERS or (package == "numpy" and name in _GROWING):
        rewrite = f"declare the largest array that is needed, and store each part:\n{FILL_LOOP}"
        return Finding(
            node,
            DECLARE,
            f"`{function}` makes a container or an array that was not declared",
            rewrite,
        )
    if package not in ("numpy", "ndarray", "ufunc", "scipy") or name in _WORDS:
        return None
    if name in _REARRANGING:
        return None if is_stored else _rearranged(node)
    text = f"`{function}` is not allowed"
    return Finding(node, VOCABULARY, text, _rewrite(name, node, operands, args))


def _rewrite(name: str, node: py.Call, operands: Sequence[py.Expr], args: Sequence[Value]) -> str:
    if template := _REWRITES.get(name):
        spelled = [one.text for one in operands if not isinstance(one, py.Starred)]
        code = filled(template, *spelled, *["..."] * 3)
        is_whole = not node.keywords and f"{{{len(operands) - 1}}}" in template
        lead = "write" if is_whole else "adapt this to the other arguments:"
        return f"{lead.rstrip(':')}:\n{code}" if "\n" in code else f"{lead} `{code}`"
    scalar_name = name.replace("arc", "a")
    if args and callable(getattr(math, scalar_name, None)):
        where = " for each element, in a loop" * any(isinstance(arg, View) for arg in args)
        return f"call `math.{scalar_name}`{where}"
    return _WRITE_OUT


def _rearranged(node: py.Expr) -> Finding:
    text = f"`{brief(node)}` changes a shape, and fills no declared array"
    rewrite = f"declare one:\nt = np.empty((...), dtype=...)\nt[:] = {node.text}"
    return Finding(node, ONE_SHAPE, text, rewrite)


def array_attribute(node: py.Attribute, is_stored: bool) -> Finding | None:
    name = node.value.text
    if node.attr in ("T", "mT") and not is_stored:
        rewrite = (
            f"swap the indices, `{name}[j, i]`, or copy it into a declared array:\n"
            f"t = np.empty(({name}.shape[1], {name}.shape[0]), dtype={name}.dtype)\n"
            f"t[:] = {node.text}"
        )
        return Finding(node, VOCABULARY, f"`{brief(node)}` is used inside an expression", rewrite)
    if node.attr == "flat":
        return Finding(node, VOCABULARY, "`.flat` is not allowed", f"index each axis of `{name}`")
    return None


def numpy_attribute(node: py.Attribute) -> Finding | None:
    if node.attr not in _GRIDS:
        return None
    rewrite = "use loop counters as the coordinates:\nfor i in range(N):\n    t[i] = f(i)"
    return Finding(node, VOCABULARY, f"`{brief(node)}` is not allowed", rewrite)
