import numpy as np


def gravity(position, velocity, mass, dt, softening, steps):
    """Softened Newtonian attraction between all pairs, by kick and drift."""
    for step in range(steps):
        offset = position[None, :, :] - position[:, None, :]
        pull = mass * (np.sum(offset**2, axis=2) + softening**2) ** -1.5
        velocity += dt * np.sum(offset * pull[:, :, None], axis=1)
        position += dt * velocity
