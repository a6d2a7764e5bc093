"""Gives a floating minimum or maximum a form that may run in lanes and threads.

Given `x[n], out[1]`, `parallelise` turns

    var peak: float64 = 0.0
    for j in range(n):
      peak = max(peak, x[j])
    out[0] = peak

into

    var peak: float64 = 0.0
    var largest: float64 = -inf
    var nans: float64 = 0.0
    for j in range(n):  # independent, simd, fmax(largest), add(nans)
      largest = fmax(largest, x[j])
      nans = nans + (x[j] if isnan(x[j]) else 0.0)
    peak = nans if isnan(nans) else max(peak, largest)
    out[0] = peak

NumPy's maximum is NaN if any element is, and OpenMP's says nothing about NaN. Where there is none
the two agree, and where there is one the plain maximum is not used. For `fmax`, which skips NaN,
the sum counts the numbers instead.
"""

from dataclasses import replace

from ndport.translator.analyses.reductions import Reductions
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import Load, Op, Var
from ndport.translator.ir.statements import Assign, Body, For, Let, Statement
from ndport.translator.passes.common.rewriting import inherit, rebuild


def split_extrema(loop: For, reductions: Reductions) -> tuple[Body, For, Body] | None:
    """The statements before the loop, the loop, and those after it. The first declare its sums."""
    wanted = {
        var: name
        for name, var in reductions
        if var.dtype.kind == "f" and name.endswith(("min", "max"))
    }
    if not wanted:
        return None
    for statement in traverse.walk(loop.body):
        if isinstance(statement, Assign) and statement.var in wanted:
            value = statement.value
            if not isinstance(value, Op) or statement.var not in value.args:
                return None
    parts = {
        var: (
            Var("largest" if name.endswith("max") else "smallest", var.dtype, True),
            Var("numbers" if _skips_nan(name) else "nans", var.dtype, True),
        )
        for var, name in wanted.items()
    }

    def rewrite(statement: Statement) -> Body:
        if isinstance(statement, For):
            kept: list[tuple[str, Var]] = []
            for name, var in statement.schedule.reductions:
                if var in parts:
                    kept += zip((_skipping(name), "add"), parts[var], strict=True)
                else:
                    kept.append((name, var))
            return (
                replace(statement, schedule=replace(statement.schedule, reductions=tuple(kept))),
            )
        if not isinstance(statement, Assign) or statement.var not in parts:
            return (statement,)
        var, (plain, nans) = statement.var, parts[statement.var]
        assert isinstance(statement.value, Op)
        left, right = statement.value.args
        element = right if left is var else left
        body: list[Statement] = []
        if not isinstance(element, Var | Load):
            body.append(Let(named := Var("", var.dtype), element))
            element = named
        zero, one = (ops.const(each, var.dtype) for each in (0, 1))
        arms = (zero, one) if _skips_nan(wanted[var]) else (element, zero)
        noted = ops.select(ops.op("isnan", element), *arms)
        body.append(Assign(plain, ops.op(_skipping(wanted[var]), plain, element)))
        body.append(Assign(nans, ops.op("add", nans, noted)))
        return (inherit(body[0], statement), *body[1:])

    before: list[Statement] = []
    after: list[Statement] = []
    for var, (plain, nans) in parts.items():
        name = wanted[var]
        zero, combined = ops.const(0, var.dtype), ops.op(name, var, plain)
        before += [Let(plain, ops.identity(name[-3:], var.dtype)), Let(nans, zero)]
        result = ops.select(ops.op("isnan", nans), nans, combined)
        if _skips_nan(name):
            result = ops.select(ops.op("gt", nans, zero), combined, var)
        after.append(Assign(var, result, origins=loop.origins))
    (split,) = rebuild((loop,), rewrite)
    assert isinstance(split, For)
    return tuple(before), split, tuple(after)


def _skips_nan(combiner: str) -> bool:
    return combiner.startswith("f")


def _skipping(combiner: str) -> str:
    return "f" + combiner[-3:]
