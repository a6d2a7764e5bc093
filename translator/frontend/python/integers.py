"""Arithmetic on Python ints that are decided at run time.

They are polynomials, assumed not to overflow. Hashes and generators of random numbers do overflow,
and then take a mask or a remainder, so those two operations look at how their operand was made.
"""

from functools import partial, reduce

from ndport.translator.frontend.builder import Builder
from ndport.translator.frontend.numpy.convert import require_cheaply, reusable
from ndport.translator.frontend.values import Value, expr_of, python_int, scalar
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import FLOAT, INT, Const, DType, Expr, Op, Size, Var
from ndport.translator.ir.facts import compare

_MOST_TERMS = 64  # a product that would expand to more has its factors named instead
_LARGEST_EXPANDED_POWER = 8
_SMALL_FACTOR = 16
_SMALL_MODULUS = 2**16
_LIMIT = 2**63


def add(b: Builder, x: Expr, y: Expr) -> Value:
    return _within_64_bits(sizes.add(x, y), "add", x, y)


def sub(b: Builder, x: Expr, y: Expr) -> Value:
    return _within_64_bits(sizes.sub(x, y), "sub", x, y)


def mul(b: Builder, x: Expr, y: Expr) -> Value:
    if len(sizes.terms(x)) * len(sizes.terms(y)) > _MOST_TERMS:
        x, y = b.let(_wrapping(x)), b.let(_wrapping(y))
    return _within_64_bits(sizes.mul(x, y), "mul", x, y)


def _within_64_bits(polynomial: Expr, name: str, x: Expr, y: Expr) -> Value:
    """No target can spell a larger coefficient, and only its low bits can be of use."""
    if all(-_LIMIT <= factor < _LIMIT for factor in sizes.terms(polynomial).values()):
        return python_int(polynomial)
    return python_int(ops.op(name, _wrapping(x), _wrapping(y)))


def require_no_runaway(b: Builder, name: str, value: Expr) -> None:
    """Test the new value of a variable that multiplies itself, as it overflows within 63 trips."""
    if b.in_library or not b.known.loops or not isinstance(value, Size):
        return
    if not any(
        isinstance(atom, Var) and atom.name == name and (len(atoms) > 1 or abs(factor) > 1)
        for atoms, factor in value.terms
        for atom in atoms
    ):
        return
    fits = ops.op("lt", ops.op("abs", _spelled_out(value, FLOAT)), Const(float(_LIMIT), FLOAT))
    text = f"the Python integer `{name}` outgrows 64 bits"
    b.require(
        fits, "OverflowError", text, "start it as a float, or reduce it with % or & each time"
    )


def require_divisor(b: Builder, divisor: Expr) -> None:
    if not (b.known.loops and b.hope(compare("ge", divisor, 1))):
        b.require(
            compare("ne", divisor, 0),
            "ZeroDivisionError",
            "division of an integer by zero",
            "test the divisor first",
        )


def truediv(b: Builder, x: Expr, y: Expr) -> Value:
    require_divisor(b, y)
    return scalar(ops.op("div", ops.cast(x, FLOAT), ops.cast(y, FLOAT)), weak=True)


def floordiv(b: Builder, x: Expr, y: Expr) -> Value:
    require_divisor(b, y)
    return python_int(sizes.floordiv(x, y))


def mod(b: Builder, x: Expr, y: Expr) -> Value:
    require_divisor(b, y)
    modulus = sizes.literal(y)
    if modulus is not None and modulus > 0 and modulus & (modulus - 1) == 0:
        if isinstance(x, Size) and (modulus > _SMALL_MODULUS or not _is_modest(x)):
            return and_(b, x, sizes.size(modulus - 1))
    elif not _is_modest(x) and not _is_made_of_sizes(b, x):
        return _mod_of_products(b, x, reusable(b, y))
    return python_int(sizes.mod(x, y))


def _is_modest(value: Expr) -> bool:
    """Whether it is a sum of small multiples, as index arithmetic is and hashing is not."""
    parts = sizes.terms(value).items()
    return all(not atoms or (len(atoms) == 1 and abs(k) <= _SMALL_FACTOR) for atoms, k in parts)


