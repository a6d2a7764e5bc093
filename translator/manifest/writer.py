"""Writes a manifest as a person would, in a form that the reader takes back unchanged."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import yaml

from ndport.translator.manifest.shapes import shape_text
from ndport.translator.signature import Extent, Number


@dataclass(frozen=True, kw_only=True)
class Draft:
    """What goes into a new manifest."""

    presets: Mapping[str, Mapping[str, Number]]
    shapes: Mapping[str, Sequence[Extent]]
    scalars: Mapping[str, Number] = field(default_factory=dict)
    # Of arrays and of NumPy scalars. An array without one is float64, a scalar a Python number.
    dtypes: Mapping[str, np.dtype[Any]] = field(default_factory=dict)
    outputs: Sequence[str] = ()
    function: str | None = None
    inputs: Sequence[str] | None = None  # needed only if they are not the positional parameters
    more: Mapping[str, Any] = field(default_factory=dict)  # other top-level keys, as plain data


class _OneLine(dict[str, Any]):
    pass


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    _OneLine, lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data, True)
)
_Dumper.add_representer(
    list, lambda dumper, data: dumper.represent_sequence("tag:yaml.org,2002:seq", data, True)
)


def manifest_text(draft: Draft, comment: str = "") -> str:
    typed = {name: str(dtype) for name, dtype in draft.dtypes.items() if name not in draft.shapes}
    init = {
        "arrays": {name: _array(draft, name) for name in draft.shapes},
        "scalars": _numbers(draft.scalars),
        "dtypes": _OneLine(typed),
    }
    top = {
        "func_name": draft.function,
        "input_args": None if draft.inputs is None else list(draft.inputs),
        "parameters": {name: _numbers(values) for name, values in draft.presets.items()},
        "init": {key: section for key, section in init.items() if section},
        # HPCAgent-Bench's loader needs these two even where they are empty.
        "array_args": None if draft.shapes else [],
        "output_args": list(draft.outputs),
        **draft.more,
    }
    given = {key: value for key, value in top.items() if value is not None}
    text = yaml.dump(given, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
    return "".join(_comment_lines(comment)) + text


def _array(draft: Draft, name: str) -> str | _OneLine:
    shape, dtype = shape_text(draft.shapes[name]), draft.dtypes.get(name, np.dtype(np.float64))
    return shape if dtype == np.float64 else _OneLine(shape=shape, dtype=str(dtype))


def _numbers(values: Mapping[str, Number]) -> _OneLine:
    return _OneLine({name: np.asarray(value).item() for name, value in values.items()})


def _comment_lines(comment: str) -> Iterable[str]:
    for line in comment.splitlines():
        yield f"# {''.join(char if char.isprintable() else '?' for char in line)}".rstrip() + "\n"
