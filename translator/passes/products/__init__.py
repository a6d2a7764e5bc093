"""Passes that find matrix products and choose how to compute them."""
