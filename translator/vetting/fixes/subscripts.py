"""Fixes for `index-every-axis`."""

import numpy as np

from ndport.translator.frontend.core.values import Value, View, is_number, types_of
from ndport.translator.ir.facts import Facts
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.edits import appended, replaced
from ndport.translator.vetting.fixes.context import File, Fix, has_no_effect, is_plain_array


def _written(node: py.Subscript) -> tuple[py.Expr, ...]:
    return node.slice.elts if isinstance(node.slice, py.Tuple) else (node.slice,)


def _is_integer(part: Value) -> bool:
    return is_number(part) and all(kind.dtype.kind in "iu" for kind in types_of(part))


def basic_parts(node: py.Subscript, array: Value, key: Value) -> tuple[Value, ...] | None:
    """The parts of a subscript of integers and slices, if each is written out."""
    parts = key if isinstance(key, tuple) else (key,)
    is_written_out = isinstance(key, tuple) == isinstance(node.slice, py.Tuple) and not any(
        isinstance(each, py.Starred) for each in _written(node)
    )
    is_basic = all(isinstance(part, slice) or part is ... or _is_integer(part) for part in parts)
    return parts if parts and is_plain_array(array) and is_written_out and is_basic else None


def with_every_axis(node: py.Subscript, array: View, parts: tuple[Value, ...]) -> Fix:
    """`a[i]` becomes `a[i, :]`, and `a[..., j]` becomes `a[:, j]`."""
    written = _written(node)
    gap = next((at for at, part in enumerate(parts) if part is ...), None)
    missing = [":"] * (array.ndim - len(parts) + (gap is not None))
    is_bracketed = node.slice.text.startswith("(") and isinstance(node.slice, py.Tuple)
    if gap is None and not is_bracketed:
        return (appended(node, ", ".join(missing)),) if missing else ()
    if not missing and not any(isinstance(part, slice) for part in parts):
        return ()  # `a[i, ...]` is a 0-D array, and `a[i]` a number
    holes = [f"{{{at}}}" for at in range(1, len(written) + 1)]
    holes[slice(len(holes), None) if gap is None else slice(gap, gap + 1)] = missing
    return (replaced(node, f"{{0}}[{', '.join(holes)}]", node.value, *written),)


def unchained(node: py.Subscript, parts: tuple[Value, ...], inner: tuple[Value, ...]) -> Fix:
    """`a[i][j]` becomes `a[i, j]`, and `a[:, j][i]` becomes `a[i, j]`."""
    assert isinstance(node.value, py.Subscript)
    first, later = _written(node.value), list(_written(node))
    if any(part is ... for part in (*inner, *parts)):
        return ()
    merged = []
    for written, part in zip(first, inner, strict=True):
        if isinstance(part, slice) and written.text != ":":
            return ()
        merged.append(later.pop(0) if isinstance(part, slice) and later else written)
    merged += later
    is_in_order = merged == sorted(merged, key=lambda each: each.span.start)
    if not (is_in_order or has_no_effect(*merged)):
        return ()
    holes = ", ".join(f"{{{at}}}" for at in range(1, len(merged) + 1))
    return (replaced(node, f"{{0}}[{holes}]", node.value.value, *merged),)


def masked_store(
    file: File, facts: Facts, node: py.Subscript, array: Value, mask: Value, value: Value
) -> Fix:
    """`a[mask] = 0` becomes `a[:] = np.where(mask, 0, a)`."""
    match file.parents[node]:
        case py.Assign([py.Subscript(py.Name())], source) as statement if has_no_effect(source):
            pass
        case _:
            return ()
    if not (file.numpy and is_plain_array(array) and is_plain_array(mask, "b")):
        return ()
    is_whole = mask.ndim == array.ndim and all(map(facts.equal, mask.shape, array.shape))
    if not (is_whole and has_no_effect(node) and fits(value, array.dtype)):
        return ()
    template = f"{{0}}[:] = {file.numpy}.where({{1}}, {{2}}, {{0}})"
    return (replaced(statement, template, node.value, node.slice, source),)


def fits(number: Value, dtype: np.dtype) -> bool:
    """Whether a store, a fill and promotion all give a number the same value in this dtype."""
    if not is_number(number):
        return False
    if dtype.kind in "iu" and type(number) is int:
        return bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)
    return all(
        kind.dtype == dtype or (kind.weak and dtype.kind in "fc" and kind.dtype.kind in "bif")
        for kind in types_of(number)
    )
