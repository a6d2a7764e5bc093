"""The command line. Each command has a file, with its options and what it prints.

`--help` imports every command, so they import the runtime only inside their functions.
"""
