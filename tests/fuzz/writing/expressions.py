"""Random NumPy expressions of a wanted dtype and shape. A rule that does not fit gives None."""

from functools import cache

import numpy as np

from tests.fuzz.writing.scope import (
    BOOL,
    C64,
    C128,
    DTYPES,
    F32,
    F64,
    I64,
    U64,
    Dim,
    Scope,
    spelled,
)

RULES = []


def rule(weight, kinds="biufc", ranks=range(4)):
    def register(function):
        RULES.append((function, weight, kinds, ranks))
        return function

    return register


@cache
def _applicable(kind, rank):
    return [
        f
        for f, weight, kinds, ranks in RULES
        if kind in kinds and rank in ranks
        for _ in range(weight)
    ]


def _inserted(shape, axis, dim):
    return (*shape[:axis], dim, *shape[axis:])


class Expressions(Scope):
    def value(self, dtype, shape, depth):
        while depth > 0 and self.chance(0.85):
            chosen = self.rng.choice(_applicable(dtype.kind, len(shape)))
            if (text := chosen(self, dtype, shape, depth - 1)) is not None:
                return text
        return self.view(dtype, shape)

    def operand(self, dtype, shape, depth):
        """Something that broadcasts to the shape and promotes to the dtype."""
        if self.chance(0.25):
            return self.weak(dtype.kind)
        if self.chance(0.2):
            dtype = self.rng.choice([d for d in DTYPES if np.promote_types(d, dtype) == dtype])
        return self.broadcast(dtype, shape, depth)

    def broadcast(self, dtype, shape, depth):
        if self.chance(0.7):
            return self.value(dtype, shape, depth)
        kept = [self.chance(0.5) for _ in shape]
        text = self.value(
            dtype, tuple(d for d, keep in zip(shape, kept, strict=True) if keep), depth
        )
        indices = (
            [":" if keep else "None" for keep in kept[kept.index(True) :]] if any(kept) else []
        )
        return f"{text}[{', '.join(indices)}]" if "None" in indices else text

    def pair(self, dtype, shape, depth):
        both = [self.value(dtype, shape, depth), self.operand(dtype, shape, depth)]
        return both[:: self.pick(1, 1, -1)]

    def integer(self, depth=1):
        """A Python int."""
        if depth and self.chance(0.4):
            left, right = self.integer(depth - 1), self.integer(depth - 1)
            divisor = self.pick("2", "3", "-2", "stride", *["k"] * self.risky)
            return self.pick(
                f"({left} {self.pick('+', '-', '*')} {right})",
                f"({left} {self.pick('//', '%')} {divisor})",
                f"{self.pick('min', 'max')}({left}, {right})",
                f"abs({left} - {right})",
            )
        counters = [i for i, _ in self.loops] + self.integers
        if self.risky and self.chance(0.15):
            return self.pick("big", "big", "vast", "small")
        return self.pick("1", "2", "3", "k", str(self.rng.choice(self.bases)), *counters * 2)

    def weak(self, kind):
        """A Python scalar that leaves an array of this kind its dtype."""
        if kind == "b":
            return self.pick("True", "False", "flag")
        if kind == "c" and self.chance(0.4):
            return self.pick("1j", "(0.5 - 2j)")
        if kind in "fc" and self.chance(0.7):
            return self.pick("0.5", "2.0", "(-1.5)", "1.0", "0.0", "alpha", "alpha", "beta")
        return self.pick("0", "1", "2", "3") if kind == "u" or self.chance(0.5) else self.integer()

    def test(self, depth=1):
        """A condition for `if` and `while`."""
        match self.rng.randrange(8):
            case 0:
                return self.pick("flag", "not flag", "alpha > 0")
            case 1 | 2:
                return f"{self.integer()} {self.pick('<', '>=', '==', '!=', '>')} {self.integer()}"
            case 3 if depth:
                return f"({self.test(0)} {self.pick('and', 'or', 'and not')} {self.test(0)})"
            case 4:
                return self.value(BOOL, (), 2)
        return comparison(self, BOOL, (), depth)

    def positions(self, dim, shape, depth):
        """Indices into an axis, with repeats and sometimes negative."""
        numbers, extent = (
            self.value(self.pick(I64, I64, np.dtype("i4")), shape, depth),
            self.extent(dim),
        )
        if self.risky and self.chance(0.4):
            return self.pick(numbers, f"({numbers} // 2)")
        return f"({numbers} % {extent}{f' - {extent}' if self.chance(0.15) else ''})"

    def call(self, name, operand, *args):
        """As a function or as a method."""
        if self.chance(0.5):
            return f"{operand}.{name}({', '.join(args)})"
        return f"np.{name}({', '.join([operand, *args])})"

    def axis(self, axis, rank):
        return f"axis={axis - rank if self.chance(0.3) else axis}"

    def summed(self, dtype):
        """A dtype whose sum has this one."""
        kinds = {I64: "bi", U64: "u"}.get(dtype)
        return self.dtype(kinds) if kinds else dtype if dtype.kind in "fc" else None


