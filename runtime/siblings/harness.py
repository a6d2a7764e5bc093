"""What HPCAgent-Bench's runner needs beside the sources."""

from ndport.runtime.siblings.layout import Catalogue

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


def fortran_wrapper(catalogue: Catalogue) -> tuple[str, str]:
    """The name and text of the module through which the runner calls native code."""
    kernel = catalogue.kernel
    bases = {f"_{name}": f"{kernel}_{name}" for name in catalogue.configurations if name}
    default = next(iter(bases.values()), kernel)
    return f"{kernel}_cpp.py", _WRAPPER.format(bases={"": default, **bases})
