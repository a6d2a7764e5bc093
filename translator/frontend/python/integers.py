"""Arithmetic on Python ints that are decided at run time.

They are polynomials without any bound, and `overflow` tests those that the program ends up using.
Hashes and generators of random numbers do overflow, and then take a remainder, so that operation
looks at how its operand was made.
"""

from functools import partial, reduce

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.values import Scalar, Value, expr_of, python_int, scalar
from ndport.translator.frontend.numpy.operands.convert import require_cheaply, reusable
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import FLOAT, INT, Const, DType, Expr, Op, Size, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.statements import Let

_MOST_TERMS = 64  # a product that would expand to more has its factors named instead
_LARGEST_EXPANDED_POWER = 8
_SMALL_FACTOR = 16
_SMALL_MODULUS = 2**16
_LARGEST_FACTOR = 2**512  # a float must hold it


def add(b: Builder, x: Expr, y: Expr) -> Value:
    return python_int(sizes.add(x, y))


def sub(b: Builder, x: Expr, y: Expr) -> Value:
    return python_int(sizes.sub(x, y))


def mul(b: Builder, x: Expr, y: Expr) -> Value:
    is_long = len(sizes.terms(x)) * len(sizes.terms(y)) > _MOST_TERMS
    if is_long or _largest_factor(x) * _largest_factor(y) > _LARGEST_FACTOR:
        x, y = b.let(x), b.let(y)
    return python_int(sizes.mul(x, y))


def _largest_factor(value: Expr) -> int:
    return max(map(abs, sizes.terms(value).values()), default=0)


def require_64_bits(b: Builder, value: Value) -> None:
    """For what the user's code hands to the library, in which no integer is tested."""
    if isinstance(value, tuple | list):
        for item in value:
            require_64_bits(b, item)
    elif isinstance(value, Scalar) and value.weak and isinstance(value.expr, Size | Op):
        _use(b, value.expr)


def _use(b: Builder, value: Expr) -> None:
    """Have an integer tested here. Nothing reads the variable, so it goes afterwards."""
    if value.dtype == INT:
        b.body.append(Let(Var("", INT, mutable=True), value, origins=(b.place,)))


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
    # Dividing a float by a power of two rounds nothing more.
    if b.is_trusted or abs(sizes.literal(y) or 0).bit_count() == 1:
        return scalar(ops.op("div", ops.cast(x, FLOAT), ops.cast(y, FLOAT)), weak=True)
    return scalar(ops.op("ratio", x, y), weak=True)


def floordiv(b: Builder, x: Expr, y: Expr) -> Value:
    require_divisor(b, y)
    if not (b.is_trusted or b.facts.nonnegative(y) or b.facts.nonnegative(x)):
        _use(b, ops.select(compare("eq", y, -1), sizes.neg(x), sizes.ZERO))
    return python_int(sizes.floordiv(x, y))


def mod(b: Builder, x: Expr, y: Expr) -> Value:
    require_divisor(b, y)
    modulus = sizes.literal(y)
    if modulus is not None and modulus > 0 and modulus & (modulus - 1) == 0:
        if isinstance(x, Size | Op) and (modulus > _SMALL_MODULUS or not _is_modest(x)):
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
            product = factor if abs(factor) < 2**63 else _big_remainder(b, factor, divisor)
            if not atoms:  # `add_mod` takes remainders
                product = b.call("operator.mod", product, divisor)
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


def _big_remainder(b: Builder, number: int, divisor: Value) -> Value:
    high, low = divmod(number, 2**62)
    rest = high if abs(high) < 2**63 else _big_remainder(b, high, divisor)
    shifted = b.call("integers.multiply_mod", rest, 2**62, divisor)
    return b.call("integers.add_mod", shifted, b.call("operator.mod", low, divisor), divisor)


def _spelled_out(value: Expr, dtype: DType) -> Expr:
    """A polynomial in primitives: wrapping around in int64, or approximate in float64."""
    summands = []
    for atoms, factor in sizes.terms(value).items():
        factors = [ops.cast(atom, dtype) for atom in atoms]
        if factor != 1 or not atoms:
            factors.append(ops.const(factor, dtype))
        summands.append(reduce(partial(ops.op, "mul"), factors))
    return reduce(partial(ops.op, "add"), summands)


def _bitwise(name: str, b: Builder, x: Expr, y: Expr) -> Value:
    return python_int(ops.op(name, x, y))


and_ = partial(_bitwise, "bitand")
or_ = partial(_bitwise, "bitor")
xor = partial(_bitwise, "bitxor")


def lshift(b: Builder, x: Expr, y: Expr) -> Value:
    _require_count(b, y)
    count = sizes.literal(y)
    if count is not None and count < _LARGEST_FACTOR.bit_length():
        return mul(b, x, sizes.size(2**count))
    return mul(b, x, Op("pow", (sizes.size(2), y), INT))


def rshift(b: Builder, x: Expr, y: Expr) -> Value:
    _require_count(b, y)
    return python_int(ops.op("shr", x, y))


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
    exponent = sizes.literal(y)
    if exponent is not None and exponent <= _LARGEST_EXPANDED_POWER:
        result = sizes.size(1)
        for _ in range(exponent):
            result = expr_of(mul(b, result, x))
        return python_int(result)
    return python_int(Op("pow", (x, y), INT))
