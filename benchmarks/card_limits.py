"""Measures what bounds CUDA kernels on this card: a plain copy, and a call of cuBLAS alone.

python benchmarks/card_limits.py
"""

import statistics
from collections.abc import Callable

import cupy
from cupy import cublas
from cupyx.profiler import benchmark

SIDE, TURNS = 8192, 15


def seconds(work: Callable[[], object]) -> float:
    return float(statistics.median(benchmark(work, n_repeat=TURNS, n_warmup=3).gpu_times[0]))


def main() -> None:
    a, b, c = (cupy.random.uniform(-1, 1, (SIDE, SIDE)) for _ in range(3))
    copy = seconds(lambda: c.data.copy_from_device_async(a.data, a.nbytes))
    print(f"copy of {SIDE} x {SIDE}: {1e3 * copy:.3f} ms, {2e-12 * a.nbytes / copy:.2f} TB/s")
    # The transposes are in column order, which cuBLAS takes without a copy.
    product = seconds(lambda: cublas.gemm("N", "N", b.T, a.T, out=c.T, alpha=1.25, beta=0.75))
    print(f"dgemm of side {SIDE}: {1e3 * product:.2f} ms, {2e-12 * SIDE**3 / product:.1f} TFLOP/s")


if __name__ == "__main__":
    main()
