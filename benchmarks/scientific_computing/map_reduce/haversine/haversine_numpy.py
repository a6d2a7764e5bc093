import numpy as np


def haversine(latitude, longitude, legs, radius):
    """The great-circle length of each leg of a track. Angles are in radians."""
    north = np.sin(0.5 * (latitude[1:] - latitude[:-1]))
    east = np.sin(0.5 * (longitude[1:] - longitude[:-1]))
    h = north**2 + np.cos(latitude[:-1]) * np.cos(latitude[1:]) * east**2
    legs[:] = 2.0 * radius * np.arctan2(np.sqrt(h), np.sqrt(1.0 - h))
