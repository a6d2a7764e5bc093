"""Joining, splitting, repeating and rotating arrays."""

import operator

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    implements,
    known,
    on_card,
    on_threads,
    or_else,
    refuse,
    require,
    static_axis,
    static_int,
    thread_count,
    uses_threads,
)
from ndport.translator.frontend.library.lanes import (
    along,
    flattened,
    is_sequence,
)
from ndport.translator.frontend.library.ordering.bisection import bisect
from ndport.translator.frontend.library.ordering.splitting import FEWEST_THREADS
from ndport.translator.frontend.library.python.joining import pieces

_NO_ARRAYS = "there are no arrays to join"
_SHARED_SIZE = 40_000  # elements, from which threads fill a result


@implements("numpy.vstack")
def vstack(tup: Array, *, dtype: Array = None, casting: Array = "same_kind") -> Array:
    require(len(tup) > 0, "ValueError", _NO_ARRAYS)
    if isinstance(tup, np.ndarray):
        rows = tup[:, None] if tup.ndim == 1 else tup
        merged = (
            rows if rows.ndim == 2 else rows.reshape((len(rows) * rows.shape[1], *rows.shape[2:]))
        )
        return np.array(merged, dtype)
    return np.concatenate([np.atleast_2d(each) for each in tup], dtype=dtype, casting=casting)


@implements("numpy.hstack")
def hstack(tup: Array, *, dtype: Array = None, casting: Array = "same_kind") -> Array:
    require(len(tup) > 0, "ValueError", _NO_ARRAYS)
    arrays = [np.atleast_1d(each) for each in tup]
    return np.concatenate(
        arrays, axis=0 if arrays[0].ndim == 1 else 1, dtype=dtype, casting=casting
    )


@implements("numpy.dstack")
def dstack(tup: Array) -> Array:
    return np.concatenate([np.atleast_3d(each) for each in tup], axis=2)


@implements("numpy.column_stack")
def column_stack(tup: Array) -> Array:
    require(len(tup) > 0, "ValueError", _NO_ARRAYS)
    if isinstance(tup, np.ndarray) and tup.ndim == 2:
        return tup.T.copy()
    columns = [np.atleast_2d(each).T if np.ndim(each) < 2 else each for each in tup]
    return np.concatenate(columns, axis=1)


def _depth(arrays: Array) -> int:
    return 1 + _depth(arrays[0]) if isinstance(arrays, list) else 0


def _largest_rank(arrays: Array) -> int:
    return (
        max([_largest_rank(each) for each in arrays])
        if isinstance(arrays, list)
        else np.ndim(arrays)
    )


def _assemble(arrays: Array, depth: int, rank: int) -> Array:
    if depth == 0:
        return np.asarray(arrays)[(None,) * (rank - np.ndim(arrays)) + (...,)]
    return np.concatenate([_assemble(each, depth - 1, rank) for each in arrays], axis=-depth)


@implements("numpy.block")
def block(arrays: Array) -> Array:
    depth = _depth(arrays)
    return _assemble(arrays, depth, max(depth, _largest_rank(arrays))).copy()


@implements("numpy.append")
def append(arr: Array, values: Array, axis: Array = None) -> Array:
    if axis is None:
        return np.concatenate((np.ravel(arr), np.ravel(values)))
    return np.concatenate((arr, values), axis=axis)


@implements("numpy.delete")
def delete(arr: Array, obj: Array, axis: Array = None) -> Array:
    arr, axis = flattened(arr, axis)
    length = arr.shape[axis]
    if isinstance(obj, (int, np.integer)):
        require(-length <= obj < length, "IndexError", "the position to delete is out of range")
        at = int(obj) % length
        result = np.array(arr[along(axis, slice(1, None))])
        result[along(axis, slice(at))] = arr[along(axis, slice(at))]
        return result
    kept = np.ones(length, bool)
    kept[obj] = False
    return arr[along(axis, kept)]


