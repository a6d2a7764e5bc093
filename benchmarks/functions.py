"""Times each supported function alone under `jit`, beside NumPy, at a small and a large size.

python benchmarks/functions.py [-t TARGET] [--family PATTERN] [--scaling] [PATTERN]

With --scaling, it shows how the time to sort and search grows at ten times the size.

Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1: the times are the process's CPU time.
"""

import argparse
import importlib.util
import re
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import ndport

CALLS = Path(__file__).with_name("function_calls.txt")
SIZES = 1024, 1_000_000
SCALING_SIZES = 200_000, 2_000_000
SCALING_CALLS = (
    *("np.sort(x)", "np.argsort(x)", "np.partition(x, x.size // 2)", "np.median(x)"),
    *("np.unique(x)", "np.isin(x, y)", "np.searchsorted(rising, x)"),
)
IMPORTS = "import numpy as np\nfrom scipy import fft, linalg, ndimage, signal, sparse, special\n"
Function = Callable[..., Any]


def operands(count: int) -> dict[str, np.ndarray[Any, Any]]:
    """The arrays that the calls name. Each has about `count` elements, unless it is a short one."""
    rng, side = np.random.default_rng(0), round(count**0.5)
    x, y = rng.random((2, count)) * 0.9 + 0.05
    a, b = x.reshape(side, side).copy(), y.reshape(side, side).copy()
    blocks = x.reshape(-1, 4, 4) + 4 * np.eye(4)
    return {
        "x": x,
        "y": y,
        "w": x + 1,  # above 1
        "f": x.astype(np.float32),
        "z": x + 1j * y,
        "h": np.where(y < 0.1, np.nan, x).reshape(side, side),  # with holes
        "i": rng.integers(1, side, count),
        "j": rng.integers(1, 30, count),
        "p": rng.permutation(count),
        "u": rng.integers(0, 256, count, np.uint8),
        "m": x < 0.5,
        "n": y < 0.5,
        "rare": x < 0.051,
        "a": a,
        "b": b,
        "s": (a + a.T) / 2 + side * np.eye(side),  # positive definite
        "blocks": blocks,
        "v": rng.normal(size=(count // 3, 3)),
        "r": np.sort(x[:side]),  # short, and rising
        "t": x[:9].copy(),  # very short
    }


def calls(family: str) -> Iterator[str]:
    for paragraph in CALLS.read_text().split("\n\n")[1:]:
        heading, *lines = paragraph.splitlines()
        if re.search(family, heading):
            yield from (call.strip() for line in lines for call in line.split(";"))


def defined(call: str, names: list[str], path: Path) -> Function:
    path.write_text(f"{IMPORTS}def kernel({', '.join(names)}):\n    return {call}\n")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    kernel: Function = module.kernel
    return kernel


def names_in(call: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.search(rf"(?<![\w.'\"]){name}\b(?![='\"])", call)]


def best_seconds(plain: Function, fast: Function, arrays: list[Any]) -> list[float]:
    """The best time of each, taking turns."""
    arrays = [each.copy() for each in arrays]  # some calls write
    fast(*arrays)
    best, repeats = [np.inf, np.inf], 20 if arrays[0].size < 10_000 else 1
    for turn in range(7):
        for at, function in enumerate((plain, fast)):
            start = time.process_time()
            for _ in range(repeats):
                function(*arrays)
            best[at] = min(best[at], time.process_time() - start)
        if turn * sum(best) > 0.15:
            break
    return best


def survey(chosen: Iterable[str], target: str, folder: str) -> None:
    data, rows = [operands(count) for count in SIZES], []
    print(f"{SIZES[0]:>7} {SIZES[1]:>8}  elements: times NumPy's speed")
    for number, call in enumerate(chosen):
        names = names_in(call, data[0])
        plain = defined(call, names, Path(folder, f"call_{number}.py"))
        fast = ndport.jit(plain, target=target)
        try:
            times = [best_seconds(plain, fast, [each[x] for x in names]) for each in data]
        except ndport.Refusal:
            print(f"{'refused':>16}  {call}", flush=True)
            continue
        rows.append([theirs / ours for theirs, ours in times])
        print(f"{rows[-1][0]:7.2f} {rows[-1][1]:8.2f}  {call}", flush=True)
    small, large = map(statistics.geometric_mean, zip(*rows, strict=True))
    slow = [sum(row[at] < 0.8 for row in rows) for at in (0, 1)]
    print(f"{small:7.2f} {large:8.2f}  geometric mean of {len(rows)} calls")
    print(f"{slow[0]:7} {slow[1]:8}  are under 0.8")


def ordered_operands(count: int) -> dict[str, dict[str, np.ndarray[Any, Any]]]:
    """For each order of the data. `y` is a tenth of `x`."""
    x = np.random.default_rng(0).normal(size=count)
    rising = np.sort(x)
    orders = {"random": x, "sorted": rising, "reversed": rising[::-1], "equal": np.ones(count)}
    return {name: {"x": x, "y": x[::10], "rising": rising} for name, x in orders.items()}


def scaling(chosen: Iterable[str], target: str, folder: str) -> None:
    data = [ordered_operands(count) for count in SCALING_SIZES]
    print(
        "Growth of the time from {} to {} elements, and speed at the latter".format(*SCALING_SIZES)
    )
    print(f"{'ndport':>7} {'NumPy':>7} {'speed':>7}")
    for number, call in enumerate(chosen):
        names = names_in(call, data[0]["random"])
        plain = defined(call, names, Path(folder, f"call_{number}.py"))
        fast = ndport.jit(plain, target=target)
        for order in data[0]:
            small, large = (best_seconds(plain, fast, [x[order][y] for y in names]) for x in data)
            figures = large[1] / small[1], large[0] / small[0], large[0] / large[1]
            print("{:7.1f} {:7.1f} {:7.2f}".format(*figures), f" {order:9}{call}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the calls that match it")
    parser.add_argument("-t", "--target", default="c")
    parser.add_argument("--family", default="", help="only under the headings that match it")
    parser.add_argument("--scaling", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    every = SCALING_CALLS if options.scaling else calls(options.family)
    chosen = (call for call in every if re.search(options.pattern, call))
    with tempfile.TemporaryDirectory() as folder:
        (scaling if options.scaling else survey)(chosen, options.target, folder)


if __name__ == "__main__":
    main()
