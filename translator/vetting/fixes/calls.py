"""Fixes for calls that are outside the vocabulary, or declare an array without its dtype.

Rewrites that round differently, such as those of `np.tan` and `np.var`, are left to the user.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ndport.translator.frontend.core.liveness import mentioned_names
from ndport.translator.frontend.core.values import Value, View, is_number
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.edits import appended, replaced
from ndport.translator.vetting.fixes.context import (
    File,
    Fix,
    has_no_effect,
    is_plain_array,
    is_row_major,
)
from ndport.translator.vetting.fixes.subscripts import fits
from ndport.translator.vetting.vocabulary import OPERATORS

# For a function of one array: the kinds of dtype for which the rewrite is exact, and the rewrite.
_UNARY = {
    "square": ("iuf", "{0} ** 2"),
    "negative": ("iufc", "-{0}"),
    "reciprocal": ("f", "1.0 / {0}"),
    "fabs": ("f", "np.abs({0})"),
}
_DECLARATIONS = ("zeros", "empty", "ones")
_DEFAULT_DTYPES = {bool: "bool_", int: "int64", float: "float64", complex: "complex128"}


@dataclass(frozen=True)
class Call:
    """One evaluation of a call of NumPy. A method's array counts as its first operand."""

    file: File
    node: py.Call
    name: str
    operands: Sequence[py.Expr]
    args: Sequence[Value]
    keywords: Mapping[str, Value]

    def replaced_by(self, template: str, *parts: py.Expr, whole: py.Stmt | None = None) -> Fix:
        if "np." in template and not self.file.numpy:
            return ()
        return (
            replaced(whole or self.node, template.replace("np.", f"{self.file.numpy}."), *parts),
        )

    def dtype(self, position: int) -> tuple[py.Expr, Value] | None:
        """The argument that is given at this position, or as the keyword."""
        if len(self.args) > position:
            return self.operands[position], self.args[position]
        given = [each.value for each in self.node.keywords if each.arg == "dtype"]
        return (given[0], self.keywords["dtype"]) if given else None


def fix_call(call: Call) -> Fix:
    name, args, operands = call.name, call.args, call.operands
    if not args or call.keywords.keys() - {"dtype"}:
        return ()
    if name in _DECLARATIONS and len(args) == 1 and not call.keywords:
        dtype = f"{call.file.numpy}.float64" if call.file.numpy else '"float64"'
        return (appended(call.node, f"dtype={dtype}"),)
    if name == "ndarray" and len(args) <= 2 and call.file.numpy:
        return (replaced(call.node.func, f"{call.file.numpy}.empty"),)
    if name.removesuffix("_like") in _DECLARATIONS and name.endswith("_like") and len(args) <= 2:
        return _declared_like(call)
    if name in ("full", "full_like", "copy", "astype", "fill"):
        return _declared_and_filled(call)
    if call.keywords:
        return ()
    if name in OPERATORS and len(args) == 2 and _are_operands(args):
        return call.replaced_by(f"{{0}} {OPERATORS[name]} {{1}}", *operands)
    if name in _UNARY and len(args) == 1 and is_plain_array(args[0], _UNARY[name][0]):
        return call.replaced_by(_UNARY[name][1], *operands)
    if name == "diff" and len(args) == 1 and is_plain_array(args[0], "iufc"):
        is_simple = args[0].ndim == 1 and has_no_effect(*operands)
        return call.replaced_by("{0}[1:] - {0}[:-1]", *operands) if is_simple else ()
    # At a bound of zero, `clip` and `maximum` may differ in the sign of zero.
    has_bounds = len(args) == 3 and all(type(x) in (int, float) and x for x in args[1:])
    if name == "clip" and has_bounds and is_plain_array(args[0], "f"):
        return call.replaced_by("np.minimum(np.maximum({0}, {1}), {2})", *operands)
    return ()


def _are_operands(args: Sequence[Value]) -> bool:
    """An operator may reuse a temporary operand, and so give the result its order of axes."""
    arrays = [each for each in args if not is_number(each)]
    return bool(arrays) and all(is_plain_array(each) and is_row_major(each) for each in arrays)


def _is_model(call: Call) -> bool:
    """Whether a row-major array of the first argument's shape is an array like it."""
    array = call.args[0]
    return is_plain_array(array) and is_row_major(array) and has_no_effect(call.operands[0])


def _declared_like(call: Call) -> Fix:
    if not _is_model(call):
        return ()
    start = f"np.{call.name.removesuffix('_like')}({{0}}.shape, dtype="
    if (dtype := call.dtype(1)) is None:
        return call.replaced_by(start + "{0}.dtype)", call.operands[0])
    return () if dtype[1] is None else call.replaced_by(start + "{1})", call.operands[0], dtype[0])


def _declared_and_filled(call: Call) -> Fix:
    """`t = a.copy()` becomes `t = np.empty(a.shape, dtype=a.dtype)` and `t[:] = a`."""
    match call.file.parents[call.node], call.name, call.args:
        case py.ExprStmt() as statement, "fill", [array, number]:
            is_exact = is_plain_array(array) and fits(number, array.dtype)
            if is_exact and has_no_effect(*call.operands):
                return call.replaced_by("{0}[:] = {1}", *call.operands, whole=statement)
        case py.Assign([py.Name(name) as target]) as statement, _, _:
            if (found := _declaration(call)) and name not in mentioned_names(found[2]):
                declared, dtype, value = found
                template = f"{{0}} = np.empty({declared})\n{{0}}[:] = {{3}}"
                if has_no_effect(value):
                    parts = target, call.operands[0], dtype, value
                    return call.replaced_by(template, *parts, whole=statement)
    return ()


def _declaration(call: Call) -> tuple[str, py.Expr, py.Expr] | None:
    """A template of the arguments of `np.empty`, the dtype for its `{2}`, and the value."""
    name, args, first = call.name, call.args, call.operands[0]
    count = 2 if name.startswith("full") else 1
    given = call.dtype(count)
    if not count <= len(args) <= count + (name != "copy") or (
        name != "full" and not _is_model(call)
    ):
        return None
    if given and not isinstance(given[1], type | np.dtype | str):
        return None
    if name == "full" and (isinstance(args[0], View) or args[0] in ((), [])):
        return None  # a 0-D array takes no `[:]`
    shape, spelled = "{1}" if name == "full" else "{1}.shape", "{2}" if given else "{1}.dtype"
    if name == "full" and not given:
        if type(args[1]) not in _DEFAULT_DTYPES:
            return None
        spelled, dtype = f"np.{_DEFAULT_DTYPES[type(args[1])]}", np.dtype(type(args[1]))
    else:
        dtype = np.dtype(given[1]) if given else args[0].dtype
    if count == 2 and not fits(args[1], dtype):
        return None
    return f"{shape}, dtype={spelled}", given[0] if given else first, call.operands[count - 1]
