"""Lends the program's random generators to a call, as arrays of state."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np

from ndport.runtime.base.generators import (
    LENGTHS,
    bit_generator_of,
    blank_state,
    engine_of,
    is_generator,
    is_legacy,
    set_state,
    state_of,
)
from ndport.runtime.base.results import SetupError

_ADDRESS = 2  # the word of a state that points to NumPy's own bit generator
_SEEDED = 624  # it is at most this once the kernel has seeded the generator


class Loan:
    """`values` has an array in place of each generator."""

    def __init__(self, values: Sequence[Any], generators: dict[int, Any]) -> None:
        self.values, self._generators = list(values), generators
        self._saved: list[tuple[Any, Any]] = []

    def save(self) -> None:
        """What `restore` needs. The arrays are the caller's to restore."""
        self._saved = [(x, x.state) for x in map(bit_generator_of, self._generators.values())]

    def restore(self) -> None:
        for bit_generator, state in self._saved:
            bit_generator.state = state


@contextmanager
def lent(values: Sequence[Any], in_place: bool) -> Iterator[Loan]:
    """Holds the generators' locks. Code that works `in_place` calls NumPy's own bit generators."""
    generators = {at: each for at, each in enumerate(values) if is_generator(each)}
    loan = Loan(values, generators)
    sources = {id(each): each for each in map(bit_generator_of, generators.values())}
    if len(sources) < len(generators):
        raise ValueError("two generators share a bit generator; pass one of them for both")
    with ExitStack() as stack:
        for _, source in sorted(sources.items()):
            stack.enter_context(source.lock)
        for at, generator in generators.items():
            lend = _by_address if in_place else _by_copy
            loan.values[at] = stack.enter_context(lend(generator))
        yield loan


@contextmanager
def _by_copy(generator: Any) -> Iterator[Any]:
    if engine_of(generator) not in LENGTHS:  # a draw from it has been refused
        yield blank_state(generator)
        return
    state = state_of(generator)
    try:
        yield state
    finally:
        set_state(generator, state)


@contextmanager
def _by_address(generator: Any) -> Iterator[Any]:
    state, spare = blank_state(generator), None
    state[_ADDRESS] = bit_generator_of(generator).ctypes.bit_generator.value
    if is_legacy(generator):
        spare = _SpareGaussian.from_address(id(generator) + _spare_offset())
        state[0], state[1] = spare.is_there, spare.bits
    try:
        yield state
    finally:
        if state[_ADDRESS] <= _SEEDED:
            set_state(generator, state)
        elif spare is not None:
            spare.is_there, spare.bits = state[:2].tolist()


class _SpareGaussian(ctypes.Structure):
    _fields_ = (("is_there", ctypes.c_int), ("bits", ctypes.c_uint64))


@cache
def _spare_offset() -> int:
    """Where a RandomState keeps it. Asking `get_state` would add 30 µs to each call."""
    probe, mark = np.random.RandomState(0), np.float64(0.123456789)
    probe.set_state(probe.get_state(legacy=False) | {"has_gauss": 1, "gauss": mark})
    memory = ctypes.string_at(id(probe), type(probe).__basicsize__)
    offset = memory.find(bytes(_SpareGaussian(1, int(mark.view(np.uint64)))))
    if offset < 0:
        raise SetupError("this NumPy's RandomState has an unknown layout; set NDPORT_SHIM=0")
    return offset
