"""SciPy's sparse matrices as operands."""

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.csgraph import connected_components

import ndport
from tests.api.support import assert_same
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
