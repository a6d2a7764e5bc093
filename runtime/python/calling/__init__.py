"""Calling translated kernels from Python: `ndport.jit` and `ndport.load`."""
