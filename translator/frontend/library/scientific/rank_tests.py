"""The tests of `scipy.stats` that use only the order of the data."""

import numpy as np
from scipy import special, stats

from ndport.translator.frontend.library.intrinsics import Array, implements, record, refuse, require
from ndport.translator.frontend.library.scientific.comparisons import finite_vector


def _run_lengths(x: Array) -> Array:
    return np.unique(x, return_counts=True)[1].astype(np.float64)


def _tie_factor(x: Array) -> Array:
    """The share of the ranks' variance that the ties leave."""
    runs, n = _run_lengths(x), float(len(x))
    return 1 - np.sum(runs**3 - runs) / (n**3 - n)


def _sided(alternative: str, less: Array, greater: Array) -> Array:
    require(alternative in ("two-sided", "less", "greater"), "ValueError", "unknown alternative")
    if alternative == "two-sided":
        return np.minimum(2 * np.minimum(less, greater), 1.0)
    return less if alternative == "less" else greater


def _tails(shares: Array, at: int) -> tuple[Array, Array]:
    return np.minimum(np.sum(shares[: at + 1]), 1.0), np.minimum(np.sum(shares[at:]), 1.0)


def _u_distribution(m: int, n: int) -> Array:
    """Row i is that of i values among j others, for one j after the other."""
    shares = np.zeros((m + 1, m * n + 1))
    shares[:, 0] = 1
    for j in range(1, n + 1):
        for i in range(1, m + 1):
            shares[i, : i * j + 1] *= j / (i + j)
            for u in range((i - 1) * j + 1):
                shares[i, u + j] += shares[i - 1, u] * (i / (i + j))
    return shares[m]


@implements("scipy.stats.mannwhitneyu")
def mannwhitneyu(
    x: Array,
    y: Array,
    use_continuity: bool = True,
    alternative: str = "two-sided",
    *,
    method: str = "auto",
) -> Array:
    if method not in ("auto", "asymptotic"):
        refuse("this `method` of mannwhitneyu", 'use "auto" or "asymptotic"')
    every, m, n = np.concatenate((finite_vector(x), finite_vector(y))), len(x), len(y)
    u, factor = np.sum(stats.rankdata(every)[:m]) - m * (m + 1) / 2, _tie_factor(every)
    require(factor > 0, "NotImplementedError", "all values of the samples are equal")
    if method == "auto" and min(m, n) <= 8 and len(np.unique(every)) == m + n:
        less, greater = _tails(_u_distribution(min(m, n), max(m, n)), int(u))
    else:
        spread, excess = np.sqrt(m * n / 12 * (m + n + 1) * factor), u - m * n / 2
        less = special.ndtr((0.5 * use_continuity + excess) / spread)
        greater = special.ndtr((0.5 * use_continuity - excess) / spread)
    return record(
        "MannwhitneyuResult", True, statistic=u, pvalue=_sided(alternative, less, greater)
    )


@implements("scipy.stats.ranksums")
def ranksums(x: Array, y: Array, alternative: str = "two-sided") -> Array:
    every, m, n = np.concatenate((finite_vector(x), finite_vector(y))), len(x), len(y)
    z = (np.sum(stats.rankdata(every)[:m]) - m * (m + n + 1) / 2) / np.sqrt(
        m * n / 12 * (m + n + 1)
    )
    p = _sided(alternative, special.ndtr(z), special.ndtr(-z))
    return record("RanksumsResult", True, statistic=z, pvalue=p)


@implements("scipy.stats.kruskal")
def kruskal(*samples: Array) -> Array:
    groups = [finite_vector(each) for each in samples]
    require(len(groups) >= 2, "ValueError", "at least two samples are needed")
    every, start, total = np.concatenate(groups), 0, np.float64(0)
    ranks, n, factor = stats.rankdata(every), float(len(every)), _tie_factor(every)
    require(factor > 0, "NotImplementedError", "all values of the samples are equal")
    for group in groups:
        total += np.sum(ranks[start : start + len(group)] - (n + 1) / 2) ** 2 / len(group)
        start += len(group)
    h = 12 * total / (n * (n + 1)) / factor
    return record("KruskalResult", True, statistic=h, pvalue=special.chdtrc(len(groups) - 1, h))


