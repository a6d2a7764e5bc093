"""Times each supported function alone under `jit`, beside NumPy, at a small and a large size.

python benchmarks/functions.py [-t TARGET] [--family PATTERN] [PATTERN]

Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1: the times are the calling thread's.
"""

import argparse
import importlib.util
import re
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import ndport

CALLS = Path(__file__).with_name("function_calls.txt")
SIZES = 1024, 1_000_000
IMPORTS = "import numpy as np\nfrom scipy import fft, linalg, ndimage, signal, sparse, special\n"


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


def calls(family: str, pattern: str) -> Iterator[str]:
    for paragraph in CALLS.read_text().split("\n\n")[1:]:
        heading, *lines = paragraph.splitlines()
        if re.search(family, heading):
            every = (call.strip() for line in lines for call in line.split(";"))
            yield from (call for call in every if re.search(pattern, call))


def defined(call: str, names: list[str], path: Path) -> Callable[..., Any]:
    path.write_text(f"{IMPORTS}def kernel({', '.join(names)}):\n    return {call}\n")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    kernel: Callable[..., Any] = module.kernel
    return kernel


def speed_up(plain: Callable[..., Any], fast: Callable[..., Any], arrays: list[Any]) -> float:
    """The best time of each, taking turns."""
    arrays = [each.copy() for each in arrays]  # some calls write
    fast(*arrays)
    best, repeats = [np.inf, np.inf], 20 if arrays[0].size < 10_000 else 1
    for turn in range(7):
        for at, function in enumerate((plain, fast)):
            start = time.thread_time()
            for _ in range(repeats):
                function(*arrays)
            best[at] = min(best[at], time.thread_time() - start)
        if turn * sum(best) > 0.15:
            break
    return best[0] / best[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the calls that match it")
    parser.add_argument("-t", "--target", default="c")
    parser.add_argument("--family", default="", help="only under the headings that match it")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    data, rows = [operands(count) for count in SIZES], []
    print(f"{SIZES[0]:>7} {SIZES[1]:>8}  elements: times NumPy's speed")
    with tempfile.TemporaryDirectory() as folder:
        for number, call in enumerate(calls(options.family, options.pattern)):
            names = [
                name for name in data[0] if re.search(rf"(?<![\w.'\"]){name}\b(?![='\"])", call)
            ]
            plain = defined(call, names, Path(folder, f"call_{number}.py"))
            fast = ndport.jit(plain, target=options.target)
            try:
                rows.append([speed_up(plain, fast, [each[x] for x in names]) for each in data])
            except ndport.Refusal:
                print(f"{'refused':>16}  {call}", flush=True)
                continue
            print(f"{rows[-1][0]:7.2f} {rows[-1][1]:8.2f}  {call}", flush=True)
    small, large = map(statistics.geometric_mean, zip(*rows, strict=True))
    slow = [sum(row[at] < 0.8 for row in rows) for at in (0, 1)]
    print(f"{small:7.2f} {large:8.2f}  geometric mean of {len(rows)} calls")
    print(f"{slow[0]:7} {slow[1]:8}  are under 0.8")


if __name__ == "__main__":
    main()
