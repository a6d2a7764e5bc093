"""Everything that runs: compilers, generated code, and the user's NumPy beside it."""
