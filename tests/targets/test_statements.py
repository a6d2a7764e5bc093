"""Control flow, calls, memory and OpenMP: each program is built and run in every language."""

import ctypes
import itertools
import json
import platform
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pytest

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import BOOL, FALSE, FLOAT, INT, TRUE, Op, Select, Var
from ndport.translator.ir.ops import op
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Assign,
    Block,
    Call,
    Check,
    Exit,
    Failure,
    If,
    Label,
    Let,
    LibraryCall,
    Procedure,
    Resize,
    Slot,
    Store,
    While,
)
from ndport.translator.options import Options
from tests.targets.harness import (
    LANGUAGES,
    PLACE,
    TOOLCHAINS,
    array,
    at,
    build,
    loop,
    program,
    render,
    run,
    source,
)

S = sizes.size
CHECKED = (*LANGUAGES, "gcc-checked", "gfortran-checked")


def real(value):
    return ops.const(value, FLOAT) if isinstance(value, float) else ops.cast(S(value), FLOAT)


def equals(left, right):
    return op("eq", S(left), S(right))


def bump(element, amount=1):
    return Store(element, sizes.add(element, amount))


def jumps():
    n = Var("n", INT)
    out = array("out", 6, dtype=INT)
    stop, skip, leave, finish = Label("stop"), Label("skip"), Label("leave"), Label("")

    def trip(i):
        inner = (If(equals(i, 1), (Exit(skip),)), If(equals(i, 4), (Exit(stop),)))
        return [Block(skip, (*inner, bump(at(out, 0), i)))]

    def pair(i, j):
        return [If(equals(sizes.mul(i, j), 6), (Exit(leave),)), bump(at(out, 1))]

    def chain(i):
        last = If(equals(i, 1), (bump(at(out, 2), 10),), (bump(at(out, 2), 100),))
        return [If(equals(i, 0), (bump(at(out, 2)),), (last,))]

    rest = (If(op("lt", n, S(5)), (Exit(finish),)), bump(at(out, 4)))
    body = [
        Block(stop, (loop(n, trip),)),
        Block(leave, (loop(n, lambda i: [loop(n, lambda j: pair(i, j))]), bump(at(out, 5)))),
        loop(n, chain),
        loop(-1, lambda i: [Store(at(out, 3), sizes.add(sizes.mul(at(out, 3), 10), i))], n, -2),
        Block(finish, rest),
    ]
    return program([out], [n], body)


@pytest.mark.parametrize("toolchain", (*LANGUAGES, "clang"))
def test_jumps_go_where_their_blocks_end(toolchain, tmp_path):
    kernel = build(jumps(), toolchain, tmp_path)
    for n, want in ((2, [0, 4, 11, 20, 0, 1]), (7, [5, 13, 511, 7531, 1, 0])):
        out = np.zeros(6, INT)
        assert kernel(out, n) == 0
        assert out.tolist() == want


@pytest.mark.parametrize("toolchain", LANGUAGES)
def test_jumps_inside_collapsed_and_vector_loops(toolchain, tmp_path):
    n = Var("n", INT)
    out = array("out", n, n, dtype=INT)

    def point(i, j):
        skip, found = Label("skip"), Label("found")
        search = loop(n, lambda k: [If(equals(sizes.add(k, j), i), (Exit(found),))])
        missed = Block(found, (search, bump(at(out, i, j), 10)))
        return [Block(skip, (If(equals(i, j), (Exit(skip),)), missed, bump(at(out, i, j))))]

    half = sizes.floordiv(n, 2)
    stop = sizes.add(half, sizes.maximum(half, 2))  # repeats a call
    body = [
        loop(
            n, lambda i, s=simd: [loop(stop, partial(point, i), simd=s)], threaded=TRUE, collapse=2
        )
        for simd in (False, True)
    ]
    result = np.zeros((3, 3), INT)
    assert build(program([out], [n], body), toolchain, tmp_path)(result, 3) == 0
    assert result.tolist() == [[0, 22, 22], [2, 0, 22], [2, 2, 0]]


