"""Python's unbounded integers in 64 bits: the exact result, or `OverflowError`."""
