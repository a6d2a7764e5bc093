"""Reads the program that the printers read, to describe it and to instrument it."""
