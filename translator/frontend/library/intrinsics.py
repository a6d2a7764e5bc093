"""What library functions may use beyond NumPy.

The evaluator never runs these bodies: a call stands for the rule "intrinsics.<name>". They say
what each one means, and let a library module be imported and debugged as plain Python.
"""

import builtins
import operator
from collections import namedtuple
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

Array: TypeAlias = Any  # anything that NumPy takes for an array, a number too
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Function: TypeAlias = Callable[..., Any]
Decorated = TypeVar("Decorated", bound=Function)


def implements(*names: str, attribute: bool = False) -> Callable[[Decorated], Decorated]:
    """Marks the function that stands for these dotted names."""
    return lambda function: function


def procedure(function: Decorated) -> Decorated:
    """Marks a function that is printed once and called, rather than inlined."""
    return function


def call_shared(function: Function, *args: Array) -> Array:
    """Calls a procedure with its numbers hidden from the prover, so that calls share one body."""
    return function(*args)


def named(number: int) -> int:
    """The integer in a variable. Otherwise its formula is printed at each use."""
    return number


def instance(cls: type, fields: dict[str, Any]) -> Any:
    """An object with these attributes, made without `__init__`."""
    made: Any = object.__new__(cls)
    vars(made).update(fields)
    return made


def lent(label: str, value: Any) -> Any:
    """Marks what stands for an object, a list or a dict of the caller's."""
    return value


def original(number: int, matrix: Array) -> Array:
    """Marks a sparse matrix of the caller's, who knows it by this number."""
    return matrix


def outcome(result: Any) -> Any:
    """The result, with which the caller also gets the changes to what it has lent."""
    return result


def unchanging(container: Array) -> Array:
    """The container, object or array, which the kernel may no longer change."""
    return container


def of_program(label: str, container: Array) -> Array:
    """The same for a global's list or dict. A caller gets back the global's own."""
    return container


def passed(container: Array) -> Array:
    """The same for an argument's list or dict, which the kernel may not return either."""
    return container


def require(
    condition: Array,
    exception: str,
    text: str,
    rewrite: str = "change the arguments so that this cannot happen",
) -> None:
    """NumPy raises the exception of this name unless the condition holds."""
    if not condition:
        raise (getattr(builtins, exception, None) or getattr(np.linalg, exception))(text)


def assume(condition: Array) -> None:
    """Tells the prover something that the algorithm guarantees."""
    assert condition


def known(condition: Array) -> bool:
    """Whether the condition is proved at translation time. Both answers must give equal results."""
    return bool(condition)


def hoped(condition: Array) -> bool:
    """As `known`, but the condition may also become a guard of the usual version."""
    return bool(condition)


def guarded(condition: Array) -> bool:
    """As `hoped`, but only where a call that fails the guard gets a translation of its own."""
    return bool(condition)


def assign_where(target: Array, source: Array, mask: Array) -> None:
    """Stores only the chosen elements, in the order that NumPy takes."""
    np.copyto(target, source, "unsafe", mask)


def static_axis(axis: Array, ndim: int) -> int:
    """An axis as a constant in `range(ndim)`."""
    return normalize_axis_index(axis, ndim)


def static_axes(axes: Array, ndim: int) -> tuple[int, ...]:
    """One axis or several as a tuple of distinct constants; None means all."""
    return tuple(range(ndim)) if axes is None else normalize_axis_tuple(axes, ndim)


def static_int(value: Array, what: str) -> int:
    """An integer that must be known at translation time."""
    return operator.index(value)


def refuse(what: str, rewrite: str) -> NoReturn:
    """Refuses the kernel: "<what> is not supported"."""
    raise NotImplementedError(f"{what} is not supported: {rewrite}")


def record(kind: str, is_tuple: bool = False, **fields: Array) -> Array:
    """An object with these fields, whose other attributes are the functions `<kind>.<name>`."""
    return namedtuple(kind, fields)(**fields)


def event_setting(event: Function, name: str) -> Array:
    """The attribute `terminal` or `direction` of a plain function, and 0 if it has none."""
    return getattr(event, name, 0) or 0


def kind_of(value: object) -> str | None:
    """The kind of a record, and None for any other value."""
    return type(value).__name__ if hasattr(value, "_fields") else None


def as_matrix(a: Array, family: str) -> Array:
    """A dense result of a sparse matrix of this family: "matrix", "array" or "either"."""
    return np.asmatrix(a) if family == "matrix" else a


def complex_of(real: Array, imag: Array) -> Array:
    """The complex number with these parts, which are NumPy floats of one dtype."""
    return np.result_type(real, 1j).type(complex(real, imag))


def primitive(name: str, *numbers: Array) -> Array:
    """An operation of the IR, for one that no function of NumPy stands for."""
    raise NotImplementedError(f"{name} can be called only from translated code")


def scipy_from(version: str) -> bool:
    """As `numpy_from`, without the slow import."""
    from importlib import metadata

    return np.lib.NumpyVersion(metadata.version("scipy")) >= version


def numpy_from(version: str) -> bool:
    """Whether the installed NumPy is this version or a later one."""
    return np.lib.NumpyVersion(np.__version__) >= version


