"""Uniform integers. A Generator rejects by Lemire's method, and a RandomState by a mask.

A span is the highest value less the lowest, as a uint64.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    call_shared,
    has_host,
    implements,
    known,
    procedure,
    require,
)
from ndport.translator.frontend.library.random.chunks import draw_from_each_word
from ndport.translator.frontend.library.random.engines import (
    LOW_32,
    high_product,
    host_draw,
    host_fill,
    index_below,
    is_legacy,
    next_32,
    next_64,
    require_engine,
)
from ndport.translator.frontend.library.random.sampling import are_parallel, forbid, new_array


def _mask_for(span: Array) -> Array:
    for shift in (1, 2, 4, 8, 16, 32):
        span |= span >> shift
    return span


def _narrow(source: Array, bits: int, span: Array, masked: bool) -> Array:
    """From 0 to the span, where `source()` gives so many bits, at most 32."""
    full = np.uint64(2**bits - 1)
    while True:
        if masked:
            value = source() & _mask_for(span)
            if value <= span:
                return value
        else:
            scaled = source() * (span + 1)
            if (scaled & full) > span or (scaled & full) >= (full - span) % (span + 1):
                return scaled >> bits


@procedure
def bounded_integer(g: Array, span: Array, masked: bool) -> Array:
    if span == 0:
        return span
    if span <= LOW_32:
        return _narrow(lambda: next_32(g), 32, span, masked)
    while True:
        word = next_64(g)
        if masked:
            word &= _mask_for(span)
            if word <= span:
                return word
        elif ~span == 0:
            return word
        elif word * (span + 1) > span or word * (span + 1) >= ~span % (span + 1):
            return high_product(word, span + 1)


def _bounded(g: Array, span: Array, masked: bool) -> Array:
    if has_host():
        return host_draw(g, "bounded", np.uint64, np.int64(0), span, int(masked))
    return call_shared(lambda span: bounded_integer(g, span, masked), span)


def up_to(g: Array, last: int, masked: bool) -> int:
    """An index from 0 to `last`."""
    return index_below(_bounded(g, np.int64(last).astype(np.uint64), masked), last + 1)


def fill_up_to(g: Array, indices: Array, last: int, step: int, masked: bool) -> None:
    """Fills a new array as by `up_to`, where `last` moves by `step` after each draw."""
    if has_host():
        host_fill(g, "indices", indices, last, step, int(masked))
    else:
        for at in range(len(indices)):
            indices[at] = up_to(g, last + step * at, masked)


def _in_pieces(g: Array, span: Array, dtype: Array, spare: Array) -> Array:
    """For dtypes below 32 bits, which share a draw. `spare` has its unused bits and their count."""
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize

    def piece() -> Array:
        if spare[1] == 0:
            spare[0], spare[1] = next_32(g), 32
        value = spare[0] & (2**bits - 1)
        spare[0], spare[1] = spare[0] >> bits, spare[1] - bits
        return value

    return span if span == 0 else _narrow(piece, bits, span, is_legacy(g))


def _bound(value: Array) -> Array:
    """A Python int, or an array that holds its numbers exactly."""
    if np.ndim(value) == 0:
        return int(value)
    array = np.asarray(value)
    return array if array.dtype == np.uint64 else array.astype(np.int64)


def _bits(bound: Array) -> Array:
    if np.ndim(bound):
        return bound.astype(np.uint64)
    return np.uint64(bound) if known(bound >= 0) else np.int64(bound).astype(np.uint64)


def _first_and_span(low: Array, high: Array, dtype: Array, endpoint: bool) -> tuple[Array, Array]:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    forbid(high < low if endpoint else high <= low, "low > high" if endpoint else "low >= high")
    last = high if endpoint else high - 1
    if dtype != np.int64:
        forbid(low < least, "low is out of bounds for " + dtype.name)
    if dtype.itemsize < 8 or (dtype == np.int64 and _may_pass_int64(last)):
        forbid(last > most, "high is out of bounds for " + dtype.name)
    return _bits(low), _bits(last) - _bits(low)


def _may_pass_int64(bound: Array) -> bool:
    return bound.dtype == np.uint64 if np.ndim(bound) else known(bound // 2 >= 2**62)


def _element(x: Array, shape: Array, at: Array) -> Array:
    return np.broadcast_to(x, shape)[at] if np.ndim(x) else x


@implements("Generator.integers")
def integers(
    g: Array,
    low: Array,
    high: Array = None,
    size: Array = None,
    dtype: Array = np.int64,
    endpoint: bool = False,
) -> Array:
    require_engine(g)
    kind = np.dtype(dtype)
    require(kind.kind in "biu", "TypeError", "unsupported dtype for integers", "use np.int64")
    low, high = (0, _bound(low)) if high is None else (_bound(low), _bound(high))
    are_scalars, spare = np.ndim(low) == 0 and np.ndim(high) == 0, np.zeros(2, np.uint64)

    def one(first: Array, span: Array) -> Array:
        if kind.itemsize < 4:
            return (first + _in_pieces(g, span, kind, spare)).astype(kind)
        return (first + _bounded(g, span, is_legacy(g))).astype(kind)

    if are_scalars and size is None:
        number = one(*_first_and_span(low, high, kind, endpoint))
        return number.item() if dtype is int or dtype is bool else number
    drawn = new_array(size, (low, high), kind)
    if size is None or drawn.size > 0:
        first, span = _first_and_span(low, high, kind, endpoint)
        if are_scalars and has_host():
            host_fill(g, "bounded", drawn, first, span, int(is_legacy(g)))
        elif are_scalars and kind.itemsize >= 4 and are_parallel(g, drawn):
            line = np.empty(drawn.size, np.uint64)
            draw_from_each_word(g, _bounded, (span, False), line, bool(span <= LOW_32))
            drawn[...] = (first + line.reshape(drawn.shape)).astype(kind)
        else:
            for at in np.ndindex(drawn.shape):
                drawn[at] = one(_element(first, drawn.shape, at), _element(span, drawn.shape, at))
    return drawn


@implements("RandomState.randint")
def randint(
    g: Array, low: Array, high: Array = None, size: Array = None, dtype: Array = int
) -> Array:
    return integers(g, low, high, size, dtype)