def test_jumps_are_spelled_as_a_person_would():
    c, fortran = source(jumps(), "c"), source(jumps(), "fortran")
    for text in ("1) continue;", "4) break;", "goto leave;", "5) return;", "} else if (i == 1) {"):
        assert text in c
    for text in ("1) cycle\n", "4) exit\n", "exit leave\n", "5) return\n", "else if (i == 1) then"):
        assert text in fortran
    assert c.count("goto") == fortran.count(": block") == 1


@pytest.mark.parametrize("toolchain", CHECKED)
def test_guarded_loads_stay_behind_their_guards(toolchain, tmp_path):
    n, k = Var("n", INT), Var("k", INT, mutable=True)
    a, out = array("a", n, dtype=INT), array("out", 3, dtype=INT)
    far = sizes.mul(k, 1 + 2**40)

    def positive(index):
        return Select(op("lt", index, n), op("gt", at(a, index), S(0)), FALSE, guarded=True)

    body = [
        Let(k, None),
        While(positive(k), (Assign(k, sizes.add(k, 1)),)),
        Store(at(out, 0), k),
        Store(at(out, 1), sizes.add(Select(op("lt", far, n), at(a, far), S(7), guarded=True), 1)),
        If(positive(far), (bump(at(out, 2)),)),
        Check(positive(far), Failure(PLACE, "IndexError", "too far")),
    ]
    out_value = np.zeros(3, INT)
    assert (
        build(program([a, out], [n], body), toolchain, tmp_path)(np.ones(4, INT), out_value, 4) == 2
    )
    assert out_value.tolist() == [4, 8, 0]


class MallocInfo(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_size_t)
        for name in ["a", "b", "c", "d", "mapped", "e", "f", "used", "g", "h"]
    ]


def bytes_in_use():
    query = ctypes.CDLL(None).mallinfo2
    query.restype = MallocInfo
    info = query()
    return info.used + info.mapped


@pytest.mark.parametrize("count", (2, 6))
@pytest.mark.parametrize("toolchain", (*LANGUAGES, "gfortran-checked"))
def test_heap_buffers_are_freed_on_every_way_out(toolchain, count, tmp_path):
    n, way = Var("n", INT), Var("way", INT)
    out = array("out", 1)
    grown = array("grown", 0, growable=True)
    skip, stop = Label(""), Label("")

    def trip(i):
        buffers = [array("part", n, 2) for _ in range(count)]
        body = [Resize(grown, sizes.add(n, i)), Store(at(grown, i), real(1.0))]
        for buffer in buffers:
            body += [Alloc(buffer, "heap"), Store(at(buffer, i, 1), at(grown, i))]
        body += [
            Check(op("ne", way, S(1)), Failure(PLACE, "ValueError", "as asked")),
            If(equals(way, 2), (Exit(skip),)),
            If(equals(way, 3), (Exit(stop),)),
            *(Store(at(out, 0), op("add", at(out, 0), at(b, i, 1))) for b in buffers),
        ]
        return [Block(skip, tuple(body))]

    body = [
        Alloc(grown, "heap"),
        Block(stop, (loop(3, trip),)),
        Store(at(out, 0), op("neg", at(out, 0))),
    ]
    kernel = build(program([out], [n, way], body), toolchain, tmp_path)
    before = bytes_in_use()
    for chosen, status, total in ((0, 0, -3 * count), (1, 2, 0), (2, 0, 0), (3, 0, 0)):
        result = np.zeros(1)
        assert kernel(result, 1 << 20, chosen) == status
        assert result[0] == total
    assert kernel(np.zeros(1), 1 << 58, 0) == 1
    assert bytes_in_use() - before < 1 << 21


