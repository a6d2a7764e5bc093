"""Rewrites a recursive function as a loop over a stack, where no procedure can stand for it."""
