"""Each draw gives NumPy's numbers and leaves NumPy's state, by the host's routines and without."""

import numpy as np
import pytest
from numpy.random import MT19937, PCG64, Generator, RandomState, default_rng

import ndport
from ndport.runtime.python.calling import host_routines

MANY = 20_000  # the tail of a normal ziggurat is reached once in 4,000 draws
WEIGHTS = np.array([0.5, 0.0, 0.25, 0.05, 0.125, 0.075])


@pytest.fixture(params=["host", "portable"])
def mode(request, monkeypatch):
    monkeypatch.setattr(host_routines, "is_wanted", lambda: request.param == "host")


def assert_same(got, want):
    assert type(got) is type(want)
    if isinstance(want, Generator | RandomState):
        np.testing.assert_equal(got._bit_generator.state, want._bit_generator.state)
        np.testing.assert_allclose(got.normal(size=3), want.normal(size=3), rtol=1e-12)
    elif isinstance(want, tuple | list):
        for position, pair in enumerate(zip(got, want, strict=True)):
            try:
                assert_same(*pair)
            except AssertionError as error:
                error.add_note(f"item {position}")
                raise
    elif np.asarray(want).dtype.kind == "f":
        tolerance = 1e-5 if np.asarray(want).dtype == np.float32 else 1e-9
        np.testing.assert_allclose(got, want, tolerance, tolerance * 1e-4, strict=True)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def assert_draws(function, *calls, target="c"):
    """Each call is a function that makes the arguments."""
    compiled = ndport.jit(function, target=target)
    for make in calls:
        ours, theirs = make(), make()
        assert_same(compiled(*ours), function(*theirs))
        assert_same(ours, theirs)


def both_classes(*rest):
    return lambda: (default_rng(1), *rest), lambda: (RandomState(1), *rest)


def reals(g, n, a):
    return (
        (g.random(n), g.uniform(-1, a, (3, 4)), g.standard_normal(n + 1), g.normal(2, a, n)),
        (g.exponential(a, n), g.standard_exponential(9), g.lognormal(0.1, a, 9), g.gamma(a, 2, n)),
        (g.beta(a, 0.7, n), g.chisquare(a, 99), g.standard_t(a + 2, 99), g.f(a + 2, 4, 99)),
        (g.laplace(1, a, 99), g.logistic(1, a, 99), g.gumbel(1, a, 99), g.rayleigh(a, 99)),
        (g.weibull(a, 99), g.pareto(a, 99), g.power(a, 99), g.triangular(-1, a, 5, 99)),
        (g.noncentral_f(a, 4, 1.5, 99), g.beta(a / 1000, 0.001, 99)),
        (g.standard_cauchy(99), g.wald(a, 30, 99), g.random(), g.normal(), g.normal(size=())),
    )


def test_real_distributions(mode):
    assert_draws(reals, *both_classes(MANY, 0.4), *both_classes(MANY, 2.5), *both_classes(9, 1.0))


def counts(g, n, mean, trials, p):
    return (
        (g.poisson(mean, n), g.binomial(trials, p, n), g.geometric(p / 2 + 0.01, 999)),
        (g.negative_binomial(mean + 1, 0.3, 999), g.poisson(mean), g.binomial(trials, p)),
        (g.multinomial(trials, WEIGHTS, 50), g.dirichlet((WEIGHTS + 0.02) * (p + 0.01), 50)),
    )


def test_counts_and_vectors(mode):
    cases = (3.0, 20, 0.1), (45.0, 3000, 0.8), (0.0, 0, 0.5), (1e7, 10**7, 0.3), (10.0, 5, 0.0)
    assert_draws(counts, *(call for case in cases for call in both_classes(MANY, *case)))


def typed(g, n, out):
    return (
        g.random(9, np.float32),
        g.standard_normal(n, np.float32),
        g.standard_exponential(n, np.float32),
        g.standard_exponential(9, method="inv"),
        g.standard_gamma([0.5, 1, 3], (99, 3), np.float32),
        g.standard_normal(out=out),
        g.random(dtype=np.float32),
        g.normal(out[0], np.abs(out[:, :1])),
        g.multivariate_normal([1, 2], [[2, 0.5], [0.5, 1]], 4, method="cholesky"),
    )


