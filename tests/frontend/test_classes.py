"""Classes in a kernel's own file."""

import textwrap

import numpy as np
import pytest

from tests.support import assert_matches, refusal

CLASSES = """
import enum
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np


class Mean:
    SCALE = 2
    TWICE = SCALE * 2

    def __init__(self, start=0.0):
        self.total, self.count = start, 0

    def add(self, value):
        if value < -1:
            return False
        self.total += value
        self.count += 1
        return True

    def add_all(self, values):
        for value in values:
            if not self.add(value):
                self.last = value
                return self
        return self

    def checked(self, value):
        self.count += 1
        if value < 0:
            raise RuntimeError("negative")
        self.total += value

    def __iadd__(self, value):
        self.add(value)
        return self

    def __bool__(self):
        return self.count > 2

    def __lt__(self, other):
        return self.total < other.total

    def __eq__(self, other):
        return self.count == other.count

    def __rmul__(self, factor):
        return np.float32(1) * factor

    @staticmethod
    def half(x):
        return x / 2

    NAMES = set("never used")


class Filled(Mean):
    def __init__(self, values):
        super().__init__(1.0)
        for value in values:
            if value > 2:
                return
            self.add(value)


class A:
    def f(self):
        return 1


class B(A):
    def f(self):
        return 10 * super().f() + 2


class C(A):
    def f(self):
        return 10 * super().f() + 3


class D(B, C):
    pass


class Shape(ABC):
    @abstractmethod
    def area(self): ...


class Mode(enum.Enum):
    UP = enum.auto()
    DOWN = enum.auto()


class Point(NamedTuple):
    x: float
    y: float = 1.0

    def norm(self):
        return np.hypot(self.x, self.y)


@dataclass
class Settings:
    LIMIT: ClassVar[int] = 3
    gain: float
    seen: list = field(default_factory=list)
    shift: float = field(default=0.5, kw_only=True)


@dataclass(frozen=True)
class Frozen:
    x: float


class Slotted:
    __slots__ = ("x",)


SHARED = Mean()
"""
BODIES = [
    "m = Mean()\nfor v in x:\n    m += v\nreturn m.total, m.count, bool(m), m.TWICE, m.half(3)",
    "m = Mean()\nm.add_all(x)\nreturn m.total, m.count, getattr(m, 'last', 9.0)",
    "return Mean().add_all(x).total, Filled(x).total, Filled(x[3:]).count",
    "a, b = Mean(), Mean()\nfor v in x:\n    (a if v > 0 else b).add(v)\n"
    "return a.total, b.total, a > b, a != b, a is b",
    "every = [Mean(), Filled(x)]\nfor v in x:\n    for m in every:\n        m.add(v)\n"
    "return [m.total for m in every]",
    "m = Mean()\nfor v in x:\n    try:\n        m.checked(v)\n    except RuntimeError:\n"
    "        x[0] += m.count\nreturn m.total, m.count",
    "a = Mean()\nb = a\nfor v in x:\n    b.add(v + a.total)\nreturn a.total",
    "return D().f() * x, isinstance(D(), (int, C)), isinstance(x, A), type(B()) is B",
    "mode = Mode.UP\nfor v in x:\n    mode = Mode.DOWN if mode == Mode.UP else Mode.UP\n"
    "return mode.value, {Mode.UP: 5, Mode.DOWN: 6}[mode]",
    "p = Point(x[0])\nfor v in x:\n    p = Point(p.norm(), v)\na, b = p\nreturn a, b, p == (a, b)",
    "s = Settings(2.0, shift=1.0)\nfor v in x:\n    s.seen.append(v * s.gain + s.shift)\n"
    "return np.sum(s.seen), s.LIMIT, len(Settings(1.0).seen)",
    "return x[0] * Mean()",
]
REFUSED = {
    "Shape()": "is abstract",
    "Mean().nothing": "has no attribute `nothing`",
    "SHARED.add(x[0])": "that is a global",
    "Frozen(1.0).x = 2.0": "is frozen",
    "Slotted().y = 2.0": "has no attribute `y`",
    "Mean.SCALE = 3": "assigning to `.SCALE` of the class `Mean`",
    "Settings(1.0, [], 2.0)": "not the fields of `Settings`",
    "x * Mean()": "`mul` of a 1-D float64 array and an object",
    "np.sin(Mean())": "an object of the class `Mean`",
    "for v in Mean(): pass": "iterating over an object",
    "return Mean()": "returning an object of the class `Mean`",
}
X = np.array([0.5, -0.5, 1.5, -3.0, 2.5, 1.0, 0.25])


def source(body):
    return f"{CLASSES}\n\ndef kernel(x):\n{textwrap.indent(body, '    ')}\n"


@pytest.mark.parametrize("body", BODIES)
def test_objects_behave_as_in_python(body):
    assert_matches(source(body), "kernel", x=X)


@pytest.mark.parametrize("body", REFUSED)
def test_the_rest_is_refused(body):
    assert REFUSED[body] in str(refusal(source(body), "kernel", x=X))
