"""Stands in for `numpyto`, the translator that HPCAgent-Bench's harness runs and imports."""
