"""Measures what bounds CUDA kernels on this card, and how near simple kernels come to a copy.

python benchmarks/card_limits.py
"""

import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cupy
import numpy as np
from cupy import cublas
from cupyx.profiler import benchmark

import ndport

SIDE, TURNS = 8192, 15
LINE, SQUARE, CUBE = (1 << 28,), (16384, 16384), (640, 640, 640)


def elementwise(a: Any, out: Any) -> None:
    out[...] = np.maximum(a * a - a, a)


def five_points(a: Any, out: Any) -> None:
    out[1:-1, 1:-1] = 0.2 * (
        a[1:-1, 1:-1] + a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2]
    )


def rolled(a: Any, out: Any) -> None:
    out[...] = np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a


def seven_points(a: Any, out: Any) -> None:
    m = slice(1, -1)
    across = a[2:, m, m] + a[:-2, m, m] + a[m, 2:, m] + a[m, :-2, m]
    out[m, m, m] = across + a[m, m, 2:] + a[m, m, :-2] - 6 * a[m, m, m]


def dilated(a: Any, out: Any) -> None:
    across = np.maximum(a[1:-1, 2:], a[1:-1, :-2])
    out[1:-1, 1:-1] = np.maximum(np.maximum(a[2:, 1:-1], a[:-2, 1:-1]), across)


def transposed(a: Any, out: Any) -> None:
    out[...] = 2 * a.T


SWEEPS = (
    *((elementwise, LINE, dtype) for dtype in ("float64", "float32", "uint8")),
    *((five_points, SQUARE, dtype) for dtype in ("float64", "float32")),
    (rolled, SQUARE, "float64"),
    (seven_points, CUBE, "float64"),
    (dilated, SQUARE, "uint8"),
    *((transposed, SQUARE, dtype) for dtype in ("float64", "float32")),
    (transposed, (12001, 12001), "float64"),
)


def seconds(work: Callable[[], object]) -> float:
    return float(
        statistics.median(benchmark(work, name="", n_repeat=TURNS, n_warmup=3).gpu_times[0])
    )


def prepared(function: Any, shape: tuple[int, ...], dtype: str) -> Any:
    a = (100 * cupy.random.random(shape, "float32")).astype(dtype)
    out = cupy.empty_like(a)
    (call := partial(ndport.jit(function, target="cuda"), a, out))()
    return call, partial(out.data.copy_from_device_async, a.data, a.nbytes), a.nbytes


def main() -> None:
    with ThreadPoolExecutor() as pool:
        calls = list(pool.map(prepared, *zip(*SWEEPS, strict=True)))
    print("| Kernel | Shape | dtype | ms | Copy, ms | Copy, TB/s | Share |")
    print("|---|---|---|--:|--:|--:|--:|")
    for (function, shape, dtype), (call, copy, size) in zip(SWEEPS, calls, strict=True):
        ours, least = seconds(call), seconds(copy)
        figures = f"{1e3 * ours:.3f} | {1e3 * least:.3f} | {2e-12 * size / least:.2f}"
        print(f"| `{function.__name__}` | {shape} | {dtype} | {figures} | {least / ours:.0%} |")
    a, b, c = (cupy.random.uniform(-1, 1, (SIDE, SIDE)) for _ in range(3))
    # The transposes are in column order, which cuBLAS takes without a copy.
    product = seconds(lambda: cublas.gemm("N", "N", b.T, a.T, out=c.T, alpha=1.25, beta=0.75))
    print(f"dgemm of side {SIDE}: {1e3 * product:.2f} ms, {2e-12 * SIDE**3 / product:.1f} TFLOP/s")


if __name__ == "__main__":
    main()
