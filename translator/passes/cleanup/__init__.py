"""Passes that remove needless statements and variables. They run several times."""
