def gemm(alpha, beta, C, A, B):
    """General matrix product: C becomes alpha A B + beta C."""
    C[:, :] = alpha * (A @ B) + beta * C
