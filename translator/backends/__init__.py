"""For each family of targets, the way from a signature to its files: one module, with `build`."""
