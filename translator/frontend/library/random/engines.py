"""Generators as records around an array of state, and the raw bits that they give.

The state is an array of uint64. It starts with the spare Gaussian of a `RandomState`: a flag and
the number's bits. PCG64 goes on with its state and its increment, each high word first, and a flag
and value for the unused half of a draw. MT19937 goes on with its position and its 624 words.

A generator that is lent is one of the calling program. Under `has_host()` its state has the address
of NumPy's own bit generator in place of the position.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    has_host,
    host,
    implements,
    in_c_order,
    kind_of,
    procedure,
    record,
    refuse,
    require,
)

HAS_GAUSS = 0
GAUSS = 1
HIGH = 2
LOW = 3
STEP_HIGH = 4
STEP_LOW = 5
HAS_HALF = 6
HALF = 7
USED = 8  # only of a `COUNTED` engine: PCG64 that counts the words or halves that it has given
COUNTED = "counted PCG64"
FACTOR_HIGH = 0x2360ED051FC65DA4
FACTOR_LOW = 0x4385DF649FCCF645
POSITION = 2
KEY = 3
KEY_WORDS = 624
LOW_32 = 0xFFFFFFFF


def state_length(engine: str) -> int:
    return HALF + 1 if engine == "PCG64" else KEY + KEY_WORDS


def generator(state: Array, engine: str, legacy: bool, is_lent: bool = False) -> Array:
    kind = "RandomState" if legacy else "Generator"
    return record(kind, _state=state, _engine=engine, _is_lent=is_lent)


def is_legacy(g: Array) -> bool:
    return kind_of(g) == "RandomState"


@implements("ndport.generator_on")
def generator_on(state: Array, bit_generator: str = "PCG64", legacy: bool = False) -> Array:
    is_known = bit_generator in ("PCG64", "MT19937")
    require(is_known, "ValueError", "unknown bit generator", 'name "PCG64" or "MT19937"')
    require(
        state.dtype == np.uint64 and state.shape == (state_length(bit_generator),),
        "ValueError",
        "the state must be 8 uint64 for PCG64, and 627 for MT19937",
        "make it with ndport.state_of",
    )
    if not in_c_order(state):
        refuse("a generator's state that is not contiguous", "pass an array of its own")
    if bit_generator == "MT19937" and state[POSITION] > KEY_WORDS:
        raise ValueError("the position in the state of MT19937 is above 624")
    return generator(state, bit_generator, legacy)


@implements("intrinsics.lent_generator")
def lent_generator(state: Array, engine: str, legacy: bool) -> Array:
    if engine == "Python":
        assume(len(state) == KEY + KEY_WORDS)
        return record("Random", _state=state)
    if has_host() or engine not in ("PCG64", "MT19937"):
        return generator(state, engine, legacy, True)
    return generator_on(state, engine, legacy)


def require_engine(g: Array) -> None:
    if not has_host() and g._engine not in ("PCG64", "MT19937"):
        refuse(
            "a draw from " + g._engine + " in a standalone source",
            "use np.random.default_rng, or draw the numbers before the call and pass the array",
        )


def host_fill(g: Array, routine: str, out: Array, *parameters: Array) -> None:
    """Fills a new array with draws of a routine of `templates/python/host/random.c`."""
    engine = 2 if g._is_lent else 0 if g._engine == "PCG64" else 1
    if out.size > 0:
        host("random_" + routine, out, out.size, g._state, engine, *parameters, takes_gil=True)


def host_draw(g: Array, routine: str, dtype: Array, *parameters: Array) -> Array:
    drawn = np.empty(1, dtype)
    host_fill(g, routine, drawn, *parameters)
    return drawn[0]


def index_below(number: Array, limit: int) -> int:
    """A number that is known to be in `range(limit)`, so that indexing by it needs no test."""
    index = int(number.astype(np.int64))
    assume(0 <= index < limit)
    return index


def high_product(a: Array, b: Array) -> Array:
    """The upper 64 bits of the product of two uint64."""
    a_low, a_high, b_low, b_high = a & LOW_32, a >> 32, b & LOW_32, b >> 32
    middle = a_high * b_low + (a_low * b_low >> 32)
    carry = (middle & LOW_32) + a_low * b_high
    return a_high * b_high + (middle >> 32) + (carry >> 32)


@procedure
def pcg64_next(state: Array) -> Array:
    """One step of the 128-bit congruence, and the new state's halves folded and rotated."""
    assume(len(state) > HALF)
    factor_high, factor_low = np.uint64(FACTOR_HIGH), np.uint64(FACTOR_LOW)
    high, low = state[HIGH], state[LOW]
    high = high * factor_low + low * factor_high + high_product(low, factor_low)
    low = low * factor_low + state[STEP_LOW]
    high = high + state[STEP_HIGH] + np.uint64(low < state[STEP_LOW])
    state[HIGH], state[LOW] = high, low
    folded, turn = high ^ low, high >> 58
    return (folded >> turn) | (folded << ((64 - turn) & 63))


@procedure
def pcg64_half(state: Array) -> Array:
    assume(len(state) > HALF)
    if state[HAS_HALF] != 0:
        state[HAS_HALF] = 0
        return state[HALF] & LOW_32
    bits = pcg64_next(state)
    state[HAS_HALF], state[HALF] = 1, bits >> 32
    return bits & LOW_32


def _twist(state: Array, at: int, following: int, far: int) -> None:
    joined = (state[KEY + at] & 0x80000000) | (state[KEY + following] & 0x7FFFFFFF)
    state[KEY + at] = state[KEY + far] ^ (joined >> 1) ^ ((joined & 1) * 0x9908B0DF)


@procedure
def mt19937_refill(state: Array) -> None:
    assume(len(state) == KEY + KEY_WORDS)
    for at in range(227):
        _twist(state, at, at + 1, at + 397)
    for at in range(227, 623):
        _twist(state, at, at + 1, at - 227)
    _twist(state, 623, 0, 396)
    state[POSITION] = 0


@procedure
def mt19937_next(state: Array) -> Array:
    assume(len(state) == KEY + KEY_WORDS)
    if state[POSITION] >= KEY_WORDS:
        mt19937_refill(state)
    word = state[KEY + index_below(state[POSITION], KEY_WORDS)] & LOW_32
    state[POSITION] += 1
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


def _count(g: Array) -> None:
    if g._engine == COUNTED:
        assume(len(g._state) > USED)
        g._state[USED] += 1


def next_32(g: Array) -> Array:
    """32 bits, in a uint64."""
    if has_host():
        return host_draw(g, "half", np.uint64)
    _count(g)
    return pcg64_half(g._state) if g._engine in ("PCG64", COUNTED) else mt19937_next(g._state)


def next_64(g: Array) -> Array:
    if has_host():
        return host_draw(g, "word", np.uint64)
    _count(g)
    if g._engine in ("PCG64", COUNTED):
        return pcg64_next(g._state)
    return (mt19937_next(g._state) << 32) | mt19937_next(g._state)


def next_double(g: Array) -> Array:
    """Uniform in [0, 1)."""
    if has_host():
        return host_draw(g, "random", np.float64)
    if g._engine in ("PCG64", COUNTED):
        bits = next_64(g) >> 11
    else:
        bits = (mt19937_next(g._state) >> 5 << 26) | (mt19937_next(g._state) >> 6)
    return np.float64(np.int64(bits)) / 2.0**53


def next_float(g: Array) -> Array:
    return np.float32(np.int64(next_32(g) >> 8)) / 2.0**24
