"""Spells complex functions and choices in a vector loop with real ones, which have vector forms.

Given `z: complex128[n], out[n]`, `expand_complex` turns

    for i in range(n):  # independent, simd
      out[i] = abs(z[i])

into

    for i in range(n):  # independent, simd
      out[i] = modulus(real(z[i]), imag(z[i]))

`exp(z)` becomes `exp(re) * (cos(im) + i sin(im))`. The real exponential is taken in quarters, so
that it overflows only where the result does.
"""

from dataclasses import replace
from math import inf

from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import Const, Expr, Load, Op, Select, Var
from ndport.translator.ir.statements import Assign, Body, For, Let, Program, Statement, Store
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    map_procedure_bodies,
    map_values,
    rebuild,
)


def expand_complex(program: Program) -> Program:
    def change(loop: Statement) -> Body:
        if not isinstance(loop, For) or not loop.schedule.independent:
            return (loop,)
        if not all(isinstance(statement, Let | Assign | Store) for statement in loop.body):
            return (loop,)
        if not any(map(_is_expandable, _parts(loop.body))):
            return (loop,)
        return (replace(loop, body=_Expander().body(loop.body)),)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def _parts(body: Body) -> list[Expr]:
    values = (value for statement in body for value in traverse.read_expressions(statement))
    return [part for value in values for part in traverse.subexpressions(value)]


def _is_expandable(value: Expr) -> bool:
    if isinstance(value, Select):
        return value.dtype.kind == "c" and not value.guarded
    return (
        isinstance(value, Op) and value.name in ("abs", "exp") and value.args[0].dtype.kind == "c"
    )


class _Expander:
    def __init__(self) -> None:
        self._result = BodyBuilder()

    def body(self, body: Body) -> Body:
        for statement in body:
            self._result.drop(statement)
            self._result.add(replace(map_values(statement, self._expression), comments=()))
        return self._result.finish()

    def _expression(self, value: Expr) -> Expr:
        if isinstance(value, Select) and value.guarded:
            return value
        value = traverse.map_operands(value, self._expression)
        if isinstance(value, Select) and _is_expandable(value):
            return self._choice(value)
        if not isinstance(value, Op) or not _is_expandable(value):
            return value
        real, imag = self._split(value.args[0])
        if value.name == "abs":
            return ops.op("modulus", real, imag)
        return self._exp(self._named("re", real), self._named("im", imag))

    def _choice(self, value: Select) -> Expr:
        flag = self._named("holds", value.condition)
        arms = (
            [self._named(*pair) for pair in zip(("re", "im"), self._split(arm), strict=True)]
            for arm in (value.then, value.otherwise)
        )
        return ops.op("complex", *(ops.select(flag, *pair) for pair in zip(*arms, strict=True)))

    def _exp(self, real: Expr, imag: Expr) -> Expr:
        zero, quarter = ops.const(0, real.dtype), ops.const(0.25, real.dtype)
        root = self._named("root", ops.op("exp", ops.op("mul", quarter, real)))
        # As in C: exp(-inf + i y) is zero for any y, and exp(+inf + i y) has an infinite part.
        is_lost = ops.all_of(
            ops.op("eq", ops.op("abs", real), ops.const(inf, real.dtype)),
            ops.negate(ops.op("lt", ops.op("abs", imag), ops.const(inf, real.dtype))),
        )
        lost = self._named("no_angle", is_lost)

        def scaled(factor: Expr) -> Expr:
            for _ in range(4):
                factor = ops.op("mul", factor, root)
            return factor

        is_zero = ops.any_of(ops.op("eq", imag, zero), ops.all_of(lost, ops.op("lt", real, zero)))
        cosine = self._named("cosine", ops.op("cos", imag))
        sine = self._named("sine", ops.op("sin", imag))
        return ops.op(
            "complex",
            ops.select(lost, root, scaled(cosine)),
            ops.select(is_zero, ops.op("copysign", zero, imag), scaled(sine)),
        )

    def _split(self, value: Expr) -> tuple[Expr, Expr]:
        if isinstance(value, Op) and value.name == "complex":
            real, imag = value.args
        else:
            value = value if isinstance(value, Load) else self._named("z", value)
            real, imag = ops.op("real", value), ops.op("imag", value)
        return real, imag

    def _named(self, name: str, value: Expr) -> Expr:
        if isinstance(value, Const) or (isinstance(value, Var) and not value.mutable):
            return value
        var = Var(name, value.dtype)
        self._result.add(Let(var, value))
        return var
