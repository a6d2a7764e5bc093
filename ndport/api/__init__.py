"""The Python API. Its names are public only as attributes of `ndport`."""
