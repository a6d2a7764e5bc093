import numpy as np
import pytest

from ndport.runtime.verify.compare import EXACT, Tolerance, difference, magnitudes
from ndport.runtime.verify.evidence import why_vacuous
from ndport.runtime.verify.locations import where

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("got", "want", "agrees"),
    [
        ([1 + 5e-10], [1.0], True),
        ([1 + 2e-9], [1.0], False),
        ([9e-9, 1000.0], [0.0, 1000.0], True),
        ([-7.0, 1e20, 1e20], [3.0, 1e20, 1e20], False),
        ([2e-8, 1000.0], [0.0, 1000.0], False),
        ([1e-20], [2e-20], False),
        ([1.0, INF], [2.0, INF], False),
        ([NAN, INF, -INF], [NAN, INF, -INF], True),
        ([NAN], [1.0], False),
        ([1.0], [NAN], False),
        ([-INF], [INF], False),
        ([1e308], [INF], False),
        ([1 + 1e-12j], [1 + 0j], True),
        ([complex(NAN, 1)], [complex(NAN, 2)], False),
        ([2**62 + 1], [2**62], False),
        (np.float32([1.0005]), np.float32([1]), True),
        (np.float32([1.002]), np.float32([1]), False),
        (np.uint8([255]).view(bool), [True], False),
        ([1.0], [[1.0]], False),
        (1.0, 2.0, False),
    ],
)
def test_agreement(got, want, agrees):
    assert (difference("x", np.asarray(got), np.asarray(want), Tolerance()) is None) == agrees


def test_only_the_exact_comparison_tells_the_zeros_apart():
    assert difference("x", np.array([0.0]), np.array([-0.0]), Tolerance()) is None
    assert "NumPy gives -0.0" in difference("x", np.array([0.0]), np.array([-0.0]), EXACT)


def test_a_difference_names_the_first_index_both_values_and_the_count():
    found = difference("x", np.array([[1, 2], [7, 8]]), np.array([[1, 2], [3, 4]]), Tolerance())
    assert (
        found
        == "x[1, 0] is 7, and NumPy gives 3 (2 of 4 elements differ, all in the last row, x[1, :])"
    )


def test_vacuous_references():
    ones = np.ones(3)
    references = [ones * NAN, ones * 0, ones, ones[:0], ones * 2]
    reasons = [
        why_vacuous(want, ones, magnitudes(want), 0.0, np.zeros(want.shape, bool))
        for want in references
    ]
    assert reasons == ["all NaN", "all zero", "unchanged", "empty", None]


@pytest.mark.parametrize(
    ("shape", "key", "words"),
    [
        ((4, 5), np.s_[0], "all in the first row, u[0, :]"),
        ((4, 5), np.s_[:, ::4], "all in the first and last column, u[:, [0, 4]]"),
        ((3, 4, 5), np.s_[-1], "all in the last index of axis 0, u[2, :, :]"),
        ((4, 5), np.s_[1:-1, 2:], "all in u[1:3, 2:]"),
        ((9,), np.s_[1::2], "all in u[1::2]"),
        ((3, 3), np.s_[[0, 1, 2], [1, 0, 2]], "all on the border"),
        ((3, 3), np.s_[:], ""),
        ((12,), [0, 1, 4, 6, 9], ""),
    ],
)
def test_a_difference_says_where_it_lies(shape, key, words):
    is_wrong = np.zeros(shape, bool)
    is_wrong[key] = True
    assert where("u", is_wrong) == words
