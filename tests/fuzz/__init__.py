"""Differential fuzzing: random kernels in NumPy against their translations."""
