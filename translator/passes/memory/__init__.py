"""Passes that decide where temporaries live."""
