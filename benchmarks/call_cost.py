"""Measures `ndport.jit` beside Numba and NumPy: the cost of a call, and the time to a first result.

It prints the tables of "Speed of a call" in docs/python.md.

python benchmarks/call_cost.py [small] [large] [first]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

import ndport

TURNS, TURN_SECONDS, STARTS = 25, 0.004, 5
GAIN, WEIGHTS = 2.0, np.linspace(0, 1, 8)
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


class Case(NamedTuple):
    """A function, and calls of it as `f` on the names that `data` gives."""

    title: str
    function: Callable[..., Any]
    calls: str  # separated by semicolons
    has_numba: bool = True


def add_into(a: Any, b: Any, out: Any) -> None:
    for i in range(len(out)):
        out[i] = a[i] + b[i]


def relax(a: Any, steps: int) -> None:
    for _ in range(steps):
        a[1:-1] = 0.5 * (a[:-2] + a[2:])


def affine(a: Any, gain: float = 2.0, shift: float = 0.0) -> Any:
    return gain * a + shift


def negate(a: Any) -> None:
    a *= -1.0


def reduce(a: Any, how: str, mask: Any) -> Any:
    return a.sum() if how == "sum" and mask is None else a.max()


SMALL = (
    Case("Two numbers, to a number", lambda x, n: x * n + 1, "f(0.5, 3)"),
    Case("Three arrays, one written in a loop", add_into, "f(a, b, c)"),
    Case("An array and a count of steps", relax, "f(c, 2)"),
    Case("Three arrays, to an array", lambda a, b, c: a + b + c, "f(a, b, c)"),
    Case("An array and a NumPy scalar, to a scalar", lambda a, x: a.sum() * x, "f(a, scalar)"),
    Case("A keyword and a default", affine, "f(a, shift=1.0)"),
    Case("A matrix in Fortran order", affine, "f(turned, 2.0, 1.0)"),
    Case("A strided view", affine, "f(strided, 2.0, 1.0)"),
    Case("A strided view that is written", negate, "f(strided)"),
    Case("A tuple of arrays", lambda pair: pair[0] * pair[1], "f((a, b))"),
    Case("A dict of numbers", lambda a, s: a * s["gain"] - s["loss"], "f(a, settings)", False),
    Case("A string and `None`", reduce, "f(a, 'sum', None)"),
    Case("Globals: a number and an array", lambda a: GAIN * WEIGHTS * a, "f(a)"),
    Case("Three dtypes in turn", lambda a: a + a, "f(a); f(singles); f(integers)"),
    Case("Two lengths in turn", lambda a: a[1:] - a[:-1], "f(a); f(shorter)"),
    Case("To a nested tuple", lambda a: (a * 2, (a.min(), len(a))), "f(a)"),
    Case("To a view of the argument", lambda a: a[1::2], "f(a)"),
    Case("To an array whose size the data decides", lambda a: a[a > 0.5], "f(a)"),
)
LARGE = (
    Case("To an array", lambda a: a * 2, "f(a)"),
    Case("To two arrays", lambda a, b: (a * 2, b + 1), "f(a, b)"),
    Case("A strided view, to an array", lambda a: a * 2, "f(strided)"),
    Case("A strided view, to a scalar", lambda a: a.sum(), "f(strided)"),
    Case("A strided view that is written", negate, "f(strided)"),
    Case("Half of each row of a matrix", lambda a: a * 2, "f(halves)"),
    Case("To an array whose size the data decides", lambda a: a[a > 0.5], "f(a)"),
)


def data(length: int) -> dict[str, Any]:
    a, b, c = np.random.default_rng(0).random((3, length))
    return {
        "a": a,
        "b": b,
        "c": c,
        "shorter": a[1:],
        "strided": np.repeat(a, 2)[::2],
        "turned": a.reshape(2, -1).T,
        "halves": np.repeat(a, 2).reshape(4, -1)[:, : length // 4],
        "singles": a.astype(np.float32),
        "integers": np.arange(length),
        "scalar": np.float32(2),
        "settings": {"gain": 2.0, "loss": 0.5},
    }


def seconds_a_call(case: Case, names: dict[str, Any]) -> list[float | None]:
    """For ndport, Numba and NumPy, the best turn. They take turns, so that drift hits all alike."""
    rivals = ndport.jit(case.function), case.has_numba and numba.njit(case.function), case.function
    timers = {}
    for position, rival in enumerate(rivals):
        if rival:
            timer = timeit.Timer(case.calls, timer=time.thread_time, globals={**names, "f": rival})
            timer.timeit(3)
            timers[position] = timer, max(3, int(TURN_SECONDS * 10 / timer.timeit(10)))
    best = dict.fromkeys(timers, float("inf"))
    for _ in range(TURNS):
        for position, (timer, count) in timers.items():
            calls = count * (case.calls.count(";") + 1)
            best[position] = min(best[position], timer.timeit(count) / calls)
    return [best.get(position) for position in range(len(rivals))]


def print_calls(title: str, cases: Iterable[Case], length: int, unit: float) -> None:
    print(f"\n| {title} | ndport | Numba | NumPy |\n|---|---|---|---|")
    for case in cases:
        times = seconds_a_call(case, data(length))
        cells = (f"{each / unit:,.0f}" if each else "" for each in times)
        print("|", " | ".join((case.title, *cells)), "|", flush=True)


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


def print_first_results() -> None:
    title = f"A whole process, to a stencil's first result; median of {STARTS}"
    print(f"\n| {title} | ndport | Numba |\n|---|---|---|")
    ours = seconds_to_result("ndport", "ndport.jit")
    theirs = seconds_to_result("numba", "numba.njit(cache=True)")
    for row, one, other in zip(("Empty cache", "Cached"), ours, theirs, strict=True):
        print(f"| {row} | {one:.2f} s | {other:.2f} s |")


def main() -> None:
    tables = {
        "small": lambda: print_calls("Arrays of 8 elements, in ns", SMALL, 8, 1e-9),
        "large": lambda: print_calls("Arrays of a million elements, in µs", LARGE, 10**6, 1e-6),
        "first": print_first_results,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default all")
    chosen = parser.parse_args().tables or tables
    if unknown := [name for name in chosen if name not in tables]:
        parser.error(f"there is no table {unknown[0]}")
    # The clock is this thread's, so it must do all the work.
    os.environ["OMP_NUM_THREADS"] = "1"
    for name in chosen:
        tables[name]()


if __name__ == "__main__":
    main()
