"""Writes the random kernels, and the data that they are called with."""