def test_dtypes_out_and_array_parameters(mode):
    assert_draws(typed, lambda: (Generator(MT19937(2)), MANY, np.zeros((3, 4), order="F")))


def whole_numbers(g, high, highs):
    draw = g.randint if isinstance(g, RandomState) else g.integers
    return (
        (draw(high), draw(-5, high, 999), draw(0, 2**32, 5, np.uint32), draw(3, 4, 5)),
        (draw(-100, 100, 99, np.int8), draw(40000, size=99, dtype=np.uint16), draw(0, 2, 99, bool)),
        (draw(-1, highs, (9, 3)), draw(highs, dtype=np.uint8), draw(9, dtype=np.int32)),
        (draw(2**63), draw(0, 2**64, 3, np.uint64), draw(-(2**63), 2**63, 3), draw(0, 0, 0)),
    )


def test_integers(mode):
    highs, sizes = np.array([1, 200, 17]), (7, 3 * 2**30, 2**32 + 1, 3 * 2**61)
    assert_draws(whole_numbers, *(call for high in sizes for call in both_classes(high, highs)))


def choices(g, n, k, matrix):
    row = matrix[0] * 2
    g.shuffle(row)
    g.shuffle(matrix)
    return (
        (g.choice(n), g.choice(row, (2, 3)), g.choice([-1, 1]), g.choice(6, 99, p=WEIGHTS)),
        (g.choice(n, k, replace=False), g.choice(row, 5, False, WEIGHTS), g.choice(6, p=WEIGHTS)),
        1 if g.choice(["up", "down"]) == "up" else 2,
        (g.permutation(k), g.permutation(row), g.permutation(matrix)),
    )


def test_choices_and_shuffles(mode):
    def call(kind, n, k):
        return lambda: (kind(3), n, k, np.arange(30.0).reshape(5, 6))

    sizes = (50, 40), (20_000, 900), (20_000, 20_000)
    assert_draws(choices, *(call(kind, *x) for kind in (default_rng, RandomState) for x in sizes))


def seeded(seed):
    legacy = RandomState(seed % 2**32)
    return (
        (default_rng(seed).random(3), default_rng(42).integers(9, size=3, endpoint=True)),
        (default_rng([seed, 1, seed, 3]).normal(), Generator(MT19937(seed)).random(700)),
        (default_rng(2**100 + 7).random(), default_rng((2**63, seed)).random()),
        (legacy.randn(3), legacy.rand(2, 400), RandomState(PCG64(seed)).randn(3)),
    )


def test_generators_made_inside(mode):
    assert_draws(seeded, lambda: (0,), lambda: (2**40 + 5,))


@pytest.mark.parametrize("target", ["cpp", "fortran"])
def test_other_targets(mode, target):
    def mixed(g, seed):
        legacy = RandomState(seed)
        counted = (
            g.integers(9, size=5),
            g.poisson(np.arange(30.0)),
            legacy.randint(2, size=9, dtype=bool),
        )
        return g.normal(size=MANY), g.exponential(), legacy.randn(5), g.permutation(9), counted

    assert_draws(mixed, lambda: (default_rng(4), 7), target=target)


def test_distributions_that_only_the_host_has():
    def rare(g, a):
        legacy, cov = RandomState(1), np.eye(3) + 0.3
        return (
            (g.vonmises(1, 2, 99), g.zipf(2, 99), g.logseries(0.6, 99)),
            g.hypergeometric(40, 30, 20, 99),
            (g.permuted(a, axis=0), g.permuted(a), g.choice(a, 2, axis=1), g.permutation(a, 1)),
            (legacy.vonmises(1, 2, 99), legacy.multivariate_normal([1, 2, 3], cov, 4)),
            [g.multivariate_normal([1, 2, 3], cov, method=how) for how in ("svd", "eigh")],
        )

    assert_draws(rare, lambda: (Generator(np.random.Philox(5)), np.arange(12).reshape(3, 4)))
