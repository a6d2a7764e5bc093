"""Python's statements, expressions, calls and imports, evaluated on symbolic values."""