@pytest.mark.parametrize("toolchain", CHECKED)
def test_recursive_procedures_return_results_and_failures(toolchain, tmp_path):
    def parity(name, other):
        k, answer, inner = Var("k", INT), Var("answer", INT, True), Var("inner", INT, True)
        trace = array("trace", 2, 2, dtype=INT)
        step = (
            Let(inner, None),
            Call(other, (trace,), (sizes.sub(k, 1),), (inner,)),
            loop(
                k,
                lambda i: [Assign(answer, op("add", answer, i))],
                simd=True,
                reductions=(("add", answer),),
            ),
            Assign(answer, sizes.add(answer, inner)),
        )
        check = Check(op("ne", k, S(13)), Failure(PLACE, "ValueError", "unlucky"))
        own = check if name == "odd" else bump(at(trace, 1, 1))
        return Procedure(name, (trace,), (k,), (own, If(op("gt", k, S(0)), step)), (answer,))

    n, total = Var("n", INT), Var("total", INT, True)
    trace, out = array("trace", 4, dtype=INT), array("out", dtype=INT)
    body = [Let(total, None), Call("even", (trace,), (n,), (total,)), Store(at(out), total)]
    helpers = parity("even", "odd"), parity("odd", "even"), Procedure("unused", (), (), ())
    kernel = build(program([out, trace], [n], body, helpers), toolchain, tmp_path)
    result, visits = np.zeros((), INT), np.zeros(4, INT)
    assert kernel(result, visits, 4) == 0
    assert (result, visits.tolist()) == (10, [0, 0, 0, 3])
    assert kernel(result, visits, 14) == 2


def with_workspace():
    n, m = Var("n", INT), Var("m", INT)
    a, total = array("a", n, m), array("total", n)
    padded = sizes.add(m, 8)
    slabs = array("slabs", sizes.mul(op("thread_count"), padded))
    shared, flags = array("shared", sizes.mul(n, m)), array("flags", n, dtype=BOOL)
    twice, row, tile = array("twice", n, m), array("row", m), array("tile", 40)

    def one_row(i):
        value = Var("value", FLOAT)
        running = Var("running", FLOAT, True)
        return [
            Alloc(row, Slot(slabs, sizes.mul(op("thread_id"), padded))),
            Alloc(tile, "stack"),
            Let(running, None),
            Store(at(tile, 39), real(i)),
            Store(at(flags, i), TRUE),
            loop(m, lambda j: [Let(value, at(twice, i, j)), Store(at(row, j), value)], simd=True),
            loop(m, lambda j: [Assign(running, op("add", running, at(row, j)))]),
            Store(at(total, i), op("add", running, at(tile, 39))),
        ]

    def double(k):
        index = sizes.unflatten(k, (n, m))
        return [Store(at(twice, *index), op("mul", at(a, *index), real(2.0)))]

    body = [
        Alloc(twice, Slot(shared, S(0))),
        loop(sizes.mul(n, m), double, simd=True, threaded=op("gt", n, S(3))),
        loop(n, one_row, threaded=TRUE, dynamic=True),
    ]
    return program([a, total], [n, m], body, workspace=[flags, shared, slabs])


@pytest.mark.parametrize("toolchain", CHECKED)
def test_any_workspace_gives_the_same_answer(toolchain, tmp_path):
    kernel = build(with_workspace(), toolchain, tmp_path)
    for n, m in ((301, 70), (0, 0), (3, 0)):
        a = np.arange(n * m, dtype=FLOAT).reshape(n, m)
        needed = kernel.workspace_size(n, m)
        for start, size, is_used in (
            (0, 0, False),
            (0, needed - 1, False),
            (1, needed, False),
            (0, needed, True),
        ):
            raw, total = np.full(needed + 200, 0xFF, np.uint8), np.zeros(n)
            start += -raw.ctypes.data % 64
            assert (
                kernel(a, total, n, m, workspace=raw[start : start + size] if size else None) == 0
            )
            assert (total == 2 * a.sum(axis=1) + np.arange(n)).all()
            assert (raw[start + size :] == 0xFF).all()
            assert (raw != 0xFF).any() == (is_used and n > 0)


@pytest.mark.parametrize("toolchain", LANGUAGES)
def test_an_ignored_workspace_is_untouched_and_threads_are_optional(toolchain, tmp_path):
    flags = "-fPIC -shared -Wl,--no-undefined"
    kernel = build(with_workspace(), toolchain, tmp_path, common=flags, ignore_workspace=True)
    raw, total = np.zeros(1 << 12, np.uint8), np.zeros(2)
    assert kernel(np.ones((2, 3)), total, 2, 3, workspace=raw) == 0
    assert total.tolist() == [6, 7]
    assert not raw.any()


def test_a_reshape_needs_no_division():
    assert "twice[i] = a[i] * 2.0;" in source(with_workspace(), "c")
    assert "twice(i) = a(i)*2.0_dp" in source(with_workspace(), "fortran")


