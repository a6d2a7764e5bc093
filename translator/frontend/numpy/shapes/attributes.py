"""The attributes of arrays and numbers, and the functions that read them."""

from dataclasses import replace
from typing import Literal

from ndport.translator.frontend.core.builder import Builder, Measured
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Record,
    Shape,
    Value,
    View,
    describe,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
    python_int,
    scalar,
)
from ndport.translator.frontend.numpy.indexing.keys import is_integer
from ndport.translator.frontend.numpy.operands.arguments import as_array, as_axes, unwrap
from ndport.translator.frontend.numpy.operands.assignment import assign
from ndport.translator.frontend.numpy.operands.strides import permuted, strides, transposed
from ndport.translator.frontend.numpy.shapes.reshape import regrouped
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import INT, DType
from ndport.translator.ir.facts import compare


def _shape(b: Builder, a: Value) -> Shape:
    return () if is_number(a) else as_array(b, a).shape


@rule("numpy.shape")
@rule("ndarray.shape", attribute=True)
def shape(b: Builder, a: Value) -> tuple[Value, ...]:
    return tuple(map(python_int, _shape(b, a)))


@rule("numpy.ndim")
@rule("ndarray.ndim", attribute=True)
def ndim(b: Builder, a: Value) -> int:
    return 0 if a is None else len(_shape(b, a))


@rule("numpy.size")
@rule("ndarray.size", attribute=True)
def size(b: Builder, a: Value, axis: Value = None) -> Value:
    extents = _shape(b, a)
    return python_int(sizes.mul(*(extents[k] for k in as_axes(b, axis, len(extents)))))


@rule("ndarray.dtype", attribute=True)
def dtype(b: Builder, a: Value) -> DType:
    return dtype_of(a)


@rule("ndarray.itemsize", attribute=True)
def itemsize(b: Builder, a: Value) -> int:
    return dtype_of(a).itemsize


@rule("ndarray.nbytes", attribute=True)
def nbytes(b: Builder, a: Value) -> Value:
    return python_int(sizes.mul(dtype_of(a).itemsize, *_shape(b, a)))


@rule("ndarray.strides", attribute=True)
def byte_strides(b: Builder, a: Value) -> tuple[Value, ...]:
    view = as_array(b, a)
    b.emit(Measured(view.buffer, None, b.place))
    return tuple(python_int(sizes.mul(stride, view.dtype.itemsize)) for stride in strides(view))


@rule("ndarray.T", attribute=True)
def reversed_axes(b: Builder, a: Value) -> Value:
    return a if is_number(a) else transposed(a)


@rule("numpy.matrix_transpose", "numpy.linalg.matrix_transpose")
@rule("ndarray.mT", attribute=True)
def matrix_transpose(b: Builder, x: Value, /) -> View:
    view = as_array(b, x)
    if view.ndim < 2:
        raise invalid("ValueError", "a matrix transpose needs two axes", "add one with [:, None]")
    return permuted(view, (*range(view.ndim - 2), view.ndim - 1, view.ndim - 2))


def _part(b: Builder, value: Value, name: Literal["real", "imag"]) -> Value:
    if isinstance(value, int | float | complex):
        return getattr(value, name)
    if is_number(value):
        number, weak = expr_of(value), is_weak(value)
        if number.dtype.kind == "c":
            return scalar(ops.op(name, number), weak)
        if weak and number.dtype.kind == "b":
            number = ops.cast(number, INT)
        return scalar(number if name == "real" else ops.const(0, number.dtype), weak)
    view = as_array(b, value)
    if view.dtype.kind == "c":
        return replace(view, part=name)
    if name == "real":
        return view
    zeros = b.tabulate(view.shape, lambda _: ops.const(0, view.dtype))
    return replace(zeros, writeable=False)


@rule("numpy.real")
@rule("ndarray.real", attribute=True)
def real(b: Builder, val: Value) -> Value:
    return _part(b, val, "real")


@rule("numpy.imag")
@rule("ndarray.imag", attribute=True)
def imag(b: Builder, val: Value) -> Value:
    return _part(b, val, "imag")


@rule("ndarray.__setattr__")
def set_attribute(b: Builder, a: Value, name: str, value: Value, /) -> None:
    if not isinstance(a, View):
        raise invalid("AttributeError", f"{describe(a)} cannot be changed", "make a new number")
    if name in ("real", "imag"):
        assign(b, _part(b, a, "real" if name == "real" else "imag"), value)
    elif name == "flat":
        set_flat(b, flat(b, a), slice(None), value)
    else:
        rewrite = "write a = a.reshape(...)" if name == "shape" else "make a new array instead"
        raise unsupported(f"assigning to an array's .{name}", rewrite)


@rule("ndarray.flat", attribute=True)
def flat(b: Builder, a: Value) -> Record:
    """Its one field reaches the array's own elements, even where no strides could."""
    view = as_array(b, a)
    return Record("flatiter", ("_elements",), (regrouped(b, view, (view.size,)),))


@rule("flatiter.__getitem__")
def get_flat(b: Builder, iterator: Record, key: Value, /) -> Value:
    result = b.call("operator.getitem", iterator.values[0], key)
    return unwrap(b, b.copy(result)) if isinstance(result, View) else result


@rule("flatiter.__setitem__")
def set_flat(b: Builder, iterator: Record, key: Value, value: Value, /) -> None:
    """The values are used in turn, from the first again if they run out."""
    (elements,) = iterator.values
    if not is_number(value) and not is_integer(key):
        source = b.call("ndarray.flatten", as_array(b, value, elements.dtype))
        wanted = b.call("operator.getitem", elements, key).shape
        if not b.facts.at_most(sizes.mul(*wanted), source.size):
            with b.when(compare("ge", source.size, 1)):  # with no values, nothing is stored
                repeated = b.tabulate(
                    wanted,
                    lambda at: source.read([sizes.mod(sizes.flat_index(wanted, at), source.size)]),
                )
                b.call("operator.setitem", elements, key, repeated)
            return
        value = b.tabulate(wanted, lambda at: source.read([sizes.flat_index(wanted, at)]))
    b.call("operator.setitem", elements, key, value)


@rule("flatiter.copy")
def copy_flat(b: Builder, iterator: Record, /) -> View:
    return b.copy(iterator.values[0])
