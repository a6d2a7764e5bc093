"""Reads the text that `ir.dump` writes, as far as the passes' examples need it.

As in the dump, `t` and `tmp` are a variable and a buffer that the user did not name, and `x'1` is
a second `x`. Arithmetic on int64 is read as a size.
"""

import ast
import re
from functools import reduce
from pathlib import Path

import numpy as np

from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    Buffer,
    Const,
    Load,
    LongSum,
    Var,
)
from ndport.translator.result_forms import Returns
from ndport.translator.signature import Argument, Signature

PLACE = Place(Path("example.py"), 1)
_PRIME = "__"  # stands for `'`, so that Python's parser takes the names
_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.USub: "neg",
    ast.Not: "not",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.And: "and",
    ast.Or: "or",
}
_ON_SIZES = {
    **{name: getattr(sizes, name) for name in ("add", "sub", "mul", "neg", "floordiv", "mod")},
    "min": sizes.minimum,
    "max": sizes.maximum,
}
_LITERALS = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}
_DECLARATION = r"(\w+)(?:: (\w+))?(?:\[([^]]*)\])?"


def program(parameters, text, name="kernel", preset=None):
    """An entry that calls one procedure, whose body is `text`.

    `parameters` reads like `a[n, m], index: int64[n], x`. The dtype is float64 unless one is
    given, and the names in shapes are int64 scalars.
    """
    reader, outer = _Reader(), _Reader()
    buffers, scalars = reader.parameters(parameters)
    lines = re.sub(r"'(\d)", rf"{_PRIME}\1", text).splitlines()
    procedure = ir.Procedure(name, buffers, scalars, reader.body(lines))
    buffers, scalars = outer.parameters(parameters)
    entry = ir.Procedure("entry", buffers, scalars, (ir.Call(name, buffers, scalars),))
    arguments = (
        *(Argument(b.name, b.dtype, tuple(map(_extent, b.shape)), output=True) for b in buffers),
        *(Argument(var.name, var.dtype) for var in scalars),
    )
    presets = {"S": preset} if preset else {}
    returns = Returns(capacity="ret_capacity" if "ret_capacity" in parameters else None)
    signature = Signature(
        "example", PLACE.path, name, (), arguments, presets=presets, returns=returns
    )
    return ir.Program(signature, PLACE, entry, (procedure,))


def _extent(length):
    return length.name if isinstance(length, Var) else length.value


def _hint(name):
    stem = name.partition(_PRIME)[0]
    return "" if stem in ("t", "tmp") else stem


