"""`@`, `dot`, `einsum` and the other products."""

import re

import numpy as np
import pytest

from tests.rules.batch import assert_expressions
from tests.support import assert_fails, assert_matches, refusal, translated

RNG = np.random.default_rng(3)
A, B, V = RNG.normal(size=(3, 4)), RNG.normal(size=(4, 5)), RNG.normal(size=4)
STACK = RNG.normal(size=(2, 3, 4))


def test_products_of_each_rank():
    assert_expressions(
        """
        a @ b; a @ v; v @ b; v @ v; s @ b; s @ v; a.T @ s; s[:, None] @ s.transpose(0, 2, 1)
        a[:, ::-2] @ b[1::2]; a[:, :0] @ b[:0]; a[:, :1] @ b[:1]; a @ [1, 2, 3, 4]
        np.matmul(a, b, out=np.zeros((3, 5), np.float32)); np.matmul(a, b, dtype=np.float32)
        np.dot(s, b); np.dot(a.T, s); v.dot(v); np.dot(2, a); np.dot(2, 1.5); np.inner(s, a)
        np.dot(a, v, out=np.zeros(3)); np.vdot(a, a); np.vdot(a, a.T); np.vecdot(s, a, axis=-2)
        np.tensordot(s, a); np.tensordot(s, b, 1); np.tensordot(v, v, 0); np.tensordot(v, v, 1)
        np.tensordot(s, a.T, ([2, 1], [0, 1])); np.tensordot(a, s, (0, 1))
        np.linalg.multi_dot([a, b, b.T, v]); np.linalg.multi_dot((v, b, b.T, v))
        """,
        a=A,
        b=B,
        v=V,
        s=STACK,
    )


def test_dtypes():
    assert_expressions(
        """
        m @ m.T; k @ k.T; k @ m.T; k @ f.T; np.dot(2.0, f); z @ f.T; np.vdot(z, z[::-1])
        np.vecdot(z, z[0]); np.inner(z, z); np.einsum("ij->i", k); np.einsum("ij->j", m)
        np.einsum("ij,ij,ij", k, k, m); np.einsum("ij,kj", k, k, dtype=np.int64)
        np.outer(k, m[0]); np.kron(m, m); np.trace(k); np.cross(k[:, :3], k[0, 1:])
        """,
        m=A > 0.4,
        k=(A * 40).astype(np.int8),
        f=A.astype(np.float32),
        z=A + 1j * A[::-1],
    )


def test_einsum():
    assert_expressions(
        """
        np.einsum("ij,jk", a, b); np.einsum("kj,ji", a, b); np.einsum("Bj, ja", a, b)
        np.einsum("ii", b[:, :4]); np.einsum("ii->i", b[:, 1:]); np.einsum("ji", a)
        np.einsum("...j,j", s, v); np.einsum("i...->...", s); np.einsum("...i,...i->...", s, a)
        np.einsum("ij,ij->ij", a, a[:1]); np.einsum("ij,k->i", a, v); np.einsum(",i", 2, v)
        np.einsum("bij,jk,lk,l->bi", s, b, b, v, optimize=True); np.einsum("iij->j", s[:, :2])
        np.einsum("ij,jk,lk,lm,nm,n,j", a, b, b, b, b, v, v, optimize="greedy")
        np.einsum(a, [0, 1], b, [1, 2]); np.einsum(s, [..., 0], v, [0], [0, ...])
        np.einsum("ij,j->i", a, v, out=np.zeros(3))
        """,
        a=A,
        b=B,
        v=V,
        s=STACK,
    )


def test_products_without_a_sum():
    assert_expressions(
        """
        np.outer(v, a); np.kron(a, b); np.kron(v, s); np.kron(2, v); np.trace(b, 1); s.trace()
        np.trace(s, -1, 1, 2); np.linalg.trace(s); np.cross(a, a[::-1], axis=0)
        np.cross(s[..., 1:], v[:3]); np.cross(a, v[1:], axisa=0, axisc=0); np.cross(v[:3], v[1:])
        """,
        a=A,
        b=B,
        v=V,
        s=STACK,
    )


def test_writes_that_overlap_an_operand():
    source = """
        def kernel(a, b):
            alias = a
            a @= b
            np.matmul(b, b.T, out=b)
            np.einsum("ii->i", b)[:] += alias[0]
        """
    assert_matches(source, a=A, b=B[:, :4])


def test_unit_extents_broadcast_at_run_time():
    source = """
        def kernel(s, t):
            return (s @ t).sum(0), np.einsum("bij,bjk->ik", s, t)
        """
    shapes = {"s": "(P, I, J)", "t": "(Q, J, K)"}
    t = RNG.normal(size=(2, 4, 5))
    assert_matches(source, s=STACK, t=t, shapes=shapes, also=[{"t": t[:1]}, {"s": STACK[:1]}])


def test_chains_are_multiplied_in_the_cheap_order():
    def temporaries(rows, inner):
        source = "def kernel(a, b, c, out):\n    out[:] = np.einsum('ij,jk,kl', a, b, c)"
        shapes = {"a": "(H, J)", "b": "(J, K)", "c": "(K, L)", "out": "(H, L)"}
        a = np.ones((rows, inner))
        files = translated(source, a=a, b=a.T, c=a, out=a, shapes=shapes).files
        size = re.search(r"_workspace_size\(.*?return (.*?);", files["kernel_fp64.c"], re.DOTALL)
        return set(re.findall(r"\b[A-Z]\b", size[1]))

    assert temporaries(50, 2) == {"J", "L"}
    assert temporaries(2, 50) == {"H", "K"}


def test_inner_dimensions_are_tested_at_run_time():
    assert_fails("def kernel(a, b):\n    return a @ b.T", "inner dimensions", a=A, b=B)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("a @ 2", "enough dimensions"),
        ("a @ a", "inner dimensions"),
        ("np.einsum('ijk', a)", "does not fit"),
        ("np.einsum('ij->k', a)", "must appear once"),
        ("np.einsum('i1', a)", "only letters"),
        ("np.einsum('...j->j', a)", "needs '...'"),
        ("np.dot(a, a.T, out=np.zeros((3, 3), np.float32))", "cannot store"),
    ],
)
def test_refusals(expression, text):
    (problem,) = refusal(f"def kernel(a):\n    return {expression}", a=A)
    assert text in problem.text
