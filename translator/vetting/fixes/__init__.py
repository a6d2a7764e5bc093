"""The rewrites of `check --fix`. Each gives the same bits in NumPy, or it is not made."""