class _Reader:
    def __init__(self):
        self.symbols = {}

    def parameters(self, text):
        for shape in re.findall(r"\[(.*?)\]", text):
            for name in re.findall(r"[a-z]\w*", shape):
                self.symbols.setdefault(name, Var(name, INT))
        for parts in re.finditer(_DECLARATION, text):
            self.declare(*parts.groups())
        symbols = self.symbols.values()
        return tuple(tuple(s for s in symbols if isinstance(s, kind)) for kind in (Buffer, Var))

    def declare(self, name, dtype, shape=None, mutable=False):
        dtype = np.dtype(dtype or FLOAT)
        if shape is None:
            self.symbols[name] = Var(_hint(name), dtype, mutable)
        elif shape == "...":
            self.symbols[name] = Buffer(_hint(name), dtype, (sizes.ZERO,), growable=True)
        else:
            self.symbols[name] = Buffer(_hint(name), dtype, self.listed(shape))
        return self.symbols[name]

    def body(self, lines):
        """Takes the lines of one body off the list."""
        statements = []
        while lines:
            line, inner = lines.pop(0), self.indented(lines)
            otherwise = []
            if lines[:1] == ["else:"]:
                del lines[0]
                otherwise = self.indented(lines)
            statements.append(self.statement(line, inner, otherwise))
        return tuple(statements)

    @staticmethod
    def indented(lines):
        inner = []
        while lines and lines[0].startswith("  "):
            inner.append(lines.pop(0)[2:])
        return inner

    def statement(self, line, inner, otherwise):
        def spelled(pattern):
            return re.fullmatch(pattern, line)

        if m := spelled(r"var (\w+): float64 = (.*)  # a long sum"):
            self.symbols[m[1]] = LongSum(_hint(m[1]), FLOAT, mutable=True)
            return ir.Let(self.symbols[m[1]], self.value(m[2]))
        if m := spelled(r"(let|var) (\w+): (\w+)(?: = (.*))?"):
            value = m[4] and self.value(m[4])
            return ir.Let(self.declare(m[2], m[3], mutable=m[1] == "var"), value)
        if m := spelled(rf"alloc {_DECLARATION}(?: on (\w+))?"):
            return ir.Alloc(self.declare(m[1], m[2], m[3]), m[4])
        if m := spelled(r"for (\w+) in range\((.*?)\):(?:  # (.*))?"):
            *start, stop = self.listed(m[2])
            var, schedule = self.declare(m[1], INT), self.schedule(m[3])
            bounds = *(start or [sizes.ZERO]), stop, sizes.ONE
            return ir.For(var, *bounds, self.body(inner), schedule=schedule, origins=(PLACE,))
        if m := spelled(r"(resize|grow) (\w+) to (.*)"):
            return ir.Resize(self.symbols[m[2]], self.value(m[3]), keeps=m[1] == "grow")
        if m := spelled(r"while (.*):"):
            return ir.While(self.value(m[1]), self.body(inner))
        if m := spelled(r"if (.*):"):
            return ir.If(self.value(m[1]), self.body(inner), self.body(otherwise))
        if m := spelled(r"block (\w+):"):
            self.symbols[m[1]] = label = ir.Label(_hint(m[1]))
            return ir.Block(label, self.body(inner))
        if m := spelled(r"exit (\w+)"):
            return ir.Exit(self.symbols[m[1]])
        if m := spelled(r"check (.*) else (\w+)(?:\('(.*)'\))?"):
            return ir.Check(self.value(m[1]), ir.Failure(PLACE, m[2], m[3] or ""))
        if m := spelled(r"(.*) := (\w+)\((.*) for (.*?)\)(?: for (.*))?"):
            axes, reduced = self.axes(m[5]), self.axes(m[4])
            return ir.Compute(self.value(m[1]), axes, self.value(m[3]), reduced, m[2])
        if m := spelled(r"(.*) := (.*) for (.*)"):
            axes = self.axes(m[3])
            return ir.Compute(self.value(m[1]), axes, self.value(m[2]))
        if m := spelled(r"(.*?) = (.*)"):
            target = self.value(m[1])
            return (ir.Store if isinstance(target, Load) else ir.Assign)(target, self.value(m[2]))
        if m := spelled(r"(\w+)\((.*)\)"):
            return ir.LibraryCall(m[1], tuple(map(self.argument, re.split(r", (?![^[]*])", m[2]))))
        raise SyntaxError(f"not a statement of the IR: {line}")

    def axes(self, text):
        pairs = (axis.split(" < ") for axis in text.split(", ")) if text else ()
        return tuple(ir.Axis(self.declare(name, INT), self.value(end)) for name, end in pairs)

    def schedule(self, text):
        notes = text.split(", ") if text else []
        calls = filter(None, (re.fullmatch(r"(\w+)\((\w+)\)", note) for note in notes))
        conditions = (note.removeprefix("threaded if ") for note in notes if "threaded" in note)
        return ir.Schedule(
            independent="independent" in notes,
            reductions=tuple((call[1], self.symbols[call[2]]) for call in calls),
            simd="simd" in notes,
            threaded=next(map(self.value, conditions), None),
        )

    def argument(self, text):
        access, _, element = text.partition(" &")
        if element:
            return ir.Address(self.value(element), access)
        return text.strip("'") if text.startswith("'") else self.value(text)

    def listed(self, text):
        return () if text == "()" else self.expression(ast.parse(f"({text},)", mode="eval").body)

    def value(self, text):
        return self.expression(ast.parse(text, mode="eval").body)

    def expression(self, node):
        match node:
            case ast.Tuple(items):
                return tuple(map(self.expression, items))
            case ast.Constant(number):
                return Const(number, _LITERALS[type(number)])
            case ast.Name("inf"):
                return Const(np.inf, FLOAT)
            case ast.Name(name):
                return self.symbols[name]
            case ast.Subscript(ast.Name(name), key):
                indices = self.expression(key)
                return Load(self.symbols[name], indices if type(indices) is tuple else (indices,))
            case ast.IfExp(test, then, otherwise):
                return ops.select(*map(self.expression, (test, then, otherwise)))
            case ast.Call(ast.Name(name), [operand]) if name in np.sctypeDict:
                return ops.cast(self.expression(operand), np.dtype(name))
            case ast.Call(ast.Name(name), operands):
                return self.apply(name, *operands)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self.apply(_OPERATORS[type(operator)], left, right)
            case ast.UnaryOp(operator, operand):
                return self.apply(_OPERATORS[type(operator)], operand)
            case ast.BoolOp(operator, operands):
                name = _OPERATORS[type(operator)]
                return reduce(lambda a, b: ops.op(name, a, b), map(self.expression, operands))
        raise SyntaxError(f"not an expression of the IR: {ast.unparse(node)}")

    def apply(self, name, *nodes):
        operands = list(map(self.expression, nodes))
        if name in _ON_SIZES and all(each.dtype == INT for each in operands):
            return _ON_SIZES[name](*operands)
        return ops.op(name, *operands)
