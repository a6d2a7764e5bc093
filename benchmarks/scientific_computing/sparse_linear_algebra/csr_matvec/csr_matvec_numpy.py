import numpy as np


def csr_matvec(starts, columns, entries, x, y):
    """y = A x, for a matrix in compressed sparse rows."""
    for row in range(y.shape[0]):
        first, last = starts[row], starts[row + 1]
        y[row] = np.sum(entries[first:last] * x[columns[first:last]])
