"""The readable style: what it prints, and that this gives NumPy's answers."""

from dataclasses import replace

import numpy as np
import pytest

import ndport
from ndport.translator.options import Options
from tests.api.support import assert_like_numpy
from tests.support import ALL_TARGETS, assert_fails, assert_matches, generated, translated

READABLE = Options(style="readable")
GRID = np.random.default_rng(0).random((5, 7))
ROW = GRID[0].copy()


def sources(source, **inputs):
    """C and Fortran, once all three languages have matched NumPy."""
    files = assert_matches(source, targets=ALL_TARGETS, options=READABLE, **inputs).files
    return [next(text for name, text in files.items() if name.endswith(x)) for x in (".c", ".f90")]


def test_fortran_uses_array_syntax_and_keeps_the_meaning_of_nan():
    with_nan = np.where(GRID > 0.9, np.nan, GRID)
    _, fortran = sources(
        """
        def kernel(a, x, b, rows, square, out):
            rows[:] = a.max(axis=1) + a @ x
            square[:] = a @ a.T
            b[a > 0.5] = 2.0
            x[1:] = x[:-1]
            b += np.roll(a, 2, axis=1)
            out[0] = np.abs(a).max()
            out[1] = (a > 0.5).sum() + np.sum(x**2)
        """,
        a=GRID,
        x=ROW,
        b=GRID * 3,
        rows=np.zeros(5),
        square=np.zeros((5, 5)),
        out=np.zeros(2),
        also=[{"a": with_nan}],
    )
    for part in (
        "matmul(transpose(a), a)",
        "matmul(x, a)",
        "where (a > 0.5_dp) b = 2.0_dp",
        "b = b + cshift(a, -2, 1)",
        "maxval(x)",
        "count(a > 0.5_dp",
        "sum(x**2)",
    ):
        assert part in fortran
    assert " do " not in fortran


def test_helpers_constants_and_docstrings_keep_their_names():
    c, fortran = sources(
        """
        GAMMA = 1.4  # ratio of heats
        LESS = GAMMA - 1
        SWEEPS = 12

        def pressure(energy):
            "Of an ideal gas."
            return LESS * energy

        def limit(x, y):
            if x * y <= 0.0:
                return 0.0
            return x if abs(x) < abs(y) else y

        def kernel(e, p):
            "Limits the slopes."
            weight = 0.25
            p[:] = 1.4 * pressure(e)
            for i in range(1, e.size):
                p[i] += weight * limit(e[i], e[i - 1] - 0.5)
            for sweep in range(SWEEPS):
                p *= p / SWEEPS
        """,
        e=ROW,
        p=np.zeros(7),
    )
    assert "static const double GAMMA = 1.4;  // ratio of heats" in c
    assert "p[i] += weight * limit(e[i], e[i - 1] - 0.5);" in c
    assert "// Limits the slopes.\nstatic" in c
    assert "sweep < SWEEPS;" in c and "do sweep = 1, SWEEPS" in fortran
    assert "parameter :: LESS = GAMMA" in fortran
    assert "! Of an ideal gas.\n  elemental function pressure(energy)" in fortran
    assert "p = 1.4_dp*pressure(e)" in fortran  # an equal literal does not get the name
    assert c.count("ratio of heats") == fortran.count("ratio of heats") == 1


def test_the_fast_style_names_constants_too():
    source = "RATE = 0.3\ndef kernel(a):\n    a *= RATE - 1"
    assert "RATE - 1.0" in generated(source, a=ROW)


def test_a_helper_that_recurses_on_smaller_arrays_is_evaluated_to_its_end():
    sources(
        """
        def halve(a):
            if a.size > 1:
                b = a[::2] + 1.0
                halve(b)
                a[::2] += b

        def kernel(a):
            halve(a)
        """,
        a=np.arange(9.0),
    )


def test_rare_arguments_are_served_by_the_one_version():
    source = """
        def kernel(a, b, k):
            for i in range(a.size - 3):
                a[i] = b[i + k]
        """
    c, _ = sources(source, a=ROW, b=ROW * 2, k=1, also=[{"k": -2}])
    assert "_general" not in c


