"""Passes that change how sizes and bounds are written, and no value."""
