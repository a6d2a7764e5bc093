"""Rules for Python's operators, built-ins and standard library."""
