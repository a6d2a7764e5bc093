"""Hands loops of matrix products to one batched call of cuBLAS.

Given `a[9, 16], b[16], c[9, 16]`, `batch_products` turns

    for i in range(9):  # independent
      dgemm('N', 'N', 4, 4, 4, 1.0, read &a[i, 0], 4, read &b[0], 4, 0.0, write &c[i, 0], 4)

into

    dgemm_batched('N', 'N', 4, 4, 4, 1.0, read &a[0, 0], 4, read &b[0], 4, 0.0, write &c[0, 0], 4, 16, 0, 16, 9)

It is legal as the loop is independent; the call gains a stride for each matrix, and a count.
"""  # noqa: E501

from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.effects import state
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.statements import (
    Address,
    Body,
    For,
    LibraryCall,
    Program,
    Statement,
)
from ndport.translator.passes.common.rewriting import (
    Substitution,
    inherit,
    map_procedure_bodies,
    rebuild,
)

# The BLAS and LAPACK routines that cuBLAS and cuSOLVER have, without their type letter.
ROUTINES = (
    *("gemm", "gemv", "trsm", "trsv", "getrf", "potrf"),
    *("geqrf", "ormqr", "unmqr", "sytrd", "hetrd"),
)
_GEMM_ARGUMENTS = 13


def batch_products(program: Program) -> Program:
    return map_procedure_bodies(program, lambda body: rebuild(body, _batched))


def _batched(loop: Statement) -> Body:
    match loop:
        case For(var, sizes.ZERO, stop, sizes.ONE, (LibraryCall(routine, args) as call,)) if (
            loop.schedule.independent and routine[1:] in ("gemm", "gemm_batched")
        ):
            pass
        case _:
            return (loop,)
    numbers = [arg for arg in args if not isinstance(arg, str | Address)]
    if any(var in traverse.variables(number) or state(number) for number in numbers):
        return (loop,)
    found = [costs.stride(arg.start, var) for arg in args if isinstance(arg, Address)]
    strides = [each for each in found if each is not None and _never_negative(each)]
    if len(strides) < len(found):
        return (loop,)
    count = sizes.maximum(stop, 0)
    if routine.endswith("_batched"):
        *inner, inner_count = numbers[-4:]
        if not all(_continues(*pair, inner_count) for pair in zip(strides, inner, strict=True)):
            return (loop,)
        strides, count = inner, sizes.mul(count, inner_count)
    batch = replace(
        call, routine=f"{routine[0]}gemm_batched", args=(*args[:_GEMM_ARGUMENTS], *strides, count)
    )
    return (inherit(Substitution({var: sizes.ZERO}).header(batch), loop),)


def _never_negative(stride: Expr) -> bool:
    return not state(stride) and all(factor > 0 for factor in sizes.terms(stride).values())


def _continues(outer: Expr, inner: Expr, count: Expr) -> bool:
    """Whether the outer loop takes up where the inner one ends, unless that is empty."""
    clamps = {atom: sizes.candidates("max", atom) for atom in sizes.atoms(count)}
    plain = [
        next((arm for arm in clamps[atom] if sizes.maximum(arm, 0) == atom), atom)
        for atom in sizes.atoms(count, repeats=True)
    ]
    if len(terms := sizes.terms(count)) != 1:
        return False
    return outer in (sizes.mul(inner, count), sizes.mul(inner, *terms.values(), *plain))
