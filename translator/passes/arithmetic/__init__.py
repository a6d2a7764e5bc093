"""Passes that make scalar arithmetic cheaper or more accurate."""
