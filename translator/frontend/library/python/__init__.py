"""Python's own functions and containers. Their integers are the user's, so they are all tested."""