def _is_made_of_sizes(b: Builder, value: Expr) -> bool:
    """Whether it is far from overflowing wherever the presets tell its value."""
    values = [evaluate(value, sample.values) for sample in b.known.samples]
    return bool(values) and all(each is not None and abs(each) < 2**48 for each in values)


def _mod_of_products(b: Builder, x: Expr, modulus: Expr) -> Value:
    def term_by_term() -> Value:
        total, divisor = 0, python_int(modulus)
        for atoms, factor in sizes.terms(x).items():
            product = factor
            for atom in atoms:
                product = b.call("integers.multiply_mod", product, python_int(atom), divisor)
            total = b.call("integers.add_mod", total, product, divisor)
        return total

    fits = ops.op("lt", ops.op("abs", _spelled_out(x, FLOAT)), Const(2.0**62, FLOAT))
    direct = python_int(ops.op("mod", _spelled_out(x, INT), modulus))
    result = b.choose(fits, lambda: direct, term_by_term)
    if b.facts.positive(modulus):
        b.assume(compare("ge", expr_of(result), 0))
        b.assume(compare("lt", expr_of(result), modulus))
    return result


def _spelled_out(value: Expr, dtype: DType) -> Expr:
    """A polynomial in primitives: wrapping around in int64, or approximate in float64."""
    summands = []
    for atoms, factor in sizes.terms(value).items():
        factors = [ops.cast(atom, dtype) for atom in atoms]
        if factor != 1 or not atoms:
            factors.append(ops.const(factor, dtype))
        summands.append(reduce(partial(ops.op, "mul"), factors))
    return reduce(partial(ops.op, "add"), summands)


def _wrapping(value: Expr) -> Expr:
    """The low 64 bits of a value, even if it has more."""
    return _spelled_out(value, INT) if isinstance(value, Size) else value


def _bitwise(name: str, b: Builder, x: Expr, y: Expr) -> Value:
    masks = [sizes.literal(x), sizes.literal(y)]
    narrow = name == "bitand" and any(m is not None and 0 <= m < _SMALL_MODULUS for m in masks)
    operands = [each if narrow and _is_modest(each) else _wrapping(each) for each in (x, y)]
    return python_int(ops.op(name, *operands))


and_ = partial(_bitwise, "bitand")
or_ = partial(_bitwise, "bitor")
xor = partial(_bitwise, "bitxor")


def lshift(b: Builder, x: Expr, y: Expr) -> Value:
    _require_count(b, y)
    count = sizes.literal(y)
    if count is not None and count < 63:
        return mul(b, x, sizes.size(2**count))
    if x == sizes.ONE:
        return _natural_power(b, sizes.size(2), y)
    return python_int(ops.op("shl", _wrapping(x), y))


def rshift(b: Builder, x: Expr, y: Expr) -> Value:
    _require_count(b, y)
    return python_int(ops.op("shr", x if _is_modest(x) else _wrapping(x), y))


def _require_count(b: Builder, count: Expr) -> None:
    require_cheaply(
        b, compare("ge", count, 0), "ValueError", "negative shift count", "shift the other way"
    )


def pow_(b: Builder, x: Expr, y: Expr) -> Value:
    def fractional() -> Value:
        require_divisor(b, x)
        return scalar(ops.op("pow", ops.cast(x, FLOAT), ops.cast(y, FLOAT)), weak=True)

    natural = compare("ge", y, 0)
    if b.hope(natural):
        return _natural_power(b, x, y)
    if b.facts.decide(natural) is False:
        return fractional()
    return b.choose(natural, lambda: _natural_power(b, x, y), fractional)


def _natural_power(b: Builder, x: Expr, y: Expr) -> Value:
    base, exponent = sizes.literal(x), sizes.literal(y)
    if exponent is not None and exponent <= _LARGEST_EXPANDED_POWER:
        result = sizes.size(1)
        for _ in range(exponent):
            result = expr_of(mul(b, result, x))
        return python_int(result)
    if base is not None and abs(base) > 1:
        largest = max(count for count in range(64) if abs(base) ** count < _LIMIT)
        require_cheaply(
            b,
            compare("le", y, largest),
            "OverflowError",
            f"a power of {base} does not fit in 64 bits",
            f"compute with floats, as in {base}.0 ** n",
        )
    return python_int(Op("pow", (x, y), INT))
