"""Searching the optimiser's choices, and keeping what was found."""
