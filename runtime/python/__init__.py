"""What runs inside the user's own Python process: `jit`, `load` and `capture`."""
