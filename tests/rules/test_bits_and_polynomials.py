import numpy as np

from tests.support import assert_matches


def test_bits_are_packed_and_unpacked():
    source = """
        def kernel(a):
            flat = np.packbits(a > ord("d"), bitorder="little")
            return flat, np.packbits(a & 1, axis=0), np.unpackbits(a, axis=0), np.unpackbits(a)
        """
    assert_matches(source, a=np.random.default_rng(0).integers(0, 256, (11, 3), np.uint8))


def test_polynomials():
    source = """
        def kernel(p, q, out):
            product = np.polymul(p, q)
            out[: len(product)] = product
            return np.polyadd(p, q), np.polysub(q, p), np.polyder(p), np.polyint(q, k=2.0)
        """
    p, q = np.array([0.0, 2, 3, 5, 7]), np.array([1, -2, 4])
    assert_matches(source, p=p, q=q, out=np.zeros(8), outputs=())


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
