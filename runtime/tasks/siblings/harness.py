"""What HPCAgent-Bench's runner needs beside the sources."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ndport.runtime.tasks.siblings.names import ManifestSummary
from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.discovery import manifests_beside
from ndport.translator.manifest.reader import load_manifest

_WRAPPER = '''\
# ndport-generated; delete this line to keep your edits.
"""The entry points of HPCAgent-Bench's runner into the sources in cpp_backend/."""

import contextlib
import ctypes

from hpcagent_bench.benchmarks import cpp_runtime

# The runner lets gfortran thread loops by itself, and does not link the library that they call.
with contextlib.suppress(OSError):
    ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)

for _suffix, _base in {bases!r}.items():
    for _name in cpp_runtime.FRAMEWORK_LANG:
        globals()["kernel_" + _name + _suffix] = cpp_runtime.wrap_kernel(__file__, _base, _name)
'''


def fortran_wrapper(manifest: Path, summary: ManifestSummary) -> tuple[str, str]:
    """The name and text of the module through which the runner calls native code.

    All manifests of one kernel share it, so it names the builds of each, whichever of them asks.
    """
    kernel = summary.kernel
    names = [name for one in _same_kernel(manifest, summary) for name in one.configurations]
    bases = {f"_{name}": f"{kernel}_{name}" for name in names if name}
    default = f"{kernel}_{names[0]}" if names[0] else kernel
    return f"{kernel}_cpp.py", _WRAPPER.format(bases={"": default, **bases})


def _same_kernel(manifest: Path, summary: ManifestSummary) -> Iterator[ManifestSummary]:
    """Its own and its neighbours', in the order of their file names."""
    for path in sorted({manifest, *manifests_beside([str(manifest)])}):
        if path == manifest:
            yield summary
            continue
        with suppress(Refusal):  # reported when that manifest has its turn
            if (other := ManifestSummary.of(load_manifest(path))).kernel == summary.kernel:
                yield other
