"""The verifier accepts a sound program and names each broken rule; the dump shows it."""

from pathlib import Path

import numpy as np
import pytest

from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.dump import dump, show
from ndport.translator.ir.expressions import (
    FLOAT,
    INT,
    TRUE,
    Buffer,
    Const,
    Load,
    Op,
    Select,
    Size,
    Var,
)
from ndport.translator.ir.sizes import ONE, ZERO
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Axis,
    Block,
    Call,
    Compute,
    Exit,
    For,
    If,
    Label,
    Let,
    Procedure,
    Program,
    Resize,
    Schedule,
    Slot,
    Store,
)
from ndport.translator.ir.verify import InvalidProgram, verify
from ndport.translator.signature import Argument, Signature

N, M, i = Var("N", INT), Var("M", INT), Var("i", INT)
x, total, count = Var("x", FLOAT), Var("x", FLOAT, mutable=True), Var("count", INT, mutable=True)
a, cell = Buffer("a", FLOAT, (N,)), Buffer("", FLOAT, ())
table = Buffer("table", FLOAT, (ONE,), np.ones(1))
first, half, done = Load(a, (ZERO,)), Const(0.5, FLOAT), Label("done")
summation = Compute(Load(cell, ()), (), Load(a, (i,)), (Axis(i, N),), "add")


def program(*body):
    arguments = (Argument("a", FLOAT, ("N",)), Argument("N", INT))
    signature = Signature("k", Path("k.py"), "k", ("a",), arguments)
    idle = Procedure("idle", (), (Var("n", INT),), ())
    return Program(signature, Place(Path("k.py"), 1), Procedure("k", (a,), (N,), body), (idle,))


def test_a_sound_program_passes_and_reads_like_python():
    sound = program(
        Alloc(cell),
        summation,
        Let(x, Load(cell, ())),
        Let(total, None),
        Block(done, (If(ops.op("lt", x, half), (Exit(done),)), Assign(total, x))),
        Call("idle", (), (sizes.maximum(sizes.sub(N, 2), 0),)),
    )
    verify(sound, "array")
    assert dump(sound).splitlines()[:10] == [
        "def k(a: float64[N], N: int64):",
        "  alloc tmp: float64[()]",
        "  tmp[()] := add(a[i] for i < N)",
        "  let x: float64 = tmp[()]",
        "  var x'1: float64",
        "  block done:",
        "    if x < 0.5:",
        "      exit done",
        "    x'1 = x",
        "  idle(max(N - 2, 0))",
    ]


@pytest.mark.parametrize(
    ("problem", "body"),
    [
        ("not in scope", [If(TRUE, (Let(x, half),)), Store(first, x)]),
        ("not in scope", [Alloc(Buffer("b", FLOAT, (M,)), "heap")]),
        ("not in scope", [Block(done, ()), Exit(done)]),
        ("declared twice", [If(TRUE, (Let(x, half),), (Let(x, half),))]),
        ("is immutable", [Let(x, half), Assign(x, half)]),
        ("has no value", [Let(x, None)]),
        ("must be float64", [Store(first, N)]),
        ("1 indices are needed", [Let(x, Load(a, ()))]),
        ("does not take float64 and int64", [Let(x, Op("add", (half, N), FLOAT))]),
        ("takes 2 operands", [Let(x, Op("sqrt", (half, half), FLOAT))]),
        ("the result is bool", [Let(x, Op("lt", (half, half), FLOAT))]),
        ("a select on int64", [Let(x, Select(N, half, half))]),
        ("normal form", [Let(M, Size((((N,), 1),)))]),
        ("not representable", [Let(x, ops.Cast(Const(300, np.dtype("i1")), FLOAT))]),
        ("can change", [Let(count, N), Alloc(Buffer("b", FLOAT, (count,)), "heap")]),
        ("is constant", [Store(Load(table, (ZERO,)), half)]),
        ("has no Compute", [Alloc(cell, "stack"), summation]),
        ("no placement", [Alloc(cell)]),
        ("literal shape", [Alloc(Buffer("b", FLOAT, (N,)), "stack")]),
        ("cannot hold", [Alloc(Buffer("b", INT, (N,)), Slot(a, ZERO))]),
        ("not growable", [Resize(a, N)]),
        ("wrong sign", [For(i, N, ZERO, ONE, (), descending=True)]),
        ("bounds read", [Let(count, N), For(i, ZERO, count, ONE, (Assign(count, i),))]),
        (
            "left early",
            [Block(done, (For(i, ZERO, N, ONE, (Exit(done),), False, Schedule(simd=True)),))],
        ),
        ("no procedure", [Call("other", (), ())]),
        ("the scalars are", [Call("idle", (), (half,))]),
    ],
)
def test_a_broken_rule_is_named(problem, body):
    with pytest.raises(InvalidProgram, match=problem):
        verify(program(*body), "target")


def test_sizes_read_as_a_person_writes_them():
    assert show(sizes.sub(1, N)) == "1 - N"
    assert show(sizes.sub(M, sizes.mul(2, sizes.floordiv(sizes.add(N, 1), 2)))) == (
        "M - 2 * ((N + 1) // 2)"
    )