@rule(24, "iufc")
def arithmetic(g, dtype, shape, depth):
    left, right = g.pair(dtype, shape, depth)
    return f"({left} {g.pick('+', '+', '-', '*')} {right})"


@rule(2, "ifc")
def promotion(g, dtype, shape, depth):
    pairs = [(a, b) for a in DTYPES for b in DTYPES if dtype not in (a, b)]
    if pairs := [pair for pair in pairs if np.promote_types(*pair) == dtype]:
        left, right = (g.value(d, shape, depth) for d in g.rng.choice(pairs))
        return f"({left} {g.pick('+', '-', '*')} {right})"
    return None


@rule(4, "iuf")
def division(g, dtype, shape, depth):
    if dtype == F64 and g.chance(0.3):
        return f"({g.value(g.dtype('biu'), shape, depth)} {g.pick('/ 2', '* 0.5', '+ alpha')})"
    value = g.value(dtype, shape, depth)
    if dtype.kind == "f":
        return f"({value} {g.pick('/ 2', '/ (-0.5)', '// 2', '% 1.5', '% (-2)', '** 2', '** 3')})"
    divisor = g.pick("2", "3", "stride", None) or g.operand(dtype, shape, depth)
    return f"({value} {g.pick('//', '%')} {divisor})" if g.chance(0.85) else f"({value} ** 2)"


@rule(4, "biu")
def bits(g, dtype, shape, depth):
    if g.chance(0.35):
        value = g.value(dtype, shape, depth)
        shift = f"({value} {g.pick('<<', '>>')} {g.pick('1', '3', '7', 'stride')})"
        return f"(~{value})" if dtype == BOOL or g.chance(0.3) else shift
    left, right = g.pair(dtype, shape, depth)
    if dtype == BOOL and g.chance(0.3):
        return f"np.logical_{g.pick('and', 'or', 'xor')}({left}, {right})"
    return f"({left} {g.pick('&', '|', '^')} {right})"


@rule(30, "b")
def comparison(g, _, shape, depth):
    dtype = g.dtype()
    if dtype.kind == "f" and g.chance(0.1):
        return f"np.{g.pick('isnan', 'isfinite', 'isinf')}({g.value(dtype, shape, depth)})"
    left, right = g.pair(dtype, shape, depth)
    if dtype.kind in "iu" and g.chance(0.2):
        left, right = g.value(dtype, shape, depth), g.value(g.dtype("iuf"), shape, depth)
    ordered = ("<", "<=", ">", ">=") * (2 if dtype.kind != "c" else 0)
    return f"({left} {g.pick('==', '!=', *ordered)} {right})"


@rule(6, "iufc")
def unary(g, dtype, shape, depth):
    if dtype.kind == "f" and g.chance(0.15):
        return f"{g.value(C64 if dtype == F32 else C128, shape, depth)}.{g.pick('real', 'imag')}"
    names = {"c": ["np.conj"], "f": ["np.floor", "np.ceil", "np.rint", "np.trunc", "np.round"]}
    real = ["np.abs", "abs", "np.sign"] * (dtype.kind != "c")
    name = g.pick("-", "np.square", *real, *names.get(dtype.kind, []))
    value = g.value(dtype, shape, depth)
    return f"(-{value})" if name == "-" else f"{name}({value})"


@rule(5, "iuf")
def extremes(g, dtype, shape, depth):
    if g.chance(0.2):
        return f"np.clip({g.value(dtype, shape, depth)}, {g.pick('0', '1', 'None')}, 3)"
    if not shape and g.chance(0.5):
        return f"{g.pick('min', 'max')}({g.value(dtype, (), depth)}, {g.value(dtype, (), depth)})"
    name = g.pick("maximum", "maximum", "minimum", "minimum", "fmax", "fmin")
    return f"np.{name}({', '.join(g.pair(dtype, shape, depth))})"


