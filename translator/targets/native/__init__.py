"""The back end of C, C++ and Fortran, which are printed from one program."""
