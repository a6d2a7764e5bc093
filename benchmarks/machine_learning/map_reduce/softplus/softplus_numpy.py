import numpy as np


def softplus(x, out, sharpness):
    """log(1 + exp(s x)) / s. Each sign has the form that cannot overflow."""
    z = sharpness * x
    smooth = np.empty_like(z)
    rising = z > 0.0
    smooth[rising] = z[rising] + np.log(1.0 + np.exp(-z[rising]))
    smooth[~rising] = np.log(1.0 + np.exp(z[~rising]))
    out[:] = smooth / sharpness
