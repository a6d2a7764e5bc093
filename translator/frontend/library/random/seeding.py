"""Generators that a kernel makes or seeds itself."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    has_host,
    host,
    implements,
    kind_of,
    known,
    procedure,
    record,
    refuse,
    require,
)
from ndport.translator.frontend.library.random.engines import (
    GAUSS,
    HAS_GAUSS,
    HIGH,
    KEY,
    KEY_WORDS,
    LOW,
    LOW_32,
    POSITION,
    STEP_HIGH,
    STEP_LOW,
    generator,
    pcg64_next,
    state_length,
)

_POOL = 4  # words of a `SeedSequence`


def _fresh_words() -> Array:
    if not has_host():
        refuse("a generator without a seed, other than under `jit` on the CPU", "pass it a seed")
    words = np.empty(_POOL + 1, np.uint64)  # the last says whether the system gave any
    host("random_entropy", words, takes_gil=True)
    if words[_POOL] == 0:
        raise OSError("the system gives no entropy")
    return words[:_POOL] & LOW_32


def _pieces(seed: Array) -> list[Array]:
    """An integer constant that is too large for int64, as its 32-bit words."""
    if isinstance(seed, int) and known(seed // 2 >= 2**62):
        return [(seed >> shift) & LOW_32 for shift in range(0, seed.bit_length(), 32)]
    return [seed]


class SeedSequence:
    def __init__(self, entropy: Array, spawn_key: tuple[int, ...]) -> None:
        self.entropy, self.spawn_key, self.n_children_spawned = entropy, spawn_key, 0

    def spawn(self, n_children: int) -> list["SeedSequence"]:
        first = self.n_children_spawned
        require(0 <= n_children < 2**32 - first, "OverflowError", "the number is out of range")
        self.n_children_spawned = first + int(n_children)
        return [SeedSequence(self.entropy, (*self.spawn_key, first + k)) for k in range(n_children)]


@implements("numpy.random.bit_generator.SeedSequence")
def seed_sequence(entropy: Array) -> SeedSequence:
    if not isinstance(entropy, (int, np.integer)):
        refuse("a SeedSequence of other than one integer", "pass an integer")
    require(entropy >= 0, "ValueError", "expected non-negative integer", "pass such a seed")
    return SeedSequence(entropy, ())


def seed_words(seed: Array) -> tuple[Array, int]:
    """The seed's 32-bit words, at least a pool of them, and how many there are."""
    if isinstance(seed, SeedSequence):
        own, count = _words_of_numbers(seed.entropy)
        if not seed.spawn_key:
            return own, count
        key = np.array(seed.spawn_key, np.uint64)
        return np.concatenate((own[: max(count, _POOL)], key)), max(count, _POOL) + len(key)
    return _words_of_numbers(seed)


def _words_of_numbers(seed: Array) -> tuple[Array, int]:
    if seed is None:
        return _fresh_words(), _POOL
    if kind_of(seed) is not None and not isinstance(seed, list):
        refuse("this kind of seed", "pass an integer, or a sequence of them")
    is_literal = isinstance(seed, (list, tuple)) and known(len(seed) <= 16)
    numbers = np.ravel([x for each in seed for x in _pieces(each)] if is_literal else _pieces(seed))
    is_whole = numbers.dtype.kind in "biu"
    require(is_whole, "TypeError", "a seed must be made of integers", "convert it with int(...)")
    words, count = np.zeros(2 * numbers.size + _POOL, np.uint64), 0
    for number in numbers:
        require(number >= 0, "ValueError", "expected non-negative integer", "pass such a seed")
        words[count], words[count + 1] = np.uint64(number) & LOW_32, np.uint64(number) >> 32
        count += 1 + int(words[count + 1] != 0)
    return words, count


def _hashed(word: Array, key: Array, factor: int) -> tuple[Array, Array]:
    """With the next key."""
    following = (key * factor) & LOW_32
    word = ((word ^ key) * following) & LOW_32
    return word ^ (word >> 16), following


