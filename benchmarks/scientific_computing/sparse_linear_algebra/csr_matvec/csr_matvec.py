import numpy as np


def initialize(M, N, NNZ, rng):
    lengths = np.bincount(rng.integers(0, M, NNZ), minlength=M)
    return np.concatenate(([0], np.cumsum(lengths))), rng.integers(0, N, NNZ, dtype=np.int32)
