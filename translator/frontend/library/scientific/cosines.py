"""The discrete cosine and sine transforms of `scipy.fft`, by way of Fourier's."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    require,
    static_axes,
    static_int,
)

_ROOT_2 = 1.4142135623730951
_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}
_INVERSE_NORMS = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}
_FINE = 64  # turns that come from one table


@procedure
def turns(count: int, angle: float) -> Array:
    """exp(i k angle), as products from two short tables."""
    fine = np.exp(1j * angle * np.arange(min(count, _FINE)))
    result = np.empty(count, complex)
    for start in range(0, count, _FINE):
        coarse = np.exp(1j * np.float64(angle * start))
        for k in range(min(_FINE, count - start)):
            result[start + k] = coarse * fine[k]
    return result


def _turns(x: Array, count: int, angle: float) -> Array:
    return turns(count, angle).astype(np.result_type(x.dtype, np.complex64), copy=False)


def _cosine(x: Array, kind: int, is_orthogonal: bool) -> Array:
    """Along the last axis, unscaled. It may change x. Types 2 and 3 are Makhoul's."""
    n = x.shape[-1]
    half, y = (n + 1) // 2, np.empty(x.shape, x.dtype)
    ends = {1: (0, -1), 2: (0,), 3: (0,), 4: ()}[kind] if is_orthogonal else ()
    for end in ends if kind != 2 else ():
        x[..., end] *= _ROOT_2
    if kind == 1:
        require(n > 1, "RuntimeError", "a cosine transform of type 1 needs two points")
        y[...] = np.fft.rfft(np.concatenate((x, x[..., -2:0:-1]), -1)).real
    elif kind == 2:
        y[..., :half], y[..., half:] = x[..., ::2], x[..., 1::2][..., ::-1]
        z = np.fft.rfft(y) * (2 * _turns(x, n // 2 + 1, -np.pi / 2 / n))
        y[..., : n // 2 + 1], y[..., n // 2 + 1 :] = z.real, -z.imag[..., 1:half][..., ::-1]
    elif kind == 3:
        z = x[..., : n // 2 + 1].astype(np.result_type(x.dtype, np.complex64))
        z.imag[..., 1:] = -x[..., half:][..., ::-1]
        v = np.fft.irfft(z * _turns(x, n // 2 + 1, np.pi / 2 / n), n, norm="forward")
        y[..., ::2], y[..., 1::2] = v[..., :half], v[..., half:][..., ::-1]
    else:
        turn = _turns(x, n, -np.pi / 2 / n)
        y[...] = 2 * (np.fft.fft(x * turn, 2 * n)[..., :n] * turn * np.exp(-0.25j * np.pi / n)).real
    for end in ends if kind != 3 else ():
        y[..., end] /= _ROOT_2
    return y


def _sine(x: Array, kind: int, is_orthogonal: bool) -> Array:
    n = x.shape[-1]
    if kind == 1:
        odd = np.zeros((*x.shape[:-1], 2 * n + 2), x.dtype)
        odd[..., 1 : n + 1], odd[..., n + 2 :] = -x, x[..., ::-1]
        return np.fft.rfft(odd).imag[..., 1 : n + 1]
    if kind == 2:
        x[..., 1::2] *= -1
        return _cosine(x, kind, is_orthogonal)[..., ::-1]
    y = _cosine(x[..., ::-1], kind, is_orthogonal)
    y[..., 1::2] *= -1
    return y


def _transform(x: Array, is_sine: bool, kind: int, n: Array, axis: int, norm: Array) -> Array:
    x = np.asarray(x)
    if x.dtype.kind == "c":
        real = _transform(x.real, is_sine, kind, n, axis, norm)
        return real + 1j * _transform(x.imag, is_sine, kind, n, axis, norm)
    lanes = np.moveaxis(x, axis, -1).astype(x.dtype if x.dtype.kind == "f" else float, order="C")
    if n is not None:
        require(n > 0, "ValueError", "the number of points must be positive")
        kept = lanes[..., :n]
        lanes = np.zeros((*kept.shape[:-1], n), kept.dtype)
        lanes[..., : kept.shape[-1]] = kept
    require(lanes.shape[-1] > 0, "ValueError", "the number of points must be positive")
    y = (_sine if is_sine else _cosine)(lanes, kind, norm == "ortho")
    period = 2.0 * (lanes.shape[-1] + (0 if kind != 1 else 1 if is_sine else -1))
    if norm in ("ortho", "forward"):
        y = y * (period**-0.5 if norm == "ortho" else 1 / period)
    return np.moveaxis(y, -1, axis).copy()


def _each_axis(
    x: Array, is_sine: bool, is_inverse: bool, kind: int, s: Array, axes: Array, norm: Array
) -> Array:
    kind = static_int(kind, "the type of the transform")
    require(kind in _INVERSE_TYPES and norm in _INVERSE_NORMS, "ValueError", "invalid type or norm")
    if is_inverse:
        kind, norm = _INVERSE_TYPES[kind], _INVERSE_NORMS[norm]
    rank = np.ndim(x)
    chosen = static_axes(axes, rank)[rank - len(s) if axes is None and s is not None else 0 :]
    for axis, n in zip(chosen, (None,) * len(chosen) if s is None else s, strict=True):
        x = _transform(x, is_sine, kind, n, axis, norm)
    return x


@implements("scipy.fft.next_fast_len")
def next_fast_len(target: int, real: bool = False) -> int:
    require(target >= 0, "ValueError", "the target length is negative")
    return smooth_length(int(target), 5 if real else 11)


@procedure
def smooth_length(target: int, largest: int) -> int:
    """The least length from the target on with no greater prime factor."""
    length = target
    while length > largest:
        rest = length
        for factor in (2, 3, 5, 7, 11):
            while factor <= largest and rest % factor == 0:
                rest //= factor
        if rest == 1:
            break
        length += 1
    return length


@implements("scipy.fft.dct", "scipy.fftpack.dct")
def dct(
    x: Array,
    type: int = 2,
    n: Array = None,
    axis: int = -1,
    norm: Array = None,
    overwrite_x: bool = False,
    workers: Array = None,
) -> Array:
    return _each_axis(x, False, False, type, (n,), axis, norm)


@implements("scipy.fft.dctn")
def dctn(
    x: Array,
    type: int = 2,
    s: Array = None,
    axes: Array = None,
    norm: Array = None,
    overwrite_x: bool = False,
    workers: Array = None,
) -> Array:
    return _each_axis(x, False, False, type, s, axes, norm)


@implements("scipy.fft.idct")
def idct(
    x: Array,
    type: int = 2,
    n: Array = None,
    axis: int = -1,
    norm: Array = None,
    overwrite_x: bool = False,
    workers: Array = None,
) -> Array:
    return _each_axis(x, False, True, type, (n,), axis, norm)


@implements("scipy.fft.idctn")
def idctn(
    x: Array,
    type: int = 2,
    s: Array = None,
    axes: Array = None,
    norm: Array = None,
    overwrite_x: bool = False,
    workers: Array = None,
) -> Array:
    return _each_axis(x, False, True, type, s, axes, norm)


@implements("scipy.fftpack.idct")
def legacy_idct(
    x: Array, type: int = 2, n: Array = None, axis: int = -1, norm: Array = None
) -> Array:
    return idct(x, type, n, axis, "forward" if norm is None else norm)


@implements("scipy.fft.dst", "scipy.fftpack.dst")
def dst(
    x: Array,
    type: int = 2,
    n: Array = None,
    axis: int = -1,
    norm: Array = None,
    overwrite_x: bool = False,
    workers: Array = None,
) -> Array:
    return _each_axis(x, True, False, type, (n,), axis, norm)


@implements("scipy.fft.dstn")
def dstn(
    x: Array,
    type: int = 2,
    s: Array = None,
    axes: Array = None,
    norm: Array = None,
    overwrite_x: bool = False,
    workers: Array = None,
) -> Array:
    return _each_axis(x, True, False, type, s, axes, norm)


@implements("scipy.fft.idst")
def idst(
    x: Array,
    type: int = 2,
    n: Array = None,
    axis: int = -1,
    norm: Array = None,
    overwrite_x: bool = False,
    workers: Array = None,
) -> Array:
    return _each_axis(x, True, True, type, (n,), axis, norm)


@implements("scipy.fft.idstn")
def idstn(
    x: Array,
    type: int = 2,
    s: Array = None,
    axes: Array = None,
    norm: Array = None,
    overwrite_x: bool = False,
    workers: Array = None,
) -> Array:
    return _each_axis(x, True, True, type, s, axes, norm)


@implements("scipy.fftpack.idst")
def legacy_idst(
    x: Array, type: int = 2, n: Array = None, axis: int = -1, norm: Array = None
) -> Array:
    return idst(x, type, n, axis, "forward" if norm is None else norm)
