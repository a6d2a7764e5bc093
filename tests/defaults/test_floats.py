"""Python's floats and the math modules raise, and so does a store that does not fit."""

import cmath
import itertools
import math

import numpy as np
import pytest

import ndport
from tests.defaults.support import assert_like_python
from tests.support import ALL_TARGETS, PLAIN, TUNED, assert_fails, generated, refusal, translated

INF, NAN = math.inf, math.nan
EDGES = (-INF, -1e300, -711.0, -2.0, -1.0, -0.5, -0.0, 0.0, 0.5, 1.0, 2.0, 710.0, 1e300, INF, NAN)


def choosing(tmp_path, expressions, parameters):
    """A function of `which` and the parameters, which returns one of the expressions."""
    lines = [f"    if which == {n}: return {each}" for n, each in enumerate(expressions)]
    path = tmp_path / "chosen.py"
    path.write_text("\n".join([f"def chosen(which, {parameters}):", *lines, ""]))
    scope = {"math": math, "cmath": cmath, "__name__": "chosen"}
    exec(compile(path.read_text(), str(path), "exec"), scope)
    return scope["chosen"]


def test_functions_of_one_float(tmp_path):
    names = """sqrt log log2 log10 log1p sin cos tan asin acos acosh atanh exp exp2 expm1 sinh cosh
        tanh gamma lgamma ulp""".split()  # noqa: SIM905
    expressions = [f"math.{name}(x)" for name in names] + ["x**2", "x**-3", "math.ldexp(x, 99)"]
    calls = list(itertools.product(range(len(expressions)), (*EDGES, np.finfo(float).max.item())))
    assert_like_python(choosing(tmp_path, expressions, "x"), calls, targets=ALL_TARGETS)


def test_functions_of_two_floats(tmp_path):
    expressions = ["x / y", "x // y", "x % y", "math.pow(x, y)", "math.fmod(x, y)", "abs(x) ** y"]
    expressions += ["math.log(x, y)", "divmod(x, y)[1]", "math.remainder(x, y)"]
    calls = list(itertools.product(range(len(expressions)), EDGES, EDGES))
    assert_like_python(choosing(tmp_path, expressions, "x, y"), calls)


def test_functions_of_a_complex_number(tmp_path):
    expressions = ["1 / z", "z ** -2", "abs(z * 1.7e308)", "cmath.log(z)", "cmath.atanh(z)"]
    expressions += ["cmath.atan(z)", "cmath.exp(z * 800)", "cmath.sin(z * 800)", "(z * 1e200) ** 2"]
    numbers = (0j, 1 + 0j, 1j, 1 + 1j, 0.5 - 0.25j)
    calls = list(itertools.product(range(len(expressions) - 1), numbers))
    calls += [(len(expressions) - 1, z) for z in numbers[:3]]
    assert_like_python(choosing(tmp_path, expressions, "z"), calls)


def test_whole_numbers_of_floats(tmp_path):
    expressions = ["int(x)", "round(x)", "math.floor(x)", "math.ceil(x)"]
    calls = list(itertools.product(range(4), (-INF, -(2.0**63), -2.5, 9e18, INF, NAN)))
    too_large = list(itertools.product(range(4), (2.0**63, -1e19)))
    assert_like_python(choosing(tmp_path, expressions, "x"), calls, too_large)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64])
def test_a_store_must_fit_where_numpy_says_so(dtype):
    def store(which, a, x, wide):
        if which == 0:
            a[0] = x
        elif which == 1:
            a[:] = np.float64(x)
        elif which == 2:
            a[a == 0] = x
        elif which == 3:
            a[1] = wide
        elif which == 4:
            a[a == 0] = wide
        else:
            a[:] = np.array([x, wide], a.dtype)

    values = [(5.5, 5), (-0.5, -1), (127.9, 128), (-129.0, 300)]
    calls = [(n, np.zeros(2, dtype), x, np.int64(k)) for n in range(6) for x, k in values]
    calls += [(n, np.zeros(2, dtype), x, np.int64(0)) for n in (0, 2) for x in (NAN, INF, 1e19)]
    assert_like_python(store, calls)


def test_the_items_of_a_list_or_a_range_must_fit():
    def store(which, a, first):
        if which == 0:
            a[:] = range(first, first + len(a))
        elif which == 1:
            a[:] = [first + i for i in range(len(a))]
        else:
            a[:] = np.array([first + 0.5 * i for i in range(len(a))], a.dtype)

    starts = (-1, 0, 253, 255)
    assert_like_python(store, [(n, np.zeros(3, np.uint8), k) for n in range(3) for k in starts])


ROOTS = """
    import math

    def kernel(x, out):
        for i in range(len(x)):
            out[i] = int(1 / math.sqrt(x[i]))
    """


def test_a_vector_loop_reports_its_first_failure_afterwards():
    x, out = np.ones(70), np.zeros(70, int)
    assert "omp simd" in generated(ROOTS, x=x, out=out)
    for options, value, message in (PLAIN, -1, "domain"), (TUNED, 0, "by zero"):
        x[33] = value
        assert_fails(ROOTS, message, x=x, out=out, options=options, targets=ALL_TARGETS)


def test_what_cannot_fail_is_not_tested():
    source = """
        import math

        def kernel(x, y):
            for i in range(len(x)):
                r = math.sqrt(x[i] * x[i] + y[i] * y[i])
                x[i] = math.exp(-r) / (1.0 + r) + math.log(i + 1) + math.sin(0.1 * i)
        """
    assert "Error" not in generated(source, x=np.ones(4), y=np.ones(4))


def test_a_print_is_never_dropped():
    def always(x):
        for i in range(len(x)):
            print(i)

    def rarely(x):
        if x[0] < 0:
            print("negative")
        return x[0]

    with pytest.raises(ndport.Refusal, match="no-output"):
        ndport.jit(always)(np.ones(2))
    assert ndport.jit(rarely)(np.ones(2)) == 1
    with pytest.raises(NotImplementedError, match="cannot print"):
        ndport.jit(rarely)(-np.ones(2))


def test_what_a_module_prints_as_it_loads_is_no_part_of_a_call():
    source = "TABLE = np.arange(3.0)\nprint(TABLE)\ndef kernel(x):\n    x[0] = TABLE[1]"
    assert not translated(source, x=np.ones(2)).warnings


@pytest.mark.parametrize(
    "source",
    [
        "np.seterr(all='raise')\ndef kernel(x):\n    x /= x",
        "def kernel(x):\n    np.seterr('raise')\n    x /= x",
        "def kernel(x):\n    with np.errstate(invalid='raise'):\n        x /= x",
    ],
)
def test_raising_on_floating_point_errors_is_refused(source):
    (problem,) = refusal(source, x=np.ones(2))
    assert "floating-point errors" in problem.text


def test_a_product_with_a_single_zero_is_zero_as_in_blas():
    def products(m, v):
        return np.dot(m, v), np.dot(v, m.T), np.inner(m, v), np.tensordot(m, v, 1), m.dot(v[0])

    column, zeros = np.array([[np.inf], [np.nan], [2.0]]), np.zeros(2)
    calls = [(column, zeros[:1]), (column, zeros[:1] + 2), (column[:1], zeros[:1])]
    calls += [(np.tile(column, 2), zeros), (np.zeros((3, 1)), column[0])]
    assert_like_python(products, calls, targets=("c", "fortran"))
