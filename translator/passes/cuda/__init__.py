"""The passes that only the CUDA target runs."""
