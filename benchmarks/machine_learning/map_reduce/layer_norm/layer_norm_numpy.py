import numpy as np


def layer_norm(x, gain, bias, out, eps):
    """Scale each row to mean 0 and variance 1, then apply a gain and a bias."""
    centred = x - np.mean(x, axis=1, keepdims=True)
    variance = np.mean(centred**2, axis=1, keepdims=True)
    out[:, :] = gain * centred / np.sqrt(variance + eps) + bias