@rule(5)
def choice(g, dtype, shape, depth):
    if not shape or g.chance(0.1):
        return (
            f"({g.value(dtype, shape, depth)} if {g.test(0)} else {g.value(dtype, shape, depth)})"
        )
    return (
        f"np.where({g.value(BOOL, shape, max(depth, 1))}, {', '.join(g.pair(dtype, shape, depth))})"
    )


@rule(5)
def conversion(g, dtype, shape, depth):
    kinds = "biufc" if dtype.kind in "bc" else "biuf" if dtype.kind in "if" else "biu"
    return f"{g.value(g.dtype(kinds), shape, depth)}.astype({spelled(dtype)})"


@rule(8, ranks=(0, 1, 2))
def reduction(g, dtype, shape, depth):
    options = [(name, dtype) for name in (("any", "all") if dtype == BOOL else ("max", "min"))]
    options *= dtype.kind != "c"
    if (summed := g.summed(dtype)) is not None:
        options += [("sum", summed)] * 5 + [("prod", summed)]
    if dtype == I64:
        options += [(name, g.dtype("iuf")) for name in ("argmax", "argmin", "count_nonzero")]
    name, source = g.rng.choice(options)
    if not shape and g.chance(0.8):
        inner, args = g.shape(), []
    elif len(shape) == 1 and "arg" not in name and g.chance(0.2):
        inner, args = (g.dim(), *shape, g.dim()), ["axis=(0, 2)"]
    else:
        axis = g.rng.randint(0, len(shape))
        inner, args = _inserted(shape, axis, g.dim()), [g.axis(axis, len(shape) + 1)]
    if name in ("max", "min") and g.chance(0.3):
        args.append("initial=1")
    value = g.value(source, inner, depth)
    if name == "count_nonzero":
        return f"np.int64(np.count_nonzero({value}))" if not shape else None
    return g.call(name, value, *args)


@rule(2, "iuf", ranks=(1, 2, 3))
def normalisation(g, dtype, shape, depth):
    name = g.pick("max", "min", "sum") if g.summed(dtype) is not None else "max"
    value, axis = g.value(dtype, shape, depth), g.rng.randrange(len(shape))
    return f"({value} - {g.call(name, value, g.axis(axis, len(shape)), 'keepdims=True')})"


@rule(6, "iufc")
def product(g, dtype, shape, depth):
    inner = g.dim()
    if len(shape) == 2 and g.chance(0.2):
        left, right = (g.value(dtype, (dim,), depth) for dim in shape)
        return f"np.{g.pick('outer', 'outer', 'add.outer')}({left}, {right})"
    split = g.rng.randint(0, 1) if len(shape) == 1 else max(len(shape) - 1, 0)
    batch = shape[:1] if len(shape) == 3 and g.chance(0.5) else ()
    left = g.value(dtype, (*shape[:split], inner), depth)
    right = g.value(dtype, (*batch, inner, *shape[split:]), depth)
    if g.chance(0.15):
        out = "bij"[3 - len(shape) :]
        return (
            f"np.einsum('{out[:split]}x,{'b' * len(batch)}x{out[split:]}->{out}', {left}, {right})"
        )
    return f"({left} @ {right})" if batch or g.chance(0.7) else f"np.dot({left}, {right})"


@rule(3, ranks=(1, 2, 3))
def rearrangement(g, dtype, shape, depth):
    value, number = g.value(dtype, shape, depth), g.rng.randrange(len(shape))
    axis = g.axis(number, len(shape))
    before = ":, " * number
    options = [f"{value}.copy()", f"np.flip({value}, {axis})", f"{value}[{before}::-1]"]
    options += [f"np.roll({value}, {g.pick('1', '-2', 'k')}, {axis})", f"np.roll({value}, k)"]
    if "(" not in value:
        options.append(f"np.concatenate(({value}[{before}k:], {value}[{before}:k]), {axis})")
    mode = g.pick("constant", "edge", "wrap", "reflect")
    options.append(
        f"np.pad({value}, 1, mode='{mode}')[{', '.join(g.pick(':-2', '2:') for _ in shape)}]"
    )
    if dtype.kind != "c":
        options += [f"np.sort({value}, {axis})", f"np.maximum.accumulate({value}, {axis})"]
    if g.summed(dtype) is not None:
        options += [g.call("cumsum", value, axis)] * 3
    if len(shape) == 2:
        options += [f"np.{name}({value}, {g.pick('0', '1', 'k')})" for name in ("triu", "tril")]
    return g.rng.choice(options)


