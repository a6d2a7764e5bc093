"""Python's own numbers: operators, built-in functions, and the math and cmath modules."""

import itertools

import numpy as np
import pytest

from tests.rules.batch import assert_expressions, kernel_of
from tests.support import assert_fails, assert_matches, refusal

NUMBERS = {"n": 7, "m": -3, "h": 2.5, "g": -0.75, "flag": True}


def test_operators():
    operands = [("n", "m"), ("m", "2"), ("h", "m"), ("n", "g"), ("flag", "flag")]
    symbols = ["+", "-", "*", "/", "//", "%", "<", "==", ">="]
    calls = [f"{x} {symbol} {y}" for (x, y), symbol in itertools.product(operands, symbols)]
    assert_expressions(calls, exact=True, **NUMBERS)


def test_powers_bits_and_complex_numbers():
    assert_expressions(
        """
        m ** 3; m ** n; n ** 20; 2 ** n; n ** -2; float(2 ** m); g ** m; h ** g; n ** 0.5; g ** 2
        n & m; n | m; n ^ m; m << 4; m >> 1; 1 << n; m << n; m >> n; n >> 70; ~m; -flag; +flag
        flag & (n < 0); flag ^ True; flag | 2; -g; n / 2**70; h * 2**70; (n + 1) * (n - m) // 3
        (h + 1j) * n; 1 / (g * 1j); (h + 1j) ** 2; 2 ** (h * 1j); h * 1j == g; -(h * 1j); n == None
        """,
        **NUMBERS,
    )


def test_hashes_and_generators_whose_products_exceed_64_bits():
    assert_matches(
        """
        def kernel(keys, out, seed, prime):
            state = mixed = lehmer = seed
            for i in range(keys.shape[0]):
                state = (state * 6364136223846793005 + 1442695040888963407) % 2**63
                mixed ^= mixed << 29
                mixed = (mixed * 0x2545F4914F6CDD1D * 1099511628211 + int(keys[i])) & (2**48 - 1)
                lehmer = (lehmer * lehmer * 48271 + i) % (2**61 - 1)
                out[0, i] = state
                out[1, i] = mixed
                out[2, i] = lehmer
                out[3, i] = int(keys[i]) * state % prime
                out[4, i] = pow(state, i - 1, prime)
                out[5, i] = (state * 2654435761 >> 16) & 0xFFFF
        """,
        keys=np.array([3, -(2**62), 2**63 - 1, 12345, 0]),
        out=np.zeros((6, 5), np.int64),
        seed=2**47 + 11,
        prime=2**63 - 25,
        also=[{"prime": 1_000_003}, {"prime": -10007}],
    )


def test_conversions():
    assert_expressions(
        """
        int(g); int(h); int(flag); int(f[0]); int(k[0]); int("ff", 16); int(np.uint64(n))
        float(n); float(f[0]); float("-inf"); bool(g); bool(k[1]); bool(()); bool(f[:1])
        complex(h); complex(n, g); complex(h * 1j, 1j); complex(f[0]); abs(m); abs(g); abs(flag)
        abs(h + 1j); abs(k[0]); abs(f); round(h); round(h + 1); round(g); round(f[0]); round(n)
        round(f[0], 1); round(h + 0.175, 2); round(g / 2, 2); round(h * 10, -1); round(n * 5, -1)
        round(m * 5, -1); round(h, n); round(n, 1); pow(h, 2); pow(n, 5, 11); divmod(n, m)[0]
        divmod(h, g)[1]; n.bit_length(); m.bit_length(); m.bit_count(); h.is_integer()
        (h * 2).is_integer(); (h * 1j).conjugate()
        """,
        exact=True,
        f=np.array([2.55, -1.0], np.float32),
        k=np.array([-4, 0], np.int8),
        **NUMBERS,
    )


