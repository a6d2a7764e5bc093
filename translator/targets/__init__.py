"""From a target-stage program to source files: legalising, naming and printing."""
