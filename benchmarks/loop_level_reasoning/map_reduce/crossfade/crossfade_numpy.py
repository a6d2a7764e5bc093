def crossfade(track, other, share, N):
    """Blend another track into this one, sample by sample. Only memory limits its speed."""
    for i in range(N):
        track[i] += share[i] * (other[i] - track[i])
