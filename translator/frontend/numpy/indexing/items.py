"""`a[key]` and `a[key] = value`."""

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import Problem, invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import Value, View, describe, is_weak
from ndport.translator.frontend.numpy.indexing.gather import gather, scatter
from ndport.translator.frontend.numpy.indexing.keys import element_at, select
from ndport.translator.frontend.numpy.operands.arguments import as_array, unwrap
from ndport.translator.frontend.numpy.operands.assignment import assign, one_element
from ndport.translator.frontend.numpy.operands.broadcast import may_overlap, require_writeable
from ndport.translator.ir.expressions import BOOL


@rule("operator.getitem")
def getitem(b: Builder, a: Value, key: Value, /) -> Value:
    if is_weak(a):
        raise _not_an_array(a)
    view = as_array(b, a)
    if (at := element_at(b, view, key)) is not None:
        return b.snapshot(view.read(at))
    selection = select(b, view, key)
    result = gather(b, selection) if selection.arrays else selection.view
    return unwrap(b, result) if selection.is_scalar else result


@rule("operator.setitem")
def setitem(b: Builder, a: Value, key: Value, value: Value, /) -> None:
    if not isinstance(a, View):
        raise _not_an_array(a)
    require_writeable(a)
    if (at := element_at(b, a, key)) is not None:
        b.store(a, at, one_element(b, value, a.dtype))
        return
    _refuse_changing_mask(b, a, key)
    selection = select(b, a, key)
    if selection.arrays:
        scatter(b, selection, value)
    else:
        assign(b, selection.view, value)


def _refuse_changing_mask(b: Builder, target: View, key: Value) -> None:
    """NumPy reads such a mask in runs while it stores, and so sees only some of the stores."""
    mask = key[0] if isinstance(key, tuple) and len(key) == 1 else key
    is_whole = isinstance(mask, View) and mask.dtype == BOOL and mask.ndim == target.ndim
    if is_whole and may_overlap(b, mask, target):
        raise unsupported(
            "storing through a mask that the store may change", "copy it: a[mask.copy()] = ..."
        )


def _not_an_array(value: Value) -> Problem:
    return invalid(
        "TypeError", f"{describe(value)} has no elements to index", "leave the subscript out"
    )
