"""Composite functions, written in NumPy and translated like user code."""
