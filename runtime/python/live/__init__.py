"""From a function in a running program, and one call of it, to what the translator takes."""
