"""Distances, quadrature, cosine transforms and statistics."""

import numpy as np

from tests.rules.batch import assert_expressions

RNG = np.random.default_rng(3)
A, X = RNG.normal(size=(6, 9)), RNG.normal(size=8)


def test_distances_integrals_and_transforms():
    expressions = """
        sd.cdist(a, a[:2] + 1); sd.cdist(a, a[:2] + 1, 'correlation'); sd.pdist(a, 'minkowski', p=3)
        sd.squareform(sd.pdist(a, 'chebyshev'))
        si.cumulative_trapezoid(a, dx=0.3, axis=0, initial=0)
        si.simpson(x, x=np.cumsum(x * x)); si.simpson(a, dx=0.3); si.romb(a)
        scipy.fft.dct(x); scipy.fft.idst(x, norm='ortho')
        scipy.fft.dct(x[:5], 1); scipy.fft.dst(x, 4, 4)
        """
    expressions = expressions.replace("sd.", "scipy.spatial.distance.")
    assert_expressions(expressions.replace("si.", "scipy.integrate."), a=A, x=X)


def test_distributions():
    shapes = {
        "norm": "",
        "t": "4,",
        "gamma": "2.5,",
        "chi2": "3,",
        "lognorm": "s,",
        "beta": "2, 3,",
    }
    expressions = [
        f"scipy.stats.{name}.{method}(x, {shape} s, 2)"
        for name, shape in shapes.items()
        for method in ("pdf", "cdf", "sf")
    ]
    others = (
        "norm.ppf(x)",
        "t.ppf(x, 4)",
        "norm(1, s).cdf(s)",
        "poisson.pmf(x // s, 2)",
        "binom.pmf(x // s, 3, s)",
    )
    assert_expressions(expressions + [f"scipy.stats.{each}" for each in others], x=X, s=0.3)


def test_splines_summaries_and_series():
    expressions = """
        ip.CubicSpline(t, x)(a); ip.CubicSpline(t, x, bc_type='natural').integrate(0.3, 2)
        ip.PchipInterpolator(t, x)(a, 1); ip.interp1d(t, x, fill_value='extrapolate')(a)
        st.zscore(a); st.skew(a, 1, False); st.kurtosis(x); st.entropy(t, x * x); st.sem(x)
        st.spearmanr(np.rint(x), t).pvalue; st.linregress(t, x).stderr
        np.polynomial.chebyshev.chebval(a, x); np.polynomial.legendre.legvander(x, 3)
        np.cov(a[:, 1:], aweights=t + 2); np.average(x, 0, t, True)[1]; np.polyint(x, 2, [1, 2])
        np.polyfit(t, x, 2, cov=True)[1]; np.kaiser(8, 3); np.polynomial.Polynomial(x)(t)
        """
    expressions = expressions.replace("ip.", "scipy.interpolate.").replace("st.", "scipy.stats.")
    assert_expressions(expressions, a=A, x=X, t=np.cumsum(abs(X)) - 2)


def test_roots_are_found_in_scipys_steps():
    loose = "lambda x, k: math.cos(x) - k * x, -1, 4, (s,), 1e-3"  # any other step would show
    assert_expressions([f"scipy.optimize.{name}({loose})" for name in ("brentq", "bisect")], s=0.3)


def test_adaptive_methods_take_scipys_steps():
    expressions = """
        scipy.integrate.quad(lambda x: math.exp(-x) * x**-s, 0, np.inf, epsabs=1e-4)[0]
        scipy.integrate.solve_ivp(lambda t, y: [y[1], -s * y[0]], (0, 9), [1, 0], t_eval=[1, 8]).y
        scipy.optimize.minimize_scalar(lambda x: math.cos(x) + s * x, bounds=(0, 5)).x
        scipy.spatial.cKDTree(a.reshape(-1, 2)).query(a[:, :2], 3)[1]
        """
    assert_expressions(expressions, a=A, s=0.3)
