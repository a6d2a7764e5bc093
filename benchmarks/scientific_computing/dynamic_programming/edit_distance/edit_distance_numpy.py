def edit_distance(a, b, cost, M, N):
    """cost[i, j] is the fewest insertions, deletions and changes that turn a[:i] into b[:j]."""
    for j in range(N + 1):
        cost[0, j] = j
    for i in range(1, M + 1):
        cost[i, 0] = i
        for j in range(1, N + 1):
            change = 0 if a[i - 1] == b[j - 1] else 1
            cost[i, j] = min(cost[i - 1, j - 1] + change, cost[i - 1, j] + 1, cost[i, j - 1] + 1)
