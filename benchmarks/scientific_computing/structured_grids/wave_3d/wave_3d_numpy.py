def laplacian(p):
    """The seven-point Laplacian at the interior points, for unit spacing."""
    along_x = p[:-2, 1:-1, 1:-1] + p[2:, 1:-1, 1:-1]
    along_y = p[1:-1, :-2, 1:-1] + p[1:-1, 2:, 1:-1]
    along_z = p[1:-1, 1:-1, :-2] + p[1:-1, 1:-1, 2:]
    return along_x + along_y + along_z - 6.0 * p[1:-1, 1:-1, 1:-1]


def wave_3d(pressure, rate, speed, dt, steps):
    """Sound in a medium of varying speed, by symplectic Euler steps."""
    for step in range(steps):
        rate[1:-1, 1:-1, 1:-1] += dt * speed[1:-1, 1:-1, 1:-1] ** 2 * laplacian(pressure)
        pressure[1:-1, 1:-1, 1:-1] += dt * rate[1:-1, 1:-1, 1:-1]
