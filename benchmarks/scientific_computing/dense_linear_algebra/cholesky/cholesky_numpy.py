import numpy as np


def cholesky(A, L):
    """The lower triangular L with L L^T = A, one row at a time."""
    L[:, :] = 0.0
    for row in range(A.shape[0]):
        for col in range(row):
            L[row, col] = (A[row, col] - L[row, :col] @ L[col, :col]) / L[col, col]
        L[row, row] = np.sqrt(A[row, row] - L[row, :row] @ L[row, :row])
