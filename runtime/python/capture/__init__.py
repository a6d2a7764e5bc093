"""Records one call of a running program, and gives it back as data for kernels."""
