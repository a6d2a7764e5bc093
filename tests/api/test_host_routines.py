"""Under `jit`, a kernel may call NumPy's own routines. Nothing else may depend on them."""

import numpy as np
import pytest

import ndport
from ndport.runtime.python.calling import host_routines, variant

ROWS = np.random.default_rng(0).integers(-(2**62), 2**62, (40, 700))


@pytest.fixture
def builds(monkeypatch):
    """The source and the flags of each kernel that is built."""
    seen, build = [], variant.build_library

    def spy(name, source, toolchain, link=()):
        if name != "huge_pages.c":
            seen.append((source, link))
        return build(name, source, toolchain, link)

    monkeypatch.setattr(variant, "build_library", spy)
    return seen


@pytest.mark.parametrize("target", ["c", "cpp", "fortran"])
def test_threads_call_numpys_sort_and_the_source_stays_standalone(target, builds):
    ordered = ndport.jit(lambda a: np.sort(a), target=target, openmp=True)
    assert np.array_equal(ordered(ROWS), np.sort(ROWS))
    ((source, link),) = builds
    assert "numpy_sort_i64" in source
    assert "-fopenmp" in link
    assert "-lopenblas" not in link
    assert "numpy_sort" not in ordered.source(target)


def test_the_portable_sort_serves_where_the_module_cannot_be_built(monkeypatch, builds):
    def descending(a):
        return np.sort(a)[:, ::-1]

    ndport.jit(descending)(ROWS)  # leaves a translation in the cache that needs the module
    with monkeypatch.context() as without:
        without.setattr(host_routines, "_loaded_library", lambda: None)
        assert np.array_equal(ndport.jit(descending)(ROWS), descending(ROWS))
    ndport.jit(descending)(ROWS)
    assert ["numpy_sort" in source for source, _ in builds] == [True, False, True]


def test_numpys_partition_gets_views_and_leaves_a_read_only_argument_alone():
    def middles(a):
        views = a[1:], a[::2, 100:], a[3, ::-2]
        return [np.take_along_axis(v, np.argpartition(v, 150), -1)[..., 150] for v in views]

    frozen = np.broadcast_to(ROWS, ROWS.shape)
    for ours, theirs in zip(ndport.jit(middles)(frozen), middles(ROWS), strict=True):
        assert np.array_equal(ours, theirs)


def test_pocketfft_takes_the_lengths_that_our_transform_leaves():
    def spectra(x):
        half = np.fft.ihfft(x)
        return np.fft.ifft(half, axis=0, norm="ortho"), np.fft.irfft(
            half, x.shape[1], norm="forward"
        )

    compiled = ndport.jit(spectra)
    for shape in (67, 134), (20, 45), (12, 20), (9, 8400):
        x = np.random.default_rng(0).normal(size=shape)
        for ours, theirs in zip(compiled(x), spectra(x), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-12)
