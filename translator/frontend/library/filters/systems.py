"""Linear systems, as tuples of matrices or of a numerator and a denominator."""

import numpy as np
import scipy.linalg

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require

_IMPLICIT_SHARES = {
    "bilinear": 0.5,
    "tustin": 0.5,
    "euler": 0.0,
    "forward_diff": 0.0,
    "backward_diff": 1.0,
}


@implements("scipy.signal.cont2discrete")
def cont2discrete(system: Array, dt: Array, method: str = "zoh") -> tuple[Array, ...]:
    is_plain = len(system) == 4 and all(isinstance(x, np.ndarray) and x.ndim == 2 for x in system)
    if not is_plain or (method != "zoh" and method not in _IMPLICIT_SHARES):
        refuse("this system or `method`", 'pass four 2-D arrays, with "zoh" or "bilinear"')
    (a, b, c, d), n = system, len(system[0])
    if method == "zoh":
        whole = np.vstack((np.hstack((a, b)), np.zeros((b.shape[1], n + b.shape[1]))))
        moved = scipy.linalg.expm(dt * whole)
        return moved[:n, :n], moved[:n, n:], c, d, dt
    share = _IMPLICIT_SHARES[method]
    inverse = scipy.linalg.inv(np.eye(n) - share * dt * a)
    step, inputs = inverse @ (np.eye(n) + (1 - share) * dt * a), inverse @ (dt * b)
    return step, inputs, c @ inverse, d + share * (c @ inputs), dt


@implements("scipy.signal.dlsim")
def dlsim(system: Array, u: Array, *, x0: Array = None) -> tuple[Array, ...]:
    if len(system) != 5 or any(np.ndim(x) != 2 or np.iscomplexobj(x) for x in system[:4]):
        refuse("this system", "pass four real 2-D arrays, and the step")
    (a, b, c, d), u = [np.asarray(x) for x in system[:4]], np.asarray(u)
    u = u[:, None] if u.ndim == 1 else u
    require(len(u) > 0, "IndexError", "there are no inputs")
    fits = a.shape == (len(b), c.shape[1]) and d.shape == (len(c), b.shape[1])
    require(fits, "ValueError", "the matrices do not fit")
    states = np.zeros((len(u), len(a)))
    states[0] = 0.0 if x0 is None else x0
    for k in range(1, len(u)):
        states[k] = a @ states[k - 1] + b @ u[k - 1]
    return np.linspace(0.0, (len(u) - 1) * system[4], len(u)), states @ c.T + u @ d.T, states


def _ratio(num: Array, den: Array) -> tuple[Array, Array]:
    """Of one length, and with a denominator that starts with 1."""
    if np.ndim(num) > 1 or np.ndim(den) != 1 or np.iscomplexobj(num) or np.iscomplexobj(den):
        refuse("such a transfer function", "pass two real vectors")
    top, bottom = np.atleast_1d(num).astype(np.float64), np.asarray(den, np.float64)
    is_plain = len(bottom) > 1 and len(top) <= len(bottom) and bottom[0] != 0
    require(is_plain, "NotImplementedError", "it is compiled for a proper ratio that has poles")
    top = top / bottom[0]
    is_clear = np.all((top == 0) | (np.abs(top) > 1e-14))  # SciPy drops smaller leading terms
    require(is_clear, "NotImplementedError", "it is compiled for terms of 0 or above 1e-14")
    return np.pad(top, (len(bottom) - len(top), 0)), bottom / bottom[0]


@implements("scipy.signal.tf2ss")
def tf2ss(num: Array, den: Array) -> tuple[Array, ...]:
    top, bottom = _ratio(num, den)
    a = np.eye(len(bottom) - 1, k=-1)
    a[0] = -bottom[1:]
    return a, np.eye(len(a), 1), (top[1:] - top[0] * bottom[1:])[None], top[None, :1].copy()


def _matrices(system: Array) -> Array:
    if len(system) == 2:
        return tf2ss(*system)
    if len(system) != 4 or any(np.iscomplexobj(x) for x in system):
        refuse("this system", "pass a numerator and a denominator, or four real matrices")
    a, b, c, d = [np.atleast_2d(x).astype(np.float64) for x in system]
    fits = a.shape == (len(b), len(b)) == (c.shape[1],) * 2 and d.shape == (len(c), b.shape[1])
    require(fits, "NotImplementedError", "it is compiled for four matrices that fit each other")
    return a, b, c, d


@implements("scipy.signal.lsim")
def lsim(system: Array, U: Array, T: Array, X0: Array = None, interp: bool = True) -> Array:
    if U is None or np.ndim(U) == 0:
        refuse("lsim without an array of inputs", "pass np.zeros(len(T))")
    (a, b, c, d), t, u = _matrices(system), np.asarray(T), np.asarray(U, np.float64)
    u, (n, m) = u[:, None] if u.ndim == 1 else u, b.shape
    require(t.ndim == 1 and u.shape == (len(t), m), "ValueError", "U does not fit T or the system")
    require(len(t) > 1 and t[0] == 0, "NotImplementedError", "lsim is compiled for times from 0")
    require(np.allclose(np.diff(t), t[1]), "ValueError", "the times are not equally spaced")
    # The input and its rise over a step become further states.
    whole = np.zeros((n + 2 * m, n + 2 * m))
    whole[:n, :n], whole[:n, n : n + m], whole[n : n + m, n + m :] = a * t[1], b * t[1], np.eye(m)
    moved, states = scipy.linalg.expm(whole)[:n], np.zeros((len(t), n))
    pushes = u[:-1] @ moved[:, n : n + m].T
    if interp:
        pushes += np.diff(u, axis=0) @ moved[:, n + m :].T
    states[0] = 0.0 if X0 is None else X0
    for k in range(1, len(t)):
        states[k] = moved[:, :n] @ states[k - 1] + pushes[k - 1]
    outputs = states @ c.T + u @ d.T
    return t, outputs[:, 0] if len(c) == 1 else outputs, states[:, 0] if n == 1 else states


@implements("scipy.signal.step")
def step(system: Array, X0: Array = None, *, T: Array) -> tuple[Array, Array]:
    t, y, _ = lsim(system, np.ones(len(T)), T, X0, False)
    return t, y


@implements("scipy.signal.bode")
def bode(system: Array, w: Array) -> tuple[Array, Array, Array]:
    if len(system) != 2 or np.ndim(w) != 1:
        refuse("this call of bode", "pass a numerator and a denominator, and the frequencies")
    (top, bottom), w = _ratio(*system), np.asarray(w)
    response = np.polyval(top, 1j * w) / np.polyval(bottom, 1j * w)
    return w, 20.0 * np.log10(np.abs(response)), np.unwrap(np.angle(response)) * 180.0 / np.pi
