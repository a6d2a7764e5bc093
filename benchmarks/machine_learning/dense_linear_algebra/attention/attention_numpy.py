import numpy as np


def attention(queries, keys, values, out):
    """In each head, every token takes a mean of the values, weighted by how well keys match."""
    match = queries @ np.swapaxes(keys, 2, 3) / np.sqrt(queries.shape[3])
    weights = np.exp(match - match.max(axis=3, keepdims=True))
    out[:] = (weights / weights.sum(axis=3, keepdims=True)) @ values
