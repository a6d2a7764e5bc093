"""The capture file, and its use as the inputs and the right answer of a kernel."""
