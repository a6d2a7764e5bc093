"""SciPy's solvers, clusterings, splines, rotations and rank tests."""

from functools import partial

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import RectBivariateSpline
from scipy.spatial.transform import Rotation

import ndport
from tests.rules.interpreted import assert_interpreted


def pendulum(t, y, g):
    return [y[1], -g * np.sin(y[0])]


def test_events_and_dense_output():
    def upright(t, y, g):
        return y[0]

    upright.terminal = 2

    def swing(g):
        def turn(t, y, g):
            return y[1]

        turn.direction = -1
        events = [upright, turn, lambda t, y, g: y[0] - 9]
        s = solve_ivp(pendulum, (0, 12), [1.0, 0.3], "DOP853", None, True, events, args=(g,))
        counts = s.nfev, s.status, len(s.t), s.y_events[2].ndim
        return *counts, *s.t_events, s.y_events[0], s.y[:, -1], s.sol(1.0), s.sol(np.arange(3))

    for pair in zip(ndport.jit(swing, openmp=False)(2.0), swing(2.0), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-9, atol=1e-10, strict=True)


def test_jit_sees_an_event_become_terminal():
    def half(t, y):
        return y[0] - 0.5

    @ndport.jit(openmp=False)
    def status(event):
        return solve_ivp(lambda t, y: -y, (0, 2), [1.0], "RK23", events=event).status

    assert status(half) == 0
    half.terminal = True
    assert status(half) == 1


def test_events_whose_attributes_could_be_missed_are_refused():
    def in_a_branch(g):
        def upright(t, y, g):
            return y[0]

        if g > 1:
            upright.terminal = True
        return solve_ivp(pendulum, (0, 9), [1.0, 0.3], events=upright, args=(g,)).t

    bound = partial(lambda k, t, y, g: y[k], 0)
    bound.terminal = True

    def of_a_partial(g):
        return solve_ivp(pendulum, (0, 9), [1.0, 0.3], events=bound, args=(g,)).t

    for kernel, text in ((in_a_branch, "setting `.terminal`"), (of_a_partial, "as an event")):
        with pytest.raises(ndport.Refusal, match=text):
            ndport.jit(kernel)(2.0)


def test_a_low_order_backwards():
    assert_interpreted("""
        si.solve_ivp(lambda t, y: np.cos(t * y), (1, 0), v, 'RK23', [s, .1], True).sol([.9, 0])
        """)


def test_hierarchies_with_ties():
    assert_interpreted("""
        hc.leaves_list(hc.linkage(i[:10])), hc.fcluster(hc.ward(a), n, 'maxclust')
        hc.linkage(i[:10], 'average'), hc.fcluster(hc.linkage(i[:10], 'complete'), 1, 'distance')
        """)


def test_nelder_mead():
    bowl = "lambda p: np.sum(np.abs(p - s) + np.sin(9 * p))"
    assert_interpreted(f"""
        op.fmin({bowl}, v[:2], maxfun=40, full_output=True, disp=False)
        op.minimize({bowl}, [0, 1], method='Nelder-Mead', bounds=[(0, 1)] * 2, tol=.01).x
        """)


def test_basis_splines():
    assert_interpreted("""
        ip.make_interp_spline(t, x).derivative()(y), ip.splev(y, ip.splrep(t, x, k=2), 1, 1)
        ip.InterpolatedUnivariateSpline(t, x, k=1).integral(-1, n)
        """)


def test_a_surface_at_a_point_and_rotations_that_a_loop_composes():
    def kernel(z):
        turned = Rotation.identity()
        for row in z:
            turned = turned * Rotation.from_rotvec(row)
        surface = RectBivariateSpline(np.arange(len(z)), np.arange(3), z, ky=2)
        return turned.apply(z), surface.ev(z[0, 0], 9.0)

    z = np.random.default_rng(0).normal(size=(40, 3))
    for pair in zip(ndport.jit(kernel, openmp=False)(z), kernel(z), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-10, strict=True)


def test_rotations_rank_tests_and_bins():
    assert_interpreted("""
        rot.Rotation.from_euler('ZXZ', a[:, :3]).inv().as_rotvec()
        (*st.kendalltau(i, x), *st.ks_2samp(x, v), *st.kruskal(i, v), *st.ranksums(x, v))
        (*st.mannwhitneyu(x, v), *st.binned_statistic(i, x, 'std', 4))
        """)
