"""The frameworks that `bench` also knows as peers."""

from types import SimpleNamespace

import numpy as np
import pytest

from ndport.runtime.base.results import Failure
from ndport.runtime.measure.timed_process import Problem
from ndport.runtime.verify.compare import EXACT
from ndport.translator.manifest.reader import load_manifest
from tests.folders import write_kernel
from tests.siblings.support import FRAMEWORKS
from tests.support import ndport, results_of


@pytest.mark.parametrize("peer", sorted({"jax", "pythran"} & set(FRAMEWORKS)))
def test_a_peer_is_checked_and_timed(peer, tmp_path):
    options = ("-t", "c", "--vs", peer, "--repeats", 3, "--json")
    ours, theirs = results_of(ndport("bench", write_kernel(tmp_path), *options))
    assert (theirs["status"], len(theirs["samples"])) == ("ok", 3)
    assert ours["vs_best_peer"]["against"] == peer


def test_only_a_functional_peer_may_leave_out_an_array_and_never_an_output(tmp_path):
    signature = load_manifest(write_kernel(tmp_path)).signature("fp64", None)
    arrays = {"a": np.ones((2, 2)), "out": np.full((2, 2), 3.0)}
    judge = SimpleNamespace(judge=lambda check: check(EXACT) or EXACT)
    problem = Problem(signature, arrays, arrays, judge, "NumPy", 1, None)
    problem.compare({"out": arrays["out"]}, is_functional=True)
    for kept, missing, is_functional in (
        ("out", "a", False),
        ("a", "out", False),
        ("a", "out", True),
    ):
        with pytest.raises(Failure, match=f"it gives no {missing}"):
            problem.compare({kept: arrays[kept]}, is_functional)
