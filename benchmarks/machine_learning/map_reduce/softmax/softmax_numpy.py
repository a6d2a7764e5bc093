import numpy as np


def softmax(logits, out):
    """Each row of logits as probabilities."""
    # Subtracting the row's maximum keeps exp from overflowing.
    weights = np.exp(logits - np.max(logits, axis=1, keepdims=True))
    out[:, :] = weights / np.sum(weights, axis=1, keepdims=True)
