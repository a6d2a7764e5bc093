"""The composite functions, against NumPy."""

import numpy as np
import pytest

from tests.rules.batch import assert_expressions
from tests.support import assert_fails, assert_matches, refusal

RNG = np.random.default_rng(5)
V = RNG.normal(size=7)
LONG = RNG.integers(-9, 9, 70) / 4
GRID = RNG.normal(size=(4, 7))
CUBE = RNG.normal(size=(3, 4, 7))
KEYS = np.array([3, 0, 3, 1, 5, 0, 3])
HOLES = np.where(np.array([[0, 1, 0, 0, 0, 1, 0], [0] * 7, [1] * 6 + [0], [0] * 7]), np.nan, GRID)

FAMILIES = {
    "spread": """
        np.var(g); g.var(0, ddof=1); c.std((0, 2), keepdims=True); np.var(k); np.var(g + 1j * h)
        np.std(g.astype(np.float32), axis=1); np.ptp(g, 1); np.average(g, 1, v); np.average(k)
        np.average(g, weights=g * g); np.cov(g); np.cov(v, k); np.cov(g, rowvar=False, bias=True)
        np.corrcoef(g)""",
    "order statistics": """
        np.median(v); np.median(x); np.median(g, 0); np.median(h, 1, keepdims=True); np.median(k)
        np.nanmedian(h, axis=1); np.quantile(x, 0.3); np.percentile(g, [10, 50, 100], axis=1)
        np.nanpercentile(h, 40, 1); np.quantile(k, 0.5, method='higher')""",
    "nan": """
        np.nansum(h); np.nanprod(h, 1); np.nancumsum(h, 1); np.nanmin(h, 0); np.nanmax(h)
        np.nanmax(k); np.nanargmin(h, 1); np.nanargmax(h); np.nanmean(h, 0); np.nanvar(h, 1, ddof=1)
        np.nanstd(h)""",
    "sorting": """
        np.sort(x); np.sort(h, 0); np.sort(h, None); np.argsort(x, kind='stable'); np.sort(k)
        h.argsort(1, stable=True); np.lexsort((v, k)); np.partition(v, 3)[3]""",
    "searching": """
        np.searchsorted(np.sort(x), g); np.searchsorted(np.sort(k), 3, 'right'); np.unique(x)
        np.digitize(v, [-1, 0, 1]); np.digitize(k, [5, 3, 0], True); np.isin(g > 0, [1])
        np.unique(h); np.unique(k, True)[1]; np.unique(k, return_inverse=True)[1]
        np.unique(k, return_counts=True)[1]; np.setdiff1d(k, [3]); np.intersect1d(k, x)
        np.unique(np.stack((k, k % 2), 1), axis=0)""",
    "counting": """
        np.bincount(k); np.bincount(k, v, 9); np.histogram(x)[0]; np.histogram(x, 4)[1]
        np.histogram(x, 8, (-1, 1))[0]; np.histogram(v, [-1, 0, 2], weights=k)[0]
        np.histogram(x, 3, density=True)[0]; np.histogram2d(v, k, (2, 3))[0]""",
    "arranging": """
        np.vstack((v, g)); np.hstack((v, 1.5, k)); np.dstack((g, h)); np.column_stack((v, g.T))
        np.block([[g, h], [h, g]]); np.append(v, 2); np.delete(g, -2, 1); np.delete(v, [0, 3])
        np.insert(g, 1, 9, 0); np.split(g, 2)[1]; np.array_split(v, 3)[1]; np.split(v, [2, 5])[2]
        np.tile(v, 2); np.tile(g, (2, 1, 3)); np.repeat(g, 2, 1); np.repeat(v, k); np.resize(v, 9)
        np.roll(v, -9); np.roll(g, 3); np.roll(c, (1, k[0]), (0, -1)); np.rot90(g); np.rot90(g, 3)
        np.fliplr(g); np.flipud(g)""",
    "padding": """
        np.pad(g, 1); np.pad(g, ((0, 2), (1, 0)), constant_values=((1, 2), (3, 4))); np.pad(k, 2)
        np.pad(g, (2, 9), 'edge'); np.pad(g, 9, 'wrap'); np.pad(g, 8, 'reflect')
        np.pad(v, (9, 1), 'symmetric'); np.pad(g, 1, 'mean'); np.pad(v, k[0], 'maximum')""",
    "grids": """
        np.linspace(0, 1, len(v)); np.linspace(v[0], 2, 5, False); np.linspace(0, 3, 1)
        np.linspace(v, 2 * v, 3); np.linspace(0, 9, 5, dtype=int); np.logspace(0, 2, 4)
        np.geomspace(-1, -8, 4); np.meshgrid(v, k[:3])[1]; np.meshgrid(v, x, indexing='ij')[0]
        np.indices(g.shape); g[np.ix_([0, 2], k > 0)]; np.unravel_index(k, (2, 3))[0]
        np.ravel_multi_index((k, k), (6, 7)); np.eye(3, len(v), 1); np.identity(2, int); np.tri(3)
        np.tril(g, -1); np.triu(c, 2); np.triu_indices(4, 1)[1]; np.diag(v, -1); np.diag(g, 1)
        np.vander(v, 3); np.fromfunction(lambda i, j: i - 2 * j, (2, 3))""",
    "calculus": """
        np.diff(v); np.diff(g, 2, 0); np.diff(k > 0); np.diff(v, prepend=0); np.ediff1d(k, 1)
        np.gradient(v); np.gradient(g, 0.5, 2.0)[1]; np.gradient(v, np.cumsum(k + 1), edge_order=2)
        np.trapezoid(g, v); np.trapezoid(v, dx=0.1); np.interp(h, np.sort(v), k, 9.0)
        np.interp(0.1, [0, 1], [2, 3]); np.interp(x, [0, 1], [2, 3], period=1.5); np.sinc(x)
        np.convolve(x, v); np.convolve(v[:4], x, 'same'); np.convolve(k, k[:2], 'valid')
        np.correlate(x, v[:4], 'same'); np.correlate(v[:4], v, 'same'); np.correlate(v, x, 'full')
        np.polyval(v, g); np.unwrap(9 * v); np.hanning(len(v)); np.blackman(1); np.hamming(4)""",
    "selecting": """
        np.take_along_axis(g, np.argmax(g, 1, keepdims=True), 1); np.compress(k > 2, g, 1)
        np.select([v > 1, v < 0], [v, k], -1); np.choose(k % 2, [v, 0]); np.extract(g > 0, g)
        np.piecewise(v, [v < 0], [np.abs, 2]); np.apply_along_axis(np.cumsum, 0, g)
        np.trim_zeros(k[1:6]); np.allclose(g, h); np.array_equal(h, h, True); np.fix(x)""",
}


