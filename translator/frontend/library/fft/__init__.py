"""`numpy.fft` and `scipy.fft`."""
