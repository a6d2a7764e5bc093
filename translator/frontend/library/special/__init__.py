"""`scipy.special`, as functions of float64 numbers. `numpy/arithmetic/special.py` maps them."""
