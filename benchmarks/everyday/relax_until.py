"""A time loop with a swap, edge conditions and a residual."""

import numpy as np


def kernel(p, b, limit):
    change, steps = 1.0, 0
    new = p.copy()
    while change > 1e-12 and steps < limit:
        new[1:-1, 1:-1] = 0.25 * (
            p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - b[1:-1, 1:-1]
        )
        new[:, -1] = new[:, -2]
        change = np.abs(new - p).max()
        p, new = new, p
        steps += 1
    return p, steps


def data(n):
    rng = np.random.default_rng(7)
    return rng.random((n, n)), rng.random((n, n)), 12


def calls():
    yield data(7)


def large():
    return data(1500)
