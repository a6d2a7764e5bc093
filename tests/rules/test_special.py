"""`scipy.special` over wide ranges, with poles, infinities and NaN."""

import numpy as np
import pytest

from tests.rules.batch import assert_expressions, evaluate, jitted
from tests.rules.interpreted import assert_interpreted, interpreted

RNG = np.random.default_rng(0)
EDGES = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, np.nan]
X = np.r_[EDGES, np.inf, -np.inf, RNG.uniform(-30, 30, 300), RNG.uniform(-1, 2, 200)]
X = np.r_[X, 10 ** RNG.uniform(-20, 4, 300), 10 ** RNG.uniform(-300, 0, 50)]
Y = np.r_[EDGES, RNG.uniform(-10, 30, 40), 10 ** RNG.uniform(-5, 2, 40)]
A = np.r_[1.0, 2.0, 7.0, 40.0, RNG.uniform(0.1, 30, 20), 10 ** RNG.uniform(-3, 1.5, 20)][:, None]
INPUTS = {"x": X, "y": Y, "a": A, "n": np.r_[0:12, 25][:, None], "u": np.r_[0, 1, 2, RNG.random(9)]}


def calls(names, arguments):
    return [f"scipy.special.{name}({arguments})" for name in names.split()]


SMOOTH = [
    *calls(
        "gamma erfcx dawsn erfi log_ndtr erfinv erfcinv ndtri gammasgn rgamma loggamma digamma", "x"
    ),
    *calls("i0 i1 k0 k1 i0e i1e k0e k1e exp1 expi ellipk ellipe exprel entr factorial", "x"),
    *calls("poch beta binom gammainc gammaincc stdtr iv ive kv kve rel_entr kl_div", "a, y"),
    *calls("wofz", "y + 1j * a"),
    *calls("voigt_profile", "y, a, 0.3"),
    *calls("kn expn polygamma", "n, y"),
    *calls("betainc betaincc", "a[..., None] + 0.1, a + 0.1, u"),
]
OSCILLATING = [
    *calls("j0 j1 y0 y1", "x"),
    *calls("sici fresnel airy", "y"),
    *calls("sph_harm_y", "n, n[..., None] - 3, 3 * u, 0.3"),
    *calls("jv yv", "a - 3, y + 0.01"),
    *calls("spherical_jn spherical_yn eval_legendre eval_hermite eval_laguerre", "n + 1, y"),
    *calls("eval_chebyt eval_chebyu", "n, u"),
    *calls("eval_genlaguerre eval_gegenbauer", "n, 1.3, u"),
    *calls("eval_jacobi", "n, 0.3, 1.5, u"),
    *calls("lpmv", "n[..., None] // 2 - 1, n + 1, u"),
]


@pytest.mark.parametrize(("expressions", "atol"), [(SMOOTH, 1e-290), (OSCILLATING, 1e-13)])
def test_accuracy(expressions, atol, tmp_path):
    for expression, got in zip(expressions, jitted(expressions, tmp_path, **INPUTS), strict=True):
        want = evaluate(expression, INPUTS)
        np.testing.assert_allclose(got, want, 5e-12, atol, err_msg=expression, strict=True)


def test_reductions_numbers_and_dtypes():
    assert_expressions(
        calls("logsumexp softmax log_softmax", "a, 1")
        + calls("logsumexp", "a, b=a * a")
        + calls("comb perm", "k, 2")
        + calls("comb perm", "k, 2, exact=True")
        + calls("j0", "a.astype(np.float32)")
        + calls("zeta", "k"),
        a=RNG.normal(size=(3, 4)),
        k=5,
    )


def test_infinite_parameters_give_scipys_answer_or_raise():
    assert_interpreted("sp.beta(-np.inf * s, v // 9 + 2), sp.airy(np.array([104, -2e6, 2e6]))[2]")
    for call in (
        "jv(x, 1.0)",
        "eval_legendre(3, x)",
        "fdtr(x, 2.0, x)",
        "wofz(1 - 1j * min(x, 40))",
    ):
        source = f"import scipy.special as sp\ndef kernel(x):\n    return sp.{call}"
        with pytest.raises(AssertionError, match="NotImplementedError"):
            interpreted(source, {"x": np.inf})
