"""Python's arguments as those of the C ABI, and its outputs as Python's results."""
