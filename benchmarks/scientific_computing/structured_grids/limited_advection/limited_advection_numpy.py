import numpy as np


def minmod(left, right):
    """The gentler of two slopes, or none at a peak."""
    return np.where(left * right > 0.0, np.where(np.abs(left) < np.abs(right), left, right), 0.0)


def limited_advection(q, out, courant_x, courant_y):
    """One upwind step with limited slopes: a chain of temporaries, each read at an offset."""
    rise_x = q[1:, 2:-2, :] - q[:-1, 2:-2, :]
    rise_y = q[2:-2, 1:, :] - q[2:-2, :-1, :]
    face_x = q[1:-2, 2:-2, :] + 0.5 * (1.0 - courant_x) * minmod(rise_x[:-2], rise_x[1:-1])
    face_y = q[2:-2, 1:-2, :] + 0.5 * (1.0 - courant_y) * minmod(rise_y[:, :-2], rise_y[:, 1:-1])
    loss = courant_x * (face_x[1:] - face_x[:-1]) + courant_y * (face_y[:, 1:] - face_y[:, :-1])
    out[:] = q[2:-2, 2:-2, :] - loss
