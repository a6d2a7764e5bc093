"""Several translated kernels as one library, with its build files, tests and Python package."""
