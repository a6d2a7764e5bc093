"""ndport: NumPy kernels as readable C, C++ and Fortran."""
