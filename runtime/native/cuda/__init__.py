"""What running on an NVIDIA card takes: the driver, nvcc, and arrays in its memory."""
