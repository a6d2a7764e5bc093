"""One call of each of SciPy's rarer functions, against SciPy."""

from tests.rules.interpreted import assert_interpreted


def test_matrices_and_graphs():
    assert_interpreted("""
        la.issymmetric(S), la.ishermitian(q, atol=1e-9), la.pinv(a, atol=2.)
        cg.floyd_warshall(G, False), cg.laplacian(G, True)
        sl.expm_multiply(ss.csr_array(9 * G), G[0])
        sl.cg(sl.LinearOperator((4, 4), lambda u: S @ u), v)
        op.linear_sum_assignment(a.T.round(), True), vq.vq(points, points[:3] + .1)
        spatial.cKDTree(points).query_ball_point(points, s)[-1]
        """)


def test_systems_and_filters():
    assert_interpreted("""
        sg.cheby1(2, 1, [s, 3.], 'stop', True), sg.iirfilter(n, 3., btype='low', analog=True)
        sg.group_delay((v, [1, .3]), 8), sg.deconvolve(x, [1, .5, .2]), sg.vectorstrength(t, s)
        sg.lsim(([1., 2], [1., 2, 1]), x, np.arange(12.) * s), sg.bode(([1.], [1., s, 1, 2]), t)
        ndi.fourier_shift(a, (s, 1), 12), ndi.fourier_gaussian(a, s)
        ndi.iterate_structure(m[:2], 2)
        sg.windows.exponential(8, tau=2, sym=False), sg.windows.general_gaussian(8, 1.5, 2)
        """)


def test_interpolants_and_statistics():
    assert_interpreted("""
        ip.CubicHermiteSpline(t, x, y)(t + s), ip.interp1d(t, x, 'next', bounds_error=False)(t + s)
        sp.legendre(n)(x), sp.genlaguerre(n, 1)(x), sp.roots_chebyt(n)
        st.norm(1, s).interval(.9), st.expon(scale=s).sf(t), st.zscore(h, nan_policy='omit')
        st.hmean(t), st.moment(a, 3), st.variation(t), st.circmean(x), st.percentileofscore(i, 2)
        tuple(st.f_oneway(x, y, t)), tuple(st.chi2_contingency(i[:4].reshape(2, 2) + 9))
        st.gaussian_kde(points.T, 'silverman')(points[:3].T), st.wasserstein_distance(x, v)
        """)
