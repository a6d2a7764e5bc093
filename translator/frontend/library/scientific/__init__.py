"""The smaller packages of SciPy: distances, quadrature, splines, roots and statistics."""
