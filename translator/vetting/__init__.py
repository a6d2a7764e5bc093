"""Rules that a kernel should keep although it would translate without them."""
