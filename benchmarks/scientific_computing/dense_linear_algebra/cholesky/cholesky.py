import numpy as np


def initialize(N, rng, datatype=np.float64):
    factor = rng.standard_normal((N, N))
    return (factor @ factor.T + N * np.eye(N)).astype(datatype)
