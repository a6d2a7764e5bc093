"""The Numba sibling, as `translate` writes it and as a caller in Python meets it."""

import inspect
import os
import runpy
import textwrap

import numpy as np
import pytest

from ndport.runtime.base.processes import isolated
from tests.folders import write_kernel
from tests.support import ndport, results_of


def manifest(arrays, outputs="", scalars="", sizes="N: 12, M: 5"):
    return (
        f"parameters:\n  S: {{{sizes}}}\n"
        f"init:\n  arrays: {{{arrays}}}\n  scalars: {{{scalars}}}\noutput_args: [{outputs}]\n"
    )


KERNELS = {
    # Numba refuses `keepdims` and `einsum`. The names hide what the sibling uses.
    "max": (
        '''
        MODE = "fast, and in so many words that the test of it is too long for one of our lines"

        def max(np_, range, /, scale=2.0, *, mode=MODE):
            """A "quoted" \\\\ docstring."""
            # the user's comment
            np_[:] = scale * np.einsum("ij->ij", range) - range.max(axis=1, keepdims=True)
            return np_, float(range[0, 0])
        ''',
        manifest("np_: '(N + 1, 2 * M)', range: '(N + 1, 2 * M)'", "np_", "scale: 0.5"),
    ),
    "swap": (
        """
        def swap(u, v, steps):
            for _ in range(steps):
                v[1:] = u[:-1] + 1
                u, v = v, u
            if steps > 5:
                return None
            return {"now": u, "tail": u[1::2], "all": np.repeat(v[v > 0], 300)}
        """,
        manifest("u: (N * M,), v: (N * M,)", "u, v", "steps: 3"),
    ),
    "head": (
        """
        def head(a, k):
            return a[:k] * a[k], max(a[0], 0.5)
        """,
        manifest("a: (N,)", scalars="k: 3"),
    ),
    "ends": (
        """
        def ends(a):
            low = high = [a[0], 0]
            for i in range(len(a)):
                if a[i] > high[0]:
                    high = [a[i], i]
            row = a.tolist()
            a[0] = 0
            return low, high, row, row
        """,
        manifest("a: (N,)", "a"),
    ),
    "search": (
        """
        def find(a, limit):
            for i in range(a.shape[0]):
                for j in range(a.shape[1]):
                    if a[i, j] > limit:
                        return i + j
            return -1

        def search(a, out, limit):
            if limit < 0:
                raise KeyError("negative limit")
            out[0] = find(a, limit) + find(a.T, limit / 2)
            a.ravel()[0] = 1
        """,
        manifest("a: '(N, M)', out: (1,)", "a, out", "limit: 900.0"),
    ),
}
THREADED = """
import numpy as np

def threaded(a, b, c, index, stats):
    c[:] += a[:, 1:] @ b[1:]
    for i in range(a.shape[0] - 1, -1, -2):
        for j in range(a.shape[1]):
            a[i, j] = a[i, j] * i - j
    stats[0] = a.max()
    stats[1] = (a > 0).any() + a[:, index].sum()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("numba")
    for name, (source, text) in KERNELS.items():
        write_kernel(root, name, "import numpy as np\n" + textwrap.dedent(source), text)
    done = ndport("translate", root, "-t", "numba", "--precision", "fp64,fp32", "-j1", cwd=root)
    assert done.returncode == 0, done.stderr
    return root


def in_child(folder, name, test):
    """Numba's threads and compiled code stay out of the process that forks for other tests."""

    def run():
        os.environ["NUMBA_OPT"] = "0"
        ours = runpy.run_path(folder / "generated" / f"{name}_numba_n.py")
        theirs = runpy.run_path(folder / name / f"{name}_numpy.py")[name]
        test(ours.get(name) or ours["__getattr__"](name), theirs)

    isolated(run)


