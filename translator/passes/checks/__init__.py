"""Passes that make run-time checks cheap."""
