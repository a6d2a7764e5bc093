"""The recursive filters of `scipy.signal`, in transposed direct form II."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
    static_axis,
)
from ndport.translator.frontend.library.lanes import as_lanes, from_lanes


def _floats(*arrays: Array) -> list[Array]:
    """In their common dtype."""
    dtype = np.result_type(*[np.asarray(each).dtype for each in arrays])
    return [np.asarray(each, dtype if dtype.kind in "fc" else np.float64) for each in arrays]


def _normalised(b: Array, a: Array) -> tuple[Array, Array]:
    """Of one length, and with a[0] = 1."""
    b, a = np.atleast_1d(b), np.atleast_1d(a)
    require(b.ndim == a.ndim == 1, "ValueError", "the coefficients must have one axis")
    require(len(b) > 0 and len(a) > 0, "ValueError", "there are no coefficients")
    require(a[0] != 0, "ValueError", "the first coefficient of the denominator is 0")
    length = max(len(a), len(b))
    return np.pad(b / a[0], (0, length - len(b))), np.pad(a / a[0], (0, length - len(a)))


@procedure
def recur(b: Array, a: Array, lanes: Array, states: Array) -> None:
    """Filters each row in place, and advances its state."""
    order = states.shape[1]
    for row in range(len(lanes)):
        for i in range(lanes.shape[1]):
            x = lanes[row, i]
            lanes[row, i] = y = states[row, 0] + b[0] * x
            for k in range(1, order):
                states[row, k - 1] = states[row, k] + b[k] * x - a[k] * y
            states[row, order - 1] = b[order] * x - a[order] * y


@procedure
def recur_twice(b: Array, a: Array, lanes: Array, states: Array) -> None:
    """As `recur` up to order 2, with the state in variables."""
    is_second = states.shape[1] > 1
    b0, b1, b2 = b[0], b[1], b[-1] * is_second
    a1, a2 = a[1], a[-1] * is_second
    for row in range(len(lanes)):
        near, far = states[row, 0], states[row, -1] * is_second
        for i in range(lanes.shape[1]):
            x = lanes[row, i]
            lanes[row, i] = y = near + b0 * x
            near = far + b1 * x - a1 * y
            if is_second:
                far = b2 * x - a2 * y
        states[row, -1], states[row, 0] = far, near


def _run(b: Array, a: Array, lanes: Array, states: Array) -> None:
    if len(b) == 1:
        lanes *= b[0]
    elif len(b) <= 3:
        recur_twice(b, a, lanes, states)
    else:
        recur(b, a, lanes, states)


@implements("scipy.signal.lfilter")
def lfilter(b: Array, a: Array, x: Array, axis: int = -1, zi: Array = None) -> Array:
    b, a, x = _floats(b, a, x, x if zi is None else zi)[:3]
    axis, is_finite_response = static_axis(axis, x.ndim), np.size(a) == 1
    lanes, outer = as_lanes(x, (axis,))
    b, a = _normalised(b, a)
    states = np.zeros((len(lanes), len(b) - 1), x.dtype)
    if zi is not None:
        zi = np.asarray(zi)
        fits = zi.ndim == x.ndim and zi.shape[axis] == len(b) - 1
        require(fits, "ValueError", "unexpected shape for zi")
        states.reshape((*outer, len(b) - 1))[...] = np.moveaxis(zi, axis, -1)
    if is_finite_response and x.size > 0:
        for row in range(len(lanes)):
            full = np.convolve(lanes[row], b)
            full[: len(b) - 1] += states[row]
            lanes[row], states[row] = full[: lanes.shape[1]], full[lanes.shape[1] :]
    else:
        _run(b, a, lanes, states)
    y = from_lanes(lanes, outer, axis)
    return y if zi is None else (y, from_lanes(states, outer, axis))


def _steady_state(b: Array, a: Array) -> Array:
    """For an input of ones."""
    require(np.sum(a) != 0, "ValueError", "a filter with a pole at 1 has no steady state")
    return np.cumsum((b - np.sum(b) / np.sum(a) * a)[:0:-1])[::-1].copy()


@implements("scipy.signal.lfilter_zi")
def lfilter_zi(b: Array, a: Array) -> Array:
    return _steady_state(*_normalised(*_floats(b, a)))


def _sections(sos: Array) -> Array:
    sos = np.atleast_2d(sos)
    require(sos.ndim == 2 and sos.shape[1] == 6, "ValueError", "sos must have the shape (n, 6)")
    require(np.all(sos[:, 3] == 1), "ValueError", "sos[:, 3] should be all ones")
    return sos


@procedure
def cascade(sos: Array, lanes: Array, states: Array) -> None:
    """Two sections run side by side, since each waits for its own last result."""
    for row in range(len(lanes)):
        for first in range(0, len(sos) - 1, 2):
            c, d = [[sos[first + j, k] for k in (0, 1, 2, 4, 5)] for j in (0, 1)]
            p, q = states[first, row, 0], states[first, row, 1]
            r, s = states[first + 1, row, 0], states[first + 1, row, 1]
            for i in range(lanes.shape[1]):
                x, p, q = _section(c, lanes[row, i], p, q)
                lanes[row, i], r, s = _section(d, x, r, s)
            states[first, row, 0], states[first, row, 1] = p, q
            states[first + 1, row, 0], states[first + 1, row, 1] = r, s
    if len(sos) % 2 == 1:
        recur_twice(sos[-1, :3], sos[-1, 3:], lanes, states[-1])


def _section(c: list[Array], x: Array, near: Array, far: Array) -> tuple[Array, Array, Array]:
    y = c[0] * x + near
    return y, c[1] * x + far - c[3] * y, c[2] * x - c[4] * y


@implements("scipy.signal.sosfilt")
def sosfilt(sos: Array, x: Array, axis: int = -1, zi: Array = None) -> Array:
    sos, x = _floats(_sections(sos), x, x if zi is None else zi)[:2]
    axis = static_axis(axis, x.ndim)
    lanes, outer = as_lanes(x, (axis,))
    states = np.zeros((len(sos), len(lanes), 2), x.dtype)
    final = np.moveaxis(states.reshape((len(sos), *outer, 2)), -1, axis + 1)
    if zi is not None:
        require(np.shape(zi) == final.shape, "ValueError", "invalid shape for zi")
        final[...] = zi
    cascade(sos, lanes, states)
    y = from_lanes(lanes, outer, axis)
    return y if zi is None else (y, final)


@implements("scipy.signal.sosfilt_zi")
def sosfilt_zi(sos: Array) -> Array:
    (sos,) = _floats(sos)
    require(sos.ndim == 2 and sos.shape[1] == 6, "ValueError", "sos must have the shape (n, 6)")
    states, gain = np.empty((len(sos), 2), sos.dtype), sos.dtype.type(1)
    for k in range(len(sos)):
        states[k] = gain * lfilter_zi(sos[k, :3], sos[k, 3:])
        gain *= np.sum(sos[k, :3]) / np.sum(sos[k, 3:])
    return states


def _there_and_back(run: Array, x: Array, axis: int, padtype: Array, edge: int) -> Array:
    """`run` filters rows in place, from the steady state for their first elements."""
    require(padtype in ("odd", "even", "constant", None), "ValueError", "unknown padtype")
    axis, edge = static_axis(axis, x.ndim), 0 if padtype is None else max(edge, 0)
    require(x.shape[axis] > edge, "ValueError", "the input must be longer than padlen")
    rows, outer = as_lanes(x, (axis,))
    length = rows.shape[1]
    lanes = np.pad(rows, ((0, 0), (edge, edge)), "edge" if padtype == "constant" else "reflect")
    if padtype == "odd":
        lanes[:, :edge] = 2 * rows[:, :1] - lanes[:, :edge]
        lanes[:, edge + length :] = 2 * rows[:, -1:] - lanes[:, edge + length :]
    run(lanes)
    backwards = lanes[:, ::-1].copy()
    run(backwards)
    rows[...] = backwards[:, ::-1][:, edge : edge + length]
    return from_lanes(rows, outer, axis)


@implements("scipy.signal.filtfilt")
def filtfilt(
    b: Array,
    a: Array,
    x: Array,
    axis: int = -1,
    padtype: Array = "odd",
    padlen: Array = None,
    method: str = "pad",
) -> Array:
    if method != "pad":
        refuse("this method of filtfilt", "leave `method` out")
    b, a, x = _floats(b, a, x)
    b, a = _normalised(b, a)
    steady = _steady_state(b, a)

    def run(lanes: Array) -> None:
        _run(b, a, lanes, lanes[:, :1] * steady)

    return _there_and_back(run, x, axis, padtype, 3 * len(b) if padlen is None else padlen)


@implements("scipy.signal.sosfiltfilt")
def sosfiltfilt(
    sos: Array, x: Array, axis: int = -1, padtype: Array = "odd", padlen: Array = None
) -> Array:
    sos, x = _floats(_sections(sos), x)
    steady = sosfilt_zi(sos)
    taps = 2 * len(sos) + 1 - min(int(np.sum(sos[:, 2] == 0)), int(np.sum(sos[:, 5] == 0)))

    def run(lanes: Array) -> None:
        cascade(sos, lanes, steady[:, None] * lanes[None, :, :1])

    return _there_and_back(run, x, axis, padtype, 3 * taps if padlen is None else padlen)
