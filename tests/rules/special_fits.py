"""Writes the polynomials of `library/special/fits.py`. It needs mpmath.

python -m tests.rules.special_fits > translator/frontend/library/special/fits.py
"""

import mpmath as mp

mp.mp.dps = 60
NODES = 48


def fit(function):
    """The Chebyshev interpolant on [-1, 1], cut at round-off, from the highest power down."""
    angles = [mp.pi * (k + 0.5) / NODES for k in range(NODES)]
    values = [function(mp.cos(angle)) for angle in angles]
    series = [
        mp.fdot(values, [mp.cos(n * angle) for angle in angles]) * (2 if n else 1) / NODES
        for n in range(NODES)
    ]
    while abs(series[-1]) < 3e-17 * max(map(abs, values)):
        series.pop()
    assert len(series) < NODES - 4
    powers, earlier, current = [0] * len(series), [0, 1], [1]
    for weight in series:
        for n, factor in enumerate(current):
            powers[n] += weight * factor
        doubled = [0, *(2 * factor for factor in current)]
        earlier, current = current, [x - y for x, y in zip(doubled, [*earlier, 0, 0], strict=False)]
    assert sum(map(abs, powers)) < 30 * max(map(abs, values))
    return [float(x) for x in reversed(powers)]


def hankel(order, x):
    """P + iQ of the form for large arguments."""
    return mp.hankel1(order, x) * mp.sqrt(mp.pi * x / 2) * mp.expj((2 * order + 1) * mp.pi / 4 - x)


def regular_y(order, x):
    return mp.bessely(order, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(order, x) - order / x)


def inverse_erf(w):
    """erfinv(x) / x, where w = -log(1 - x**2)."""
    x = mp.sqrt(-mp.expm1(-w))
    target = -w - mp.log(1 + x)  # log(1 - x)
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) - target, mp.sqrt(w) * 0.9) / x


def near(t):
    return mp.sqrt(32 * (t + 1))


def far(t):
    return mp.sqrt(128 / (t + 1))


def scaled(bessel, order, sign, x):
    return bessel(order, x) * mp.exp(sign * x) * mp.sqrt(x)


FITS = {
    "Up to 8, in x**2 / 32 - 1: J0, J1 / x, and likewise Y0 and Y1 less their singular parts.": {
        "J0": lambda t: mp.besselj(0, near(t)),
        "J1": lambda t: mp.besselj(1, near(t)) / near(t),
        "Y0": lambda t: regular_y(0, near(t)),
        "Y1": lambda t: regular_y(1, near(t)) / near(t),
    },
    "From 8, in 128 / x**2 - 1: Hankel's P and x Q.": {
        "P0": lambda t: hankel(0, far(t)).real,
        "Q0": lambda t: hankel(0, far(t)).imag * far(t),
        "P1": lambda t: hankel(1, far(t)).real,
        "Q1": lambda t: hankel(1, far(t)).imag * far(t),
    },
    "From 8, in 16 / x - 1: I(x) exp(-x) sqrt(x).": {
        f"I{n}": lambda t, n=n: scaled(mp.besseli, n, -1, 16 / (t + 1)) for n in (0, 1)
    },
    "From 2, in 4 / x - 1: K(x) exp(x) sqrt(x).": {
        f"K{n}": lambda t, n=n: scaled(mp.besselk, n, 1, 4 / (t + 1)) for n in (0, 1)
    },
    "erfinv(x) / x for w = -log(1 - x**2) up to 4, in w / 2 - 1.": {
        "ERFINV": lambda t: inverse_erf(2 * (t + 1))
    },
    "Up to 16, in sqrt(w) - 3.": {"ERFINV_MIDDLE": lambda t: inverse_erf((t + 3) ** 2)},
    "Beyond, that over sqrt(w), in (log(w) - 4.7) / 2.": {
        "ERFINV_TAIL": lambda t: inverse_erf(mp.exp(2 * t + 4.7)) / mp.exp(t + 2.35)
    },
    "For |m| up to 1/2, in 8 m**2 - 1: (1 / gamma(1 - m) - 1 / gamma(1 + m)) / (2 m).": {
        "GAMMA_GAP": lambda t: (
            (mp.rgamma(1 - (m := mp.sqrt((t + 1) / 8))) - mp.rgamma(1 + m)) / (2 * m)
        )
    },
    "In 2 m: (1 / gamma(1 + m) - 1) / m.": {
        "GAMMA_SLOPE": lambda t: (mp.rgamma(1 + t / 2) - 1) / (t / 2)
    },
}

if __name__ == "__main__":
    print(
        '"""Polynomials, from the highest power down. tests/rules/special_fits.py writes them."""'
    )
    print("\n# fmt: off")
    for comment, functions in FITS.items():
        print(f"# {comment}")
        for name, function in functions.items():
            terms = [f"{x!r}," for x in fit(function)]
            rows = [" ".join(terms[at : at + 3]) for at in range(0, len(terms), 3)]
            print(f"{name} = (", *rows, sep="\n    ", end="\n)\n")
