"""NumPy's index tricks: `ix_`, `s_`, `mgrid`, `ogrid`, `r_` and `c_`."""

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import AXES, Value, View, describe, dtype_of, is_number
from ndport.translator.frontend.numpy.indexing.compaction import flatnonzero
from ndport.translator.frontend.numpy.operands.arguments import as_array, promoted
from ndport.translator.frontend.numpy.operands.assignment import assign
from ndport.translator.frontend.numpy.shapes.views import with_axes
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import INT, DType


def _along(line: View, axis: int, ndim: int) -> View:
    return with_axes(line, tuple(other for other in range(ndim) if other != axis))


@rule("numpy.ix_")
def ix_(b: Builder, *args: Value) -> tuple[View, ...]:
    mesh = []
    for axis, arg in enumerate(args):
        line = as_array(b, arg)
        if line.ndim != 1:
            raise invalid("ValueError", f"np.ix_ cannot take {describe(line)}", "pass 1-D indices")
        if line.dtype.kind == "b":
            line = flatnonzero(b, line)
        elif line.size == sizes.ZERO and line is not arg:
            line = as_array(b, line, INT)
        mesh.append(_along(line, axis, len(args)))
    return tuple(mesh)


@rule("numpy.s_.__getitem__")
def subscript(b: Builder, key: Value) -> Value:
    return key


@rule("numpy.index_exp.__getitem__")
def subscript_tuple(b: Builder, key: Value) -> Value:
    return key if isinstance(key, tuple) else (key,)


def _bounds(key: Value) -> tuple[Value, Value, Value]:
    if not isinstance(key, slice) or key.stop is None:
        raise invalid("TypeError", "a grid needs a slice with a stop", "write start:stop:step")
    bounds = (0 if key.start is None else key.start, key.stop, 1 if key.step is None else key.step)
    for bound in bounds:
        if not is_number(bound):
            raise invalid("TypeError", f"a grid's bound is {describe(bound)}", "give numbers")
    return bounds


def _is_count(step: Value) -> bool:
    """An imaginary step is a number of points, which include the stop."""
    return dtype_of(step).kind == "c"


def _points(b: Builder, start: Value, stop: Value, step: Value, dtype: DType) -> View:
    span = b.call("operator.sub", stop, start)
    if _is_count(step):
        count = b.call("builtins.int", b.call("builtins.abs", step))
        gaps = b.call("builtins.max", b.call("operator.sub", count, 1), 1)
        step = b.call("operator.truediv", span, b.call("builtins.float", gaps))
        numbers = b.call("numpy.arange", count, dtype=dtype)
    elif all(dtype_of(bound).kind in "iu" for bound in (span, step)):
        numbers = b.call("numpy.arange", start, stop, step, dtype=dtype)
        return as_array(b, numbers)
    else:
        numbers = b.call("numpy.arange", b.call("operator.truediv", span, step), dtype=dtype)
    return as_array(b, b.call("operator.add", b.call("operator.mul", numbers, step), start))


def _lines(b: Builder, keys: tuple[Value, ...]) -> list[View]:
    bounds = [_bounds(key) for key in keys]
    numbers = [b.call("builtins.abs", x) if _is_count(x) else x for each in bounds for x in each]
    dtype = promoted(0, *numbers)
    return [as_array(b, _points(b, *each, dtype), dtype) for each in bounds]


def _line(b: Builder, key: Value) -> View:
    start, stop, step = _bounds(key)
    if _is_count(step):
        return _lines(b, (key,))[0]
    return as_array(b, b.call("numpy.arange", start, stop, step))


@rule("numpy.ogrid.__getitem__")
def open_grid(b: Builder, key: Value) -> Value:
    if not isinstance(key, tuple):
        return _line(b, key)
    return tuple(_along(line, axis, len(key)) for axis, line in enumerate(_lines(b, key)))


def _require_no_negative_length(b: Builder, start: Value, stop: Value, step: Value) -> None:
    """Unlike np.arange, a dense grid does not take a backward range for an empty one."""
    span = b.call("operator.sub", stop, start)
    if type(step) is int and step > 0:
        holds = b.call("operator.gt", span, -step)
    else:
        holds = b.call("operator.gt", b.call("operator.truediv", span, step), -1)
    b.call("intrinsics.require", holds, "ValueError", "a range of the grid has a negative length")


@rule("numpy.mgrid.__getitem__")
def dense_grid(b: Builder, key: Value) -> View:
    if not isinstance(key, tuple):
        return _line(b, key)
    lines = _lines(b, key)
    for start, stop, step in map(_bounds, key):
        if not _is_count(step):
            _require_no_negative_length(b, start, stop, step)
    shape = tuple(line.size for line in lines)
    grid = b.empty((sizes.size(len(lines)), *shape), lines[0].dtype)
    for axis, line in enumerate(lines):
        plane = grid.remap(shape, (sizes.size(axis), *AXES[: len(shape)]))
        assign(b, plane, line.remap(shape, [AXES[axis]]))
    return grid


def _pieces(b: Builder, key: Value) -> list[View]:
    """The items as arrays of one dtype, with at least one axis."""
    items = []
    for item in key if isinstance(key, tuple) else (key,):
        if isinstance(item, str):
            raise unsupported("a directive string in np.r_ or np.c_", "use np.concatenate")
        if isinstance(item, slice):
            start, stop, step = _bounds(item)
            if _is_count(step):
                count = b.call("builtins.int", b.call("builtins.abs", step))
                items.append(b.call("numpy.linspace", start, stop, count))
            else:
                items.append(b.call("numpy.arange", start, stop, step))
        else:
            items.append(item if is_number(item) else as_array(b, item))
    dtype = promoted(*items)
    return [b.call("numpy.atleast_1d", as_array(b, item, dtype)) for item in items]


@rule("numpy.r_.__getitem__")
def rows(b: Builder, key: Value) -> Value:
    return b.call("numpy.concatenate", tuple(_pieces(b, key)))


@rule("numpy.c_.__getitem__")
def columns(b: Builder, key: Value) -> Value:
    pieces = (with_axes(piece, (1,)) if piece.ndim == 1 else piece for piece in _pieces(b, key))
    return b.call("numpy.concatenate", tuple(pieces), -1)
