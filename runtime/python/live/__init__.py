"""Turns a live function, which is one in a running program, into source for the translator."""
