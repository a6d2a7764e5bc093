"""Passes on whole-array statements, up to their expansion into loops."""