@implements("numpy.insert")
def insert(arr: Array, obj: Array, values: Array, axis: Array = None) -> Array:
    arr, axis = flattened(arr, axis)
    values = np.asarray(values, arr.dtype)
    widened = values[(None,) * (arr.ndim - values.ndim) + (...,)]
    if isinstance(obj, slice):
        obj = np.arange(arr.shape[axis])[obj]
    if np.ndim(obj) == 0:
        return _insert_at(arr, operator.index(obj), np.moveaxis(widened, 0, axis), axis)
    places = np.asarray(obj)
    if places.dtype.kind not in "iu" or places.ndim != 1:
        refuse("inserting at other than a vector of integers", "pass one, as np.flatnonzero gives")
    if values.ndim > 0 and len(places) == 1:  # any number of values may go to one place
        return _insert_at(arr, int(places[0]), widened, axis)
    return _insert_each(arr, places.astype(np.int64), values, axis)


def _insert_each(arr: Array, places: Array, values: Array, axis: int) -> Array:
    length, count = arr.shape[axis], len(places)
    is_inside = np.all((places >= -length) & (places <= length))
    require(is_inside, "IndexError", "a position to insert at is out of range")
    places += length * (places < 0)
    before, after = arr.shape[:axis], arr.shape[axis + 1 :]
    values = np.broadcast_to(values, (*before, count, *after))
    result = np.empty((*before, length + count, *after), arr.dtype)
    order, done = np.arange(count), 0
    if np.any(places[1:] < places[:-1]):
        order[:] = np.argsort(places)
    for number in range(count + 1):
        stop = int(places[order[number]]) if number < count else length
        for i in range(done, stop):
            result[along(axis, i + number)] = arr[along(axis, i)]
        if number < count:
            result[along(axis, stop + number)] = values[along(axis, int(order[number]))]
        done = stop
    return result


def _insert_at(arr: Array, obj: int, values: Array, axis: int) -> Array:
    length = arr.shape[axis]
    require(-length <= obj <= length, "IndexError", "the position to insert at is out of range")
    shape = (*arr.shape[:axis], values.shape[axis], *arr.shape[axis + 1 :])
    before, after = arr[along(axis, slice(obj))], arr[along(axis, slice(obj, None))]
    return np.concatenate((before, np.broadcast_to(values, shape), after), axis=axis)


@implements("numpy.array_split")
def array_split(ary: Array, indices_or_sections: Array, axis: int = 0) -> list[Array]:
    return _split(ary, indices_or_sections, static_axis(axis, ary.ndim), is_even=False)


@implements("numpy.split")
def split(ary: Array, indices_or_sections: Array, axis: int = 0) -> list[Array]:
    return _split(ary, indices_or_sections, static_axis(axis, ary.ndim), is_even=True)


def _split(ary: Array, where: Array, axis: int, is_even: bool) -> list[Array]:
    length = ary.shape[axis]

    def sections(count: Array) -> tuple[Array, Array]:
        require(count > 0, "ValueError", "the number of sections must be positive")
        if not is_even:
            return length // count, length % count
        text = "the array does not split into equal sections"
        require(length % count == 0, "ValueError", text, "use np.array_split")
        return length // count, 0

    def unrolled() -> list[Array]:
        if is_sequence(where):
            cuts = [None, *(where[n] for n in range(static_int(len(where), "the cuts"))), None]
        else:
            each, extra = sections(count := static_int(where, "the number of sections"))
            cuts = [section * each + min(section, extra) for section in range(count + 1)]
        return [ary[along(axis, slice(cuts[n], cuts[n + 1]))] for n in range(len(cuts) - 1)]

    def looped() -> list[Array]:
        if is_sequence(where):
            return pieces(ary, np.concatenate(([0], where, [length]), dtype=np.int64), axis)
        each, extra = sections(count := operator.index(where))
        numbers = np.arange(count + 1)
        return pieces(ary, numbers * each + np.minimum(numbers, extra), axis)

    return or_else(unrolled, looped)  # type: ignore[no-any-return]


@implements("numpy.hsplit")
def hsplit(ary: Array, indices_or_sections: Array) -> list[Array]:
    return split(ary, indices_or_sections, min(ary.ndim - 1, 1))


@implements("numpy.vsplit")
def vsplit(ary: Array, indices_or_sections: Array) -> list[Array]:
    require(ary.ndim >= 2, "ValueError", "vsplit needs two axes or more", "use np.split")
    return split(ary, indices_or_sections, 0)