REDUCTIONS = [
    *itertools.product(("add", "mul"), ("i1", "u2", "i4", "i8", "u8", "f4", "f8", "c16")),
    *itertools.product(("min", "max", "bitand", "bitor", "bitxor"), ("i4", "u1", "u8")),
    *itertools.product(("fmin", "fmax"), ("f4", "f8")),
    *itertools.product(("and", "or"), "?"),
]


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_reductions_in_threads_and_lanes(toolchain, tmp_path):
    rng = np.random.default_rng(1)
    n = Var("n", INT)
    buffers, data, body = [], [], []
    for combiner, code in REDUCTIONS:
        dtype = np.dtype(code)
        a, total = array("a", n, dtype=dtype), Var("total", dtype, True)
        if dtype.kind in "iu":
            values = rng.integers(0, 2**64, 101, np.uint64).astype(dtype) | dtype.type(1)
        elif combiner in ("fmin", "fmax") and code == "f4":
            values = np.full(101, np.inf if combiner == "fmin" else -np.inf, dtype)
        else:
            values = (rng.uniform(0.9, 1.1, 101) * (1j if code == "c16" else 1)).astype(dtype)
        buffers.append(a)
        data.append(values)

        def step(i, a=a, total=total, combiner=combiner):
            return [Assign(total, op(combiner, total, at(a, i)))]

        body += [
            Let(total, ops.identity(combiner.removeprefix("f"), dtype)),
            loop(n, step, simd=True, threaded=TRUE, reductions=((combiner, total),)),
            Store(at(a, 0), total),
        ]
    wanted = [
        ops.PRIMITIVES[c].fold.reduce(v, dtype=v.dtype)
        for (c, _), v in zip(REDUCTIONS, data, strict=True)
    ]
    assert build(program(buffers, [n], body), toolchain, tmp_path)(*data, 101) == 0
    for case, values, want in zip(REDUCTIONS, data, wanted, strict=True):
        assert values[0] == (pytest.approx(want, rel=1e-5) if want.dtype.kind in "fc" else want), (
            case
        )


@pytest.mark.parametrize("toolchain", LANGUAGES)
def test_simd_loops_call_vector_maths(toolchain, tmp_path):
    n = Var("n", INT)
    x = array("x", n)

    def wave(i):
        product = op("mul", op("sin", at(x, i)), op("cos", at(x, i)))
        return [Store(at(x, i), op("max", op("exp", product), real(1.0)))]

    kernel = build(program([x], [n], [loop(n, wave, simd=True)]), toolchain, tmp_path)
    values = np.linspace(-3, 3, 50)
    want = np.maximum(np.exp(np.sin(values) * np.cos(values)), 1)
    assert kernel(values, 50) == 0
    np.testing.assert_allclose(values, want, rtol=1e-14)
    if platform.machine() == "x86_64" and platform.libc_ver()[0] == "glibc":
        assert all(name in kernel.path.read_bytes() for name in (b"v_sin", b"v_cos", b"v_exp"))


@pytest.mark.parametrize("toolchain", LANGUAGES)
def test_library_calls_follow_the_fortran_convention(toolchain, tmp_path):
    n = Var("n", INT)
    a, c = array("a", n, n), array("c", 2, n, n)
    size, whole = ops.cast(n, np.dtype("i4")), Address(at(a, 0, 0), "read")
    args = ("N", "T", size, size, size, real(2.0), whole, size, whole, size, real(0.0))
    result = (Address(at(c, 1, 0, 0), "write"), size)
    beta_in_memory = (*args[:-1], Address(at(a, 0, 0), "read"))
    ir = program(
        [a, c], [n], [LibraryCall("dgemm", each + result) for each in (args, beta_in_memory)]
    )
    # A stand-in that sees the hidden lengths, which a real BLAS ignores.
    (tmp_path / "blas.f90").write_text(
        "subroutine dgemm(ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)\n"
        "character(*) ta, tb\ndouble precision alpha, beta, a(lda, k), b(ldb, k), c(ldc, n)\n"
        'if (ta // tb == "NT") c(:m, :) = alpha*matmul(a, transpose(b)) + beta*c\nend\n'
    )
    run("gfortran -c -fPIC blas.f90", tmp_path)
    values, result = np.arange(9.0).reshape(3, 3), np.zeros((2, 3, 3))
    assert build(ir, toolchain, tmp_path, "blas.o -lgfortran")(values, result, 3) == 0
    assert (result == [np.zeros((3, 3)), 2 * values.T @ values]).all()
    assert json.loads(render(ir, Options())["probe_fp64_binding.json"])["link"] == ["-lopenblas"]