@procedure
def spread_seed(entropy: Array, count: int, words: Array) -> None:
    """Fills `words` as `SeedSequence.generate_state` does."""
    pool, key = np.empty(_POOL, np.uint64), np.uint64(0x43B0D7E5)
    for at in range(_POOL):
        pool[at], key = _hashed(entropy[at], key, 0x931E8875)
    for source in range(max(count, _POOL)):
        for at in range(_POOL):
            if at != source:
                word = pool[source] if source < _POOL else entropy[source]
                word, key = _hashed(word, key, 0x931E8875)
                mixed = (pool[at] * 0xCA01F9DD - word * 0x4973F715) & LOW_32
                pool[at] = mixed ^ (mixed >> 16)
    key = np.uint64(0x8B51F9DD)
    for at in range(len(words)):
        words[at], key = _hashed(pool[at % _POOL], key, 0x58F38DED)


def _bit_generator(state: Array, engine: str) -> Array:
    return record("BitGenerator", _state=state, _engine=engine)


@implements("numpy.random._pcg64.PCG64")
def pcg64(seed: Array = None) -> Array:
    entropy, count = seed_words(seed)
    words, state = np.empty(8, np.uint64), np.zeros(state_length("PCG64"), np.uint64)
    spread_seed(entropy, count, words)
    high, low, step_high, step_low = [words[at] | (words[at + 1] << 32) for at in (0, 2, 4, 6)]
    state[STEP_HIGH], state[STEP_LOW] = (step_high << 1) | (step_low >> 63), (step_low << 1) | 1
    state[LOW] = low + state[STEP_LOW]
    state[HIGH] = high + state[STEP_HIGH] + np.uint64(state[LOW] < low)
    pcg64_next(state)
    return _bit_generator(state, "PCG64")


def _spread_over_key(state: Array, seed: Array) -> None:
    entropy, count = seed_words(seed)
    spread_seed(entropy, count, state[KEY : KEY + KEY_WORDS])
    state[KEY], state[POSITION] = 0x80000000, KEY_WORDS - 1


@implements("numpy.random._mt19937.MT19937")
def mt19937(seed: Array = None) -> Array:
    state = np.zeros(state_length("MT19937"), np.uint64)
    _spread_over_key(state, seed)
    return _bit_generator(state, "MT19937")


@implements("numpy.random._generator.Generator")
def new_generator(bit_generator: Array) -> Array:
    if kind_of(bit_generator) != "BitGenerator":
        refuse("a Generator on this", "make PCG64 or MT19937 here, or pass the Generator")
    return generator(bit_generator._state, bit_generator._engine, False)


@implements("numpy.random.default_rng")
def default_rng(seed: Array = None) -> Array:
    if kind_of(seed) == "Generator":
        return seed
    return new_generator(seed if kind_of(seed) == "BitGenerator" else pcg64(seed))


@implements("RandomState.seed")
def reseed(g: Array, seed: Array = None) -> None:
    if g._engine != "MT19937":
        refuse("seeding a RandomState on " + g._engine, "make a new generator")
    state = g._state
    if seed is None:
        _spread_over_key(state, None)
    else:
        if np.ndim(seed) != 0:
            refuse("a sequence as the seed of a RandomState", "seed it before the call")
        is_whole = np.asarray(seed).dtype.kind in "biu"
        require(is_whole, "TypeError", "a seed must be an integer", "convert it with int(...)")
        require(0 <= int(seed) <= LOW_32, "ValueError", "Seed must be between 0 and 2**32 - 1")
        word = np.uint64(seed)
        for at in range(KEY_WORDS):
            state[KEY + at] = word
            word = (1812433253 * (word ^ (word >> 30)) + np.uint64(at + 1)) & LOW_32
        state[POSITION] = KEY_WORDS
    state[HAS_GAUSS], state[GAUSS] = 0, 0


@implements("numpy.random.mtrand.RandomState")
def random_state(seed: Array = None) -> Array:
    if kind_of(seed) == "BitGenerator":
        return generator(seed._state, seed._engine, True)
    g = generator(np.zeros(state_length("MT19937"), np.uint64), "MT19937", True)
    reseed(g, seed)
    return g
