"""Linear systems in state space, as tuples of matrices."""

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
