"""`scipy.ndimage` and `scipy.signal`."""
