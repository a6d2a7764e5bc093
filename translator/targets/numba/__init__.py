"""The Numba sibling: compiled loops behind a plain Python function with the kernel's signature."""
