"""The memory of lists and objects whose contents the run decides."""