@pytest.mark.parametrize("toolchain", (*CHECKED, "clang"))
def test_tables_high_ranks_wide_literals_and_idle_code(toolchain, tmp_path):
    k, idle = Var("k", INT), Var("idle", FLOAT)
    small = array("index", 2, 3, data=np.array([[1, np.inf, -0.5], [np.nan, 2, -3]]))
    large = array("", 70, 100, dtype=INT, data=np.arange(7000).reshape(70, 100) * -(2**40))
    deep, out = array("deep", *[2] * 15), array("out", 4, dtype=INT)
    byte = ops.cast(ops.cast(k, np.dtype("u1")), INT)
    unread, unused = Var("unread", INT, True), array("unused", 3)
    body = [
        Store(at(deep, *[k] * 15), at(small, k, 2)),
        Store(at(out, 0), at(large, sizes.add(k, 68), 99)),
        Store(at(out, 1), sizes.mul(Select(equals(k, 1), S(2**30), S(0)), 2**30)),
        Store(at(out, 2), op("shl", S(1), sizes.add(k, 40))),
        Store(at(deep, *[0] * 15), op("lgamma", real(0.0))),
        If(op("and", op("ge", byte, S(0)), Op("eq", (k, k), BOOL)), (bump(at(out, 3)),)),
        If(equals(k, 9), (bump(at(out, 4)), loop(0, lambda i: [bump(at(out, i))]))),
        loop(k, lambda i: [bump(at(out, op("quot", i, S(2))))], start=1),
        Let(unread, k),
        Assign(unread, sizes.add(unread, 1)),
        Let(Var("dropped", FLOAT), op("floordiv", idle, idle)),
        Alloc(unused, "stack"),
        Store(at(unused, 0), idle),
    ]
    ir = program([deep, array("spare", k), out], [k, idle], body)
    cube, result = np.zeros(2**15), np.zeros(4, INT)
    assert build(ir, toolchain, tmp_path)(cube, cube, result, 1, 0.0) == 0
    assert (cube[0], cube[-1], result.tolist()) == (np.inf, -3, [-6999 * 2**40, 2**60, 2**41, 1])


@pytest.mark.parametrize("toolchain", LANGUAGES)
def test_a_truncated_float_may_index_a_small_array(toolchain, tmp_path):
    n = Var("n", INT)
    x, table = array("x", n), array("table", 3)

    def look_up(i):
        index = sizes.minimum(ops.cast(op("abs", at(x, i)), INT), 1)
        pair = (at(table, op("wrap", sizes.add(index, k), S(3))) for k in (0, 1))
        return [Store(at(x, i), op("add", *pair))]

    fill = [Store(at(table, k), at(x, k)) for k in range(3)]
    ir = program([x], [n], [Alloc(table, "stack"), *fill, loop(n, look_up)])
    values = np.array([0.5, 7.0, -2.0])
    assert build(ir, toolchain, tmp_path)(values, 3) == 0
    assert values.tolist() == [7.5, 5, 5]


@pytest.mark.parametrize("toolchain", LANGUAGES)
def test_hundreds_of_arguments_and_thousands_of_terms(toolchain, tmp_path):
    n = Var("n", INT)
    weights = [
        array(f"layer_{k}_of_a_network_with_rather_long_names_weight", n) for k in range(529)
    ]
    terms = [op("mul", at(weight, 0), real(0.5)) for weight in weights] * 2
    while len(terms) > 1:
        terms = [reduce(partial(op, "add"), terms[k : k + 40]) for k in range(0, len(terms), 40)]
    ir = program(weights, [n], [Store(at(weights[0], 1), terms[0])])
    ir = replace(ir, signature=replace(ir.signature, kernel="Deep_" + "network_" * 9))
    values = [np.full(2, float(k)) for k in range(529)]
    assert build(ir, toolchain, tmp_path, "-O0", widest=132)(*values, 2) == 0
    assert values[0][1] == sum(range(529))
