def clipped_energy(signal, energy, clipped, limit, N):
    """The sum of squares of a signal that saturates at +-limit, and how often it does."""
    total = 0.0
    count = 0
    for i in range(N):
        level = abs(signal[i])
        if level > limit:
            level = limit
            count += 1
        total += level * level
    energy[0] = total
    clipped[0] = count
