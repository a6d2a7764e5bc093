"""The module `statistics`, and the less common functions of SciPy and NumPy."""

import re

import numpy as np
import pytest

from tests.rules.batch import evaluate, jitted

RNG = np.random.default_rng(0)
INPUTS = {
    "x": RNG.normal(size=9),
    "y": RNG.random(9),
    "a": RNG.normal(size=(6, 4)),
    "k": RNG.integers(0, 4, (6, 4)),
    "d": np.array([-1, 0, 1, 7, 0.3, np.nan])[:, None],
    "u": np.array([1, 2, -0.1, np.nan, 1e-9, 0.3, 0.8]),
}
PREFIXES = {
    "st": "statistics",
    "sp": "scipy.special",
    "sd": "scipy.spatial.distance",
    "la": "scipy.linalg",
    "nd": "scipy.ndimage",
    "sg": "scipy.signal",
    "si": "scipy.integrate",
    "ss": "scipy.stats",
}
GROUPS = {
    "statistics": """
        st.mean(x); st.variance(k[0].tolist()); st.stdev(x); st.NormalDist(1, 2).inv_cdf(y[0])
        np.var(a, 0, where=k > 0, ddof=1); np.nanmean(u, where=u != 1)
        """,
    "special": """
        sp.stdtrit(d, u); sp.fdtrc(d, 3, u); sp.fdtr(3, np.inf, y); sp.pdtr(d, u); sp.bdtrc(d, 7, u)
        sp.ellipeinc(9 * d, u); sp.ellipj(d, u); sp.lambertw(-y / np.e, -1); sp.kolmogorov(u)
        sp.hyp1f1(1.5, 4, 9 * x); sp.hyp2f1(0.3, 1.3, 2.6, -5 * y); sp.roots_laguerre(12)
        ss.f.ppf(u, d, 5); ss.genextreme.cdf(x, d); ss.weibull_min.pdf(x, d); ss.poisson.ppf(u, d)
        """,
    "others": """
        sd.pdist(a, 'braycurtis'); sd.cdist(a, a[:2], 'seuclidean'); sd.jensenshannon(y, x * x)
        sd.pdist(k, lambda p, q: (p // 2 - q).sum()); si.cumulative_simpson(x, x=np.cumsum(y))
        la.convolution_matrix(x[:4], 7, 'same'); la.leslie(x, y[1:]); np.polydiv(x, y[:3])[1]
        nd.generic_filter(a, np.ptp, 3); nd.distance_transform_cdt(a < 1)
        sg.lombscargle(x, y, 1 + 9 * y); sg.bilinear(y[:3], x[:3], 10); sg.get_window('triang', 7)
        """,
}


@pytest.mark.parametrize("group", GROUPS)
def test_values_and_types(group, tmp_path):
    text = re.sub(rf"\b({'|'.join(PREFIXES)})\.", lambda m: f"{PREFIXES[m[1]]}.", GROUPS[group])
    expressions = re.split(r"\s*[;\n]\s*", text.strip())
    for expression, got in zip(expressions, jitted(expressions, tmp_path, **INPUTS), strict=True):
        want = evaluate(expression, INPUTS)
        assert type(got) is type(want), expression
        np.testing.assert_allclose(got, want, 5e-12, 1e-14, err_msg=expression, strict=True)


def test_a_complex_value_of_lambertw_is_not_guessed(tmp_path):
    with pytest.raises(NotImplementedError, match="where its value is real"):
        jitted(["scipy.special.lambertw(x)"], tmp_path, x=-1.0)
