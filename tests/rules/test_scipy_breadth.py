"""One call of each of SciPy's rarer functions, against SciPy."""

from tests.rules.interpreted import assert_interpreted


def test_operators_graphs_and_neighbours():
    assert_interpreted("""
        la.issymmetric(S), la.ishermitian(q, atol=1e-9), la.pinv(a, atol=2.)
        cg.floyd_warshall(G, False), cg.laplacian(G, True)
        sl.expm_multiply(ss.csr_array(9 * G), G[0])
        sl.cg(sl.LinearOperator((4, 4), lambda u: S @ u), v)
        op.linear_sum_assignment(a.T.round(), True), vq.vq(points, points[:3] + .1)
        spatial.cKDTree(points).query_ball_point(points, s)[-1]
        """)


def test_linear_systems_and_fourier_filters():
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


def test_polynomials_and_special_functions():
    assert_interpreted("""
        series.chebyshev.chebder(v), series.legendre.legder(v), series.hermite_e.hermeval(x, v)
        P.polyval2d(x, y, q)
        series.chebyshev.chebgauss(3), series.laguerre.laggauss(3), series.chebyshev.chebpts2(n)
        sp.roots_hermite(n), sp.roots_legendre(3), sp.roots_genlaguerre(n, s)
        sp.boxcox(t, s), sp.inv_boxcox1p(t, s), sp.cosdg(x), sp.cosm1(x), sp.huber(s, x)
        sp.pseudo_huber(s, x), sp.exp10(x)
        sp.bdtr(i, 9, s), sp.nbdtr(i, n, s), sp.pdtrc(i, s), sp.gdtr(s, 2, t), sp.chdtrc(n, t)
        sp.multigammaln(t + 2, n)
        sp.betaincinv(2, n, s), sp.gammainccinv(n, s), sp.fdtri(2, n, s)
        sp.ellipkinc(x, s), sp.ellipkm1(t), sp.factorial2(5)
        """)


def test_linear_algebra():
    assert_interpreted("""
        la.companion(v), la.dft(n), la.diagsvd(v, 4, 5), la.hadamard(4), la.khatri_rao(q, S)
        la.sqrtm(S)
        la.logm(S)
        la.cosm(q)
        la.solve_sylvester(S, q, q)
        la.solve_discrete_lyapunov(q / 9, S)
        la.solve_continuous_are(q, q[:, :2], S, np.eye(2))
        la.eigvalsh_tridiagonal(x, y[1:]), la.lapack.dptsv(t + 4, x[1:], y)
        sl.spsolve_triangular(ss.csr_array(np.tril(S)), v)
        """)


def test_images():
    assert_interpreted("""
        ndi.affine_transform(a, [[1, s], [0, .9]], order=1), ndi.zoom(a, 1.5)
        ndi.percentile_filter(a, 30, 3), ndi.uniform_filter1d(a, n), ndi.maximum_filter1d(a, n)
        ndi.center_of_mass(a), ndi.maximum_position(a), ndi.standard_deviation(x, i, [1, 2])
        """)


def test_signals():
    assert_interpreted("""
        sg.argrelmin(x), sg.chirp(t, 1, 9, 2), sg.gausspulse(x, s), sg.sawtooth(x)
        sg.unit_impulse(n)
        sg.cont2discrete((q, S, q, S), s, 'bilinear'), sg.dlsim((q, S, q, S, s), a[:, :4])
        sg.convolve2d(a, q, 'same'), sg.correlation_lags(9, n), sg.medfilt(x), sg.wiener(x)
        sg.freqs(v, x, t), sg.freqz(v, x, 5), sg.iirpeak(s, 9), sg.kaiserord(40, s)
        sg.lfiltic(v, x, y)
        sg.lfilter_zi(v, x)
        sg.sosfilt(sos := np.insert(a[:2, :5], 3, 1, 1), x), sg.sos2tf(sos)
        sg.savgol_coeffs(5, 2), sg.peak_prominences(x, sg.argrelmax(x)[0])
        sg.csd(x, y, nperseg=4)
        sg.decimate(x, 2, ftype='fir')
        [sg.get_window(k, 7) for k in ('flattop', 'lanczos', 'nuttall', 'parzen', ('tukey', s))]
        """)


def test_fits_distances_and_distributions():
    assert_interpreted("""
        si.fixed_quad(np.exp, 0, s)
        ip.interpn((t[:5], t[:7]), a, points + 1), ip.pchip_interpolate(t, x, t + s)
        op.newton(lambda u: u * u - s, 1.), op.root_scalar(lambda u: u * u - s, bracket=[0, 2]).root
        op.nnls(a.T, y[:7])
        sd.canberra(x, y), sd.jaccard(x > 0, y > 0), sd.mahalanobis(v, q[0], S)
        spatial.distance_matrix(q, S)
        st.cauchy.cdf(x), st.gumbel_r.ppf(s), st.genpareto.sf(t, s), st.nbinom.pmf(i, n, s)
        st.norm.logsf(x)
        tuple(st.pearsonr(x, y)), tuple(st.ttest_ind(x, v, equal_var=False))
        tuple(st.ttest_rel(x, y)), tuple(st.chisquare(i))
        """)


def test_statistics_have_scipys_precision():
    single, short = "t.astype('f4')", "(i + 1).astype('i2')"
    tests = (f"st.{name}({single}, {short})[1]" for name in ("pearsonr", "ttest_rel", "ttest_ind"))
    results = (*tests, f"st.gmean({short})", f"st.entropy({single}, {short})")
    assert_interpreted(", ".join(f"{each}.itemsize, round(float({each}), 3)" for each in results))


def test_complex_gamma_functions_periodic_splines_and_spawned_seeds():
    assert_interpreted("""
        [f(9 * x + 1j * np.maximum(y, 0)) for f in (sp.gamma, sp.loggamma, sp.psi)], ndi.extrema(x)
        ip.CubicSpline(t, np.append(x[1:], x[1]), bc_type='periodic')(9 * y)
        np.random.default_rng(np.random.SeedSequence(n).spawn(2)[1]).random()
        """)
