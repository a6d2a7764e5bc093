"""The tables of NumPy's ziggurats, read from the installed NumPy.

Computing them afresh would not give the same last bits. NumPy does not export them, so each is
found in its extension module by its first two numbers, and proved by its checksum.
"""

import importlib
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import View

_LAYERS = 256
_TABLES = {
    ("normal", "float64"): (
        ("<i8", (4208095142473578, 0), 3488021772),
        ("<f8", (8.683627060801306e-16, 4.779330175727737e-17), 2696639901),
        ("<f8", (1.0, 0.9771017012676716), 4084574489),
    ),
    ("normal", "float32"): (
        ("<i4", (7838188, 0), 2585835301),
        ("<f4", (4.6619868e-07, 2.5658833e-08), 1004432185),
        ("<f4", (1.0, 0.9771017), 3398871503),
    ),
    ("exponential", "float64"): (
        ("<i8", (7971545857431494, 0), 242554974),
        ("<f8", (9.655740063209183e-16, 7.089014243955414e-18), 167030522),
        ("<f8", (1.0, 0.9381436808621747), 3623895945),
    ),
    ("exponential", "float32"): (
        ("<i4", (7424081, 0), 1340005991),
        ("<f4", (1.0367772e-06, 7.611771e-09), 3897352822),
        ("<f4", (1.0, 0.9381437), 2475178299),
    ),
}


@cache
def _table(dtype: str, start: tuple[float, float], checksum: int) -> np.ndarray[Any, Any]:
    module = Path(str(importlib.import_module("numpy.random._generator").__file__)).read_bytes()
    at = module.find(np.array(start, dtype).tobytes())
    found = module[at : at + _LAYERS * np.dtype(dtype).itemsize]
    if zlib.crc32(found) != checksum:
        what = "this draw in a standalone source, with a NumPy whose tables cannot be found,"
        raise unsupported(what, "use a RandomState, or draw before the call and pass the array")
    return np.frombuffer(found, dtype)


@rule("intrinsics.ziggurat")
def ziggurat(b: Builder, distribution: str, dtype: type) -> tuple[View, ...]:
    return tuple(b.table(_table(*each)) for each in _TABLES[distribution, dtype.__name__])
