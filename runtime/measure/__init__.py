"""Timing, profiling and tuning. docs/bench.md describes how calls are timed."""
