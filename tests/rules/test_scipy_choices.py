"""Functions that choose among several answers, which must choose as SciPy does or raise."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse.linalg import eigsh

import ndport
from tests.rules.interpreted import assert_interpreted


def test_rotations_from_matrices_to_angles_and_between_times():
    locked = "[[s, 0, 1], [s, np.pi, 1], [1, 2, 3]]"
    assert_interpreted(f"""
        rot.Rotation.from_matrix(np.stack([(S + q / 9)[:3, :3], np.diag([1, -1, -1])])).as_quat()
        rot.Rotation.from_euler('ZXZ', {locked}).as_euler('ZXZ')
        rot.Rotation.from_mrp(a[0, :3]).as_euler('xzy', True), rot.Rotation.from_quat(-v).as_mrp()
        rot.Slerp(t[:4], rot.Rotation.from_quat(q))(t[:3] + s / 9).as_quat(True)
        """)


def test_tied_paths_trees_and_searches():
    ties = "np.ceil(2 * G)"
    assert_interpreted(f"""
        cg.dijkstra(G, False, None, True, True), cg.bellman_ford({ties}, False, [0, -1], True)
        cg.shortest_path({ties}, 'auto', False, True), cg.minimum_spanning_tree({ties}).toarray()
        cg.breadth_first_order(G, n), cg.depth_first_order(ss.csc_array(G), 1, False)
        cg.dijkstra(ss.csr_array((i[:3] + 1, [1, 1, 0], [0, 2, 3])))
        """)


def test_topological_order():
    graph = "{int(k): i[i < k][:2].tolist() for k in i}"
    assert_interpreted(f"list(graphlib.TopologicalSorter({graph}).static_order())")


def test_special_functions_of_complex_numbers():
    z = "(x + 1j * y)[:4] * [.1, 1, 2, 3]"
    assert_interpreted(f"""
        sp.spherical_jn(i[:4], {z}, True), sp.spherical_yn(i[:4], 2 - 20j * s)
        sp.erf({z}), sp.erfc(-s + 2j), sp.erfcx(1 - 1j * s), sp.dawsn({z})
        """)


def test_eigenvalues_come_in_arpacks_order():
    calls = ("which='SA', v0=v", "which='SM'", "sigma=s")
    assert_interpreted(", ".join(f"sl.eigsh(S, 2, {x}, return_eigenvectors=False)" for x in calls))


def test_eigenvalues_that_arpack_may_skip_raise():
    @ndport.jit(openmp=False)
    def smallest(a):
        return eigsh(a, 2, which="SM", return_eigenvectors=False)

    for diagonal, text in (([1.0, 1, 2, 3], "do not tie"), ([-1.0, 2, 3, 4], "definite")):
        with pytest.raises(NotImplementedError, match=text):
            smallest(np.diag(diagonal))


def test_a_linear_program_gives_only_what_it_determines():
    def kernel(c, a, b, wants_point):
        bounds = [(0, None), (None, None), (-1, 2), (None, 3)]
        found = linprog(c, a, b, [[0, 1, 0, -1]], [0.5], bounds)
        if not found.success:
            return np.full(1, float(found.status))
        return np.append(found.x, found.slack) if wants_point else np.full(1, found.fun)

    compiled, a = ndport.jit(kernel, openmp=False), np.array([[1.0, 1, 1, 1], [0, -1, 0, 0]])
    sharp, level, b = np.array([-1.0, 2, -3, 1]), -a[0], np.array([4.0, 2])
    for case in ((sharp, a, b, True), (level, a, b, False), (sharp, a, -9 * b, True)):
        np.testing.assert_allclose(compiled(*case), kernel(*case), atol=1e-12, strict=True)
    with pytest.raises(NotImplementedError, match="several optima"):
        compiled(level, a, b, True)
