"""Support for NVIDIA cards: the driver, nvcc, and arrays in a card's memory."""