def test_sizes_that_leave_nothing_to_do_get_no_second_version():
    busy = "def kernel(a, n):\n    a[: n - 1] += 1.0"
    idle = "def kernel(a):\n    for t in range(1, a.size):\n        a[:: a.size - 1] += 1.0"
    assert "_general" in generated(busy, a=ROW, n=3)
    translation = assert_matches(idle, a=ROW, also=[{"a": ROW[:1]}])
    assert not any("_general" in text for text in translation.files.values())


def test_a_failure_frees_memory_and_has_one_code_in_all_languages():
    source = """
        def pick(a, at):
            doubled = np.cumsum(a)
            return doubled[at[0]] + doubled[at[1]]

        def kernel(a, at, out):
            sums = np.cumsum(a)
            out[0] = pick(sums, at)
        """
    inputs = {"a": ROW, "at": np.array([1, 9]), "out": np.zeros(1)}
    assert_fails(source, "out of bounds", targets=ALL_TARGETS, options=READABLE, **inputs)
    assert "goto done;" in generated(source, options=READABLE, **inputs)


def test_other_targets_have_one_style():
    source, options = "def kernel(a):\n    a += np.roll(a, 1)", replace(READABLE, style="fast")
    styles = (translated(source, targets=("cuda",), options=x, a=ROW) for x in (options, READABLE))
    assert len({tuple(each.files.values()) for each in styles}) == 1


def smoothed(a):
    return (a + np.roll(a, 1)) / a.sum()


def test_jit_takes_the_style():
    jitted = ndport.jit(smoothed, target="fortran", style="readable")
    assert_like_numpy(jitted, ROW)
    assert "cshift" in jitted.source("fortran")
    with pytest.raises(ValueError, match="fast, readable"):
        ndport.jit(smoothed, style="pretty")


def test_a_list_keeps_its_items_as_it_grows():
    sources(
        """
        def kernel(a, out):
            kept = []
            for repeat in range(20):
                for x in a:
                    if x > 0.3:
                        kept.append(x * repeat)
            out[:] = np.cumsum(a) * sum(kept) + kept[-1]
        """,
        a=ROW,
        out=np.zeros(7),
    )


def test_a_long_general_version_gives_way_to_one_test_in_the_public_procedure():
    source = """
        def kernel(a, out, pad, width):
            padded = np.zeros((a.shape[0] + 2 * pad, a.shape[1] + 2 * pad))
            padded[pad : pad + a.shape[0], pad : pad + a.shape[1]] = a
            for i in range(a.shape[0]):
                for j in range(a.shape[1]):
                    out[i, j] = padded[i : i + width, j : j + width].mean()
                    out[i, j] += padded[i : i + width, j : j + width].std()
                    out[i, j] -= padded[i + pad : i + pad + width, j : j + width].sum()
        """
    inputs = {"a": GRID, "out": GRID * 0, "pad": 1, "width": 3}
    translation = assert_matches(source, targets=("fortran",), options=READABLE, **inputs)
    assert [each.code for each in translation.warnings] == ["guarded"]
    fortran = translation.files["kernel_fp64.f90"]
    assert "public :: kernel," in fortran
    assert fortran.index("pad < 0") < fortran.index("end subroutine kernel\n")


def test_a_copy_that_is_passed_beside_its_source_stays_a_copy():
    sources(
        """
        def smear(old, new):
            for i in range(1, new.size):
                new[i] += old[i - 1]

        def kernel(a):
            smear(a.copy(), a)
        """,
        a=ROW,
    )


def test_extrema_that_skip_nan():
    sources(
        """
        def kernel(a, rows, out):
            rows[:] = np.nanmax(a, axis=1)
            out[0], out[1] = np.nanmin(a), np.fmax.reduce(a[0])
        """,
        a=np.where(GRID > 0.6, np.nan, GRID),
        rows=np.zeros(5),
        out=np.zeros(2),
    )


def test_a_function_whose_only_allocation_is_its_result():
    sources(
        """
        def running(a):
            out = a.copy()
            out[1:] += a[:-1]
            return out

        def kernel(a, out):
            out[:] = running(a) * 2
        """,
        a=ROW,
        out=ROW * 0,
    )


@pytest.mark.parametrize("target", ["c", "fortran"])
def test_a_python_integer_that_outgrows_64_bits_is_reported(target):
    @ndport.jit(target=target, style="readable", openmp=False)
    def quotient(pair):
        return int(pair[0]) // int(pair[1])

    assert quotient(np.array([-7, 2])) == -4
    with pytest.raises(OverflowError):
        quotient(np.array([-(2**63), -1]))
