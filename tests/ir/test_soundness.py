"""The size algebra and the prover against Python's integers, on random expressions."""

import contextlib
import itertools
import operator
import os
import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.dump import show
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import INT, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.traverse import variables

VARIABLES = [Var(name, INT) for name in "abc"]
POINTS = list(itertools.product(range(-3, 7), repeat=3))
COLUMNS = dict(zip(VARIABLES, np.array(POINTS).T, strict=True))
COMPARISONS = ["lt", "le", "gt", "ge", "ge", "eq", "ne"]
ALGEBRA = [
    *[(sizes.add, np.add), (sizes.sub, np.subtract)] * 3,
    (sizes.mul, np.multiply),
    (sizes.maximum, np.maximum),
    (sizes.minimum, np.minimum),
]
PRIMITIVES = {
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "bitand": np.bitwise_and,
    "bitor": np.bitwise_or,
    "bitxor": np.bitwise_xor,
    "shr": np.right_shift,
    "wrap": lambda index, extent: np.where(index < 0, index + extent, index),
}
EXAMPLES = int(os.environ.get("NDPORT_EXAMPLES", "100"))
seeded = settings(max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)
generators = st.integers(0, 2**32).map(random.Random)


def integer(rng, depth):
    """An expression, and its value at every point."""
    if depth == 0 or rng.random() < 0.2:
        if rng.random() < 0.35:
            number = rng.randint(-2, 4)
            return sizes.size(number), np.full(len(POINTS), number)
        return rng.choice(list(COLUMNS.items()))
    (left, x), (right, y) = integer(rng, depth - 1), integer(rng, depth - 1)
    match rng.randrange(12):
        case 0 | 1:
            name = rng.choice([*PRIMITIVES, "floordiv", "floordiv", "mod"])
            with np.errstate(divide="ignore"):
                return ops.op(name, left, right), PRIMITIVES[name](x, y)
        case 2 | 3:
            if not y.all():
                number = rng.choice([-3, 2, 2, 3, 4])
                right, y = sizes.size(number), number
            if rng.random() < 0.7:
                return sizes.floordiv(left, right), x // y
            return sizes.mod(left, right), x % y
        case 4 if rng.random() < 0.5:
            return ops.op("abs", left), abs(x)
        case 4:
            test, truth = condition(rng, depth - 1)
            return ops.select(test, left, right), np.where(truth, x, y)
    build, meaning = rng.choice(ALGEBRA)
    return build(left, right), meaning(x, y)


def condition(rng, depth):
    if rng.random() < 0.2:
        (left, x), (right, y) = condition(rng, depth), condition(rng, 1)
        third, z = condition(rng, 0)
        return rng.choice(
            [
                (ops.all_of(left, right), x & y),
                (ops.any_of(left, right), x | y),
                (ops.negate(ops.all_of(left, right)), ~(x & y)),
                (ops.select(left, right, third, guarded=True), np.where(x, y, z)),
            ]
        )
    (left, x), (right, y) = integer(rng, depth), integer(rng, max(depth - 1, 0))
    name = rng.choice(COMPARISONS)
    return compare(name, left, right), getattr(operator, name)(x, y)


def situation(rng):
    """Facts, and the points that meet them."""
    facts, inside = Facts(), np.ones(len(POINTS), bool)
    for _ in range(rng.randint(0, 4)):
        if rng.random() < 0.3:
            var, column = rng.choice(list(COLUMNS.items()))
            (start, x), (stop, y) = integer(rng, 1), integer(rng, 2)
            step = rng.choice([1, 1, 2, 3, -1, -2])
            facts = facts.in_range(var, start, stop, sizes.size(step), step < 0)
            inside &= ((column - x) * step >= 0) & ((y - column) * step > 0)
            inside &= (column - x) % step == 0
        else:
            fact, truth = condition(rng, rng.randint(0, 2))
            facts, inside = facts.assume(fact), inside & truth
    return facts, np.flatnonzero(inside)


def at(value, point):
    return evaluate(value, dict(zip(VARIABLES, POINTS[point], strict=True)))


def sample(rng, points):
    return rng.sample(list(points), min(len(points), 25))


@seeded
@given(generators)
def test_normal_forms_and_their_text_keep_the_value(rng):
    value, expected = integer(rng, 4)
    for point in sample(rng, range(len(POINTS))):
        assert at(value, point) == expected[point], show(value)
        names = {var.name: column[point] for var, column in COLUMNS.items()}
        # Python raises for zero divisors and negative shifts, which the primitives define.
        with np.errstate(divide="ignore"), contextlib.suppress(ZeroDivisionError, ValueError):
            assert eval(show(value), {**names, **PRIMITIVES}) == expected[point], show(value)


@seeded
@given(generators)
def test_what_is_proved_holds(rng):
    facts, points = situation(rng)
    if not len(points):
        return
    assert not facts.contradictory
    for _ in range(4):
        claim, truth = condition(rng, 2)
        if (decision := facts.decide(claim)) is not None:
            assert (truth[points] == decision).all(), show(claim)
        value, numbers = integer(rng, 3)
        least, most = int(numbers[points].min()), int(numbers[points].max())
        assert not facts.at_most(least + 1, value), show(value)
        assert not facts.at_most(value, most - 1), show(value)
        assert (bound := facts.lower_bound(value)) is None or bound <= least, show(value)


@seeded
@given(generators)
def test_simplified_expressions_and_bounds_hold(rng):
    facts, points = situation(rng)
    for value, expected in (integer(rng, 3), integer(rng, 2), condition(rng, 2)):
        simple = facts.simplify(value)
        shown = set(rng.sample(VARIABLES, 2))
        bound = facts.upper_bound(value, shown.__contains__) if value.dtype == INT else None
        assert bound is None or variables(bound) <= shown
        for point in sample(rng, points):
            assert at(simple, point) == expected[point], (show(value), show(simple))
            assert bound is None or at(bound, point) >= expected[point], (show(value), show(bound))


@seeded
@given(generators)
def test_sufficient_conditions_suffice(rng):
    facts, points = situation(rng)
    preset = {var: rng.randint(0, 6) for var in VARIABLES[:2]}
    claim, truth = condition(rng, 2)
    guards = facts.sufficient(claim, lambda guard: evaluate(guard, preset) is True)
    if guards is not None:
        assert all(evaluate(guard, preset) for guard in guards)
        for point in sample(rng, points[~truth[points]]):
            assert not at(ops.all_of(*guards), point), show(claim)
