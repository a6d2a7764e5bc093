import numpy as np


def gelu(z):
    return 0.5 * z * (1.0 + np.tanh(0.7978845608028654 * (z + 0.044715 * z**3)))


def feed_forward(x, up, bias, down):
    """A transformer's two-layer block, added to its input."""
    x += gelu(x @ up.T + bias) @ down.T
