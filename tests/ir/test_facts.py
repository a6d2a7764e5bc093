"""What the prover must be able to prove, and what it must not."""

import numpy as np

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import BOOL, FLOAT, INT, Buffer, Cast, Load, Op, Select, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.sizes import add, floordiv, maximum, minimum, mod, mul, size, sub

N, M, K, h, p, k, s, d, i, j, m = (Var(name, INT) for name in "NMKhpksdijm")


def given(*nonnegative):
    return Facts().assume(ops.all_of(*(compare("ge", x, 0) for x in nonnegative)))


def arguments_only(preset):
    return lambda condition: evaluate(condition, preset) is True


def test_clamped_extents():
    assert Facts().at_most(maximum(sub(N, 3), 0), maximum(sub(N, 2), 0))
    assert not Facts().at_most(maximum(sub(N, 2), 0), maximum(sub(N, 3), 0))
    assert given(N).equal(sub(N, maximum(sub(N, 3), 0)), minimum(3, N))
    inside = given(N).in_range(i, 0, maximum(sub(N, 2), 0))
    assert inside.prove(compare("lt", add(i, 2), N))
    assert inside.decide(compare("lt", add(i, 3), N)) is None
    assert inside.simplify(maximum(sub(N, 2), 0)) == sub(N, 2)


def test_a_convolution_stays_inside_its_input():
    rows = add(floordiv(add(h, mul(2, p), sizes.neg(k)), s), 1)
    facts = given(sub(s, 1)).in_range(j, 0, k)
    assert facts.at_most(add(j, mul(sub(rows, 1), s), 1), add(h, mul(2, p)))
    facts = facts.in_range(m, 0, maximum(rows, 0))
    assert facts.at_most(add(j, mul(m, s), 1), add(h, mul(2, p)))
    assert not facts.at_most(add(j, mul(m, s), 2), add(h, mul(2, p)))


def test_division():
    assert Facts().in_range(i, 0, floordiv(N, 2)).at_most(add(mul(2, i), 2), N)
    assert given(N, M, i).nonnegative(floordiv(i, floordiv(N, M)))
    inside = Facts().in_range(i, 0, N)
    assert inside.nonnegative(mod(add(i, 1), N))
    assert inside.positive(sub(N, mod(add(i, 1), N)))
    assert inside.simplify(mod(add(i, N), N)) == i
    assert Facts().in_range(i, 0, mul(2, N), 2).at_most(add(i, 2), mul(2, N))


def test_divisibility():
    groups = given(N, sub(M, 1)).assume(compare("eq", mod(N, M), 0))
    assert groups.equal(mul(M, floordiv(N, M)), N)
    assert Facts().prove(compare("ne", mul(2, i), add(mul(2, j), 1)))


def test_a_later_fact_settles_an_alternative():
    broadcast = Facts().assume(ops.any_of(compare("eq", N, M), compare("eq", N, 1)))
    assert not broadcast.equal(N, M)
    assert broadcast.assume(compare("ge", N, 2)).equal(N, M)


def test_flat_indices():
    inside = Facts().in_range(i, 0, N).in_range(j, 0, M).in_range(m, 0, K)
    assert inside.prove(compare("lt", add(mul(i, M), j), mul(N, M)))
    offset = sizes.flat_index((N, M, K), (i, j, m))
    assert tuple(map(inside.simplify, sizes.unflatten(offset, (N, M, K)))) == (i, j, m)
    flat = given(N, M, K).in_range(i, 0, mul(N, M, K))
    for index, extent in zip(sizes.unflatten(i, (N, M, K)), (N, M, K), strict=True):
        assert flat.nonnegative(index)
        assert flat.positive(sub(extent, index))


def test_other_atoms():
    assert given(N).assume(compare("ne", N, 0)).positive(N)
    assert Facts().assume(compare("ne", N, 0)).assume(compare("ge", N, 0)).positive(N)
    assert given(sub(N, 1)).positive(Op("pow", (N, i), INT))
    assert Facts().at_most(Cast(Var("byte", np.dtype("u1")), INT), 255)
    assert Facts().at_most(Op("bitand", (i, size(7)), INT), 7)
    assert Facts().nonnegative(Select(compare("lt", i, 0), sizes.neg(i), i))
    assert not given(i, j).nonnegative(Op("add", (i, j), INT))


def test_equalities_replace_the_youngest_atom():
    assert Facts().assume(compare("eq", N, add(M, 1))).simplify(floordiv(M, 2)) == floordiv(
        sub(N, 1), 2
    )
    assert Facts().in_range(i, 3, 4).simplify(add(i, N)) == add(N, 3)


def test_conditions_are_remembered_unless_they_can_change():
    flag, x = Var("flag", BOOL), Var("x", FLOAT)
    small = ops.op("lt", x, ops.const(1, FLOAT))
    facts = Facts().assume(ops.all_of(ops.negate(flag), small))
    assert (facts.decide(flag), facts.decide(small)) == (False, True)
    for changing in (Var("n", INT, mutable=True), Load(Buffer("a", INT, ()), ())):
        assert not given(changing).nonnegative(changing)


def test_an_unguarded_load_keeps_its_clamp():
    element = Load(Buffer("a", INT, (N,)), (maximum(sub(i, 1), 0),))
    choice = Select(compare("gt", i, 0), element, size(0))
    assert Facts().simplify(choice) == choice
    guarded = Select(choice.condition, element, size(0), guarded=True)
    assert Facts().simplify(guarded).then.indices == (sub(i, 1),)


def test_bounds():
    inside = given(N).in_range(i, 1, N).in_range(j, 0, i)
    assert inside.lower_bound(add(i, j, N)) == 3
    extent = maximum(sub(N, i), 0)
    assert inside.upper_bound(extent, lambda var: var is N) == sub(N, 1)
    assert inside.upper_bound(mul(extent, N), lambda var: var is N) == mul(sub(N, 1), N)
    assert inside.upper_bound(M, lambda var: var is N) is None
    assert inside.upper_bound(Cast(Var("n", np.dtype("i4")), INT), lambda var: var is N) is None


def test_sufficient_conditions():
    plausible = arguments_only({N: 9, M: 9, s: 2, d: 1, h: 4})
    inside = Facts().in_range(i, 0, N).in_range(j, 0, M)
    found = inside.sufficient(compare("ge", add(mul(i, s), mul(j, d)), 0), plausible)
    assert set(found) == {compare("ge", s, 0), compare("ge", d, 0)}
    halo = Facts().in_range(i, sub(h, 1), N)
    assert halo.sufficient(compare("ge", i, 2), plausible) == (compare("ge", h, 3),)
    assert halo.sufficient(compare("ge", i, 4), plausible) is None
    assert halo.sufficient(compare("lt", i, N), plausible) == ()


def test_comparisons_read_well():
    assert compare("ge", sub(N, 3), 0) == Op("ge", (N, size(3)), BOOL)
    assert compare("le", 3, N) == Op("ge", (N, size(3)), BOOL)
    assert compare("le", add(i, M), add(N, M, -1)) == Op("lt", (i, N), BOOL)
    assert compare("lt", N, add(N, 1)).value is True
