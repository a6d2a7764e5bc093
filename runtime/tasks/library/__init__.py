"""`library`: several kernels as one library, which builds, tests and installs without ndport."""
