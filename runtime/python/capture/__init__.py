"""Records one call of a running program, as a capture file and a kernel folder."""
