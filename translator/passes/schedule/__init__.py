"""Passes that reorder loops for caches, vector units and threads."""
