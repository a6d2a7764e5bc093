"""ndport: NumPy kernels as readable C, C++ and Fortran."""

__version__ = "0.1.0"
