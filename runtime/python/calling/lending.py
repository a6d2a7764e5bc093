"""Lends the program's random generators to a call, as arrays of state."""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from ndport.runtime.base.generators import (
    LENGTHS,
    PYTHON,
    bit_generator_of,
    blank_state,
    engine_of,
    is_generator,
    is_legacy,
    set_state,
    state_of,
)
from ndport.runtime.base.results import SetupError
from ndport.runtime.python.calling.marshalling.argument_layout import MISS
from ndport.runtime.python.calling.plans.arguments import Intake
from ndport.runtime.python.live.patterns import ArrayPattern, GeneratorPattern
from ndport.runtime.python.live.standalone import Reference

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
            lend = _as_python_has_it if engine_of(generator) == PYTHON else lend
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
def _as_python_has_it(generator: Any) -> Iterator[Any]:
    version, (*key, position), spare = generator.getstate()
    state = np.array([spare is not None, 0, position, *key], np.uint64)
    state.view(np.float64)[1] = spare or 0.0
    try:
        yield state
    finally:
        has_spare, _, position, *key = state.tolist()
        spare = float(state.view(np.float64)[1]) if has_spare else None
        generator.setstate((version, (*key, position), spare))


@contextmanager
def _by_address(generator: Any) -> Iterator[Any]:
    state = blank_state(generator)
    spare = _point(state.data, generator)
    try:
        yield state
    finally:
        _take_back(state.data, generator, spare)


def _point(words: memoryview, generator: Any) -> Any:
    """Makes a state stand for the generator. Gives its spare Gaussian, if it can have one."""
    words[_ADDRESS] = bit_generator_of(generator).ctypes.bit_generator.value
    if not is_legacy(generator):
        return None
    spare = _SpareGaussian.from_address(id(generator) + _spare_offset())
    words[0], words[1] = spare.is_there, spare.bits
    return spare


def _take_back(words: memoryview, generator: Any, spare: Any) -> None:
    if words[_ADDRESS] <= _SEEDED:
        set_state(generator, np.asarray(words))
    elif spare is not None:
        spare.is_there, spare.bits = words[0], words[1]


def lending_callers(
    make: Callable[[Intake], list[Callable[..., Any]]], intake: Intake
) -> list[Callable[..., Any]]:
    """Quick callers for calls with one generator, if that is a whole argument or a variable.

    `make` gives those of the shim, which must take its state by address and run only once.
    """
    found = [(at, x) for at, x in enumerate(intake.patterns) if isinstance(x, GeneratorPattern)]
    if not found or found[0][1].engine == PYTHON:
        return []
    ((at, pattern),) = found
    state = np.zeros(LENGTHS.get(pattern.engine, _ADDRESS + 1), np.uint64)
    patterns, lifted = list(intake.patterns), list(intake.lifted)
    patterns[at], read = ArrayPattern(state.dtype, (0,)), None
    if (variable := at - (len(patterns) - len(lifted))) >= 0:
        read = lifted[variable].read
        lifted[variable] = Reference(SimpleNamespace(state=state), "state", "state")
    callers = make(replace(intake, patterns=patterns, lifted=lifted))
    words, state_in_use = state.data, threading.Lock()

    def caller(*given: Any) -> Any:
        generator = read() if read else given[at]
        is_served = type(generator) is pattern.kind and engine_of(generator) == pattern.engine
        if not (is_served and state_in_use.acquire(False)):
            return MISS
        try:
            passed = given if read else (*given[:at], state, *given[at + 1 :])
            with bit_generator_of(generator).lock:
                spare = _point(words, generator)
                try:
                    for quick in callers:
                        if (result := quick(*passed)) is not MISS:
                            return result
                    return MISS
                finally:
                    _take_back(words, generator, spare)
        finally:
            state_in_use.release()

    return [caller]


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
