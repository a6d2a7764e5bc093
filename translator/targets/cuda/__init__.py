"""The printer of CUDA C++: the C++ one, with kernels, launches and device memory."""
