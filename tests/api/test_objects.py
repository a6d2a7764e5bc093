"""Objects as arguments, locals, globals and results of a jitted function."""

import abc
import collections
import dataclasses
import enum
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import ndport
from tests.api.support import assert_like_numpy, assert_same, count_kernels


class Wall(enum.Enum):
    OPEN = 1
    CLOSED = 2


class Grid(NamedTuple):
    length: float
    cells: int = 4

    @property
    def dx(self):
        return self.length / self.cells

    def refined(self):
        return self._replace(cells=2 * self.cells)


class Model(abc.ABC):
    RATE = 0.5

    def __init__(self, u):
        self.u, self.time, self.energies = u, 0.0, []

    @abc.abstractmethod
    def rate(self, u): ...

    def step(self, dt):
        self.change = dt * self.rate(self.u)
        self.u = self.u + self.change
        self.time += dt

    @ndport.jit
    def run(self, dt, steps):
        for _ in range(steps):
            self.step(dt)
            self.energies.append((self.u**2).sum())
            if self.time > 1:
                return self.time
        return self


class Decay(Model):
    def __init__(self, u, grid, wall=Wall.OPEN):
        super().__init__(u)
        self.grid, self.wall, self.log = grid, wall, print

    def rate(self, u):
        return self.scaled(u) / self.grid.dx if self.wall is Wall.OPEN else 0 * u + 1

    @classmethod
    def scaled(cls, u):
        return -cls.RATE * u

    def step(self, dt):
        super().step(dt)
        self.u[0] = 0


def both(function, make, *calls):
    """The same calls of the plain and the jitted function, each on its own object."""
    ours, theirs = make(), make()
    for args in calls:
        got, wanted = function(ours, *args), function.py_func(theirs, *args)
        assert (got is ours) == (wanted is theirs)
        assert_same([got, ours], [wanted, theirs])


def test_a_method_changes_its_object_through_loops_helpers_and_early_returns():
    calls = (0.1, 0), (0.1, 3), (0.1, 2), (0.3, 9)
    both(Model.run, lambda: Decay(np.arange(4.0), Grid(2.0)), *calls)


def test_a_growing_history_and_other_attributes_need_no_new_code(monkeypatch):
    model = Decay(np.arange(4.0), Grid(2.0), Wall.CLOSED)
    energies, loaded = model.energies, count_kernels(monkeypatch)
    for number in range(300):
        model.note = str(number)
        model.run(1e-3, 1)
    assert model.energies is energies
    assert len(energies) == 300
    assert len(loaded) <= 2  # the first call adds an attribute


@dataclass(frozen=True)
class Pair:
    x: np.ndarray
    weight: float = 1.0
    total: float = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "total", self.x.sum() * self.weight)

    def __add__(self, other):
        if not isinstance(other, Pair):
            return NotImplemented
        return Pair(self.x + other.x, self.weight)

    def __rmul__(self, factor):
        return dataclasses.replace(self, x=factor * self.x)

    def __neg__(self):
        return -1.0 * self

    def __len__(self):
        return len(self.x)

    def __getitem__(self, at):
        return self.x[at]

    def __call__(self, t):
        return self.total * t


def test_dataclasses_have_operators_and_come_back_as_their_class():
    @ndport.jit
    def iterate(pair, grid, steps):
        for _ in range(steps):
            pair = pair + 0.5 * -pair
        return pair, pair(2.0), len(pair), pair[1], grid.refined(), Wall.CLOSED

    for steps in (3, 0):
        assert_like_numpy(iterate, Pair(np.arange(3.0), 2.0), Grid(1.0), steps)


class Tank:
    __slots__ = ("_level", "other")

    def __init__(self, level, other=None):
        self._level, self.other = level, other

    @property
    def level(self):
        return self._level

    @level.setter
    def level(self, value):
        self._level = max(value, 0.0)


def test_one_object_stays_one_object():
    @ndport.jit
    def drain(first, second, amounts):
        for amount in amounts:
            first.level -= amount
            second.other.level += second.level
        made = Tank(first.level, first)
        return made, made, first is second.other

    for shared in (True, False, True):
        ours, theirs = (
            (x := Tank(3.0), Tank(1.0, x if shared else Tank(2.0)), np.ones(3)) for _ in range(2)
        )
        assert_same([got := drain(*ours), ours], [drain.py_func(*theirs), theirs])
        assert got[0] is got[1]
        assert got[0].other is ours[0]


