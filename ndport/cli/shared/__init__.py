"""The options and the pieces of output that several commands have."""
