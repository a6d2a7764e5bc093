"""The library's algorithms for a card, run as the plain Python that they are."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from ndport.translator.frontend.library.linalg.tridiagonal_rounds import eigenvectors_in_rounds
from ndport.translator.frontend.library.sparse import by_sorting

RNG = np.random.default_rng(0)
DIAGONALS = {
    "random": (RNG.normal(size=60), RNG.normal(size=59)),
    "in blocks": (np.arange(70.0), RNG.random(69) * (np.arange(69) % 55 != 3)),
    "in close pairs": (np.abs(np.arange(-26.0, 27)), np.ones(52)),
}


@pytest.mark.parametrize("name", DIAGONALS)
def test_eigenvectors_in_rounds(name):
    d, e = DIAGONALS[name]
    matrix = np.diag(d) + np.diag(e, 1) + np.diag(e, -1)
    values = d.copy()
    with np.errstate(divide="ignore", invalid="ignore"):
        vectors = eigenvectors_in_rounds(values, np.append(e, 0.0)).T
    assert_allclose(values, np.linalg.eigvalsh(matrix), atol=1e-12)
    assert_allclose(matrix @ vectors, vectors * values, atol=1e-12)
    assert_allclose(vectors.T @ vectors, np.eye(len(d)), atol=1e-13)
    if name != "in close pairs":  # whose signs rounding decides
        assert_allclose(vectors, np.linalg.eigh(matrix)[1], atol=1e-9)


def entries(count=90):
    row, col = RNG.integers(0, 11, (2, count))
    return row + (row == 4), col, RNG.integers(-2, 3, count).astype(float)


def matrix():
    row, col, values = entries()
    return scipy.sparse.csr_array((values, (row, col)), shape=(12, 12))


def arrays(a):
    return a.indptr, a.indices, a.data


def room():
    return np.empty(13, np.int64), np.empty(999, np.int64), np.empty(999)


def assert_stored_as(found, expected):
    for ours, theirs in zip(found, arrays(expected), strict=True):
        assert_array_equal(ours[: len(theirs)], theirs)


def test_assembly_has_the_storage_of_scipy():
    (row, col, values), found = entries(), room()
    expected = scipy.sparse.csr_array((values, (row, col)), shape=(12, 12))
    by_sorting.group_by_sorting(row, col, values, *found)
    by_sorting.sum_by_sorting(*found)
    assert_stored_as(found, expected)
    by_sorting.drop_by_mask(*found)
    expected.eliminate_zeros()
    assert_stored_as(found, expected)


def test_products_and_sums_have_the_storage_of_scipy():
    a, b, found = matrix(), matrix(), room()
    by_sorting.multiply_by_sorting(arrays(a), arrays(b), False, *found)
    assert_stored_as(found, unsorted := a @ b)
    by_sorting.combine_by_sorting("subtract", arrays(unsorted), arrays(a), False, *found)
    assert_stored_as(found, unsorted - a)
    by_sorting.combine_by_sorting("maximum", arrays(a), arrays(b), True, *found)
    assert_stored_as(found, a.maximum(b))
