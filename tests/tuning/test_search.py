"""The strategies and the nested search, on costs that are known."""

import math

import pytest

from ndport.cli.tune import tune
from ndport.runtime.measure.timing import Samples
from ndport.runtime.measure.tuning import strategies
from ndport.runtime.measure.tuning.search import beats, search
from ndport.runtime.measure.tuning.strategies import STRATEGIES, Grid
from ndport.translator.choices import Choices

SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


class Model:
    """An objective from a function that makes choices, as a pass does, and gives their cost."""

    def __init__(self, function):
        self.function, self.asked = function, []

    def parameters(self, settings):
        self.function(choices := Choices(None, settings))
        return choices.parameters

    def cost(self, settings):
        self.asked.append(settings)
        return self.function(Choices(None, settings))


def valley(choices):
    """A slanted valley whose floor is at 32, 4, 16, with a corner where candidates fail."""
    x, y, z = (math.log2(choices.choose("L1", name, 1, SIZES)) for name in "xyz")
    if x + y + z > 17:
        return math.inf
    return 1 + (x - 5) ** 2 + (y - 2) ** 2 + (z - 4) ** 2 + 0.5 * (x - 5) * (y - 2)


@pytest.mark.parametrize("name", STRATEGIES)
def test_each_strategy_finds_the_optimum(name):
    model = Model(valley)
    assert dict(search(model, STRATEGIES[name])) == {"L1.x": 32, "L1.y": 4, "L1.z": 16}
    tried = len(set(model.asked))
    assert tried == 8**3 if name in ("exhaustive", "random") else tried < 8**3 / 2


@pytest.mark.parametrize("name", ["random", "annealing", "genetic", "nelder-mead"])
def test_a_strategy_asks_the_same_again_so_that_it_can_resume(name):
    first, second = Model(valley), Model(valley)
    search(first, STRATEGIES[name])
    search(second, STRATEGIES[name])
    assert first.asked == second.asked


def test_the_command_offers_every_strategy():
    (option,) = (one for one in tune.params if one.name == "strategy")
    assert list(option.type.choices) == list(STRATEGIES)


@pytest.mark.parametrize(
    ("shape", "is_ordered", "expected"),
    [
        ((3, 4), True, strategies.exhaustive),
        ((6, 6, 6), True, strategies.nelder_mead),
        ((6, 6, 3), False, strategies.annealing),
        ((6, 6, 6, 3), False, strategies.genetic),
    ],
)
def test_automatic_goes_by_the_kinds_of_parameter(shape, is_ordered, expected):
    assert strategies.suited_to(Grid(shape, (0,) * len(shape), is_ordered, None)) is expected


def test_a_variant_is_tuned_before_it_is_compared():
    def product(choices):
        if choices.choose("L1", "product", "blas", ("blas", "packed"), variant=True) == "blas":
            return 10
        return 5 + 3 * abs(math.log2(choices.choose("L1", "tile", 1, SIZES)) - 6)

    assert search(Model(product), strategies.automatic) == (
        ("L1.product", "packed"),
        ("L1.tile", 64),
    )


def test_nests_are_tuned_one_by_one_and_a_serial_one_uncovers_its_inner_loop():
    def program(choices):
        first = 1 + abs(choices.choose("L1", "tile", 1, SIZES) - 8)
        if choices.choose("L2", "threaded", True, (False, True), variant=True):
            return first + 20
        return first + 10 + abs(choices.choose("L3", "tile", 128, SIZES) - 2)

    model = Model(program)
    found = search(model, strategies.exhaustive)
    assert dict(found) == {"L1.tile": 8, "L2.threaded": False, "L3.tile": 2}
    assert len(set(model.asked)) < 3 * len(SIZES)


def test_a_gain_within_the_noise_moves_nothing():
    model = Model(lambda choices: 100 - choices.choose("L1", "tile", 1, SIZES) / 128)
    assert search(model, strategies.exhaustive) == ()


def test_the_winner_must_beat_the_default_by_more_than_the_noise():
    default = Samples((10.0, 10.5, 11.0, 10.2, 10.4))
    assert beats(Samples((9.0, 9.1, 9.2, 9.0, 9.1)), default)
    assert not beats(Samples((10.0, 10.0, 10.0, 10.0, 10.0)), default)
    assert not beats(Samples((7.0, 9.0, 11.0, 8.0, 10.0)), default)
    assert not beats(Samples((20.0, 20.0, 20.0, 20.0, 20.0)), default)
