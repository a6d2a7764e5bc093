import numpy as np


def column_diffusion(q, kappa, dt):
    """One implicit step of vertical diffusion: a tridiagonal solve in every column."""
    levels = q.shape[2]
    upper = np.empty_like(q)
    pivot = 1.0 + 2.0 * dt * kappa[:, :, 0]
    upper[:, :, 0] = -dt * kappa[:, :, 0] / pivot
    q[:, :, 0] /= pivot
    # Eliminate downwards, then substitute upwards.
    for k in range(1, levels):
        coupling = -dt * kappa[:, :, k]
        pivot = 1.0 - 2.0 * coupling - coupling * upper[:, :, k - 1]
        upper[:, :, k] = coupling / pivot
        q[:, :, k] = (q[:, :, k] - coupling * q[:, :, k - 1]) / pivot
    for k in range(levels - 2, -1, -1):
        q[:, :, k] -= upper[:, :, k] * q[:, :, k + 1]
