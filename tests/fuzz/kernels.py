"""A kernel under test: its text, its arguments and the values that it is called with."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ndport.translator.signature import Argument, Signature, abi_order, evaluate_extent

SYMBOLS = ("N", "M", "K")
SCALARS = {
    **dict.fromkeys((*SYMBOLS, "k", "stride"), np.dtype("i8")),
    "alpha": np.dtype("f8"),
    "flag": np.dtype("?"),
    "beta": np.dtype("f4"),
}
TYPED = ("beta",)  # NumPy scalars; the others are Python's


@dataclass(frozen=True)
class Array:
    dtype: np.dtype
    shape: tuple
    wild: bool = False  # holds NaN and infinities, or integers near their limits


@dataclass(frozen=True)
class Kernel:
    seed: int
    code: str  # helpers and `def kernel():`, whose parameters follow from the names that it uses
    arrays: dict[str, Array]
    settings: tuple[dict, ...]  # values for the scalars; the first is the only preset

    @property
    def parameters(self):
        words = set(re.findall(r"\w+", self.code))
        arrays = [name for name in self.arrays if name in words]
        words.update(re.findall(r"\w+", str([self.arrays[name].shape for name in arrays])))
        return (*arrays, *(name for name in SCALARS if name in words))

    @property
    def source(self):
        header = f"def kernel({', '.join(self.parameters)}):"
        return (
            f"import math\n\nimport numpy as np\n\n\n{self.code.replace('def kernel():', header)}\n"
        )

    def inputs(self, setting):
        return {
            name: fill(self.seed, name, self.arrays[name], setting)
            if name in self.arrays
            else scalar(name, setting)
            for name in self.parameters
        }

    def signature(self, name: str, path: Path):
        arguments = [
            Argument(p, self.arrays[p].dtype, self.arrays[p].shape, output=True, declared=True)
            if p in self.arrays
            else Argument(p, SCALARS[p], symbol=p in SYMBOLS, typed=p in TYPED, declared=p in TYPED)
            for p in self.parameters
        ]
        preset = {p: self.settings[0][p] for p in self.parameters if p in SCALARS}
        return Signature(
            name, path, "kernel", self.parameters, abi_order(arguments), presets={"S": preset}
        )

    def __str__(self):
        lines = [
            f"# {name}: {array.dtype}[{', '.join(map(str, array.shape))}]{' wild' * array.wild}"
            for name, array in self.arrays.items()
            if name in self.parameters
        ]
        for number, setting in enumerate(self.settings):
            values = [f"{p}={setting[p]}" for p in self.parameters if p in SCALARS]
            lines.append(f"# {'also at' if number else 'preset'} {', '.join(values)}")
        return "\n".join([*lines, self.source.partition("\n\n\n")[2]])


def scalar(name, setting):
    return SCALARS[name].type(setting[name]) if name in TYPED else setting[name]


def fill(seed, name, array, setting):
    """Small halves and integers, with ties and zeros."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    shape = tuple(evaluate_extent(extent, setting) for extent in array.shape)
    kind = array.dtype.kind
    numbers = rng.integers(0 if kind == "u" else -5, 7, shape)
    if kind == "b":
        return numbers > 0
    if kind == "c":
        return (numbers / 2 + 1j * rng.integers(-3, 4, shape)).astype(array.dtype)
    values = (numbers / 2 if kind == "f" else numbers).astype(array.dtype)
    if array.wild:
        if kind == "f":
            extremes = [np.nan, np.nan, np.inf, -np.inf]
        else:
            top = np.iinfo(array.dtype).max
            extremes = [top, top - 1, top // 2 + 1, -top if kind == "i" else top // 3]
        chosen = rng.random(shape) < 0.25
        values[chosen] = rng.choice(np.array(extremes, array.dtype), int(chosen.sum()))
    return values
