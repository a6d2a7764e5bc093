"""NumPy's random numbers, draw for draw."""