def test_min_max_sum_any_all():
    assert_expressions(
        """
        max(n, m); min(n, m, 0); max(h, g); max(x[0], x[1]); max(x[1], x[0]); min([h, g, 1.0])
        float(max(n, h)); float(min(0, x[0])); max(k[0], k[1]); int(max(k[0], n)); max(2, 1.5)
        max(x); min(x[1:]); max(k); min(k > 0); max(k[:0], default=k[0]); max((), default=3)
        max(n, m, key=lambda v: -v); min((g, h), key=abs); max(range(n)); max(k, key=abs)
        min(range(3), key=lambda i: k[i]); max(abs(k[i]) for i in range(k.size))
        sum(k); sum(k > 0); sum(x[2:], 1); sum((n, m, h)); sum([k, k]); sum(range(n))
        sum(np.outer(k, k)); sum(i * i for i in range(n)); sum(v * h for v in k); sum(())
        any(k > 100); all(k); any((flag, n < 0)); all([]); any(v > 5 for v in k)
        all(k[i] < k[i + 1] for i in range(k.size - 1)); math.prod(k.shape); math.prod((h, n))
        """,
        exact=True,
        x=np.array([1.0, np.nan, 3.0, -2.0]),
        k=np.array([100, -120, 90], np.int8),
        **NUMBERS,
    )


def test_math_and_cmath():
    both = "sqrt exp log log10 sin cos tan sinh cosh tanh asin acos atan asinh atanh isnan isfinite"
    real = "cbrt exp2 expm1 log2 log1p erf erfc gamma lgamma fabs degrees radians ulp floor ceil"
    two = "atan2 copysign fmod pow hypot remainder nextafter isclose"
    calls = [f"math.{name}(f[0])" for name in f"{both} {real}".split()]
    calls += [f"cmath.{name}(g + 0.5j)" for name in f"{both} acosh phase".split()]
    calls += [f"math.{name}(h, g)" for name in two.split()]
    calls += (
        """
        math.acosh(n); math.log(n, 2); math.sqrt(2); math.floor(g); math.trunc(g); math.ceil(n / 2)
        math.hypot(n, m, h); math.dist((n, h), (m, g)); math.ldexp(h, m); math.frexp(h)[0]
        math.frexp(h)[1]; math.modf(g)[0]; math.gcd(n * 6, m * 4); math.lcm(n, m, 6)
        math.isqrt(n); math.isqrt(n * 2**60 - 1); math.factorial(n); math.comb(n * 9, 30)
        math.perm(n, 3); math.fsum((1e100, h, -1e100)); math.isclose(h, h + 1e-12)
        cmath.polar(g * 1j)[1]; cmath.rect(h, g); cmath.isclose(h * 1j, 2.5j); cmath.sqrt(m)
    """.strip()
        .replace("\n", ";")
        .split(";")
    )
    assert_expressions([c.strip() for c in calls], f=np.array([0.3], np.float32), **NUMBERS)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("n // (n - 7)", "by zero"),
        ("n / (n - 7)", "by zero"),
        ("n >> (n - 8)", "negative shift"),
        ("(1.0 - n) ** 0.5", "complex"),
        ("2 ** (9 * n)", "64 bits"),
        ("math.factorial(3 * n)", "64 bits"),
    ],
)
def test_errors_at_run_time(expression, text):
    source = kernel_of([f"out[0] = {expression}"], ["out", "n"])
    assert_fails(source, text, out=np.zeros(1, np.int64), n=7)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("n & (2**64 - 1)", "64 bits"),
        ("9 ** 9 ** 9", "too large"),
        ("1 / 0", "by zero"),
        ("n * 0.5 << 1", "not defined"),
        ("n * 1j < 2", "not defined"),
        ("float(out)", "one number"),
        ("math.sqrt(out)", "one number"),
        ("math.sqrt(-1)", "domain"),
        ("math.gcd(n, 2.0)", "integers"),
    ],
)
def test_refusals(expression, text):
    (problem,) = refusal(kernel_of([f"out[0] = {expression}"], ["out", "n"]), out=np.ones(2), n=7)
    assert text in str(problem)


def test_a_running_product_that_outgrows_64_bits_is_an_error():
    body = ["p = 1", "for i in range(1, n):", "    p *= i", "out[0] = p"]
    source, out = kernel_of(body, ["out", "n"]), np.zeros(1, np.int64)
    assert_matches(source, out=out, n=21)
    assert_fails(source, "outgrows 64 bits", out=out, n=22)