@rule(3, ranks=(1, 2, 3))
def reshaping(g, dtype, shape, depth):
    other = tuple(g.rng.sample(shape, len(shape)))
    value = g.value(dtype, other, depth)
    if len(shape) == 2 and g.chance(0.25):
        return f"{g.value(dtype, shape[::-1], depth)}.{g.pick('T', 'swapaxes(0, 1)')}"
    if g.chance(0.5):
        value = f"{value}.{g.pick('ravel()', 'flatten()', 'reshape(-1)')}{g.pick('', '[::-1]')}"
    return g.call("reshape", value, g.extents(shape))


@rule(3, ranks=(1, 2, 3))
def slicing(g, dtype, shape, depth):
    """A slice of a computed array."""
    if dtype != BOOL and (longer := g.longer(shape[-1])) and g.chance(0.3):
        return f"np.diff({g.value(dtype, (*shape[:-1], longer), depth)})"
    slices = [g.slice(dim.whole, dim) for dim in shape]
    whole = tuple(dim.whole for dim in shape)
    return f"{g.value(dtype, whole, max(depth, 1))}[{', '.join(slices)}]"


@rule(3)
def gather(g, dtype, shape, depth):
    dim = g.dim()
    if not shape or g.chance(0.4):
        return f"{g.value(dtype, (dim,), depth)}[{g.positions(dim, shape, depth)}]"
    if len(shape) == 1 and g.chance(0.4):
        other = g.dim()
        rows, columns = g.positions(dim, shape, 0), g.positions(other, shape, 0)
        return f"{g.value(dtype, (dim, other), depth)}[{rows}, {columns}]"
    axis = g.rng.randrange(len(shape))
    source = g.value(dtype, (*shape[:axis], dim, *shape[axis + 1 :]), depth)
    indices = g.positions(dim, shape[axis : axis + 1], depth)
    if g.chance(0.25):
        return f"np.take({source}, {indices}, axis={axis})"
    return f"{source}[{':, ' * axis}{indices}]"


@rule(2, "iufc", ranks=(0,))
def data_dependent(g, dtype, _, depth):
    """A sum over an array whose size the data, or an awkward formula, decides."""
    shape = g.shape((1, 1, 2))
    value, mask = g.value(dtype, shape, depth), g.value(BOOL, shape, 1)
    options = [f"{value}[{mask}]"] * 3 + [
        f"{value}[np.nonzero({mask})]",
        f"np.repeat({value}, 2)[1::3]",
    ]
    options += [
        f"np.tile({value}, 2)[k:]",
        f"np.stack(({value}, {g.view(dtype, shape)}), axis=-1)[1:]",
    ]
    options += [f"np.diag({value})[1:]", f"np.hstack(({value}, {g.view(dtype, shape)}))[::2]"]
    options += [f"np.unique({value})[1:]"] * (dtype.kind in "iu")
    return f"np.sum({g.rng.choice(options)}, dtype={spelled(dtype)})"


@rule(1, "i", ranks=(1,))
def ordering(g, dtype, shape, depth):
    if dtype != I64:
        return None
    source = g.dtype("iuf")
    value = g.value(source, shape, depth)
    match g.rng.randrange(3):
        case 0:
            return f"np.argsort({value}, kind='stable')"
        case 1:
            table = f"np.sort({g.view(source, (g.dim(),))})"
            return f"np.searchsorted({table}, {value}, side='{g.pick('left', 'right')}')"
    extent = g.extent(shape[0])
    return f"np.bincount({g.view(I64, (g.dim(),))} % {extent}, minlength={extent})"


@rule(3)
def creation(g, dtype, shape, depth):
    keyword = f"dtype={spelled(dtype)}"
    if not shape:
        return f"{spelled(dtype)}({g.weak(dtype.kind)})"
    extents = g.extents(shape)
    options = [f"np.{name}({extents}, {keyword})" for name in ("zeros", "zeros", "ones")]
    options += [f"np.full({extents}, {g.weak(dtype.kind)}, {keyword})"]
    options += [f"np.{g.pick('zeros', 'ones')}_like({g.view(dtype, shape)})"]
    if len(shape) == 1 and dtype != BOOL:
        options += [f"np.arange({g.extent(shape[0])}, {keyword})"] * 2
    if len(shape) == 1 and shape[0] == Dim(shape[0].base) and isinstance(shape[0].base, int):
        options += [
            f"np.array([{', '.join(g.value(dtype, (), depth) for _ in range(shape[0].base))}])"
        ] * 3
    if len(shape) == 2:
        options += [f"np.eye({g.extent(shape[0])}, {g.extent(shape[1])}, {keyword})"]
    return g.rng.choice(options)
