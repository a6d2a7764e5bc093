"""Rewrites from the array stage to the target stage, listed in `pipeline`."""
