def ridge_gradient(A, b, x, gradient, penalty):
    """Gradient of |A x - b|^2 / 2 + penalty |x|^2 / 2."""
    residual = A @ x - b
    gradient[:] = A.T @ residual + penalty * x