def test_it_is_called_as_the_kernel_is(folder):
    def test(ours, theirs):
        assert inspect.signature(ours) == inspect.signature(theirs)
        assert ours.__doc__ == theirs.__doc__
        for dtype in (np.float64, np.float32):
            given = np.arange(24, dtype=dtype).reshape(4, 6).T
            out, expected = np.zeros((2, 6, 8), dtype)[:, :, ::2]
            array, number = ours(out, given, 0.1)
            assert (array is out, type(number)) == (True, float)
            np.testing.assert_array_equal(out, theirs(expected, given, 0.1)[0], strict=True)
        for arguments, keywords, error, message in [
            ((out, given.astype(int)), {}, TypeError, "range must be 2-D float32, not 2-D int64"),
            ((out, given[1:]), {}, ValueError, r"range must have shape \(6, 4\)"),
            ((out, out[::-1]), {}, ValueError, "np_ is written, and shares memory"),
            ((np.broadcast_to(out, (6, 4)), given), {}, ValueError, "np_ is read-only"),
            ((out, given, 1j), {}, TypeError, "scale must be a number"),
            ((out, given), {"mode": "slow"}, ValueError, "mode was fixed"),
        ]:
            with pytest.raises(error, match=message):
                ours(*arguments, **keywords)

    in_child(folder, "max", test)
    text = (folder / "generated/max_numba_n.py").read_text()
    assert text.startswith("# ndport-generated")
    assert "# the user's comment" in text


def test_it_returns_what_each_path_returns(folder):
    def test(ours, theirs):
        for steps in (2, 3, 6):
            arrays, copies = np.tile(np.arange(14.0).reshape(2, 7), (2, 1, 1))
            got, expected = ours(*arrays, steps), theirs(*copies, steps)
            np.testing.assert_equal(got, expected)
            np.testing.assert_equal(arrays, copies)
            assert got is None or np.shares_memory(got["tail"], arrays[steps % 2])

    in_child(folder, "swap", test)


def test_a_list_that_is_returned_twice_is_one(folder):
    def test(ours, theirs):
        for a in (np.arange(3.0), np.ones(3)):
            got, expected = ours(a.copy()), theirs(a)
            assert got == expected and got[2] is got[3]
            assert (got[0] is got[1]) == (expected[0] is expected[1])

    in_child(folder, "ends", test)


def test_a_result_may_have_another_shape_and_type_than_at_the_presets(folder):
    def test(ours, theirs):
        for a, k in ((np.arange(5.0), 2), (np.arange(1.0, 5), -1)):
            assert repr(ours(a, k)) == repr(theirs(a, k))
        with pytest.raises(IndexError):
            ours(a, -9)

    in_child(folder, "head", test)


def test_it_leaves_nested_loops_and_raises(folder):
    def test(ours, theirs):
        for limit in (0.0, 7.0, 30.0, 99.0):
            a, (out, expected) = np.arange(20.0).reshape(4, 5), np.zeros((2, 1))
            ours(a.copy(), out, limit)
            theirs(a.copy(), expected, limit)
            assert out == expected
        with pytest.raises(KeyError, match=r"search_numpy.py:\d+: negative limit"):
            ours(a, out, -1.0)
        with pytest.raises(ValueError, match="a must be C-contiguous"):  # `ravel` would copy
            ours(a.T, out, 1.0)

    in_child(folder, "search", test)


def test_threads_and_products(tmp_path):
    arrays = (
        "a: '(N, M)', b: '(M, M)', c: '(N, M)', stats: (2,), index: {shape: (M,), dtype: int64}"
    )
    initializer = """
        import numpy as np
        def initialize(N, M):
            a, b, c = (np.random.rand(rows, M) for rows in (N, M, N))
            return a, b, c, np.zeros(2), np.arange(M) // 2
    """
    text = manifest(arrays, "a, c, stats", sizes="N: 41, M: 23").replace(
        "init:",
        "init:\n  func_name: initialize\n  input_args: [N, M]\n"
        "  output_args: [a, b, c, stats, index]",
    )
    path = write_kernel(tmp_path, "threaded", THREADED, text, initializer)
    flags = (path, "-t", "numba", "--openmp", "--blas", "--checked")
    ndport("translate", *flags, cwd=tmp_path)
    source = (tmp_path / "generated/threaded_numba_np.py").read_text()
    assert "prange(" in source
    assert "np.dot(" in source
    settings = {"NUMBA_OPT": 0, "NUMBA_NUM_THREADS": 3}
    done = ndport("verify", *flags, "--seeds", 0, "--json", env=settings)
    assert [(one["status"], one["message"]) for one in results_of(done)] == [("ok", "")]
