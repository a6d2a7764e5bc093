"""Faults that the fuzzer found, shrunk."""

import numpy as np
import pytest

from tests.support import PLAIN, UNOPTIMISED, assert_matches


@pytest.mark.parametrize("options", [UNOPTIMISED, PLAIN])
def test_fortran_accepts_a_subscript_that_an_empty_inner_loop_protects(options):
    assert_matches(
        """
        def kernel(a, b):
            for i in range(a.shape[0]):
                for j in range(i):
                    a[j, i - 1] += a[i - 1, j]
            for i in range(4):
                for j in range(i + 1, 4):
                    b[i + 1, j] += b[j, i]
        """,
        targets=("fortran",),
        options=options,
        shapes={"b": "(4, 4)"},
        a=np.arange(25.0).reshape(5, 5),
        b=np.arange(16.0).reshape(4, 4),
    )
