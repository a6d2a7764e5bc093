"""`odeint` against SciPy's. The steps are compared in Python, which the library's code also is."""

import numpy as np
import pytest
from scipy.integrate import odeint

from ndport.translator.frontend.library.scientific import multistep
from tests.rules.interpreted import assert_interpreted

PROBLEMS = {
    "smooth": (
        lambda y, t: [y[1], -y[1] / 4 - 5 * np.sin(y[0])],
        [3, 0],
        np.linspace(0, -3, 7),
        {},
    ),
    "with a jump": (lambda y, t: 2.0 * (t > 1) - y, 0.0, np.linspace(0, 5, 11), {}),
    "in short steps": (lambda y, t: np.cos(t) - y**3, 0.0, [0, 0, 1, 1, 4], {"hmax": 0.05}),
    "stiff at the end": (
        lambda y, t: [-1.1 * y[0], 1.1 * y[0] - 0.13 * y[1]],
        [100, 0],
        np.linspace(0, 200, 20),
        {"rtol": 1e-4, "atol": 1e-4},
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_steps_are_lsodas(name):
    slope, start, times, options = PROBLEMS[name]

    def solved(solver):
        met = []
        with np.errstate(divide="ignore"):
            found = solver(lambda y, t: met.append(t) or slope(y, t), start, times, **options)
        return found, met

    (ours, our_times), (theirs, their_times) = solved(multistep.odeint), solved(odeint)
    np.testing.assert_allclose(our_times, their_times, rtol=1e-5)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-10)


def test_a_solution_that_ends_is_an_error():
    with np.errstate(divide="ignore"), pytest.raises(ValueError, match="cannot reach"):
        multistep.odeint(lambda y, t: y * y, 1.0, [0, 2], mxstep=50)


def test_it_is_translated():
    assert_interpreted(
        "si.odeint(lambda t, y, k: (y[1], -k * y[0]), (1, 0), t[:2], (s,), tfirst=True)"
    )
