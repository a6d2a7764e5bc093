"""Makes the translator take random legal schedules, at thresholds that tiny arrays pass."""

from contextlib import ExitStack, contextmanager
from random import Random
from unittest import mock

from ndport.translator.choices import Choices
from ndport.translator.passes import machine

_THRESHOLDS = {
    **dict.fromkeys(
        ("region_cycles", "region_cycles_beside_blas", "thread_cycles", "copy_cycles"), 1
    ),
    **dict.fromkeys(("small_product", "worth_splitting", "speculated_bytes"), 0),
    **dict.fromkeys(("test_block", "search_block", "mask_block", "fewest_for_two_passes"), 2),
    "many_trips": 2,
    "ample_trips": 2,
    "thread_gap": 64,
    "window_points": 8,
    "block_inner": 4,
    "count_block": 3,
    "front_points": (3, 8),
}
# Only for the interpreter: GCC 12 wrongly warns of flags that are fewer than a vector has bytes.
_INTERPRETED = {"blend_block": 3}
_CANDIDATES = {"front": (1, 3, 8, 20), "steps": (2, 3, 4), "sink": (2, 3), "tile": (2, 3)}
_CANDIDATES |= {"jam": (2, 3), "fold": (2, 3), "split": (2, 3)}
_OF_A_CARD = ("packed_points", "tallied_points", "wide_diagonal", "row_scan", "long_scan")
_OF_A_CARD += ("few_points", "steps_per_launch")


@contextmanager
def drawn(seed, is_interpreted=False):
    """Most moves that are on offer are made. The same seed gives the same schedule."""
    choose = Choices.choose

    def at_random(self, nest, name, default, values, variant=False):
        rng, values = Random(f"{seed} {name}"), list(values)
        moves = [each for each in values if each]
        if 0 in values and moves and name != "threads":
            default = rng.choice(moves) if rng.random() < 0.7 else values[0]
        elif rng.random() < 0.3 or name == "front":
            default = rng.choice([default, *values])
        return choose(self, nest, name, default, values, variant)

    with ExitStack() as stack:
        thresholds = _THRESHOLDS | (_INTERPRETED if is_interpreted else {})
        stack.enter_context(mock.patch.dict(vars(machine.CPU), thresholds))
        stack.enter_context(mock.patch.multiple(machine.Candidates, **_CANDIDATES))
        stack.enter_context(mock.patch.multiple(machine.Card, **dict.fromkeys(_OF_A_CARD, 2)))
        stack.enter_context(mock.patch.object(Choices, "choose", at_random))
        yield
