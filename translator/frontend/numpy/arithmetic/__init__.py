"""Ufuncs, reductions and products."""
