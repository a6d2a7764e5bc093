"""SciPy's sparse matrices as operands."""

import textwrap

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.csgraph import connected_components

import ndport
from tests.api.support import assert_same
from tests.rules.interpreted import interpreted
from tests.support import ALL_TARGETS, TUNED, assert_matches, refusal

RNG = np.random.default_rng(7)
DENSE = RNG.integers(-2, 3, (6, 4)) * (RNG.random((6, 4)) < 0.6) * 0.5
DENSE[2] = 0


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_products_and_attributes(layout):
    source = """
        import scipy.sparse as sp

        def kernel(A, x, X, y):
            assert sp.issparse(A) and not sp.issparse(x) and A.ndim == 2 and A.dtype == x.dtype
            products = A @ x, A.T @ y, y @ A, A.dot(X), X.T @ A.transpose(), (-2 * A / 3) @ x
            square = A.T @ A
            sums = (square - 2 * square.T).toarray(), np.asarray(square + X @ X.T), A.sum()
            counts = A.nnz, square.nnz, (A - A).nnz
            return *products, *sums, *counts, A.toarray(), A.diagonal(), A.diagonal(-3)
        """
    matrix = scipy.sparse.coo_array(DENSE).asformat(layout)
    x, columns, y = RNG.normal(size=4), RNG.normal(size=(4, 3)), RNG.normal(size=6)
    assert_matches(source, options=TUNED, A=matrix, x=x, X=columns, y=y)


def test_matrices_made_in_the_kernel():
    source = """
        from scipy.sparse import coo_array, csc_array, csr_matrix

        def kernel(data, indices, indptr, row, x):
            shape = (indptr.size - 1, x.size)
            a = csr_matrix((data, indices, indptr), shape=shape)
            a *= 3.0
            merged = coo_array((data, (row // 2, indices // 2)), shape=shape).tocsr()
            return a @ x, merged @ x, merged.nnz, csc_array(a.toarray()) @ x
        """
    a = scipy.sparse.csr_array(DENSE)
    arrays = {"data": a.data, "indices": a.indices, "indptr": a.indptr, "row": a.tocoo().row}
    assert_matches(source, targets=ALL_TARGETS, **arrays, x=RNG.normal(size=4))


def test_blocks_and_diagonals():
    source = """
        from scipy.sparse import bsr_array, dia_array

        def kernel(blocks, bands, x):
            a = bsr_array((blocks, [1, 0, 1], [0, 1, 1, 3]), shape=(6, 4))
            b = dia_array((bands, [-3, 0, 2]), shape=(6, 4))
            return a @ x, b @ x, a.T @ (b @ x), b.T.toarray(), b.nnz, (a.T @ b).toarray()
        """
    blocks, bands = RNG.normal(size=(3, 2, 2)), RNG.normal(size=(3, 4))
    assert_matches(source, blocks=blocks, bands=bands, x=RNG.normal(size=4))


def test_an_ambiguous_product_is_refused():
    source = "def kernel(A, x):\n    return A * x"
    (problem,) = refusal(source, A=scipy.sparse.csr_array(DENSE), x=np.ones(4))
    assert "depends on its class" in problem.text


def graph_methods(A, x, chosen):
    degrees = np.asarray(A.sum(axis=1)).ravel()
    walks = (A.T * scipy.sparse.diags(degrees)) * A + scipy.sparse.identity(x.size)
    parts = A[chosen][:, 1:], A.multiply(x), A[-1, 2], A.mean(0), A.sum(0).A1, A.getnnz(1)
    return walks, *parts, A * x, connected_components(walks)


def test_the_matrix_classes_keep_scipys_storage():
    given = scipy.sparse.csr_matrix(DENSE), RNG.normal(size=4), np.array([4, -1, 0])
    ours, theirs = ndport.jit(graph_methods, openmp=False)(*given), graph_methods(*given)
    assert_same(ours, theirs)
    assert_same(*([x[0].indices, x[1].indptr, x[2].row] for x in (ours, theirs)))


def test_a_solve_orders_and_pivots():
    source = """
        from scipy.sparse.linalg import spsolve

        def kernel(A, b):
            return spsolve(A, b)
        """
    shuffled = np.eye(40)[RNG.permutation(40)] + RNG.random((40, 40)) * (RNG.random((40, 40)) < 0.1)
    assert_matches(source, A=scipy.sparse.csc_array(shuffled), b=RNG.normal(size=40))


def test_the_rows_of_an_np_matrix_are_not_taken_for_vectors():
    source = "def kernel(A):\n    return sum(A.todense())"
    (problem,) = refusal(source, A=scipy.sparse.csr_matrix(DENSE))
    assert "np.matrix" in problem.text


SHIFT = scipy.sparse.eye_array(6, 4, k=1, format="csr")


def handed_back(A, B, blocks, steps):
    scaled = A
    for _ in range(steps):
        scaled = scaled * 2
    return [A.tocsr(), scaled, blocks, SHIFT, scipy.sparse.csr_array(A)], A is B


def test_a_matrix_of_the_callers_comes_back_as_itself():
    A, jitted = scipy.sparse.csr_array(DENSE), ndport.jit(handed_back, openmp=False)
    own = A, A.tobsr((2, 2)), SHIFT
    for steps in (1, 0, 0):
        ours, theirs = (each(A, A, own[1], steps) for each in (jitted, handed_back))
        assert_same(ours, theirs)
        assert_same(*([x is y for x in each[0] for y in own] for each in (ours, theirs)))


def test_blocks_store_scipys_zeros():
    source = """
        import scipy.sparse as sp

        def kernel(a, b):
            left, right = sp.kron(a, b), sp.kron(b, a)
            return left.tocsr().nnz, left.tocsr(), (left - right).T.tocsr(), (left @ right).tocsr()
        """
    exec(source := textwrap.dedent(source), names := {})
    a, b = np.array([[1.0, 0, 0], [0, 0, 2], [0, 3, 0]]), np.array([[1.0, 0], [-1, 4]])
    for pair in ((a, b), (np.where(a > 2, np.inf, a), b)):
        with np.errstate(invalid="ignore"):
            expected = names["kernel"](*pair)
        ours = interpreted(source, dict(zip("ab", pair, strict=True)))
        assert ours[0] == expected[0]
        for both in zip(ours[1:], expected[1:], strict=True):
            tidy = [each.sorted_indices() for each in both]
            assert_same(*([x.indptr, x.indices, x.data] for x in tidy))