def _inversions(ranks: Array) -> int:
    """By a Fenwick tree of the ranks seen so far, which count from 1."""
    seen, count = np.zeros(len(ranks) + 1, np.int64), 0
    for position, rank in enumerate(ranks):
        at, count = int(rank), count + position
        while at > 0:
            count, at = count - int(seen[at]), at & (at - 1)
        at = int(rank)
        while at < len(seen):
            seen[at] += 1
            at += at & -at
    return count


def _few_inversions(n: int, most: int) -> Array:
    """The shares of the permutations that have 0 to `most` inversions."""
    shares = np.zeros(most + 1)
    shares[0] = 1
    for j in range(2, n + 1):
        for count in range(most, -1, -1):
            shares[count] = np.sum(shares[max(count - j + 1, 0) : count + 1]) / j
    return shares


def _tie_sums(x: Array) -> tuple[Array, Array, Array]:
    runs = _run_lengths(x)
    pairs = runs * (runs - 1)
    return np.sum(pairs) / 2, np.sum(pairs * (runs - 2)), np.sum(pairs * (2 * runs + 5))


@implements("scipy.stats.kendalltau")
def kendalltau(x: Array, y: Array) -> Array:
    require(len(x) == len(y), "ValueError", "the samples differ in length")
    n, pairs = len(x), len(x) * (len(x) - 1) / 2
    u, v = [stats.rankdata(finite_vector(each), "dense").astype(np.int64) for each in (x, y)]
    keys = u * (n + 1) + v
    (u_ties, u_triples, u_spread), (v_ties, v_triples, v_spread) = _tie_sums(u), _tie_sums(v)
    discordant = _inversions(np.sort(keys) % (n + 1))
    score = pairs - u_ties - v_ties + _tie_sums(keys)[0] - 2 * discordant
    tau = np.clip(score / np.sqrt(pairs - u_ties) / np.sqrt(pairs - v_ties), -1.0, 1.0)
    fewer = min(discordant, int(pairs) - discordant)
    if tau != tau:
        p = tau
    elif u_ties == 0 and v_ties == 0 and (n <= 33 or fewer <= 1):
        p = np.minimum(2 * np.sum(_few_inversions(n, fewer)), 1.0)
    else:
        variance = (2 * pairs * (2 * n + 5) - u_spread - v_spread) / 18 + u_ties * v_ties / pairs
        variance += u_triples * v_triples / (18 * pairs * (n - 2))
        p = 2 * special.ndtr(-abs(score) / np.sqrt(variance))
    return record("SignificanceResult", True, statistic=tau, pvalue=p)


def _share_straying(m: int, n: int, gap: Array) -> Array:
    """Of the lattice paths to (m, n), those with a point where |i n - j m| reaches the gap."""
    shares = np.ones(n + 1)
    for i in range(m + 1):
        low, high = max((i * n - gap) // m + 1, 0), min((i * n + gap - 1) // m, n)
        shares[max(((i - 1) * n - gap) // m, 0) : low] = 1
        for j in range(low, high + 1):
            before = shares[j - 1] if j > 0 else np.float64(0)
            shares[j] = (i * shares[j] + j * before) / max(i + j, 1)
    return shares[n]


@implements("scipy.stats.ks_2samp")
def ks_2samp(data1: Array, data2: Array) -> Array:
    x, y = np.sort(finite_vector(data1)), np.sort(finite_vector(data2))
    every, m, n = np.concatenate((x, y)), len(x), len(y)
    require(max(m, n) <= 10000, "NotImplementedError", "ks_2samp is compiled for 10,000 values")
    below = np.searchsorted(x, every, "right") * n - np.searchsorted(y, every, "right") * m
    gap = int(np.max(np.abs(below)))
    p = _share_straying(m, n, gap) if gap else np.float64(1)
    # There SciPy's sum may round to above 1, and it then warns and takes an approximation.
    is_doubtful = m == n and gap > 0 and p > 1 - 1e-13
    require(not is_doubtful, "NotImplementedError", "the p-value is within rounding of 1")
    return record("KstestResult", True, statistic=np.float64(gap) / (m * n), pvalue=p)
