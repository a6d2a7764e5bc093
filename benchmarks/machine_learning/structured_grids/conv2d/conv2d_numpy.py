import numpy as np


def conv2d(images, filters, bias, out, H, W, K):
    """Convolution without padding, channels last, followed by a rectifier."""
    out[:] = bias
    for dy in range(K):
        for dx in range(K):
            out += images[:, dy : dy + H - K + 1, dx : dx + W - K + 1, :] @ filters[dy, dx]
    out[:] = np.maximum(out, 0.0)
