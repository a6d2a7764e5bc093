"""The DaCe sibling: one program for each precision, with a map for each independent nest."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ndport.translator.analyses.effects import CallGraph
from ndport.translator.analyses.nests import depends_on, perfect_nest
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import (
    BOOL,
    INT,
    Buffer,
    Cast,
    Const,
    DType,
    Expr,
    Load,
    Op,
    Select,
    Size,
    Var,
)
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Check,
    Failure,
    For,
    Let,
    Procedure,
    Program,
    Statement,
    Store,
)
from ndport.translator.ir.traverse import variables, walk
from ndport.translator.targets.common.breaks import called, indexed, listed
from ndport.translator.targets.common.expressions import Binding, Code, joined, truncation_type
from ndport.translator.targets.common.names import parameters
from ndport.translator.targets.common.survey import Error, Survey, mentions
from ndport.translator.targets.numba import text
from ndport.translator.targets.numba.definition import Definition
from ndport.translator.targets.numba.expressions import NumbaExpressions, new_support
from ndport.translator.targets.numba.file import imports, joined_parts
from ndport.translator.targets.numba.procedures import RULES, ProcedurePrinter
from ndport.translator.targets.numba.text import Lines
from ndport.translator.targets.python.compiled import (
    ElementExpressions,
    heading,
    passed_arguments,
    refuse,
)
from ndport.translator.targets.python.dace_legalise import (
    COMPARISONS,
    SizedAlloc,
    is_plain,
    is_shape,
    legal_body,
)

_HARNESS = """\
# HPCAgent-Bench says which precision it runs.
_harness = sys.modules.get("hpcagent_bench.frameworks.dace_framework")
{name} = {name}_fp32 if getattr(_harness, "dc_float", None) == dc.float32 else {name}_fp64"""
# What a tasklet takes from the libraries of C and C++, by the kind of the operands.
_REAL = "sqrt exp log sin cos tan sinh cosh tanh asin acos atan atan2 asinh acosh atanh exp2"
_REAL += " expm1 log2 log10 log1p cbrt hypot floor ceil trunc rint copysign nextafter fmod erf erfc"
_FUNCTIONS = {
    "f": {name: name for name in _REAL.split()} | {"abs": "fabs", "modulus": "hypot"},
    "c": {name: name for name in ("abs", "real", "imag", "conj", "exp", "log", "sqrt")},
    "i": {"abs": "llabs", "min": "min", "max": "max"},
    "u": {name: name for name in ("min", "max")},
}
_FUNCTIONS["f"] |= {name: name for name in ("tgamma", "lgamma")}
_SIGNS = {"quot": " // ", "rem": " % ", "shl": " << ", "shr": " >> "}
_SIGNS |= {"bitand": " & ", "bitor": " | ", "bitxor": " ^ "}


def _type(dtype: DType) -> str:
    return f"dc.{dtype.name}"


class _Expressions(ElementExpressions):
    """Outside tasklets: plain arithmetic on floats, and the algebra of subscripts."""

    def operation(self, value: Op) -> Code:
        match value.name:
            case "floordiv" | "mod":  # in a shape, which is never negative
                value = replace(value, name="quot" if value.name == "floordiv" else "rem")
            case "abs":
                return self.call("np.abs", *value.args)
        return super().operation(value)

    def select(self, value: Select) -> Code:
        refuse(self.survey.program.place, "DaCe", "a shape that a condition chooses")


class _Tasklet(NumbaExpressions):
    """DaCe turns it into C++ word for word. Its elements and variables come through connectors."""

    connect: Callable[[Var | Load], str]

    def variable(self, var: Var) -> Code:
        return Code(self.connect(var))

    def element(self, element: Load) -> str:
        return self.connect(element)

    def _converted(self, code: Code, dtype: DType) -> Code:
        return Code(called(f"dace.{'bool_' if dtype == BOOL else dtype.name}", code.text))

    def cast(self, value: Expr, dtype: DType) -> Code:
        is_truncated = value.dtype.kind == "f" and dtype.kind in "iu"
        if is_truncated and (via := truncation_type(dtype)) != dtype:
            value = Cast(value, via)
        return self._converted(self.code(value), dtype)

    def constant(self, value: Const) -> Code:
        number, dtype = value.value, value.dtype
        if isinstance(number, complex):
            parts = (ops.const(x, ops.real_dtype(dtype)) for x in (number.real, number.imag))
            return self.call(f"dace.{dtype.name}", *parts)
        if isinstance(number, float) and not math.isfinite(number):  # it takes `np.inf` for a type
            huge = "1e308 * 1e308"  # and it respells 1e999 as `inf`
            word = f"{huge} * 0.0" if math.isnan(number) else "-" * (number < 0) + huge
            return self._converted(Code(word), dtype)
        code = super().constant(value)
        is_large = dtype == INT and abs(number) > 2**30
        return self._converted(code, dtype) if is_large else code

    def operation(self, value: Op) -> Code:
        name, args, dtype, kind = value.name, value.args, value.dtype, value.args[0].dtype.kind
        if name in (*COMPARISONS, "and", "or", "not", "opaque"):
            return super().operation(value)
        if name in ("add", "sub", "mul", "div", "neg"):
            code = self.arithmetic(value)
        elif name in _SIGNS or name == "invert":
            texts = [self._wide(each).at(Binding.ATOM) for each in args]
            code = joined(_SIGNS.get(name, ""), Binding.BITS, *texts)
            code = Code(f"~{code.text}", Binding.PREFIX) if name == "invert" else code
        elif name == "pow" and kind == "f":
            code = joined(" ** ", Binding.PREFIX, *(self.operand(x, Binding.ATOM) for x in args))
            return self._converted(code, dtype)
        elif name == "complex":
            return self.call(f"dace.{dtype.name}", *args)
        elif name in _FUNCTIONS[kind]:
            function = _FUNCTIONS[kind][name] + "f" * (dtype == "f4" and kind == "f")
            code = Code(called(function, *(self._wide(each).text for each in args)))
        else:
            refuse(self.survey.program.place, "DaCe", f"`{name}` of {args[0].dtype.name}")
        return self._converted(code, dtype) if dtype.kind in "iu" and dtype.itemsize < 8 else code

    def _wide(self, value: Expr) -> Code:
        """To C++ a small literal is an `int`."""
        code = self.code(value)
        is_small = value.dtype == INT and isinstance(value, Const | Select | Size)
        return self._converted(code, INT) if is_small else code


class _Program(ProcedurePrinter):
    expressions_class = _Expressions
    rules = replace(RULES, reserved=RULES.reserved | {"dc", "dace", "sys"})

    def program(self, definition: Definition, name: str) -> tuple[list[str], Lines]:
        """The symbols, and the function. Its entry calls nothing."""
        program = self.survey.program
        entry, signature = program.entry, program.signature
        passed = [each.name for each in passed_arguments(definition, program, "DaCe")]
        self.enter(entry)
        self._name_apart()
        own: dict[str, Var | Buffer] = {each.name: each for each in parameters(entry)}
        for each in own.keys() & passed:
            if self.names[own[each]] != each:
                refuse(program.place, "DaCe", f"a parameter named `{each}`")
        used = {symbol for each in walk(entry.body) for symbol in mentions(each)}
        used.update(*(variables(extent) for each in entry.buffers for extent in each.shape))
        sizes_used = [x for x in entry.scalars if x.dtype == INT and x in used]
        self._known, self._connectors = _symbols(entry), dict[tuple[str, int], str]()
        annotated = [
            f"{each}: {self._annotation(own[each]) if each in own else _type(INT)}"
            for each in passed
            if own.get(each) not in sizes_used
        ]
        made = [each for each in entry.buffers if each.name not in passed]
        results = [self.names[own[each]] for each in signature.results if each] * bool(made)
        self._ending = f"return {', '.join(results)}".rstrip()
        self._depth = 1
        opening = [
            line.replace("np.empty", "np.zeros")
            for x in made
            for line in self._allocation(x, x.shape)
        ]
        body = opening + self.statements(entry.body) + [self._ending] * bool(results)
        head = text.bracketed(f"def {name}(", listed(*annotated), "):", 0)
        lines = ["@dc.program", *head, *text.indented(text.docstring(entry.doc) + body)]
        return [self.names[each] for each in sizes_used], lines

    def _name_apart(self) -> None:
        """A name that a map shared with earlier code would be one variable for all its threads."""
        statements = list(walk(self._procedure.body))
        seen = {self.names[each.var] for each in statements if isinstance(each, For)}
        for each in statements:
            if isinstance(each, Let):
                if (name := self.names[each.var]) in seen:
                    name = self.names[each.var] = self._namespace.fresh(name)
                seen.add(name)

    def _annotation(self, symbol: Var | Buffer) -> str:
        kind = _type(symbol.dtype)
        return kind if isinstance(symbol, Var) else indexed(kind, *map(self.text, symbol.shape))

    def _return(self) -> str:
        return self._ending

    def _statement(self, statement: Statement) -> Lines:
        match statement:
            case SizedAlloc(buffer, extents=extents):
                if not all(is_shape(each, self._known) for each in extents):
                    what = f"the array `{self.names[buffer]}`, whose shape the run decides"
                    refuse(self.survey.program.place, "DaCe", what)
                return self._allocation(buffer, extents)
            case Let(var, value) if value and not is_plain(value):
                return super()._statement(Let(var, None)) + self._tasklet(var, value)
            case Assign(target, value) | Store(target, value) if not is_plain(value):
                return self._tasklet(target, value)
        return super()._statement(statement)

    def _tasklet(self, target: Var | Load, value: Expr) -> Lines:
        inputs: dict[Var | Load, str] = {}

        def connector(place: Var | Load, ending: str) -> str:
            stem = self.names[place if isinstance(place, Var) else place.buffer] + ending
            key = stem, sum(name.startswith(stem) for name in inputs.values())
            if key not in self._connectors:
                self._connectors[key] = self._namespace.fresh(stem)
            return self._connectors[key]

        def connect(place: Var | Load) -> str:
            if place in self._known:
                return self.text(place)
            return inputs.get(place) or inputs.setdefault(place, connector(place, "_in"))

        printer = _Tasklet(self.survey, self.support)
        printer.connect = connect
        code, output = printer.text(value), connector(target, "_out")
        lines = [f"{name} << {self.text(place)}" for place, name in inputs.items()]
        lines.append(f"{output} >> {self.text(target)}")
        lines += text.statement(f"{output} = ", code, "", self._depth + 1)
        return ["with dc.tasklet(dc.Language.Python):", *text.indented(lines)]

    def _update(self, target: Var | Load, value: Expr) -> tuple[str, str]:
        """In a map, DaCe makes `+=` an atomic operation."""
        return "=", self.text(value)

    def _allocation(self, buffer: Buffer, shape: tuple[Expr, ...]) -> Lines:
        extents = text.tuple_of(list(map(self.text, shape)) or ["1"])
        arguments = listed(extents, f"dtype={self.expressions.type_name(buffer.dtype)}")
        return self._applied(f"{self.names[buffer]} = np.empty", arguments)

    def _for(self, loop: For) -> Lines:
        if not self._is_map(loop):
            return super()._for(loop)
        nest = [loop]
        for inner in perfect_nest(loop)[1:]:
            if (
                not self._is_map(inner)
                or inner.comments
                or depends_on(inner, (x.var for x in nest))
            ):
                break
            nest.append(inner)
        names = ", ".join(self.names[each.var] for each in nest)
        ranges = listed(*(f"{self.text(each.start)}:{self.text(each.stop)}" for each in nest))
        head = text.bracketed(f"for {names} in dc.map[", ranges, "]:", self._depth)
        return head + self._suite(nest[-1].body)

    def _is_map(self, loop: For) -> bool:
        is_plain = not any(isinstance(each, Check | Alloc) for each in walk(loop.body))
        is_free = loop.schedule.independent and not loop.schedule.reductions
        is_symbolic = variables(loop.start) | variables(loop.stop) <= self._known
        return is_plain and is_free and is_symbolic and loop.step == sizes.ONE

    def _raise(self, failure: Failure) -> Lines:
        """DaCe has no exceptions, and takes each word in a tasklet's string for a symbol."""
        word = re.sub(r"\W", "_", f"{failure.exception}_at_line_{failure.place.line}", flags=re.A)
        return [
            *text.comments([Error.of(failure).message], self._depth),
            "with dc.tasklet(dc.Language.CPP, side_effects=True):",
            f"""    r'fputs("{word}\\012", stderr); abort();'""",
        ]


