"""One command a file, named after it. Each imports its heavy parts only when it runs."""
