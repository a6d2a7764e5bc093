import numpy as np


def relax(u, alpha, mode):
    change = alpha * (u[2:] + u[:-2] - 2 * u[1:-1])
    u[1:-1] += change
    return np.abs(change).max() if mode == "max" else change.sum(), change


def call_relax(u_2, alpha):
    return relax(u_2.transpose(1, 0), alpha, "max")
