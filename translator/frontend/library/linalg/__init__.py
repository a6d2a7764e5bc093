"""`numpy.linalg` and `scipy.linalg`."""