def uses_blas() -> bool:
    """Whether the output may call BLAS and LAPACK."""
    return False


def lapack(routine: str, *args: Array) -> None:
    """Calls a BLAS or LAPACK subroutine.

    A leading "?" in its name stands for the type letter of the first array. Strings are flags,
    integers, which must fit, become int32, and an array, which must be contiguous and not empty,
    becomes the address of its first element.
    """
    raise NotImplementedError(f"{routine} can be called only from translated code")


def has_host() -> bool:
    """Whether the output may call NumPy's own routines: under `jit` and `load`, on the CPU."""
    return False


def host(routine: str, *args: Array, takes_gil: bool = False) -> None:
    """Calls a routine of `templates/python/host/`, for the dtype of the first array.

    Arguments are passed as by `lapack`, but integers become int64. Threads may call a routine that
    does not take the GIL, and it must keep to the row of each array that it is given.
    """
    raise NotImplementedError(f"{routine} can be called only from translated code")


def uses_threads() -> bool:
    """Whether the output may have OpenMP's threads."""
    return False


def thread_count() -> int:
    """How many threads a loop may use. Ask only where `uses_threads`."""
    return 1


def on_threads(trips: range) -> range:
    """For a loop whose trips are independent, where no analysis would see that.

    Use it only where `uses_threads`.
    """
    return trips


def on_card() -> bool:
    """Whether the output is CUDA, where a serial algorithm would get one slow thread."""
    return False


def cub(routine: str, *args: Array) -> None:
    """Calls a routine of `templates/cuda/libraries.cu.j2`. Arguments are as for `host`."""
    raise NotImplementedError(f"{routine} can be called only from translated code")


def float_bits(x: Array) -> Array:
    """The bits of NumPy floats, as signed integers of the same width."""
    return x.view(f"i{x.dtype.itemsize}")


def in_c_order(a: Array) -> bool:
    """As `hoped`, for the condition that the array is C-contiguous."""
    return bool(a.flags.c_contiguous)


def fills_buffer(a: Array) -> bool:
    """Whether the array is known to be all of its memory, axis for axis.

    A procedure can then flatten it without a copy.
    """
    return bool(a.flags.c_contiguous)


def ziggurat(distribution: str, dtype: type) -> tuple[Array, Array, Array]:
    """NumPy's tables for "normal" or "exponential": each layer's inner bound, width and height."""
    raise NotImplementedError("the tables can be read only by translated code")


def special_function(name: str, *arrays: Array) -> Array:
    """Maps the function "special.<name>" of float64 numbers over arrays, which it broadcasts."""
    raise NotImplementedError(f"{name} can be called only from translated code")


def in_memory(items: list[Any], *examples: Any) -> None:
    """The list must be one whose length the run decides, and take such items."""


def stored(items: list[Any]) -> list[Any]:
    """A new list, as one that a run-time index can reach."""
    return items


def swap(items: list[Any], first: int, second: int) -> None:
    """Exchanges two items, whose positions are in range and not negative."""
    items[first], items[second] = items[second], items[first]


def truncate(items: list[Any], count: int) -> None:
    """Keeps the first `count` items, of at least as many."""
    del items[count:]


def prepend(items: list[Any], item: Any) -> None:
    """In constant time, on average."""
    items.insert(0, item)


def extent_of(items: list[Any]) -> tuple[int, int]:
    """Where a list in memory starts, and its length."""
    return 0, len(items)


def are_numbers(items: list[Any]) -> bool:
    """Whether it is a list of run-time length that is kept as one array of numbers."""
    return all(isinstance(item, int | float | np.number) for item in items)


def hash_of(key: Any) -> Array:
    return np.uint64(hash(key) % 2**64)


def structured(names: tuple[str, ...], axes: tuple[None, ...], fields: tuple[Array, ...]) -> Array:
    """The structured array that has these fields, and an item of `axes` for each axis."""
    kinds = [
        (x, each.dtype, each.shape[len(axes) :]) for x, each in zip(names, fields, strict=True)
    ]
    array = np.empty(fields[0].shape[: len(axes)], kinds)
    for name, field in zip(names, fields, strict=True):
        array[name] = field
    return array


def fields_of(dtype: DType) -> tuple[tuple[str, DType, Shape], ...]:
    return tuple((name, dtype[name].base, dtype[name].shape) for name in dtype.names or ())


def or_else(unrolled: Callable[[], Any], looped: Callable[[], Any]) -> Any:
    """The first, unless it needs to know what only the run can tell."""
    return unrolled()


def string(codes: Array) -> Any:
    return "".join(map(chr, codes.tolist()))


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4").astype(np.int32)


def made_for(items: list[Any], make: Callable[[], Any]) -> Any:
    """What `make` gives, which is about to join the list."""
    return make()


def originals(label: str, containers: list[Any]) -> list[Any]:
    """Marks what stands for many lists or dicts of the caller's, who gets back those themselves."""
    return containers


def watched(label: str, cls: type, names: tuple[str, ...], objects: list[Any]) -> list[Any]:
    """Marks what stands for many objects of the caller's, who gets back their new attributes."""
    return objects
