"""Measures where a kernel's time goes: by loop nest, and with hardware counters."""
