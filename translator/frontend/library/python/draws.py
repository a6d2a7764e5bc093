"""Python's module `random`, draw for draw. The state is laid out as that of NumPy's MT19937."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import implements, refuse, require, stored
from ndport.translator.frontend.library.random.twister import below, bits, seeded, uniform_draw


@implements("random.Random")
def new(x: Any = None) -> Any:
    return seeded(None, _seed(x))


@implements("Random.seed")
def seed(g: Any, a: Any = None) -> None:
    seeded(g, _seed(a))


def _seed(number: Any) -> Any:
    if number is not None and not isinstance(number, int):
        refuse("a seed that is not a Python integer", "convert it with int(...)")
    return number


@implements("Random.random")
def random(g: Any, /) -> float:
    return float(uniform_draw(g))


@implements("Random.getrandbits")
def random_bits(g: Any, k: int, /) -> int:
    require(k >= 0, "ValueError", "the number of bits must not be negative")
    require(k < 64, "OverflowError", "so many random bits do not fit in 64")
    return int(bits(g, k))


def _integer(number: Any) -> int:
    if not isinstance(number, (int, np.integer)):
        refuse("a bound that is not an integer", "convert it with int(...)")
    return int(number)


@implements("Random.randrange")
def random_range(g: Any, start: Any, stop: Any = None, step: Any = 1) -> int:
    first, last = (0, start) if stop is None else (start, stop)
    require(stop is not None or step == 1, "TypeError", "a step needs a stop")
    options = range(_integer(first), _integer(last), _integer(step))
    require(len(options) > 0, "ValueError", "the range to draw from is empty")
    return options.start + options.step * below(g, len(options))


@implements("Random.randint")
def random_integer(g: Any, a: Any, b: Any) -> int:
    return random_range(g, a, b + 1)


def _indexable(items: Any) -> Any:
    """Words and rows in memory, where any position reaches them."""
    is_long = isinstance(items, tuple) and len(items) > 8
    return stored(list(items)) if is_long else items


@implements("Random.choice")
def choice(g: Any, seq: Any) -> Any:
    require(len(seq) > 0, "IndexError", "there is nothing to choose from")
    return _indexable(seq)[below(g, len(seq))]


@implements("Random.choices")
def choices(
    g: Any, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1
) -> list[Any]:
    items, count, chosen = _indexable(population), len(population), stored([])
    if weights is None and cum_weights is None:
        for _ in range(k):
            chosen.append(items[math.floor(random(g) * count)])
        return chosen
    require(weights is None or cum_weights is None, "TypeError", "the weights are given twice")
    ends = np.array(list(accumulate(weights)) if cum_weights is None else cum_weights)
    require(len(ends) == count, "ValueError", "there must be one weight for each item")
    total = ends[-1] + 0.0
    require(total > 0 and math.isfinite(total), "ValueError", "the weights need a positive sum")
    for _ in range(k):
        point, low, high = random(g) * total, 0, count - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if point < ends[middle] else (middle + 1, high)
        chosen.append(items[low])
    return chosen


@implements("Random.shuffle")
def shuffle(g: Any, x: Any) -> None:
    for last in range(len(x) - 1, 0, -1):
        other = below(g, last + 1)
        x[last], x[other] = x[other], x[last]


@implements("Random.sample")
def sample(g: Any, population: Any, k: int) -> list[Any]:
    is_sequence = isinstance(population, (list, tuple, range, str))
    require(is_sequence, "TypeError", "the population must be a sequence")
    items, chosen = _indexable(population), stored([])
    for position in _distinct_positions(g, len(items), k):
        chosen.append(items[int(position)])
    return chosen


def _distinct_positions(g: Any, count: int, k: int) -> Any:
    """CPython removes from a pool if that is smaller than a set, and otherwise draws again."""
    require(0 <= k <= count, "ValueError", "the sample is negative, or larger than the population")
    positions, table = np.empty(k, np.int64), 16
    while table < 3 * k:
        table *= 4
    if count <= 21 + (table if k > 5 else 0):
        pool = np.arange(count)
        for at in range(k):
            drawn = below(g, count - at)
            positions[at], pool[drawn] = pool[drawn], pool[count - at - 1]
        return positions
    taken = np.full(table, -1)  # open addressing
    for at in range(k):
        is_new = False
        while not is_new:
            drawn = below(g, count)
            slot = drawn % table
            while taken[slot] != -1 and taken[slot] != drawn:
                slot = (slot + 1) % table
            is_new = bool(taken[slot] == -1)
            taken[slot] = positions[at] = drawn
    return positions


@implements("Random.uniform")
def uniform(g: Any, a: Any, b: Any) -> Any:
    return a + (b - a) * random(g)


@implements("Random.triangular")
def triangular(g: Any, low: Any = 0.0, high: Any = 1.0, mode: Any = None) -> Any:
    share = random(g)
    if mode is not None and isinstance(high - low, (int, float)) and high == low:
        return low
    peak = 0.5 if mode is None else (mode - low) / (high - low)
    if share > peak:
        return high + (low - high) * math.sqrt((1.0 - share) * (1.0 - peak))
    return low + (high - low) * math.sqrt(share * peak)


@implements("Random.gauss")
def gauss(g: Any, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    """Box and Muller's pair, of which the state keeps the second."""
    state = g._state
    if state[0] != 0:
        state[0], drawn = 0, float(state[1].view(np.float64))
    else:
        angle = random(g) * (2.0 * math.pi)
        radius = math.sqrt(-2.0 * math.log(1.0 - random(g)))
        drawn = math.cos(angle) * radius
        state[0], state[1] = 1, np.float64(math.sin(angle) * radius).view(np.uint64)
    return mu + drawn * sigma


