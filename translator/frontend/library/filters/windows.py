"""`scipy.signal.windows`. Each is a function of positions from -1 to 1."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    refuse,
    require,
)


def _window(length: int, is_symmetric: bool, shape: Function) -> Array:
    require(length >= 0, "ValueError", "the window's length is negative")
    span = max(length - int(is_symmetric), 1)
    return np.where(length == 1, 1.0, shape((2.0 * np.arange(length) - span) / span))


def _cosines(length: int, is_symmetric: bool, *weights: float) -> Array:
    def shape(x: Array) -> Array:
        return sum([weight * np.cos(k * np.pi * x) for k, weight in enumerate(weights)])

    return _window(length, is_symmetric, shape)


@implements("scipy.signal.windows.boxcar")
def boxcar(M: int, sym: bool = True) -> Array:
    return _cosines(M, sym, 1.0)


@implements("scipy.signal.windows.hann")
def hann(M: int, sym: bool = True) -> Array:
    return _cosines(M, sym, 0.5, 0.5)


@implements("scipy.signal.windows.hamming")
def hamming(M: int, sym: bool = True) -> Array:
    return _cosines(M, sym, 0.54, 0.46)


@implements("scipy.signal.windows.blackman")
def blackman(M: int, sym: bool = True) -> Array:
    return _cosines(M, sym, 0.42, 0.5, 0.08)


@implements("scipy.signal.windows.blackmanharris")
def blackmanharris(M: int, sym: bool = True) -> Array:
    return _cosines(M, sym, 0.35875, 0.48829, 0.14128, 0.01168)


@implements("scipy.signal.windows.nuttall")
def nuttall(M: int, sym: bool = True) -> Array:
    return _cosines(M, sym, 0.3635819, 0.4891775, 0.1365995, 0.0106411)


@implements("scipy.signal.windows.flattop")
def flattop(M: int, sym: bool = True) -> Array:
    return _cosines(M, sym, 0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368)


@implements("scipy.signal.windows.bartlett")
def bartlett(M: int, sym: bool = True) -> Array:
    return _window(M, sym, lambda x: 1 - np.abs(x))


@implements("scipy.signal.windows.gaussian")
def gaussian(M: int, std: Array, sym: bool = True) -> Array:
    return _window(M, sym, lambda x: np.exp(-0.125 * (x * (M - int(sym)) / std) ** 2))


@implements("scipy.signal.windows.kaiser")
def kaiser(M: int, beta: Array, sym: bool = True) -> Array:
    peak = special.i0(np.float64(beta))
    return _window(M, sym, lambda x: special.i0(beta * np.sqrt((1 - x) * (1 + x))) / peak)


@implements("scipy.signal.windows.tukey")
def tukey(M: int, alpha: Array = 0.5, sym: bool = True) -> Array:
    taper = np.minimum(np.float64(alpha), 1.0)

    def shape(x: Array) -> Array:
        depth = 1 - np.abs(x)
        return np.where(depth < taper, 0.5 - 0.5 * np.cos(np.pi * depth / taper), 1.0)

    return _window(M, sym, shape)


@implements("scipy.signal.windows.triang")
def triang(M: int, sym: bool = True) -> Array:
    span = M - int(sym)
    return _window(M, sym, lambda x: 1 - np.abs(x) * span / max(span + 2 - span % 2, 1))


@implements("scipy.signal.windows.cosine")
def cosine(M: int, sym: bool = True) -> Array:
    span = M - int(sym)
    return _window(M, sym, lambda x: np.cos(np.pi / 2 * x * span / max(span + 1, 1)))


@implements("scipy.signal.windows.lanczos")
def lanczos(M: int, *, sym: bool = True) -> Array:
    return _window(M, sym, np.sinc)


@implements("scipy.signal.windows.parzen")
def parzen(M: int, sym: bool = True) -> Array:
    def shape(x: Array) -> Array:
        r = np.abs(x) * (M - int(sym)) / max(M + 1 - int(sym), 1)
        return np.where(r <= 0.5, 1 - 6 * r * r * (1 - r), 2 * (1 - r) ** 3)

    return _window(M, sym, shape)


@implements("scipy.signal.windows.general_hamming")
def general_hamming(M: int, alpha: Array, sym: bool = True) -> Array:
    return _cosines(M, sym, alpha, 1 - alpha)


@implements("numpy.kaiser")
def numpy_kaiser(M: int, beta: Array) -> Array:
    return kaiser(max(M, 0), beta)


@implements("numpy.i0")
def i0(x: Array) -> Array:
    x = np.asarray(x)
    return np.asarray(special.i0(x if x.dtype.kind in "fc" else x.astype(np.float64)))


_WINDOWS: dict[str, Function] = {
    "boxcar": boxcar,
    "hann": hann,
    "hamming": hamming,
    "blackman": blackman,
    "blackmanharris": blackmanharris,
    "nuttall": nuttall,
    "flattop": flattop,
    "bartlett": bartlett,
    "gaussian": gaussian,
    "kaiser": kaiser,
    "tukey": tukey,
    "triang": triang,
    "cosine": cosine,
    "lanczos": lanczos,
    "parzen": parzen,
    "general_hamming": general_hamming,
}


@implements("scipy.signal.get_window", "scipy.signal.windows.get_window")
def get_window(window: Array, Nx: int, fftbins: bool = True) -> Array:
    name, *parameters = window if isinstance(window, tuple) else (window,)
    if not isinstance(name, str) or name not in _WINDOWS:
        refuse("this window", "compute the window as an array")
    require(Nx > 0, "ValueError", "the window's length must be positive")
    return _WINDOWS[name](Nx, *parameters, sym=not fftbins)


@implements("scipy.signal.windows.exponential")
def exponential(M: int, *, tau: Array = 1.0, sym: bool = True) -> Array:
    return _window(M, sym, lambda x: np.exp(-0.5 * np.abs(x) * (M - int(sym)) / tau))


@implements("scipy.signal.windows.general_gaussian")
def general_gaussian(M: int, p: Array, sig: Array, sym: bool = True) -> Array:
    return _window(
        M, sym, lambda x: np.exp(-0.5 * np.abs(0.5 * x * (M - int(sym)) / sig) ** (2 * p))
    )
