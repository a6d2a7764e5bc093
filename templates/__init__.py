"""File skeletons, support routines and reserved names of the target languages."""
