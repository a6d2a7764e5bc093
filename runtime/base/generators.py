"""The state of a NumPy generator as the array of uint64 that generated code takes.

`translator/frontend/library/random/engines.py` describes the array.
"""

import random
import sys
import threading
from typing import Any

import numpy as np

LENGTHS = {"PCG64": 8, "MT19937": 627}
PYTHON = "Python"  # the engine of a `random.Random`, whose state is laid out as for MT19937
_KEY_WORDS = 624


def is_generator(value: Any) -> bool:
    """A subclass may draw differently. This does not import `numpy.random`, which is slow."""
    kind = type(value)
    is_numpys = kind.__name__ in ("Generator", "RandomState")
    return (is_numpys and kind.__module__[:12] == "numpy.random") or kind is random.Random


class _PythonSource:
    """Stands for the bit generator of a `random.Random`."""

    lock = threading.RLock()

    def __init__(self, generator: random.Random) -> None:
        self._generator = generator

    @property
    def state(self) -> Any:
        return self._generator.getstate()

    @state.setter
    def state(self, state: Any) -> None:
        self._generator.setstate(state)


def is_legacy(generator: Any) -> bool:
    return isinstance(generator, np.random.RandomState)


def bit_generator_of(generator: Any) -> Any:
    return (
        _PythonSource(generator) if type(generator) is random.Random else generator._bit_generator
    )


def engine_of(generator: Any) -> str:
    """The name of its bit generator's class."""
    if type(generator) is random.Random:
        return PYTHON
    kind = type(bit_generator_of(generator))
    return kind.__name__ if kind.__module__.startswith("numpy.") else "a custom bit generator"


def as_method(function: Any) -> tuple[Any, str] | None:
    """The generator that a function draws from, and the name of the method that does the same."""
    if not callable(function):
        return None
    if is_generator(owner := getattr(function, "__self__", None)):
        return owner, function.__name__
    module = sys.modules.get("numpy.random.mtrand")
    for name, method in {"seed": "seed", "ranf": "random", "sample": "random"}.items():
        if module and function is getattr(module, name, None):
            return module._rand, method
    return None


def global_generator(module: Any) -> Any:
    """The one behind the functions of `random` or `np.random`."""
    return module.random.__self__


def blank_state(generator: Any) -> np.ndarray[Any, Any]:
    """For another kind of bit generator, it has room only for an address."""
    engine = engine_of(generator)
    return np.zeros(LENGTHS.get("MT19937" if engine == PYTHON else engine, 3), np.uint64)


def state_of(generator: Any) -> np.ndarray[Any, Any]:
    """The state of a Generator or RandomState on PCG64 or MT19937, as a new array of uint64."""
    if not is_generator(generator) or engine_of(generator) not in LENGTHS:
        raise TypeError("state_of takes a Generator or RandomState on PCG64 or MT19937")
    whole = _whole_state(generator)
    inner, state = whole["state"], np.zeros(LENGTHS[engine_of(generator)], np.uint64)
    state[0], state.view(np.float64)[1] = whole.get("has_gauss", 0), whole.get("gauss", 0.0)
    if "key" in inner:
        state[2], state[3:] = inner["pos"], inner["key"]
    else:
        halves = *divmod(inner["state"], 2**64), *divmod(inner["inc"], 2**64)
        state[2:] = *halves, whole["has_uint32"], whole["uinteger"]
    return state


def _whole_state(generator: Any) -> Any:
    if is_legacy(generator):
        return generator.get_state(legacy=False)
    return generator.bit_generator.state


def set_state(generator: Any, state: np.ndarray[Any, Any]) -> None:
    words, engine = state.tolist(), engine_of(generator)
    whole: dict[str, Any] = {"bit_generator": engine}
    if engine == "MT19937":
        whole |= {"state": {"pos": words[2], "key": [word % 2**32 for word in words[3:]]}}
    else:
        inner = {"state": words[2] << 64 | words[3], "inc": words[4] << 64 | words[5]}
        whole |= {"state": inner, "has_uint32": int(words[6] != 0), "uinteger": words[7] % 2**32}
    if is_legacy(generator):
        gauss = {"has_gauss": int(words[0] != 0), "gauss": state.view(np.float64)[1]}
        generator.set_state(whole | gauss)
    else:
        generator.bit_generator.state = whole


def generator_on(
    state: np.ndarray[Any, Any], bit_generator: str = "PCG64", legacy: bool = False
) -> Any:
    """A Generator, or if `legacy` a RandomState, whose every draw updates the array `state`."""
    if bit_generator not in LENGTHS:
        raise ValueError(f"the bit generator must be PCG64 or MT19937, not {bit_generator!r}")
    if state.dtype != np.uint64 or state.shape != (LENGTHS[bit_generator],):
        raise ValueError(f"the state of {bit_generator} must be {LENGTHS[bit_generator]} uint64")
    if bit_generator == "MT19937" and state[2] > _KEY_WORDS:
        raise ValueError(f"the position in the state of MT19937 is above {_KEY_WORDS}")
    kind: Any = np.random.RandomState if legacy else np.random.Generator
    inner = kind(getattr(np.random, bit_generator)(0))

    def through_state(name: str) -> Any:
        def method(_: Any, *args: Any, **keywords: Any) -> Any:
            set_state(inner, state)
            try:
                return getattr(inner, name)(*args, **keywords)
            finally:
                state[2 * (not legacy) :] = state_of(inner)[2 * (not legacy) :]

        return method

    names = (name for name in dir(kind) if name[0] != "_" and callable(getattr(kind, name)))
    methods = {name: through_state(name) for name in names}
    return type(f"{kind.__name__}OnState", (kind,), methods)(bit_generator_of(inner))
