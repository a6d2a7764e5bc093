"""Every primitive, conversion and literal, on every dtype, against NumPy on edge values."""

import itertools
import math
from functools import cache

import numpy as np
import pytest

from ndport.translator.ir import ops
from ndport.translator.ir.expressions import INT, Cast, Op, Var
from ndport.translator.ir.statements import Store
from tests.targets.harness import TOOLCHAINS, array, at, build, loop, program

DTYPES = [
    np.dtype(code)
    for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]
]
COUNT = 26 * 26
FUNCTIONS = {"erf": math.erf, "erfc": math.erfc, "tgamma": math.gamma, "lgamma": math.lgamma}
EXACT = {"add", "sub", "mul", "div", "neg", "floordiv", "mod", "fmod", "min", "max", "copysign"}
EXACT |= {"nextafter", "abs", "sqrt", "floor", "ceil", "trunc", "rint", "cast", "literal", "ratio"}


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits, bits = np.iinfo(dtype), 8 * dtype.itemsize
        values = [0, 1, 2, 3, 7, 10, 100, -1, -2, -7, -100, bits - 1, bits, limits.min, limits.max]
        values += [limits.min + 1, limits.max - 1, limits.max // 2, limits.max // 2 + 1]
        values += [2**63 + 1025, 2**63 + 2**39 + 1, 0x9E3779B97F4A7C15]
        return np.array([value % 2**64 for value in values], np.uint64).astype(dtype)
    limits = np.finfo(dtype)
    if dtype.kind == "f":
        values = [0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, -0.3, 3, 8, -7, 200.7, -300.2]
        values += [7e4, 3e9, 1e19, 2 / limits.eps - 1, 0.5 / limits.eps + 0.5, -limits.max]
        return np.array([*values, limits.smallest_subnormal, np.inf, -np.inf, np.nan], dtype)
    values = [0, 1, 2, 3, 5, -2, 0.5, 1j, -0.5j, 1 + 2j, -3 + 0.25j, 0.3 - 0.4j, -1.5 - 2j]
    return np.array([*values, complex(limits.max**0.7, -(limits.max**0.6)), np.nan], dtype)


@cache
def operands(dtype):
    pairs = np.array(list(itertools.product(edge_values(dtype), repeat=2)), dtype)
    return np.ascontiguousarray(np.resize(pairs, (COUNT, 2)).T)


def scalar_function(function, values):
    def one(value):
        try:
            return function(value)
        except (ValueError, OverflowError):
            return None

    results = [one(float(value)) for value in values]
    defined = np.array([result is not None for result in results])
    return np.array([result or 0.0 for result in results]).astype(values.dtype), defined


def cases(dtype, left, right, is_native=False):
    """(name, expression, NumPy's answers, where they are specified)."""
    a, b = operands(dtype)
    everywhere = np.ones(COUNT, bool)
    for name, primitive in ops.PRIMITIVES.items():
        if dtype.kind not in primitive.kinds or (name in ("wrap", "ratio") and dtype != INT):
            continue
        if dtype != ops.CONVERSIONS.get(name, dtype) or (name[:5] == "tame_" and not is_native):
            continue
        if name == "bits_float" and dtype.itemsize < 4:
            continue
        args, values, valid = (
            (left, right)[: primitive.arity],
            [a, b][: primitive.arity],
            everywhere,
        )
        if name in ("quot", "rem"):
            bounds = (ops.const(0, dtype), ops.const(1, dtype))
            args = tuple(ops.op("max", *pair) for pair in zip(args, bounds, strict=True))
            values = [np.maximum(a, 0), np.maximum(b, 1)]
        elif name.endswith("pow") and dtype.kind == "i":
            args, values = (left, ops.op("max", right, ops.const(0, dtype))), [a, np.maximum(b, 0)]
        elif name == "wrap":
            args, values = (left, ops.const(9, dtype)), [a, 9]
        if name in FUNCTIONS:
            want, valid = scalar_function(FUNCTIONS[name], a)
        elif name == "complex":
            want = np.stack(values, axis=1).view(f"c{2 * dtype.itemsize}")[:, 0]
        elif name == "wrap":
            want = np.where(a < 0, a + 9, a)
        elif name == "ratio":
            want = np.array(list(map(primitive.fold, a, b)))
        else:
            want = primitive.fold(*values)
        if name in ("min", "max") and dtype.kind == "f":
            valid = (a != 0) | (b != 0)  # which zero wins depends on NumPy's build
        if dtype.kind == "c" and name in ("pow", "mul"):
            valid = np.isfinite(want) & (abs(b) < 1e9) | np.isnan(
                a
            )  # an overflow may be fused away
        yield name, ops.op(name, *args), want, valid
        if (
            primitive.arity == 2
            and dtype.kind in "iu"
            and name not in ("quot", "rem", "wrap", "ratio")
        ):
            for value in (dtype.type(3), dtype.type(np.iinfo(dtype).max)):
                literal = Op(name, (left, ops.const(value, dtype)), ops.op(name, *args).dtype)
                yield f"{name} {value}", literal, primitive.fold(a, value), everywhere
    for target in DTYPES:
        valid = everywhere
        if dtype.kind in "fc" and target.kind in "iu":
            reach = 2.0**63 if target in ("u4", "i8", "u8") else 2.0**31
            valid = (a.real > -reach) & (a.real < reach * (2 if target == "u8" else 1))
            valid &= (target != "u4") | (a.real < 2.0**32) & (a.real > -(2.0**31))
        values = a.real if dtype.kind == "c" and target.kind not in "bc" else a
        yield f"cast {target}", Cast(left, target), values.astype(target), valid


@cache
def probe():
    """One program for all cases: its inputs, then an array of rows for each dtype of result."""
    count = Var("n", INT)
    inputs = {dtype: array(f"in_{dtype}", 2, count, dtype=dtype) for dtype in DTYPES}
    outputs = {dtype: array(f"out_{dtype}", 200, count, dtype=dtype) for dtype in DTYPES}
    rows = {dtype: [] for dtype in DTYPES}

    def stores(dtype, i):
        for name, value, want, valid in cases(
            dtype, *(at(inputs[dtype], k, i) for k in (0, 1)), True
        ):
            yield Store(at(outputs[value.dtype], len(rows[value.dtype]), i), value)
            rows[value.dtype].append((f"{name} of {dtype}", want, valid, operands(dtype)))

    with np.errstate(all="ignore"):
        body = [loop(count, lambda i, dtype=dtype: stores(dtype, i)) for dtype in DTYPES]
    for dtype in DTYPES:
        values, row = edge_values(dtype), len(rows[dtype])
        body += [
            Store(at(outputs[dtype], row, k), ops.const(v, dtype)) for k, v in enumerate(values)
        ]
        valid = np.arange(COUNT) < len(values)
        rows[dtype].append((f"literal {dtype}", np.resize(values, COUNT), valid, operands(dtype)))
    return program([*inputs.values(), *outputs.values()], [count], body), rows


def agree(name, got, want):
    if want.dtype.kind not in "fc":
        return got == want
    both_nan = np.isnan(got) & np.isnan(want)
    if want.dtype.kind == "f" and name.split()[0] in EXACT and " of complex" not in name:
        return both_nan | (got == want) & (np.signbit(got) == np.signbit(want))
    limits = np.finfo(want.dtype)
    return both_nan | np.isclose(got, want, rtol=64 * limits.eps, atol=limits.tiny)


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_primitives_mean_what_they_mean_in_numpy(toolchain, tmp_path):
    ir, rows = probe()
    results = {dtype: np.zeros((200, COUNT), dtype) for dtype in DTYPES}
    assert build(ir, toolchain, tmp_path)(*map(operands, DTYPES), *results.values(), COUNT) == 0
    wrong = []
    for dtype in DTYPES:
        for got, (name, want, valid, inputs) in zip(results[dtype], rows[dtype], strict=False):
            assert valid.any()
            with np.errstate(all="ignore"):
                bad = np.flatnonzero(valid & ~agree(name, got, want))[:1]
            wrong += [f"{name}: {inputs[:, k]} gives {got[k]}, not {want[k]}" for k in bad]
    assert not wrong, "\n".join(wrong)
