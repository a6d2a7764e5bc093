"""Roots of unity, and the cheap products that transforms need."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    assume,
    call_shared,
    complex_of,
    named,
    on_card,
    procedure,
)

_FINE_ROOTS = 64


def times_minus_i(z: Array) -> Array:
    return complex_of(z.imag, -z.real)


def scaled(factor: Array, z: Array) -> Array:
    return complex_of(factor * z.real, factor * z.imag)


def root_at(k: int, n: int) -> Array:
    """exp(-2 pi i k / n), from an angle of at most 45 degrees so that it is accurate."""
    quarters = named((4 * k + n // 2) // n)
    angle = np.float64(0.5 * np.pi) * (4 * k - quarters * n) / n
    root = complex_of(np.cos(angle), -np.sin(angle))
    root = times_minus_i(root) if quarters & 1 else root
    return -root if quarters & 2 else root


@procedure
def root_of_unity(k: int, n: int) -> Array:
    assume(n > 0)
    return root_at(k, n)


@procedure
def fill_roots(roots: Array, count: int, n: int) -> None:
    """The first nth roots of unity, each as the product of two that are computed directly."""
    step = named(8 if count < 4 * _FINE_ROOTS else _FINE_ROOTS)
    assume(step > 0)
    fine = np.empty(_FINE_ROOTS, np.complex128)
    for k in range(min(count, step)):
        fine[k] = call_shared(root_of_unity, k, n)
    for start in range(0, count, step):
        coarse = call_shared(root_of_unity, start, n)
        for k in range(min(count - start, step)):
            roots[start + k] = coarse * fine[k]


def roots_of_unity(count: int, n: int, dtype: DType) -> Array:
    roots = np.empty(count, dtype)
    if on_card():
        for k in range(count):
            assume(n > 0)
            roots[k] = root_at(k, n)
    else:
        call_shared(fill_roots, roots, count, n)
    return roots
