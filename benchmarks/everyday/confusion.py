"""Counts of boolean expressions."""

import numpy as np


def kernel(truth, guess):
    return (
        np.count_nonzero(truth & guess),
        np.count_nonzero(truth & ~guess),
        np.count_nonzero(~truth & guess),
    )


def data(n):
    rng = np.random.default_rng(7)
    return rng.random(n) < 0.5, rng.random(n) < 0.5


def calls():
    yield data(50)


def large():
    return data(10_000_000)
