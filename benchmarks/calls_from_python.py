"""Measures `ndport.jit` beside Numba: the cost of a call, and the time to a first result.

python benchmarks/calls_from_python.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

import ndport

CALLS, TURNS, STARTS = 20_000, 15, 5
PROGRAM = """
import numpy as np
import {module}

@{decorator}
def smooth(u, alpha, steps):
    for _ in range(steps):
        lap = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4.0 * u[1:-1, 1:-1]
        u[1:-1, 1:-1] += alpha * lap
    return u.sum()

assert smooth(np.ones((50, 50)), 0.1, 3) == 2500
"""


def add_into(a: Any, b: Any, out: Any) -> None:
    for i in range(len(out)):
        out[i] = a[i] + b[i]


def add_three(a: Any, b: Any, c: Any) -> Any:
    return a + b + c


def through_cffi(function: Callable[..., Any], arguments: list[Any]) -> Callable[..., Any]:
    os.environ["NDPORT_SHIM"] = "0"
    jitted = ndport.jit(function)
    jitted(*arguments)
    del os.environ["NDPORT_SHIM"]
    return jitted


def nanoseconds_a_call(function: Callable[..., Any]) -> dict[str, float]:
    """The best turn of each. They take turns, so that drift hits all alike."""
    a, b, c = arrays = [np.ones(8) for _ in range(3)]
    rivals = {
        "ndport": ndport.jit(function),
        "numba": numba.njit(function),
        "ndport, cffi": through_cffi(function, arrays),
    }
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(TURNS):
        for name, rival in rivals.items():
            calls = CALLS // 20 if "cffi" in name else CALLS
            scope = {"f": rival, "a": a, "b": b, "c": c}
            seconds = timeit.timeit("f(a, b, c)", "f(a, b, c)", globals=scope, number=calls)
            best[name] = min(best[name], seconds / calls * 1e9)
    return best


def seconds_to_result(module: str, decorator: str) -> list[float]:
    """Of a whole process: with an empty cache, then with a full one. Each is a median."""
    times: list[list[float]] = [[], []]
    for _ in range(STARTS):
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "program.py")
            script.write_text(PROGRAM.format(module=module, decorator=decorator))
            env = os.environ | dict.fromkeys(("NDPORT_CACHE_DIR", "NUMBA_CACHE_DIR"), folder)
            for samples in times:
                start = time.perf_counter()
                subprocess.run([sys.executable, script], env=env, check=True)
                samples.append(time.perf_counter() - start)
    return list(map(statistics.median, times))


def main() -> None:
    for function in (add_into, add_three):
        best = nanoseconds_a_call(function)
        figures = ", ".join(f"{name} {value:.0f} ns" for name, value in best.items())
        print(f"{function.__name__}: {figures}; ratio {best['ndport'] / best['numba']:.2f}")
    for module, decorator in (("ndport", "ndport.jit"), ("numba", "numba.njit(cache=True)")):
        cold, cached = seconds_to_result(module, decorator)
        print(f"first result, {module}: {cold:.2f} s cold, {cached:.2f} s cached")


if __name__ == "__main__":
    main()
