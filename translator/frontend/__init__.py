"""The evaluator: runs a kernel on symbolic values and records what it does as IR."""
