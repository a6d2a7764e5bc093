"""`numpy.linalg` and `scipy.linalg`, with and without LAPACK."""

import numpy as np
import pytest

from ndport.translator.options import Options
from tests.rules.batch import assert_expressions
from tests.support import ALL_TARGETS, PLAIN, assert_fails, assert_matches, refusal

LAPACK = Options(blas=True)
# Our own loops differ little between real and complex numbers; LAPACK's routines differ more.
each_way = pytest.mark.parametrize(
    ("options", "dtype"),
    [(PLAIN, np.complex128), (LAPACK, np.float64), (LAPACK, np.complex128)],
    ids=["plain", "real-lapack", "complex-lapack"],
)


def random(*shape, dtype=np.float64):
    real, imag = np.random.default_rng(shape).normal(size=(2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def positive_definite(n, dtype=np.float64):
    a = random(n, n + 3, dtype=dtype)
    return a @ a.conj().T


def test_norms():
    orders = ["None", "1", "2", "0", "3", "-1.5", "np.inf", "-np.inf"]
    assert_expressions(
        [f"np.linalg.norm(a, {order}, 1)" for order in orders]
        + [f"np.linalg.norm(z, {order})" for order in ("'fro'", 1, -1, "np.inf", "-np.inf")]
        + [f"np.linalg.norm(a[0], {order})" for order in (2, -2, "'nuc'")]
        + ["np.linalg.norm(a)", "np.linalg.norm(k[0], 1)", "np.linalg.norm(a, keepdims=True)"]
        + ["np.linalg.norm(a, 1, (2, 0), True)", "np.linalg.norm(z[0], 3)", "np.linalg.norm(k)"]
        + ["np.linalg.vector_norm(a, axis=(0, 2), ord=1)", "np.linalg.matrix_norm(a)"],
        a=random(2, 3, 4),
        z=random(3, 4, dtype=np.complex64),
        k=np.arange(12).reshape(3, 4),
    )


@each_way
def test_direct_factorisations(options, dtype):
    source = """
        def kernel(a, p, b):
            sign, logarithm = np.linalg.slogdet(a)
            solutions = np.linalg.solve(a, b), np.linalg.solve(a.T, b[:, 0]), np.linalg.inv(a)
            factors = np.linalg.cholesky(np.tril(p)), np.linalg.cholesky(np.triu(p), upper=True)
            return sign, logarithm, np.linalg.det(a), *solutions, *factors
        """

    def inputs(n):
        return {
            "a": random(n, n, dtype=dtype),
            "p": positive_definite(n, dtype),
            "b": random(n, 35),
        }

    also = [inputs(n) for n in (0, 1, 70)]
    assert_matches(source, options=options, **inputs(5), also=also)


def test_stacks_and_narrow_dtypes():
    assert_expressions(
        """
        np.linalg.solve(s, s[0, :, :2]); np.linalg.solve(s[0], s); np.linalg.solve(s, k[0])
        np.linalg.det(s); np.linalg.det(k); np.linalg.det(k * 0); np.linalg.slogdet(k * 0).sign
        np.linalg.inv(s[None]); np.linalg.eigh(s)[1]; np.linalg.qr(s).Q
        np.linalg.matrix_power(k, 5); np.linalg.matrix_power(s, k[1, 1])
        """,
        s=random(2, 3, 3, dtype=np.float32),
        k=np.array([[4, 1, 0], [7, -2, 3], [0, 5, 1]]),
    )


@each_way
def test_qr_has_lapacks_signs(options, dtype):
    source = """
        def kernel(a):
            return *np.linalg.qr(a), *np.linalg.qr(a, "complete"), np.linalg.qr(a, mode="r")
        """
    also = [{"a": random(*shape, dtype=dtype)} for shape in [(3, 6), (1, 1), (50, 40)]]
    also.append({"a": np.eye(4, 3) * [1e-200, 0, -1e200]})
    assert_matches(source, options=options, a=random(5, 3, dtype=dtype), also=also)


@each_way
def test_eigenvectors_have_lapacks_signs(options, dtype):
    source = """
        def kernel(a):
            return *np.linalg.eigh(a), np.linalg.eigh(a, "U").eigenvectors, np.linalg.eigvalsh(a)
        """
    also = [{"a": random(n, n, dtype=dtype)} for n in (0, 1, 2, 25, 26, 150)]
    assert_matches(source, options=options, a=random(6, 6, dtype=dtype), also=also)


def test_eigenvectors_of_hard_matrices_are_orthonormal():
    source = """
        def kernel(a):
            w, v = np.linalg.eigh(a)
            return w, v.T @ v + 1, (v * w) @ v.T + np.abs(a).max()
        """
    n = 63
    links = np.eye(n, k=1) + np.eye(n, k=-1)
    glued = np.diag(np.abs(np.arange(n) % 21 - 10.0)) + links
    glued[[20, 21, 41, 42], [21, 20, 42, 41]] = 1e-9
    matrices = [np.ones((n, n)), np.zeros((n, n)), np.eye(n), links, 1e-200 * glued, 1e200 * glued]
    assert_matches(source, targets=ALL_TARGETS, a=glued, also=[{"a": a} for a in matrices])


@each_way
def test_singular_values_and_least_squares(options, dtype):
    source = """
        def kernel(a, b, squares):
            u, s, vh = np.linalg.svd(a)
            x, residuals, rank, values = np.linalg.lstsq(a, b)
            squares[: residuals.size] = residuals
            rebuilt = (u[:, : s.size] * s) @ vh[: s.size]
            unitary = u @ u.conj().T + 1, vh @ vh.conj().T + 1
            return x, rank, values, rebuilt + 1, *unitary, np.linalg.pinv(a, 1e-12)
        """

    def inputs(m, n, rank):
        a = random(m, rank, dtype=dtype) @ random(rank, n)
        return {"a": a, "b": random(m, 2), "squares": np.full(2, -1.0)}

    also = [inputs(*sizes) for sizes in [(3, 7, 3), (9, 9, 4), (4, 4, 0), (1, 1, 1), (60, 40, 40)]]
    assert_matches(source, options=options, **inputs(7, 3, 3), also=also)


def test_rank_and_condition():
    assert_expressions(
        """
        np.linalg.matrix_rank(s); np.linalg.matrix_rank(s[:, :, :2] @ s[:, :2]); np.linalg.cond(s)
        np.linalg.matrix_rank(s, 1.0); np.linalg.matrix_rank(s[0, 0])
        """,
        s=random(2, 3, 3),
    )


@pytest.mark.parametrize(("options", "dtype"), [(PLAIN, np.float64), (LAPACK, np.complex128)])
def test_scipy(options, dtype):
    source = """
        import scipy.linalg as la

        def kernel(a, p, b, last):
            factor = la.cho_factor(p)
            solutions = (
                la.cho_solve(factor, b),
                la.solve(a, b),
                la.solve(p, b[:, 0], assume_a="pos", lower=True),
                la.solve_triangular(p, b),
                la.solve_triangular(p / 100, b, "C", lower=True, unit_diagonal=True),
            )
            some = la.eigh(a, p, subset_by_index=[1, last])
            return factor[0], *solutions, *la.eigh(a, p, lower=False), *some, la.eigvalsh(a)
        """

    def inputs(n):
        return {"a": random(n, n, dtype=dtype), "p": positive_definite(n, dtype), "b": random(n, 2)}

    assert_matches(source, options=options, **inputs(6), last=3, also=[inputs(30)])


@pytest.mark.parametrize(
    ("call", "a", "message", "options"),
    [
        ("inv", [[1.0, 2], [2, 4]], "Singular matrix", PLAIN),
        ("inv", [[1.0, 2], [2, 4]], "Singular matrix", LAPACK),
        ("cholesky", [[1.0, 2], [2, 1]], "not positive definite", PLAIN),
        ("cholesky", [[1.0, 2], [2, 1]], "not positive definite", LAPACK),
        ("eigh", np.full((3, 3), np.nan), "did not converge", PLAIN),
        ("svdvals", np.full((3, 3), np.nan), "did not converge", PLAIN),
        ("det", np.ones((2, 3)), "must be square", PLAIN),
    ],
)
def test_errors_at_run_time(call, a, message, options):
    source = f"def kernel(a):\n    return np.linalg.{call}(a)"
    assert_fails(source, message, options=options, a=np.array(a))


def test_a_singular_matrix_can_be_caught():
    source = """
        def kernel(a, x):
            try:
                x[:] = np.linalg.solve(a, x)
            except np.linalg.LinAlgError:
                x[:] = -1
        """
    assert_matches(source, a=random(3, 3), x=random(3), also=[{"a": np.ones((3, 3))}])


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("np.linalg.inv(a[0])", "two-dimensional"),
        ("np.linalg.solve(a, a[:2])", "as many rows"),
        ("np.linalg.qr(a, 'raw')", "mode of qr"),
        ("np.linalg.norm(a[0], 'fro')", "norm order"),
    ],
)
def test_refusals(expression, text):
    (problem,) = refusal(f"def kernel(a):\n    return {expression}", a=random(3, 3))
    assert text in problem.text