@implements("numpy.dsplit")
def dsplit(ary: Array, indices_or_sections: Array) -> list[Array]:
    return split(ary, indices_or_sections, 2)


@implements("numpy.unstack")
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(np.moveaxis(x, axis, 0))


@implements("numpy.tile")
def tile(A: Array, reps: Array) -> Array:
    a = np.asarray(A)
    reps = tuple(reps) if is_sequence(reps) else (reps,)
    reps = (1,) * (a.ndim - len(reps)) + reps
    a = a[(None,) * (len(reps) - a.ndim) + (...,)]
    for times, length in zip(reps, a.shape, strict=True):
        require(times >= 0 or length == 0, "ValueError", "a number of repetitions is negative")
    reps = tuple(max(int(times), 0) for times in reps)
    result = np.empty(
        [times * length for times, length in zip(reps, a.shape, strict=True)], a.dtype
    )
    paired = [extent for pair in zip(reps, a.shape, strict=True) for extent in pair]
    result.reshape(paired)[...] = a[(None, slice(None)) * a.ndim]
    return result


@implements("numpy.repeat", "ndarray.repeat")
def repeat(a: Array, repeats: Array, axis: Array = None) -> Array:
    a, axis = flattened(a, axis)
    before, length, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    if not is_sequence(repeats):
        require(repeats >= 0 or length == 0, "ValueError", "the number of repeats is negative")
        repeats = max(int(repeats), 0)
        result = np.empty((*before, length * repeats, *after), a.dtype)
        result.reshape((*before, length, repeats, *after))[...] = np.expand_dims(a, axis + 1)
        return result
    repeats = np.broadcast_to(repeats, length)
    require(repeats.dtype.kind in "biu", "TypeError", "the numbers of repeats must be integers")
    require(np.all(repeats >= 0), "ValueError", "a number of repeats is negative")
    result = np.empty((*before, int(np.sum(repeats)), *after), a.dtype)
    if on_card():
        ends = np.cumsum(repeats.astype(np.int64))
        for place in range(result.shape[axis]):
            source = min(bisect(ends, place, True), length - 1)
            assume(0 <= source < length)
            result[along(axis, place)] = a[along(axis, source)]
        return result
    if uses_threads() and result.size >= _SHARED_SIZE and thread_count() >= FEWEST_THREADS:
        ends = np.cumsum(repeats, dtype=np.int64)
        for i in on_threads(range(length)):
            for place in range(int(ends[i] - np.int64(repeats[i])), int(ends[i])):
                result[along(axis, place)] = a[along(axis, i)]
        return result
    filled = 0
    for i in range(length):
        for copy in range(int(repeats[i])):
            result[along(axis, filled + copy)] = a[along(axis, i)]
        filled += int(repeats[i])
    return result


@implements("numpy.resize")
def resize(a: Array, new_shape: Array) -> Array:
    flat = np.ravel(a)
    result = np.empty(new_shape, flat.dtype)
    target = result.reshape(result.size)
    if known(len(flat) >= len(target)):
        target[:] = flat[: len(target)]
    elif len(flat) == 0:
        target[:] = 0
    else:
        for start in range(0, len(target), len(flat)):
            for i in range(min(len(flat), len(target) - start)):
                target[start + i] = flat[i]
    return result


@implements("numpy.flipud")
def flipud(m: Array) -> Array:
    return np.flip(m, 0)


@implements("numpy.fliplr")
def fliplr(m: Array) -> Array:
    return np.flip(m, 1)


@implements("numpy.rot90")
def rot90(m: Array, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    first, second = axes
    if k % 4 == 0:
        return np.asarray(m)[...]
    if k % 4 == 2:
        return np.flip(m, (first, second))
    return np.swapaxes(np.flip(m, second if k % 4 == 1 else first), first, second)


@implements("numpy.rollaxis")
def rollaxis(a: Array, axis: int, start: int = 0) -> Array:
    a = np.asarray(a)
    axis, start = static_axis(axis, a.ndim), start + a.ndim if start < 0 else start
    return np.moveaxis(a, axis, start - 1 if axis < start else start)
