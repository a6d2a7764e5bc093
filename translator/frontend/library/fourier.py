"""`numpy.fft`, and the functions of `scipy.fft` that share its names.

SciPy's `overwrite_x` and `workers` cannot change a result.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    implements,
    known,
    require,
    static_axes,
    static_axis,
)
from ndport.translator.frontend.library.stockham import fft_lines, irfft_rows, rfft_rows

_FORWARD, _INVERSE = 1, -1


@implements("numpy.fft.fft", "scipy.fft.fft")
def fft(a, n=None, axis=-1, norm=None, *, out=None, overwrite_x=False, workers=None):
    return _deliver(_complex(a, *_one_axis(a, n, axis), norm, _FORWARD), out)


@implements("numpy.fft.ifft", "scipy.fft.ifft")
def ifft(a, n=None, axis=-1, norm=None, *, out=None, overwrite_x=False, workers=None):
    return _deliver(_complex(a, *_one_axis(a, n, axis), norm, _INVERSE), out)


@implements("numpy.fft.fft2", "scipy.fft.fft2")
def fft2(a, s=None, axes=(-2, -1), norm=None, *, out=None, overwrite_x=False, workers=None):
    return fftn(a, s, axes, norm, out=out)


@implements("numpy.fft.ifft2", "scipy.fft.ifft2")
def ifft2(a, s=None, axes=(-2, -1), norm=None, *, out=None, overwrite_x=False, workers=None):
    return ifftn(a, s, axes, norm, out=out)


@implements("numpy.fft.fftn", "scipy.fft.fftn")
def fftn(a, s=None, axes=None, norm=None, *, out=None, overwrite_x=False, workers=None):
    return _deliver(_complex(a, *_many_axes(a, s, axes), norm, _FORWARD), out)


@implements("numpy.fft.ifftn", "scipy.fft.ifftn")
def ifftn(a, s=None, axes=None, norm=None, *, out=None, overwrite_x=False, workers=None):
    return _deliver(_complex(a, *_many_axes(a, s, axes), norm, _INVERSE), out)


@implements("numpy.fft.rfft", "scipy.fft.rfft")
def rfft(a, n=None, axis=-1, norm=None, *, out=None, overwrite_x=False, workers=None):
    return _deliver(_from_real(a, *_one_axis(a, n, axis), norm, _FORWARD), out)


@implements("numpy.fft.irfft", "scipy.fft.irfft")
def irfft(a, n=None, axis=-1, norm=None, *, out=None, overwrite_x=False, workers=None):
    return _deliver(_to_real(a, *_one_axis(a, n, axis), norm, _INVERSE), out)


@implements("numpy.fft.rfft2", "scipy.fft.rfft2")
def rfft2(a, s=None, axes=(-2, -1), norm=None, *, out=None, overwrite_x=False, workers=None):
    return rfftn(a, s, axes, norm, out=out)


@implements("numpy.fft.irfft2", "scipy.fft.irfft2")
def irfft2(a, s=None, axes=(-2, -1), norm=None, *, out=None, overwrite_x=False, workers=None):
    return irfftn(a, s, axes, norm, out=out)


@implements("numpy.fft.rfftn", "scipy.fft.rfftn")
def rfftn(a, s=None, axes=None, norm=None, *, out=None, overwrite_x=False, workers=None):
    return _deliver(_from_real(a, *_many_axes(a, s, axes), norm, _FORWARD), out)


@implements("numpy.fft.irfftn", "scipy.fft.irfftn")
def irfftn(a, s=None, axes=None, norm=None, *, out=None, overwrite_x=False, workers=None):
    return _deliver(_to_real(a, *_many_axes(a, s, axes), norm, _INVERSE), out)


@implements("numpy.fft.hfft", "scipy.fft.hfft")
def hfft(a, n=None, axis=-1, norm=None):
    return _to_real(np.conj(a), *_one_axis(a, n, axis), norm, _FORWARD)


@implements("numpy.fft.ihfft", "scipy.fft.ihfft")
def ihfft(a, n=None, axis=-1, norm=None):
    return np.conj(_from_real(a, *_one_axis(a, n, axis), norm, _INVERSE))


@implements("numpy.fft.fftfreq", "scipy.fft.fftfreq")
def fftfreq(n, d=1.0):
    spacing = _frequency_step(n, d)
    k = np.arange(int(n))
    return np.where(2 * k < n, k, k - int(n)) * spacing


@implements("numpy.fft.rfftfreq", "scipy.fft.rfftfreq")
def rfftfreq(n, d=1.0):
    return _frequency_step(n, d) * np.arange(int(n) // 2 + 1)


@implements("numpy.fft.fftshift", "scipy.fft.fftshift")
def fftshift(x, axes=None):
    x = np.asarray(x)
    axes = static_axes(axes, x.ndim)
    return np.roll(x, tuple(x.shape[axis] // 2 for axis in axes), axes)


@implements("numpy.fft.ifftshift", "scipy.fft.ifftshift")
def ifftshift(x, axes=None):
    x = np.asarray(x)
    axes = static_axes(axes, x.ndim)
    return np.roll(x, tuple(-(x.shape[axis] // 2) for axis in axes), axes)


def _frequency_step(n, d):
    require(isinstance(n, (int, np.integer)), "ValueError", "n should be an integer", "use int(n)")
    return 1.0 / (n * d)


def _one_axis(a, n, axis):
    return [n], [static_axis(axis, np.ndim(a))]


def _many_axes(a, s, axes):
    """The length asked for on each transformed axis, None for the default, and those axes."""
    shape = np.shape(a)
    if axes is None:
        axes = tuple(range(0 if s is None else len(shape) - len(s), len(shape)))
    axes = [static_axis(axis, len(shape)) for axis in axes]
    if s is None:
        return [None] * len(axes), axes
    require(len(s) == len(axes), "ValueError", "`s` and `axes` differ in length", "match them")
    lengths = zip(s, axes, strict=True)
    return [shape[axis] if n is not None and n == -1 else n for n, axis in lengths], axes


def _length(n, default):
    require(
        n is None or isinstance(n, (int, np.integer)),
        "TypeError",
        "the length of an FFT must be an integer",
        "convert it with int(...)",
    )
    n = default if n is None else int(n)
    require(n >= 1, "ValueError", "invalid number of FFT data points", "pass at least one point")
    return n


def _scale(n, norm, direction):
    require(
        norm in (None, "backward", "ortho", "forward"),
        "ValueError",
        "invalid value of `norm`",
        'pass "backward", "ortho" or "forward"',
    )
    if norm == "ortho":
        return 1.0 / np.sqrt(np.float64(n))
    return 1.0 / np.float64(n) if (norm == "forward") == (direction == _FORWARD) else 1.0


def _product(extents):
    total = 1
    for extent in extents:
        total = total * extent
    return total


def _complex_dtype(a):
    return np.result_type(a.dtype, np.complex64 if a.dtype.kind in "fc" else np.complex128)


def _resized(a, axis, n, dtype):
    """A fresh copy in C order that is cut, or padded with zeros, to n points on the axis."""
    shape = (*a.shape[:axis], n, *a.shape[axis + 1 :])
    result = np.empty(shape, dtype) if known(n <= a.shape[axis]) else np.zeros(shape, dtype)
    shared = (*[slice(None)] * axis, slice(min(n, a.shape[axis])))
    result[shared] = a[shared]
    return result


def _complex(a, lengths, axes, norm, direction, is_ours=False):
    """Complex transforms along several axes. `is_ours` lets them overwrite `a`."""
    a = np.asarray(a)
    for asked, axis in reversed(list(zip(lengths, axes, strict=True))):
        n = _length(asked, a.shape[axis])
        if not (is_ours and known(n == a.shape[axis])):
            a, is_ours = _resized(a, axis, n, _complex_dtype(a)), True
        part = a.real.dtype.type
        extents = (_product(a.shape[:axis]), n, _product(a.shape[axis + 1 :]))
        fft_lines(a.reshape(a.size), *extents, part(direction), part(_scale(n, norm, direction)))
    return a


def _from_real(a, lengths, axes, norm, direction):
    a = np.asarray(a)
    require(a.dtype.kind != "c", "TypeError", "a real FFT needs real input", "pass `a.real`")
    n, axis, dtype = _length(lengths[-1], a.shape[axes[-1]]), axes[-1], _complex_dtype(a)
    lines = np.moveaxis(a, axis, -1)
    count = _product(lines.shape[:-1])
    spectrum = np.empty((*lines.shape[:-1], n // 2 + 1), dtype)
    x = _resized(lines, a.ndim - 1, n, spectrum.real.dtype)
    scale = x.dtype.type(_scale(n, norm, direction))
    rfft_rows(x.reshape(count, n), spectrum.reshape(count, n // 2 + 1), scale)
    spectrum = np.moveaxis(spectrum, -1, axis)
    return _complex(spectrum, lengths[:-1], axes[:-1], norm, direction, axis == a.ndim - 1)


def _to_real(a, lengths, axes, norm, direction):
    a = _complex(a, lengths[:-1][::-1], axes[:-1][::-1], norm, direction)
    axis = axes[-1]
    n = _length(lengths[-1], 2 * (a.shape[axis] - 1))
    spectrum = _resized(np.moveaxis(a, axis, -1), a.ndim - 1, n // 2 + 1, _complex_dtype(a))
    count = _product(spectrum.shape[:-1])
    x = np.empty((*spectrum.shape[:-1], n), spectrum.real.dtype)
    scale = x.dtype.type(_scale(n, norm, direction))
    irfft_rows(spectrum.reshape(count, n // 2 + 1), x.reshape(count, n), scale)
    return np.moveaxis(x, -1, axis)


def _deliver(result, out):
    if out is None:
        return result
    require(out.shape == result.shape, "ValueError", "`out` has the wrong shape", "leave it out")
    np.copyto(out, result)
    return out
