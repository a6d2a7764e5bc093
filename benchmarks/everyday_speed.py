"""Times the short, model-written functions of everyday/ under `jit`, beside NumPy and Numba.

python benchmarks/everyday_speed.py [-t TARGETS] [--no-numba] [PATTERN]

Each file has a `kernel`, and a `large()` that gives its arguments. Set OMP_NUM_THREADS=1 and
OPENBLAS_NUM_THREADS=1: the times are the process's CPU time.
"""

import argparse
import importlib.util
import inspect
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import ndport

CASES = Path(__file__).with_name("everyday")
TURNS = 7
Function = Callable[..., Any]


def loaded(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def outputs(function: Function, arguments: tuple[Any, ...]) -> list[Any]:
    """The results, and the arrays that were passed."""
    result = function(*arguments)
    results = result if isinstance(result, tuple) else () if result is None else (result,)
    return [*results, *(each for each in arguments if isinstance(each, np.ndarray))]


def agrees(function: Function, case: ModuleType) -> bool:
    pairs = zip(outputs(function, case.large()), outputs(case.kernel, case.large()), strict=True)
    return all(np.allclose(x, y, rtol=1e-4, atol=1e-7, equal_nan=True) for x, y in pairs)


def with_numba(path: Path, case: ModuleType) -> Function | None:
    """The unchanged function and its helpers under `njit`, or None if that refuses or is wrong."""
    import numba

    module = loaded(path)
    for name in module.kernel.__code__.co_names:
        if inspect.isfunction(helper := getattr(module, name, None)):
            setattr(module, name, numba.njit(helper))
    kernel: Function = numba.njit(module.kernel)
    try:
        return kernel if agrees(kernel, case) else None
    except (numba.NumbaError, AssertionError):  # the latter for a mask of two axes
        return None


def best_seconds(functions: dict[str, Function], case: ModuleType) -> dict[str, float]:
    """Taking turns, on fresh arguments each time."""
    best = dict.fromkeys(functions, np.inf)
    for turn in range(TURNS):
        for name, function in functions.items():
            if turn < 2 or best[name] < 0.3:
                arguments = case.large()
                start = time.process_time()
                function(*arguments)
                best[name] = min(best[name], time.process_time() - start)
    return best


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_means(title: str, speed_ups: dict[str, dict[str, float]]) -> None:
    means = (
        f"{statistics.geometric_mean(x.values()):.2f}" if x else "" for x in speed_ups.values()
    )
    print_row("Geometric mean", title, "", *means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the names that match it")
    parser.add_argument("-t", "--targets", default="c,fortran", help="separated by commas")
    parser.add_argument("--no-numba", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    targets = options.targets.split(",")
    columns = [*targets, *["Numba"] * (not options.no_numba)]
    print_row("Function", "What it does", "NumPy, ms", *columns)
    print("|---|---|" + "--:|" * (len(columns) + 1))
    speed_ups: dict[str, dict[str, float]] = {column: {} for column in columns}
    for path in sorted(
        each for each in CASES.glob("*.py") if re.search(options.pattern, each.stem)
    ):
        case = loaded(path)
        functions = {target: ndport.jit(case.kernel, target=target) for target in targets}
        if wrong := [name for name, function in functions.items() if not agrees(function, case)]:
            sys.exit(f"{path.stem} differs from NumPy in {wrong[0]}")
        peer = None if options.no_numba else with_numba(path, case)
        best = best_seconds(
            {"NumPy": case.kernel, **functions, **({"Numba": peer} if peer else {})}, case
        )
        plain = best.pop("NumPy")
        for name, seconds in best.items():
            speed_ups[name][path.stem] = plain / seconds
        cells = (f"{plain / best[name]:.2f}" if name in best else "\N{EN DASH}" for name in columns)
        print_row(f"`{path.stem}`", str(case.__doc__).rstrip("."), f"{1e3 * plain:.3g}", *cells)
    print_means("Of all that each compiles", speed_ups)
    if shared := speed_ups.get("Numba"):
        among = {name: {x: each[x] for x in shared} for name, each in speed_ups.items()}
        print_means(f"Of the {len(shared)} that Numba compiles", among)


if __name__ == "__main__":
    main()
