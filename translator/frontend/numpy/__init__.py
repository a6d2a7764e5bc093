"""One rule for each primitive NumPy function, by family."""
