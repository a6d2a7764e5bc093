"""Text in, text out: runs no compiler and none of the user's code."""
