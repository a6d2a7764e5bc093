"""The printer of Fortran."""
