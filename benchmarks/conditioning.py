"""Compares NumPy with itself, on inputs moved by one unit in the last place.

Where that fails a fixed tolerance, the kernel's result depends on rounding.

python benchmarks/conditioning.py fp64 path/to/kernel.yaml ...
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from ndport.runtime.compare import TOLERANCES, difference
from ndport.runtime.inputs import make_inputs
from ndport.runtime.reference import run_reference
from ndport.runtime.user_code import prepare_imports
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.signature import Precision

TRIES = 3


def moved(value: Any, rng: np.random.Generator) -> Any:
    """Zeros stay, as they are often structure."""
    if scipy.sparse.issparse(value):
        value = value.copy()
        value.data = moved(value.data, rng)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "fc":
        value = value.copy()
        parts = value.reshape(-1).view(value.real.dtype)
        towards = rng.choice([-np.inf, np.inf], parts.size).astype(parts.dtype)
        np.nextafter(parts, towards, out=parts, where=parts != 0)
    return value


def first_difference(path: Path, precision: Precision) -> str | None:
    manifest = load_manifest(path)
    signature = manifest.signature(precision, None)
    prepare_imports(signature.source.parent, precision)
    inputs = make_inputs(manifest, signature, "S", 0, (-1.0, 1.0))
    expected, _ = run_reference(signature, inputs)
    for rng in map(np.random.default_rng, range(TRIES)):
        found, _ = run_reference(signature, {name: moved(one, rng) for name, one in inputs.items()})
        for name, array in found.items():
            if text := difference(name, array, expected[name], TOLERANCES[precision]):
                return text
    return None


if __name__ == "__main__":
    chosen: Precision = "fp32" if sys.argv[1] == "fp32" else "fp64"
    for each in map(Path, sys.argv[2:]):
        print(f"{each.stem}: {first_difference(each, chosen) or 'NumPy agrees with itself'}")
