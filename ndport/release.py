"""The release number. It is not in `__init__`, so that modules below the API can import it."""

__version__ = "0.1.0"
