"""The smaller packages of SciPy: distances, quadrature, cosine transforms and statistics."""
