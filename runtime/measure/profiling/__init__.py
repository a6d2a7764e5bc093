"""Where a kernel's time goes."""
