"""The syntax tree of Python that the translator works on.

Classes and fields have the names of the standard `ast` module wherever they mean the same.
Nodes are immutable, and equal only to themselves. Annotations are left out.
"""

from __future__ import annotations

import inspect
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, NamedTuple, TypeVar, dataclass_transform

_Class = TypeVar("_Class")


class Comment(NamedTuple):
    start: int  # of its `#`
    text: str  # all that follows the `#`


class Text:
    """Parsed text, in which nodes know their offsets."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.comments: list[Comment] = []

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column, which count characters from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1


class Span(NamedTuple):
    source: Text
    start: int
    end: int

    @property
    def comments(self) -> list[Comment]:
        return [each for each in self.source.comments if self.start <= each.start < self.end]


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def _node(cls: type[_Class]) -> type[_Class]:
    return dataclass(frozen=True, eq=False, repr=False)(cls)


@_node
class Node:
    span: Span = field(kw_only=True)  # without brackets that only group

    @property
    def line(self) -> int:
        return self.span.source.position(self.span.start)[0]

    @property
    def end_line(self) -> int:
        return self.span.source.position(self.span.end)[0]

    @property
    def text(self) -> str:
        """As it was written, but on one line and without comments."""
        source, start, end = self.span
        if "\n" not in (written := source.text[start:end]):
            return written
        for at, comment in reversed(self.span.comments):
            written = written[: at - start] + written[at - start + 1 + len(comment) :]
        joined = ""
        for line in filter(None, (each.rstrip("\\").strip() for each in written.split("\n"))):
            is_tight = not joined or joined[-1] in "([{" or line[0] in ")]}"
            joined += line if is_tight else f" {line}"
        return joined


# Expressions


@_node
class Expr(Node):
    pass


@_node
class Constant(Expr):
    value: Any


@_node
class Name(Expr):
    id: str
    is_target: bool = False  # assigned or deleted, rather than read


@_node
class Attribute(Expr):
    value: Expr
    attr: str
    is_target: bool = False


@_node
class Subscript(Expr):
    value: Expr
    slice: Expr
    is_target: bool = False


@_node
class Slice(Expr):
    lower: Expr | None
    upper: Expr | None
    step: Expr | None


@_node
class Tuple(Expr):
    elts: tuple[Expr, ...]


@_node
class List(Expr):
    elts: tuple[Expr, ...]
    is_target: bool = False


@_node
class Set(Expr):
    elts: tuple[Expr, ...]


@_node
class Dict(Expr):
    keys: tuple[Expr | None, ...]  # None for `**value`
    values: tuple[Expr, ...]


@_node
class Starred(Expr):
    value: Expr


@_node
class UnaryOp(Expr):
    op: str  # operators are given as Python spells them
    operand: Expr


@_node
class BinOp(Expr):
    left: Expr
    op: str
    right: Expr


@_node
class BoolOp(Expr):
    op: str
    values: tuple[Expr, ...]


@_node
class Compare(Expr):
    left: Expr
    ops: tuple[str, ...]
    comparators: tuple[Expr, ...]


@_node
class IfExp(Expr):
    test: Expr
    body: Expr
    orelse: Expr


@_node
class NamedExpr(Expr):
    target: Name
    value: Expr


@_node
class Keyword(Node):
    arg: str | None  # None for `**value`
    value: Expr


@_node
class Call(Expr):
    func: Expr
    args: tuple[Expr, ...]
    keywords: tuple[Keyword, ...]


@_node
class Parameter(Node):
    name: str
    kind: inspect._ParameterKind
    default: Expr | None = None

    @property
    def is_positional(self) -> bool:
        return self.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD

    @property
    def is_named(self) -> bool:
        """Whether a call may give it as a keyword."""
        return self.kind in (
            inspect.Parameter.POSITIONAL_OR_KEYWORD,
            inspect.Parameter.KEYWORD_ONLY,
        )

    @property
    def is_variadic(self) -> bool:
        return self.kind in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@_node
class Lambda(Expr):
    parameters: tuple[Parameter, ...]
    body: Expr


@_node
class Clause(Node):
    """`for target in iter if ...` in a comprehension."""

    target: Expr
    iter: Expr
    ifs: tuple[Expr, ...]


@_node
class Comprehension(Expr):
    kind: Literal["list", "set", "dict", "generator"]
    elt: Expr  # for a dict, a `Tuple` of key and value
    clauses: tuple[Clause, ...]


@_node
class FormattedValue(Expr):
    value: Expr
    conversion: str | None
    format_spec: JoinedStr | None


@_node
class JoinedStr(Expr):
    values: tuple[Constant | FormattedValue, ...]


@_node
class Yield(Expr):
    value: Expr | None
    is_from: bool = False


@_node
class OtherExpr(Expr):
    """One that no kernel may evaluate."""

    keyword: str
    parts: tuple[Node, ...]


# Statements


@_node
class Stmt(Node):
    # Those above it, inside it and at its end. Of a compound statement, those of its first clause.
    comments: tuple[Comment, ...] = field(default=(), kw_only=True)
    # Those that end the block of which it is the last statement.
    comments_below: tuple[Comment, ...] = field(default=(), kw_only=True)


Body = tuple[Stmt, ...]


@_node
class ExprStmt(Stmt):
    value: Expr


@_node
class Assign(Stmt):
    targets: tuple[Expr, ...]
    value: Expr


@_node
class AugAssign(Stmt):
    target: Expr
    op: str  # without the `=`
    value: Expr


@_node
class AnnAssign(Stmt):
    target: Expr
    value: Expr | None


@_node
class Delete(Stmt):
    target: Expr


@_node
class Pass(Stmt):
    pass


@_node
class Break(Stmt):
    pass


@_node
class Continue(Stmt):
    pass


@_node
class Return(Stmt):
    value: Expr | None


@_node
class Raise(Stmt):
    exc: Expr | None
    cause: Expr | None


@_node
class Assert(Stmt):
    test: Expr
    msg: Expr | None


@_node
class Global(Stmt):
    names: tuple[str, ...]


@_node
class Nonlocal(Stmt):
    names: tuple[str, ...]


@_node
class Alias(Node):
    name: str
    asname: str | None


@_node
class Import(Stmt):
    names: tuple[Alias, ...]


@_node
class ImportFrom(Stmt):
    module: str | None
    names: tuple[Alias, ...]
    level: int


@_node
class If(Stmt):
    test: Expr
    body: Body
    orelse: Body


@_node
class For(Stmt):
    target: Expr
    iter: Expr
    body: Body
    orelse: Body


@_node
class While(Stmt):
    test: Expr
    body: Body
    orelse: Body


@_node
class Pattern(Node):
    """`value` is what "==" and "is" compare with, or the class. An "as" may have no part."""

    kind: Literal["==", "is", "as", "or", "sequence", "class", "mapping"]
    value: Expr | None = None
    parts: tuple[Pattern, ...] = ()
    target: Name | None = None
    keywords: tuple[str, ...] = ()  # the attributes that a class's last parts match
    is_starred: bool = False


@_node
class Case(Node):
    pattern: Pattern
    guard: Expr | None
    body: Body


@_node
class Match(Stmt):
    subject: Expr
    cases: tuple[Case, ...]


@_node
class WithItem(Node):
    context_expr: Expr
    target: Expr | None


@_node
class With(Stmt):
    items: tuple[WithItem, ...]
    body: Body


@_node
class Handler(Node):
    type: Expr | None
    body: Body


@_node
class Try(Stmt):
    body: Body
    handlers: tuple[Handler, ...]
    orelse: Body
    finalbody: Body


@_node
class FunctionDef(Stmt):
    """Its span starts at `def`, below any decorators."""

    name: str
    parameters: tuple[Parameter, ...]
    body: Body
    decorators: tuple[Expr, ...] = ()

    @property
    def docstring(self) -> str | None:
        return _docstring(self.body)

    @cached_property
    def is_generator(self) -> bool:
        return any(map(_yields, self.body))


def _docstring(body: Body) -> str | None:
    match body:
        case (ExprStmt(Constant(str(text))), *_):
            return inspect.cleandoc(text)
    return None


def _yields(node: Node) -> bool:
    is_inner = isinstance(node, FunctionDef | Lambda)
    return isinstance(node, Yield) or (not is_inner and any(map(_yields, children(node))))


@_node
class ClassDef(Stmt):
    """Its span starts at `class`, below any decorators."""

    name: str
    bases: tuple[Expr, ...]
    keywords: tuple[Keyword, ...]
    body: Body
    decorators: tuple[Expr, ...] = ()


@_node
class OtherStmt(Stmt):
    """One that no kernel may run: `async`, `type`, or `try` with `except*`."""

    keyword: str
    name: str | None  # what it defines, if it opens a scope
    parts: tuple[Node, ...]


@_node
class Module(Node):
    body: Body
    comments: tuple[Comment, ...] = field(default=(), kw_only=True)  # that are no statement's

    @property
    def docstring(self) -> str | None:
        return _docstring(self.body)

    @property
    def functions(self) -> dict[str, FunctionDef]:
        """Those at the top level. Of two with one name, the last."""
        return {each.name: each for each in self.body if isinstance(each, FunctionDef)}


def spelled_parameters(parameters: Iterable[Parameter], defaults: Mapping[str, str]) -> str:
    """What stands in the brackets of a `def`, with these texts as defaults."""
    plain = inspect.Signature([inspect.Parameter(each.name, each.kind) for each in parameters])
    parts = str(plain)[1:-1].split(", ")
    return ", ".join(f"{part}={defaults[part]}" if part in defaults else part for part in parts)


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name in getattr(node, "__match_args__", ()):
        part = getattr(node, name)
        if isinstance(part, Node):
            found.append(part)
        elif type(part) is tuple:
            found += [each for each in part if isinstance(each, Node)]
    return found


def walk(*roots: Node | None) -> Iterator[Node]:
    """The roots and all that they hold, each node before its children."""
    pending = [root for root in reversed(roots) if root]
    while pending:
        yield (node := pending.pop())
        if type(node) is not Name:
            pending += reversed(children(node))


def returns(node: Node) -> Iterator[Return]:
    """The `return` statements of a function, without those of the functions inside it."""
    for child in children(node):
        if isinstance(child, Return):
            yield child
        elif not isinstance(child, FunctionDef | Expr):
            yield from returns(child)


def literal(node: Expr) -> Any:
    """The value of a constant, or of a display of constants. Raises `ValueError` for others."""
    match node:
        case Constant(value):
            return value
        case UnaryOp("-" | "+" as sign, Constant(int() | float() | complex() as number)):
            return -number if sign == "-" else number
        case BinOp(left, "-" | "+" as sign, Constant(complex() as imaginary)):
            if isinstance(real := literal(left), int | float):
                return real - imaginary if sign == "-" else real + imaginary
        case Tuple(items):
            return tuple(map(literal, items))
        case List(items):
            return list(map(literal, items))
        case Dict(keys, values) if all(isinstance(key, Constant) for key in keys):
            return {literal(k): literal(v) for k, v in zip(keys, values, strict=True) if k}
    raise ValueError(f"`{node.text}` is not a literal")
