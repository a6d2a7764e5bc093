"""Sends calls on structured arrays and dtypes to `library/structured.py`."""

from collections.abc import Mapping, Sequence

import numpy as np

from ndport.translator.frontend.core import registry
from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import List, Record, Value
from ndport.translator.frontend.numpy.operands.convert import as_dtype

KIND = "structured"


@rule("intrinsics.structured")
def structured(b: Builder, names: Value, axes: Value, fields: Value, /) -> Record:
    return Record(KIND, ("_names", "_axes", "_fields"), (tuple(names), tuple(axes), tuple(fields)))


@rule("structured.dtype", attribute=True)
def dtype_of(b: Builder, array: Record, /) -> Value:
    names, axes, fields = array.values
    shapes = (b.call("ndarray.shape", each)[len(axes) :] for each in fields)
    sizes = [tuple(b.static_int(n, "the shape of a field") for n in shape) for shape in shapes]
    return np.dtype([(x, f.dtype, n) for x, f, n in zip(names, fields, sizes, strict=True)])


@rule("intrinsics.fields_of")
def fields_of(b: Builder, dtype: Value, /) -> Value:
    return tuple((name, as_dtype(dtype[name].base), dtype[name].shape) for name in dtype.names)


def _as_dtype(value: Value) -> Value:
    """A list of fields as a dtype. Any other value stays."""
    if not (type(value) is List and value and all(type(x) is tuple and x for x in value)):
        return value
    if not all(isinstance(field[0], str) for field in value):
        return value
    try:
        return np.dtype(list(value))
    except (TypeError, ValueError) as error:
        raise invalid(type(error).__name__, str(error), "correct the fields") from None


def _is_structured(value: Value) -> bool:
    if type(value) in (tuple, List):
        return bool(value) and isinstance(value[0], Record) and value[0].kind == KIND
    return bool(value.names) if isinstance(value, np.dtype) else getattr(value, "kind", "") == KIND


def call(b: Builder, path: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """Gives `NotImplemented` if no argument of this function of NumPy is structured."""
    at = 0 if path == "numpy.dtype" else 1
    args = [_as_dtype(each) if n == at else each for n, each in enumerate(args)]
    keywords = {key: _as_dtype(each) if key == "dtype" else each for key, each in keywords.items()}
    if not any(map(_is_structured, (*args, *keywords.values()))):
        return NotImplemented
    if path == "numpy.dtype" and len(args) == 1:
        return args[0]
    if not registry.find(own := path.replace("numpy.", "structured functions.")):
        name = path.replace("numpy.", "np.")
        raise unsupported(f"`{name}` of a structured array", 'apply it to each field: a["x"]')
    return b.call(own, *args, **keywords)