@implements("Random.normalvariate")
def normal(g: Any, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    """Kinderman and Monahan's ratio of uniforms."""
    while True:
        across, height = random(g), 1.0 - random(g)
        ratio = 4 * math.exp(-0.5) / math.sqrt(2.0) * (across - 0.5) / height
        if ratio * ratio / 4.0 <= -math.log(height):
            return mu + ratio * sigma


@implements("Random.lognormvariate")
def log_normal(g: Any, mu: Any, sigma: Any) -> float:
    return math.exp(normal(g, mu, sigma))


@implements("Random.expovariate")
def exponential(g: Any, lambd: Any = 1.0) -> Any:
    return -math.log(1.0 - random(g)) / lambd


@implements("Random.paretovariate")
def pareto(g: Any, alpha: Any) -> Any:
    return (1.0 - random(g)) ** (-1.0 / alpha)


@implements("Random.weibullvariate")
def weibull(g: Any, alpha: Any, beta: Any) -> Any:
    return alpha * (-math.log(1.0 - random(g))) ** (1.0 / beta)


@implements("Random.gammavariate")
def gamma(g: Any, alpha: Any, beta: Any) -> Any:
    require(not (alpha <= 0 or beta <= 0), "ValueError", "alpha and beta must be positive")
    if alpha > 1:
        return _cheng(g, alpha) * beta
    return (-math.log(1.0 - random(g)) if alpha == 1 else _ahrens(g, alpha)) * beta


def _cheng(g: Any, shape: Any) -> Any:
    """Cheng's algorithm GB, for shapes above 1."""
    width = math.sqrt(2.0 * shape - 1.0)
    while True:
        first = random(g)
        if 1e-7 < first < 0.9999999:
            second = 1.0 - random(g)
            logit = math.log(first / (1.0 - first)) / width
            drawn, level = shape * math.exp(logit), first * first * second
            bound = shape - math.log(4.0) + (shape + width) * logit - drawn
            if bound + (1.0 + math.log(4.5)) - 4.5 * level >= 0.0 or bound >= math.log(level):
                return drawn


def _ahrens(g: Any, shape: Any) -> Any:
    """Ahrens and Dieter's algorithm GS, for shapes below 1."""
    mass = (math.e + shape) / math.e
    while True:
        point = mass * random(g)
        drawn = point ** (1.0 / shape) if point <= 1.0 else -math.log((mass - point) / shape)
        if random(g) <= (drawn ** (shape - 1.0) if point > 1.0 else math.exp(-drawn)):
            return drawn


@implements("Random.betavariate")
def beta_(g: Any, alpha: Any, beta: Any) -> Any:
    first = gamma(g, alpha, 1.0)
    return first / (first + gamma(g, beta, 1.0)) if first else 0.0
