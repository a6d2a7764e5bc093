import numpy as np


def shortest_paths(distance):
    """Floyd and Warshall's all-pairs shortest paths, in place."""
    for via in range(distance.shape[0]):
        detour = distance[:, via, None] + distance[via, :]
        distance[:, :] = np.minimum(distance, detour)
