"""Subscripts: integers, slices, index arrays and masks."""
