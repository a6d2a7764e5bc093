"""Functions of integers that need a loop."""

import math

from ndport.translator.frontend.library.intrinsics import assume, implements, procedure, require

LARGEST = 2**63 - 1


@implements("integers.gcd")
def gcd(first: int, second: int) -> int:
    larger, smaller = first, second
    while smaller != 0:
        larger, smaller = smaller, larger % smaller
    return abs(larger)


@implements("integers.lcm")
def lcm(first: int, second: int) -> int:
    common = gcd(first, second)
    return common if common == 0 else abs(first) // common * abs(second)


@implements("integers.add_mod")
def add_mod(first: int, second: int, modulus: int) -> int:
    """Of two remainders, whose plain sum may overflow."""
    return (first - (modulus - second)) % modulus


@implements("integers.multiply_mod")
@procedure
def multiply_mod(first: int, second: int, modulus: int) -> int:
    """By doubling, so that nothing outgrows the modulus."""
    size = abs(modulus)
    addend, times, product = first % size, second % size, 0
    if size <= 2**31:
        product = addend * times
    else:
        while times != 0:
            if times & 1:
                product = add_mod(product, addend, size)
            addend = add_mod(addend, addend, size)
            times >>= 1
    return product % modulus


@implements("integers.power_mod")
def power_mod(base: int, exponent: int, modulus: int) -> int:
    require(modulus != 0, "ValueError", "the modulus of pow cannot be 0")
    square, rest, result = base, abs(exponent), 1 % modulus
    if exponent < 0:
        square = inverse_mod(base, abs(modulus))
    while rest != 0:
        if rest & 1:
            result = multiply_mod(result, square, modulus)
        square = multiply_mod(square, square, modulus)
        rest >>= 1
    return result


def inverse_mod(number: int, modulus: int) -> int:
    larger, smaller, factor, next_factor = modulus, number % modulus, 0, 1
    while smaller != 0:
        quotient = larger // smaller
        larger, smaller = smaller, larger % smaller
        factor, next_factor = next_factor, factor - quotient * next_factor
    require(larger == 1, "ValueError", "the base is not invertible for this modulus")
    return factor


@implements("integers.bit_length")
def bit_length(number: int) -> int:
    length, rest = 0, number
    while rest != 0:
        length += 1
        # Halved towards zero, since -2**63 has no `abs`.
        rest = (rest >> 1) + (rest & 1 if rest < 0 else 0)
    assume(length >= 0)
    return length


@implements("integers.round")
def round_to_tens(number: int, digits: int) -> int:
    if digits >= 0:
        return +number
    unit: int = 10 ** (-digits)
    units, rest = divmod(number, unit)
    return (units + (2 * rest + units % 2 > unit)) * unit


@implements("integers.isqrt")
def isqrt(n: int) -> int:
    require(n >= 0, "ValueError", "the argument of isqrt must not be negative")
    # Rounding to a float can only make the root too large, and by no more than one.
    estimate = int(math.sqrt(n))
    root = estimate - (estimate > n // max(estimate, 1))
    assume(root >= 0)
    return root


@implements("integers.factorial")
def factorial(n: int) -> int:
    return perm(n, n)


@implements("integers.perm")
def perm(n: int, k: int | None = None) -> int:
    chosen = n if k is None else k
    require(n >= 0 and chosen >= 0, "ValueError", "a count must not be negative")
    if chosen > n:
        return 0
    product = 1
    for factor in range(n - chosen + 1, n + 1):
        product = checked_product(product, factor)
    return product


@implements("integers.comb")
def comb(n: int, k: int) -> int:
    require(n >= 0 and k >= 0, "ValueError", "a count must not be negative")
    if k > n:
        return 0
    ways = 1
    for taken in range(1, min(k, n - k) + 1):
        common = gcd(ways, taken)
        ways = checked_product(ways // common, (n - taken + 1) // (taken // common))
    return ways


def checked_product(first: int, second: int) -> int:
    require(first <= LARGEST // second, "OverflowError", "the result does not fit in 64 bits")
    return first * second
