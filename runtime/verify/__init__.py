"""Runs generated code beside NumPy, and decides whether the answers agree."""
