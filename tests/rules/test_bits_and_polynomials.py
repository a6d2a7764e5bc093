import numpy as np

from tests.rules.batch import assert_expressions
from tests.rules.interpreted import assert_interpreted
from tests.support import assert_matches, refusal


def test_bits_are_packed_and_unpacked():
    source = """
        def kernel(a):
            flat = np.packbits(a > ord("d"), bitorder="little")
            return flat, np.packbits(a & 1, axis=0), np.unpackbits(a, axis=0), np.unpackbits(a)
        """
    assert_matches(source, a=np.random.default_rng(0).integers(0, 256, (11, 3), np.uint8))


def test_polynomials():
    assert_interpreted("""
        np.polymul(np.append(0, v), i[:3] + 1)
        np.polyadd(v, i), np.polysub(i, v), np.polyder(v), np.polyint(i, k=2.0)
        """)


def test_iterators_of_run_time_length():
    source = """
        from itertools import accumulate, chain, pairwise, permutations

        def kernel(a, out):
            out[0] = np.fromiter((x * y for x, y in pairwise(a)), float).sum()
            out[1] = sum(accumulate(a)) + list(accumulate((1, 2, 3), max))[1]
            for i, j in chain(permutations(range(2)), [(2, 2)]):
                out[2] += a[i] - 2 * a[j]
        """
    assert_matches(source, a=np.arange(1.0, 7.0), out=np.zeros(3))


def test_views_insertions_and_differences():
    expressions = """
        x.view(np.uint64); x.view(np.uint8); x.view(np.complex128); (x + 2j).view(np.float64)
        (x.view(np.int64) ^ k).view(np.float64); x.astype(np.int16).view(np.int32); x[1].view('i8')
        np.insert(x, [4, -2, 1], [7, 8, 9]); np.insert(x, [k], x); np.diff(x, k)
        np.insert(x.reshape(2, -1), [0, k], 5, axis=1); np.sort_complex(np.rint(x) + 1j * x[::-1])
        """
    assert_expressions(expressions, x=np.array([1.5, -2.25, 2.0, 1.75, 300.0, -2.0]), k=2)


def test_a_write_through_a_view_of_another_dtype_is_refused():
    (problem,) = refusal("def kernel(x):\n    x.view(np.int64)[0] = 1", x=np.ones(3))
    assert problem.code == "alias"
