"""Compares the workspace of the C translation with the peak that NumPy allocates for the same call.

python benchmarks/memory.py M path/to/kernel.yaml ...
"""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

from ndport.runtime.verify.inputs import make_inputs
from ndport.runtime.verify.user_code import call_by_name, load_function, prepare_imports
from ndport.translator.manifest.reader import load_manifest


def numpy_peak(path: Path, preset: str) -> int:
    """Bytes beyond the arguments. NumPy reports its arrays to tracemalloc, and BLAS does not."""
    manifest = load_manifest(path)
    signature = manifest.signature("fp64", None)
    prepare_imports(signature.source.parent, "fp64")
    inputs = make_inputs(manifest, signature, preset, 0, (-1.0, 1.0))
    function = load_function(signature.source, signature.function)
    tracemalloc.start()
    call_by_name(function, {name: inputs[name] for name in signature.inputs})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def workspace(path: Path, preset: str) -> int:
    options = ["-t", "c", "-p", preset, "--openmp", "--blas", "--threads", "1", "--json"]
    command = [sys.executable, "-m", "ndport", "explain", str(path), *options]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return int(report["results"][0]["workspace_bytes"])


if __name__ == "__main__":
    for each in map(Path, sys.argv[2:]):
        ours, theirs = workspace(each, sys.argv[1]), numpy_peak(each, sys.argv[1])
        print(f"{each.stem}: {ours:,} bytes of workspace, {theirs:,} in NumPy", flush=True)