def _symbols(entry: Procedure) -> frozenset[Var]:
    counters = (each.var for each in walk(entry.body) if isinstance(each, For))
    return frozenset((*(each for each in entry.scalars if each.dtype == INT), *counters))


def require_fixed_memory(program: Program) -> None:
    """Raises `Refusal` before the work of inlining."""
    for each in (x for procedure in program.procedures for x in walk(procedure.body)):
        if isinstance(each, Alloc) and each.buffer.growable:
            refuse(
                each.origins[-1] if each.origins else program.place, "DaCe", "an array that grows"
            )
    if CallGraph(program.procedures).recursive:
        refuse(program.place, "DaCe", "recursion")


def dace_file(definition: Definition, programs: Sequence[Program]) -> str:
    """Each program is a legalised entry that calls nothing."""
    by_precision = {each.signature.precision: each for each in reversed(programs)}
    declared: dict[str, None] = {}
    parts: list[Lines] = []
    for precision, program in sorted(by_precision.items(), reverse=True):
        entry, ending = program.entry, f"_{precision}" * (len(by_precision) > 1)
        entry = replace(entry, body=legal_body(entry.body, _symbols(entry)))
        survey = Survey(replace(program, entry=entry))
        tables = (f"_table{ending}_{number}" for number in range(1, len(survey.tables) + 2))
        printer = _Program(survey, new_support(), lambda _: next(tables, "_unused"))  # noqa: B023
        names, function = printer.program(definition, definition.name + ending)
        declared |= dict.fromkeys(names)
        parts += [*printer.tables(), function]
    choice = _HARNESS.format(name=definition.name).splitlines() * (len(by_precision) > 1)
    lines = imports("\n".join(line for part in parts for line in part))
    lines.insert(lines.index("import numpy as np"), "import dace as dc")
    lines[:0] = ["import sys", *[""] * (lines[0] == "import dace as dc")] * bool(choice)
    made = [f'{name} = dc.symbol("{name}", dc.int64)' for name in declared]
    opening = [*heading(programs[0]), *lines, *[""] * bool(made), *made]
    return joined_parts(programs[0], opening, *parts, choice)
