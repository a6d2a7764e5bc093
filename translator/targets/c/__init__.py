"""The printers of C and C++."""