@pytest.mark.parametrize("family", FAMILIES)
def test_family(family):
    assert_expressions(FAMILIES[family], v=V, x=LONG, g=GRID, c=CUBE, k=KEYS, h=HOLES)


def test_negative_bin_fails_as_in_numpy():
    assert_fails("def kernel(k): np.bincount(k)", "negative", k=-KEYS)


def test_unknown_keyword_is_refused_by_name():
    (problem,) = refusal("def kernel(v): v[:] = np.pad(v, 0, 'mean', stat_length=2)", v=V)
    assert "`stat_length`" in problem.text


def test_grids_have_numpys_very_points_even_where_products_are_fused(monkeypatch):
    for variable in ("NDPORT_CXXFLAGS", "NDPORT_FFLAGS"):
        monkeypatch.setenv(variable, "-O3 -march=native")
    source = """
        def kernel(even, stepped, low, high):
            even[:] = np.linspace(low, high, len(even))
            stepped[:] = np.arange(low, high, (high - low) / 1000)[: len(stepped)]
    """
    inputs = {"even": np.zeros(999), "stepped": np.zeros(999), "low": -2.1, "high": 0.7}
    reverse = {"low": 0.7, "high": -2.1}
    assert_matches(source, targets=("cpp", "fortran"), exact=True, also=[reverse], **inputs)
