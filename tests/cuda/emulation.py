"""Where the emulator is: headers and a driver with which the processor stands in for a card."""

from pathlib import Path

EMULATOR = Path(__file__).parent / "emulator"
NVCC = EMULATOR / "nvcc"
VERSION = "CUDA emulator"  # what it answers to --version
