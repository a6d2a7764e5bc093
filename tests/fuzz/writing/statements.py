"""Random statements, each as a list of lines."""

import re
from contextlib import contextmanager

from tests.fuzz.kernels import SCALARS
from tests.fuzz.reference import ROUGH
from tests.fuzz.writing.expressions import Expressions
from tests.fuzz.writing.scope import BOOL, F32, F64, I64, Dim, Variable

_SMOOTH = ["np.exp({} / 8)", "np.tanh({})", "np.sin({})", "np.cos({})", "({} / 3)"]
_SMOOTH_REAL = [
    "np.sqrt(np.abs({}))",
    "np.log1p(np.abs({}))",
    "np.arctan({})",
    "(1 / (1 + {} ** 2))",
]
_SMOOTH_REAL += ["(np.abs({}) ** 1.5)", "np.hypot({}, 2)", "np.cbrt({})"]


def indented(lines):
    return [f"    {line}" for line in lines]


class Statements(Expressions):
    def __init__(self, rng):
        super().__init__(rng)
        self.helpers: list[str] = []
        self.nesting = 0
        self.may_leave = False  # whether `break` and `continue` have a loop

    def statement(self):
        simple = [self.define] * 6 + [self.store] * 6 + [self.update] * 5 + [self.rebind] * 3
        simple += [self.alias, self.swap, self.masked, self.scatter, self.with_out, self.count_up]
        simple += [self.rough, self.compact] * (not self.nesting) + [
            self.leave
        ] * 3 * self.may_leave
        simple += [self.fail, self.python_float] * 2 * self.risky
        compound = [self.loop] * 4 + [self.branch] * 2 + [self.accumulate] * 2
        compound += [self.repeat, self.helper, self.helper, self.iterate]
        compound += [self.nest] * 5 + [self.window, self.steps] * 2 if not self.nesting else []
        nest = self.chance((0.4, 0.3, 0.1, 0)[self.nesting])
        return self.rng.choice(compound if nest else simple)() or self.store()

    def depth(self):
        return self.pick(0, 1, 1, 1, 2, 2, 3) if not self.nesting else self.pick(0, 1, 1, 2)

    def any_shape(self):
        return () if self.chance(0.6 if self.loops else 0.15) else self.shape()

    @contextmanager
    def nested(self, counter=None, may_leave=None):
        saved = self.locals, self.loops, self.integers, self.may_leave
        self.locals, self.integers = list(self.locals), list(self.integers)
        self.loops = self.loops + ([counter] if counter else [])
        self.may_leave = self.may_leave if may_leave is None else may_leave
        self.nesting += 1
        yield
        self.nesting -= 1
        self.locals, self.loops, self.integers, self.may_leave = saved

    def block(self):
        outer = len(self.locals)
        lines = [line for _ in range(self.pick(1, 1, 2, 2, 3)) for line in self.statement()]
        return lines + [line for v in self.locals[outer:] if not v.read for line in self.publish(v)]

    def publish(self, variable):
        """Makes a variable visible to the comparison."""
        shape = variable.shape or (Dim(1),)
        target = self.fit(self.argument(variable.dtype, shape, "out"), shape)
        target = self.assignable(target) if variable.shape else f"{target.partition('[')[0]}[0]"
        return [f"{target} {'+=' if self.nesting else '='} {variable.name}"]

    def assignable(self, view):
        return view if view.endswith("]") else f"{view}[{self.pick(':', '...')}]"

    def local(self, dtype, shape):
        self.locals.append(Variable(self.name("x" if shape else "s"), dtype, shape))
        return self.locals[-1].name

    def place(self, dtype, shape):
        """Somewhere to store to."""
        view = self.view(dtype, shape)
        return self.assignable(view) if shape else view

    def define(self):
        dtype, shape = self.dtype(), self.any_shape()
        value = self.value(dtype, shape, self.depth() + 1)
        return [f"{self.local(dtype, shape)} = {value}"]

    def alias(self):
        dtype, shape = self.dtype(), self.shape()
        view = self.view(dtype, shape)
        return [f"{self.local(dtype, shape)} = {view}"]

    def store(self):
        dtype, shape = self.dtype(), self.any_shape()
        target = self.place(dtype, shape)
        source = self.dtype("biuf") if "[" in target and self.chance(0.15) else dtype
        return [f"{target} = {self.broadcast(source, shape, self.depth())}"]

    def update(self):
        dtype, shape = self.dtype(), self.any_shape()
        target = self.view(dtype, shape)
        target = target if target.isidentifier() else self.assignable(target)
        operators = {"b": "|&^", "i": "++-*^%", "u": "++-*|&"}.get(dtype.kind, "+++--*")
        return [
            f"{target} {self.rng.choice(operators)}= {self.operand(dtype, shape, self.depth())}"
        ]

    def rebind(self):
        variables = self.locals + self.arguments * self.chance(0.2)
        if not variables:
            return None
        v = self.rng.choice(variables)
        value = self.value(v.dtype, v.shape, max(self.depth(), 1))
        if v.dtype != BOOL and self.chance(0.6):
            value = f"{v.name} {self.pick('+', '-')} {value}"
        v.read = False
        return [f"{v.name} = {value}"]

    def swap(self):
        twins = [
            (a.name, b.name)
            for group in (self.locals, self.arguments)
            for a in group
            for b in group
            if a is not b and (a.dtype, a.shape) == (b.dtype, b.shape)
        ]
        dtype, shape = self.dtype(), self.any_shape()
        a, b = self.rng.choice(twins) if twins else (self.place(dtype, shape) for _ in "ab")
        return [f"{a}, {b} = {b}, {a}"]

    def masked(self):
        dtype, shape = self.dtype("iufc"), self.shape()
        target, mask = self.view(dtype, shape), self.value(BOOL, shape, 1)
        lines = []
        if self.chance(0.5):
            lines = [f"{(name := self.local(BOOL, shape))} = {mask}"]
            mask = name
        source = (
            f"{self.value(dtype, shape, 1)}[{mask}]" if self.chance(0.5) else self.weak(dtype.kind)
        )
        return [*lines, f"{target}[{mask}] {self.pick('=', '=', '+=', '*=')} {source}"]

    def compact(self):
        dtype, shape = self.dtype(), self.shape((1,))
        kept, out = self.name("kept"), self.argument(dtype, shape, "out").name
        value = f"{self.value(dtype, shape, 1)}[{self.value(BOOL, shape, 1)}]"
        return [
            f"{kept} = {value}",
            f"{out}[:{self.pick(f'len({kept})', f'{kept}.size')}] = {kept}",
        ]

    def scatter(self):
        dtype, (dim, *rest), index = self.dtype("iufc"), self.shape((1, 1, 2)), self.shape((1,))
        target, indices = self.view(dtype, (dim, *rest)), self.positions(dim, index, 1)
        value = self.broadcast(dtype, (*index, *rest), 1)
        if self.chance(0.4):
            name = "add" if dtype.kind == "c" else self.pick("add", "add", "maximum", "subtract")
            return [f"np.{name}.at({target}, {indices}, {value})"]
        return [f"{target}[{indices}] {self.pick('=', '+=')} {value}"]

    def with_out(self):
        dtype, shape = self.dtype("iufc"), self.shape()
        args = [*self.pair(dtype, shape, 1), f"out={self.view(dtype, shape)}"]
        args += [f"where={self.value(BOOL, shape, 1)}"] if self.chance(0.4) else []
        return [f"np.{self.pick('add', 'subtract', 'multiply')}({', '.join(args)})"]

    def count_up(self):
        if self.integers and self.chance(0.6):
            return [
                f"{self.rng.choice(self.integers)} {self.pick('+=', '-=', '=')} {self.integer()}"
            ]
        value = (
            self.integer(2) if self.chance(0.7) else f"int({self.value(self.dtype('if'), (), 1)})"
        )
        self.integers.append(self.name("n"))
        return [f"{self.integers[-1]} = {value}"]

    def rough(self):
        """Functions that round, on the way to an array that is compared with a tolerance."""
        dtype, shape = self.dtype("fc"), self.shape((1, 2), cut=False)
        inner = (*shape, self.dim()) if self.chance(0.5) else shape
        value = self.value(dtype, inner, 1)
        exact = self.name("x")
        forms = _SMOOTH if dtype.kind == "c" else _SMOOTH + _SMOOTH_REAL
        text = self.rng.choice(forms).format(exact)
        if inner != shape:
            name = self.pick("mean", "mean", "sum", "var", "std", "linalg.norm")
            text = f"np.{name}({text}, axis=-1)"
        target = self.fit(self.argument(dtype, shape, ROUGH), shape)
        return [f"{exact} = {value}", f"{self.assignable(target)} = {text}"]

    def fail(self):
        if self.chance(0.3):
            return [f"assert {self.test()}"]
        error = self.pick("ValueError", "RuntimeError", "IndexError", "ZeroDivisionError")
        return [f"if {self.test()}:", f"    raise {error}('stop')"]

    def python_float(self):
        """What raises for Python's floats, and not for NumPy's."""
        x, y = (self.pick("alpha", f"float({self.value(self.dtype('if'), (), 1)})") for _ in "xy")
        value = self.pick(
            f"{x} * 15 / {y}",
            f"{x} // {y}",
            f"{x} % {y}",
            f"{x} / k",
            f"math.sqrt({x} * abs({y}) * abs({x} * {y}))",
            f"math.fmod({x}, {y})",
            f"float(math.floor({x}))",
        )
        return [f"{self.local(F64, ())} = np.float64({value})"]

    def leave(self):
        return [f"if {self.test()}:", f"    {self.pick('break', 'continue')}"]

    def header(self):
        """A `for` line, and its counter with an extent that it stays below."""
        i, dim = self.name("i"), self.dim(cut=False)
        stop = f"{dim.base} - {dim.drop}" if dim.drop else dim.text
        ranges = [stop] * 6 + [f"1, {stop}", f"{stop} - 1, -1, -1", f"0, {stop}, 2"]
        ranges += [f"{stop} - 1, 0, -2", f"1, {stop}, stride"]
        for outer, bound in self.loops:
            ranges += [f"{outer}, {stop}", f"{outer} + 1, {stop}"] + [outer] * 2 * (bound == dim)
        return f"for {i} in range({self.rng.choice(ranges)}):", (i, dim)

    def loop(self):
        header, counter = self.header()
        with self.nested(counter, may_leave=True):
            lines = [header, *indented(self.block())]
        if "break" in "".join(lines) and self.chance(0.3):
            with self.nested():
                lines += ["else:", *indented(self.block())]
        return lines

    def steps(self):
        """A time loop of stencils and edges: what gets chained and skewed."""
        shape = tuple(Dim(self.pick("N", "N", "M")) for _ in range(self.pick(2, 2, 3)))
        dtype = self.dtype("if")
        grids = [self.argument(dtype, shape).name for _ in range(self.pick(1, 2, 2, 3))]

        def update():
            cuts = [Dim(dim.base, self.pick(0, 1, 2)) for dim in shape]
            edge = self.pick(0, 0, 1) if self.chance(0.3) else None

            def part():
                indices = [self.slice(*pair) for pair in zip(shape, cuts, strict=True)]
                if edge is not None:
                    indices[edge] = self.pick("0", "0", "1", "-1", "-1", "-2")
                return f"{self.rng.choice(grids)}[{', '.join(indices)}]"

            return f"{part()} {self.pick('=', '+=')} {part()} - {self.pick(part(), part(), 't')}"

        return [
            f"for t in range({self.pick('k', 'k + 3', '1, 7')}):",
            *indented(update() for _ in range(self.pick(1, 2, 2, 3, 4))),
        ]

    def nest(self):
        """Loops with little between them: what gets interchanged, fused and threaded."""
        dtype = self.dtype("if")

        def element():
            terms = f" {self.pick('+', '-', '*')} ".join(
                self.view(dtype, ()) for _ in range(self.pick(1, 2, 2, 3))
            )
            line = f"{self.view(dtype, ())} {self.pick('=', '+=', '+=')} {terms}"
            return [f"if {self.test(0)}:", f"    {line}"] if self.chance(0.15) else [line]

        def level(depth):
            header, counter = self.header()
            with self.nested(counter):
                if depth == 1:
                    body = [line for _ in range(self.pick(1, 1, 2)) for line in element()]
                else:
                    before, after = (element() if self.chance(0.2) else [] for _ in range(2))
                    body = before + level(depth - 1) + after
            return [header, *indented(body)]

        return [line for _ in range(self.pick(1, 1, 2)) for line in level(self.pick(1, 2, 2, 3))]

    def window(self):
        """A convolution: as a sum for each point, as slices for each tap, or transposed."""
        dtype, taps = self.dtype("if"), self.pick("2", "3", "K")
        length, inner, outer = self.pick("N", "M"), self.dim(cut=False), self.dim(cut=False)
        step, pad = self.pick("1", "2", "stride"), self.pick(0, 0, 1)
        x = self.argument(dtype, (inner, Dim(length))).name
        w = self.argument(dtype, (outer, inner, Dim(taps if taps == "K" else int(taps)))).name
        y = self.argument(dtype, (outer, Dim(length))).name
        n, o, p, c, t, total = map(self.name, ("n", "i", "i", "i", "i", "total"))
        lines = [f"{n} = max(({length} - {taps}) // {step} + 1, 0)"]
        ranges = {o: outer.text, p: n, c: inner.text, t: taps}
        at = f"{p} * {step} + {t}{' - 1' * pad}"
        guard = [f"if 0 <= {at} < {length}:"] * pad

        def nested(counters, *statement):
            heads = [f"for {i} in range({ranges[i]}):" for i in counters] + list(statement)
            return ["    " * depth + line for depth, line in enumerate(heads)]

        weight = f"{w}[{o}, {c}, {t}]"
        match self.rng.randrange(4):
            case 0:
                body = [f"{total} = np.{dtype.name}(0)"]
                body += nested((c, t), *guard, f"{total} += {x}[{c}, {at}] * {weight}")
                body += [f"{y}[{o}, {p}] = {total}"]
                return lines + nested((o, p)) + indented(indented(body))
            case 1:
                taken = f"{x}[:{inner.text}, {t}:{t} + {n} * {step}:{step}][:, :{n}]"
                tap = f"{w}[:{outer.text}, :{inner.text}, {t}]"
                return lines + nested((t,), f"{y}[:{outer.text}, :{n}] += {tap} @ {taken}")
        forward = f"{y}[{o}, {p}] += {x}[{c}, {at}] * {weight}"
        backward = f"{x}[{c}, {at}] += {y}[{o}, {p}] * {weight}"
        return lines + nested(
            self.rng.sample([o, p, c, t], 4), *guard, self.pick(forward, backward)
        )

    def iterate(self):
        dtype, (dim, *rest) = self.dtype(), self.shape((1, 2), cut=False)
        source, i = self.value(dtype, (dim, *rest), 1), self.name("i")
        with self.nested((i, dim), may_leave=True):
            item = self.local(dtype, tuple(rest))
            return [f"for {i}, {item} in enumerate({source}):", *indented(self.block())]

    def accumulate(self):
        dtype = self.dtype("iufc")
        shape = () if self.chance(0.7) else self.shape()
        python = {F64: "0.0", F32: "0.0", I64: "0"}.get(dtype) if not shape else None
        start = python if python and self.chance(0.7) else self.value(dtype, shape, 1)
        header, counter = self.header()
        total = self.name("total")
        with self.nested(counter, may_leave=True):
            lines = self.statement() if self.chance(0.3) else []
            term = self.value(dtype, shape, 2)
            forms = [f"{total} += {term}"] * 2 + [
                f"{total} = {total} - {term}",
                f"{total} = {term}",
            ]
            if dtype.kind != "c":
                forms.append(f"{total} = {'np.maximum' if shape else 'max'}({total}, {term})")
            step = [self.rng.choice(forms)]
            lines += [f"if {self.test()}:", *indented(step)] if self.chance(0.3) else step
        result = self.local(dtype, shape)
        final = total if start != python else f"np.{dtype.name}({total})"
        return [f"{total} = {start}", header, *indented(lines), f"{result} = {final}"]

    def repeat(self):
        trips = self.name("trips")
        test = f"{trips} < {self.pick('3', 'k', 'N')}"
        test += f" and {self.test()}" if self.chance(0.5) else ""
        with self.nested((trips, Dim(0)), may_leave=True):
            return [f"{trips} = 0", f"while {test}:", f"    {trips} += 1", *indented(self.block())]

    def branch(self):
        keywords = self.pick(["if"], ["if", "else"], ["if", "else"], ["if", "elif", "else"])
        joins = "else" in keywords and self.chance(0.4)
        dtype, shape, name, lines = self.dtype(), self.any_shape(), self.name("joined"), []
        for keyword in keywords:
            lines.append("else:" if keyword == "else" else f"{keyword} {self.test()}:")
            with self.nested():
                body = self.block() if not joins or self.chance(0.3) else []
                body += [f"{name} = {self.value(dtype, shape, 2)}"] if joins else []
            lines += indented(body)
        if joins:
            self.locals.append(Variable(name, dtype, shape))
        return lines

    def helper(self):
        """A function of one value of its own, and of whatever else its body turns out to use."""
        name, dtype, shape = self.name("helper"), self.dtype(), self.any_shape()
        given, result = (self.dtype(), self.shape()), self.chance(0.75)
        actuals = [self.value(*given, 1) for _ in range(self.pick(1, 1, 2))]
        outer = [
            *SCALARS,
            *(v.name for v in self.locals),
            *self.integers,
            *(i for i, _ in self.loops),
        ]
        with self.nested(may_leave=False):
            parameter = self.local(*given)
            body = self.block()
            for _ in range(self.pick(0, 1, 1)):
                header, counter = self.header() if self.chance(0.4) else (None, None)
                with self.nested(counter):
                    value = f" {self.value(dtype, shape, 1)}" if result else ""
                    early = [f"if {self.test()}:", f"    return{value}"]
                body += [header, *indented(early)] if header else early
            body += [f"return {self.value(dtype, shape, 2)}"] if result else self.store()
        words = set(re.findall(r"\w+", "\n".join(body)))
        shared = [word for word in (*self.arrays, *outer) if word in words]
        self.helpers += [f"def {name}({', '.join([parameter, *shared])}):", *indented(body), "", ""]
        calls = [f"{name}({', '.join([actual, *shared])})" for actual in actuals]
        return [f"{self.local(dtype, shape)} = {call}" for call in calls] if result else calls
