"""The method of `ndport bench`, on a clock that only the tests move."""

import itertools

import pytest

from ndport.cli.bench import case_lines, chart_rows
from ndport.runtime.measure.speedups import Timing, geometric_means, with_ratios
from ndport.runtime.measure.timing import Samples, alternate, time_turn


class Clock:
    now = 0.0

    def __call__(self):
        return self.now

    def spend(self, seconds):
        self.now += seconds


def race(costs, repeats=7, disturb=lambda call, seconds: seconds):
    """Arms whose calls take `costs`, as `disturb` changes them. Restoring takes far longer."""
    clock, calls, order = Clock(), itertools.count(), []

    def turn(subject):
        order.append(subject)
        return time_turn(
            lambda: clock.spend(50),
            lambda: clock.spend(disturb(next(calls), costs[subject])),
            clock,
        )

    return alternate(list(costs), turn, repeats), "".join(order)


def test_arms_alternate_and_restoring_is_not_timed():
    samples, order = race({"A": 1, "B": 2}, repeats=3)
    assert order == "ABABAB"
    assert samples == {"A": Samples((1, 1, 1)), "B": Samples((2, 2, 2))}


def test_a_machine_that_slows_down_favours_no_arm():
    samples, _ = race({"A": 1, "B": 1, "C": 3}, disturb=lambda call, cost: cost * (1 + call / 50))
    assert samples["B"].seconds / samples["A"].seconds == pytest.approx(1, abs=0.02)
    assert samples["A"].ties_with(samples["B"])
    assert not samples["A"].ties_with(samples["C"])


@pytest.mark.parametrize(("jitter", "tie"), [(0.05, True), (0.001, False)])
def test_a_difference_below_the_noise_floor_is_a_tie(jitter, tie):
    samples, _ = race({"A": 1, "B": 1.03}, disturb=lambda call, cost: cost + jitter * (call % 3))
    assert samples["A"].ties_with(samples["B"]) is tie
    assert samples["B"].ties_with(samples["A"]) is tie


@pytest.mark.parametrize("repeats", [3, 4, 7])
def test_one_stall_anywhere_changes_neither_time_nor_noise(repeats):
    for stalled in range(2 * repeats):
        samples, _ = race(
            {"A": 8, "B": 9}, repeats, lambda call, cost, at=stalled: cost + 1000 * (call == at)
        )
        assert max(samples["A"].turns + samples["B"].turns) > 1000
        assert [(one.seconds, one.noise) for one in samples.values()] == [(8, 0), (9, 0)]
        assert not samples["A"].ties_with(samples["B"])


def test_a_short_call_is_repeated_and_restored_each_time():
    clock, events = Clock(), []

    def call():
        clock.spend(1e-4 if "call" in events else 5e-3)
        events.append("call")

    assert time_turn(lambda: events.append("restore"), call, clock) == pytest.approx(1e-4)
    assert len(events) > 20
    assert events == ["restore", "call"] * (len(events) // 2)


def test_an_arm_that_fails_drops_out():
    answers = {"A": iter([1, 1, 1]), "B": iter([2, None])}
    assert alternate("AB", lambda subject: next(answers[subject]), 3) == {"A": Samples((1, 1, 1))}


def case(kernel, **seconds):
    return with_ratios(
        [
            Timing(
                *(kernel, None, name, "fp64", "M", "ok" if time else "mismatch"),
                peer=name != "c",
                reference="numpy",
                samples=time and Samples((time, time * 0.99, time * 1.01)),
            )
            for name, time in seconds.items()
        ]
    )


def test_ratios_and_means_use_the_best_correct_peer_of_each_kernel():
    cases = [
        case("first", c=1, numpy=8, numba=4, pythran=None),
        case("second", c=1, numpy=2, numba=3, pythran=1.001),
        case("third", c=None, numpy=1, numba=None, pythran=None),
    ]
    means = {
        mean.against: (mean.ratio, mean.kernels, mean.lowest_kernel)
        for mean in geometric_means([timing for one in cases for timing in one])
        if mean.target == "c"
    }
    assert means["numpy"] == (pytest.approx(4), 2, "second")
    assert means["best peer"] == (pytest.approx(4.004**0.5), 2, "second")
    _, heading, ours, *_ = case_lines(cases[1])
    assert heading.endswith("vs best (pythran)")
    assert ours.split() == ["c", "1.00", "s", "1.0%", "2.00x", "tie"]
    assert chart_rows(cases)[0] == ("first  fp64  M", {"c": 8, "numba": 2})
