"""Makes many draws from PCG64 at once, for a card, and still gives NumPy's own stream.

The congruence can jump ahead, so each chunk of its words has a thread. A draw that rejects takes
more than one word, and may reach into the next chunk. Each chunk first assumes that none does, and
starts again from where the one before it ended until all agree. That takes two or three rounds,
since two starts soon lead to the same word.

Where a draw takes several words, they may never do so. Then a draw is made from every word, each
names the word at which the next starts, and doubling those links finds the chain from the first.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, assume, named, on_card
from ndport.translator.frontend.library.ordering.bisection import bisect
from ndport.translator.frontend.library.random.engines import (
    COUNTED,
    FACTOR_HIGH,
    FACTOR_LOW,
    HIGH,
    LOW,
    STEP_HIGH,
    STEP_LOW,
    USED,
    generator,
    high_product,
    index_below,
    is_legacy,
    pcg64_half,
    pcg64_next,
)

_CHUNK = 64  # words
_RUN = 8  # words that one thread draws from
_MOST_WORDS = 1 << 22  # whose links stay in the card's cache


def _times(a: Array, b: Array) -> tuple[Array, Array]:
    """Numbers of 128 bits are pairs of words, the high one first."""
    return a[0] * b[1] + a[1] * b[0] + high_product(a[1], b[1]), a[1] * b[1]


def _plus(a: Array, b: Array) -> tuple[Array, Array]:
    low = a[1] + b[1]
    return a[0] + b[0] + np.uint64(low < b[1]), low


def _ahead(state: Array, words: int) -> tuple[Array, Array]:
    """The congruence's state after so many words. Its step is doubled for each bit of that."""
    value, step = (state[HIGH], state[LOW]), (state[STEP_HIGH], state[STEP_LOW])
    factor = np.uint64(FACTOR_HIGH), np.uint64(FACTOR_LOW)
    while words > 0:
        if words % 2 == 1:
            value = _plus(_times(value, factor), step)
        step, factor = _plus(_times(step, factor), step), _times(factor, factor)
        words //= 2
    return value


def draw_in_chunks(g: Array, sampler: Array, parameters: Array, drawn: Array) -> None:
    """Fills one axis. The sampler takes whole words, and most often one."""
    state, filled = g._state, 0
    chunks = named((len(drawn) + len(drawn) // 16) // _CHUNK + 1)
    values, ends = np.empty((chunks, _CHUNK), drawn.dtype), np.empty((chunks, _CHUNK), np.int32)
    counts, reaches = np.empty(chunks, np.int64), np.empty(chunks, np.int64)
    while filled < len(drawn):
        starts, is_settled = np.zeros(chunks + 1, np.int64), False
        while not is_settled:
            for chunk in range(chunks):
                own, count = np.zeros(USED + 1, np.uint64), 0
                own[HIGH], own[LOW] = _ahead(state, chunk * _CHUNK + int(starts[chunk]))
                own[STEP_HIGH], own[STEP_LOW] = state[STEP_HIGH], state[STEP_LOW]
                own[USED] = starts[chunk].astype(np.uint64)
                while own[USED] < _CHUNK:
                    assume(0 <= count < _CHUNK)
                    values[chunk, count] = sampler(generator(own, COUNTED, False), *parameters)
                    ends[chunk, count] = own[USED].astype(np.int32)
                    count += 1
                counts[chunk], reaches[chunk] = count, own[USED].astype(np.int64) - _CHUNK
            is_settled = bool(np.all(starts[1:] == reaches))
            starts[1:] = reaches
        totals = np.cumsum(counts)
        taken = named(min(int(totals[chunks - 1]), len(drawn) - filled))
        assume(filled >= 0 and 0 < taken <= len(drawn) - filled)
        for number in range(taken):
            drawn[filled + number] = values[_place(totals, counts, number)]
        last, count = _place(totals, counts, taken - 1)
        state[HIGH], state[LOW] = _ahead(state, last * _CHUNK + int(ends[last, count]))
        filled += taken


def _place(totals: Array, counts: Array, number: int) -> tuple[int, int]:
    """The chunk of a draw, and its position there."""
    chunk = named(bisect(totals, number, True))
    assume(0 <= chunk < len(totals))
    count = named(number - int(totals[chunk] - counts[chunk]))
    assume(0 <= count < _CHUNK)
    return chunk, count


def can_jump(g: Array) -> bool:
    return on_card() and g._engine == "PCG64" and not is_legacy(g)


def _step(state: Array, in_halves: bool) -> None:
    if in_halves:
        pcg64_half(state)
    else:
        pcg64_next(state)


def _moved(state: Array, steps: int, in_halves: bool) -> Array:
    """A copy so many words or halves on. The last two are stepped, which sets the spare half."""
    own = np.zeros(USED + 1, np.uint64)
    own[:USED] = state[:USED]
    skipped = named(max(steps // 2 - 1, 0) if in_halves else steps)
    own[HIGH], own[LOW] = _ahead(state, skipped)
    for half in range(3):
        if in_halves and 2 * skipped + half < steps:
            pcg64_half(own)
    return own


def draw_from_each_word(
    g: Array, sampler: Array, parameters: Array, drawn: Array, in_halves: bool
) -> None:
    """Fills one axis. The sampler takes only whole words, or else only halves."""
    state, filled, rate = g._state, 0, 1  # words for each draw
    while filled < len(drawn):
        left = named(min(len(drawn) - filled, _MOST_WORDS))
        runs = named(min(rate * left + left // 16, _MOST_WORDS) // _RUN + 1)
        assume(filled >= 0 and 0 < left <= len(drawn) - filled and runs > 0)
        words = runs * _RUN
        values, ends = np.empty(words, drawn.dtype), np.empty(words, np.int32)
        for run in range(runs):
            here = _moved(state, run * _RUN, in_halves)
            for word in range(run * _RUN, run * _RUN + _RUN):
                own = here.copy()
                values[word] = sampler(generator(own, COUNTED, False), *parameters)
                ends[word] = (word + own[USED].astype(np.int64)).astype(np.int32)
                _step(here, in_halves)
        starts = _chain(ends, left)
        taken = named(int(np.count_nonzero(starts < words)))
        assume(0 < taken <= left)
        for number in range(taken):
            drawn[filled + number] = values[index_below(starts[number], words)]
        used = named(int(ends[index_below(starts[taken - 1], words)]))
        state[:USED] = _moved(state, used, in_halves)[:USED]
        filled, rate = filled + taken, used // taken + 1


def _chain(ends: Array, length: int) -> Array:
    """Where the first draws start. Those beyond the words start at their end."""
    end = len(ends)
    links, starts = np.empty(end + 1, np.int32), np.zeros(length, np.int32)
    links[:end], links[end] = np.minimum(ends, np.int32(end)), end
    doubled, found = np.empty_like(links), 1
    while found < length:
        known = named(found)
        assume(0 < known < length)
        for at in range(min(known, length - known)):
            starts[known + at] = links[index_below(starts[at], end + 1)]
        for at in range(end + 1):
            doubled[at] = links[index_below(links[at], end + 1)]
        links[:] = doubled
        found *= 2
    return starts
