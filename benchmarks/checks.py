"""Times each kernel in C with and without `--no-checked`, and counts the lines of both.

python benchmarks/checks.py path/to/kernel.yaml ...
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def ndport(*arguments: str | Path) -> list[dict[str, Any]]:
    command = [sys.executable, "-m", "ndport", *map(str, arguments), "-t", "c", "--json"]
    return list(json.loads(subprocess.check_output(command))["results"])


def source(manifest: Path, switch: str, folder: Path) -> Path:
    first = ndport("translate", manifest, "--openmp", "--blas", switch, "-o", folder / switch)[0]
    return next(Path(name) for name in first["files"] if name.endswith(".c"))


def costs(manifest: Path) -> tuple[float, int, int]:
    """The time with checks over that without, and the lines of the two sources."""
    with tempfile.TemporaryDirectory() as folder:
        checked, unchecked = (
            source(manifest, x, Path(folder)) for x in ("--checked", "--no-checked")
        )
        options = ["--fill-range=-1,1", "--repeats", "21", "--numpy-limit", "0.001"]
        ours, theirs = ndport("bench", manifest, "--vs", unchecked, *options)
        lines = (len(each.read_text().splitlines()) for each in (checked, unchecked))
        return ours["seconds"] / theirs["seconds"], next(lines), next(lines)


if __name__ == "__main__":
    rows = []
    for each in map(Path, sys.argv[1:]):
        rows.append(costs(each))
        print("{}: {:.3f} times the time, {} lines for {}".format(each.stem, *rows[-1]), flush=True)
    ratios, longer, shorter = zip(*rows, strict=True)
    mean, growth = statistics.geometric_mean(ratios), sum(longer) / sum(shorter)
    print(f"geometric mean {mean:.3f}, worst {max(ratios):.3f}; {growth:.3f} times the lines")
