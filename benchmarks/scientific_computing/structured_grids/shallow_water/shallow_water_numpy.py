def shallow_water(level, east, north, gravity, depth, dt, steps):
    """Linear waves on a staggered grid: three sweeps a step. Speeds at the walls stay fixed."""
    for step in range(steps):
        east[:, 1:-1] -= gravity * dt * (level[:, 1:] - level[:, :-1])
        north[1:-1, :] -= gravity * dt * (level[1:, :] - level[:-1, :])
        level -= depth * dt * (east[:, 1:] - east[:, :-1] + north[1:, :] - north[:-1, :])
