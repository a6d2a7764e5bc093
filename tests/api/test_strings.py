"""Strings that the run decides."""

from collections import Counter

import numpy as np
import pytest

import ndport
from tests.api.support import assert_like_numpy, count_kernels

RANDOM = np.random.default_rng(0)
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}


def sequence(length):
    return "".join(RANDOM.choice(list("ACGT"), length))


def test_long_strings_are_data(monkeypatch):
    @ndport.jit
    def compare(a, b):
        table = np.zeros((len(a) + 1, len(b) + 1), int)
        for i, x in enumerate(a):
            for j in range(len(b)):
                same = table[i, j] + 1 if x == b[j] else 0
                table[i + 1, j + 1] = max(same, table[i, j + 1], table[i + 1, j])
        pairs = Counter(a[i : i + 2] for i in range(len(a) - 1))
        other = "".join(COMPLEMENT[c] for c in a[::-1])
        searches = a.find(b[:3]), a.count("AA"), "GAT" in b, sum(c in "GC" for c in a), a < b
        return table[-1, -1], pairs["GC"], dict(pairs), other.lower() + chr(ord(b[0]) + 1), searches

    loaded = count_kernels(monkeypatch)
    for lengths in ((90, 70), (80, 60)):
        assert_like_numpy(compare, *map(sequence, lengths))
    assert len(loaded) == 1


@pytest.mark.parametrize(
    "function",
    [lambda text: (text.split(), text.strip().split("o")), lambda text: text.title()],
    ids=["at run time", "for the very string"],
)
def test_words(function):
    assert_like_numpy(ndport.jit(function), " the quick  brown\tfox jumps\xa0over the lazy dog\n")


@pytest.mark.parametrize(
    "function",
    [lambda n: "n%#x" % n, lambda n: "{:n}".format(n) == "3", lambda n: bin(n) == "0b11"],  # noqa: UP031, UP032
)
def test_the_text_of_a_run_time_number_is_never_made_up(function):
    def of_first(numbers):
        return function(int(numbers[0]))

    with pytest.raises(ndport.Refusal):
        ndport.jit(of_first)(np.array([3]))