class Table:
    def __init__(self, values):
        self.values, self.gain = values, 2.0

    @cached_property
    def top(self):
        return self.values.max()

    def apply(self, x):
        return self.gain * x / self.top

    def reset(self):
        self.gain = 0.0


TABLE = Table(np.arange(3.0))


def test_bound_methods_and_namespaces():
    table = Table(np.arange(3.0))
    assert ndport.jit(table.apply)(3.0) == 3.0
    assert vars(table)["top"] == 2.0
    twice = ndport.jit(lambda f, settings: f(f(settings.x)))
    assert twice(table.apply, SimpleNamespace(x=5.0)) == 5.0


def test_a_global_object_is_read_anew_and_never_changed(monkeypatch):
    assert TABLE.top == 2.0
    function = ndport.jit(lambda x: TABLE.apply(x))
    for gain in (2.0, 3.0, 4.0):
        monkeypatch.setattr(TABLE, "gain", gain)
        assert function(1.0) == gain / 2
    monkeypatch.setattr(Table, "apply", lambda self, x: -self.gain)
    assert function(1.0) == -4.0
    with pytest.raises(ndport.Refusal, match="`gain` is assigned on an object of the class"):
        ndport.jit(lambda: TABLE.reset())()
    with pytest.raises(TypeError, match="both passed and read as a global"):
        ndport.jit(lambda table: (table.reset(), TABLE.gain))(TABLE)


def test_lists_and_dicts_that_are_passed_may_change():
    @ndport.jit
    def record(x, found, totals):
        for each in x:
            if each > 0:
                found.append(each)
                totals["sum"] += each
        totals["count"] = len(found)
        return found

    assert_like_numpy(record, np.array([1.0, -2.0, 3.0]), [np.float64(7)], {"sum": 0.0})
    assert record(np.ones(2), found := [np.float64(7)], {"sum": 0.0}) is found


def test_a_passed_list_or_dict_that_needs_memory_still_gets_its_changes():
    @ndport.jit
    def grown(tokens, n):
        for _ in range(n):
            tokens.append(len(tokens))
        return tokens[-n:]

    @ndport.jit
    def filled(table, n):
        for i in range(n):
            table[i] = i
        return table.get(n, 0)

    assert_like_numpy(grown, [3, 1], 3)
    assert_like_numpy(filled, {1: 2, 5: 6}, 3)


def test_members_by_name_and_named_tuples_from_rows():
    pair = collections.namedtuple("pair", "low high")

    @ndport.jit
    def width(row):
        return pair._make(row).high * Wall["CLOSED"].value - len(pair._fields)

    assert_like_numpy(width, np.array([1.0, 4.0]))
    with pytest.raises(TypeError):
        width(np.ones(3))


class Split:
    def __init__(self, x):
        self.middle, self.below = x.mean(), None
        if len(x) < 3:
            return
        self.below = Split(x[x < self.middle])


def test_a_constructor_that_builds_its_own_tree():
    @ndport.jit
    def lowest(x):
        node = Split(x)
        while node.below is not None:
            node = node.below
        return node.middle

    assert_like_numpy(lowest, np.arange(40.0) ** 2)


def test_numpy_takes_a_list_of_numbers_that_may_have_been_none():
    @ndport.jit
    def gathered(x):
        found = [None] * len(x)
        for at in range(len(x)):
            found[at] = at if x[at] > 2 else x[at]
        return np.array(found)

    assert_like_numpy(gathered, np.arange(20.0))
    assert_like_numpy(gathered, np.arange(3.0, 23.0))


class Lazy:
    def __getattr__(self, name):
        return 1.0


def test_what_cannot_be_passed_is_named():
    ring = Tank(1.0)
    ring.other = Tank(2.0, ring)
    with pytest.raises(TypeError, match=r"`tank.other.other` is `tank` again"):
        ndport.jit(lambda tank: tank.other.level)(ring)
    with pytest.raises(TypeError, match=r"`tank` is or holds an object of type Lazy"):
        ndport.jit(lambda tank: tank.other.x)(Tank(1.0, Lazy()))
