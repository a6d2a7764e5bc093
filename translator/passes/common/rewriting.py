"""Tools that passes share: rebuilding programs, and replacing variables, buffers and accesses."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from ndport.translator.analyses.context import same_statements
from ndport.translator.analyses.effects import Symbol, symbols
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load, Var
from ndport.translator.ir.statements import (
    Alloc,
    Body,
    Call,
    Comment,
    Compute,
    LibraryCall,
    Procedure,
    Program,
    Resize,
    Slot,
    Statement,
    Store,
)

AnyStatement = TypeVar("AnyStatement", bound=Statement)


def map_procedures(program: Program, change: Callable[[Procedure], Procedure]) -> Program:
    """Rebuild the private procedures. The entry only tests sizes and calls them."""
    return replace(program, procedures=tuple(map(change, program.procedures)))


def map_procedure_bodies(program: Program, change: Callable[[Body], Body]) -> Program:
    return map_procedures(program, lambda each: replace(each, body=change(each.body)))


def map_inner(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    """`traverse.map_bodies`, but an unchanged statement stays the same object, for caches."""
    old = traverse.bodies(statement)
    if not old:
        return statement
    new = [change(body) for body in old]
    if all(map(same_statements, old, new)):
        return statement
    return traverse.map_bodies(statement, lambda _: new.pop(0))


def rebuild(body: Body, change: Callable[[Statement], Iterable[Statement]]) -> Body:
    """Replace each statement, inner ones first, by what `change` makes of it."""

    def visit(old: Body) -> Body:
        return tuple(new for statement in old for new in change(map_inner(statement, visit)))

    return visit(body)


def map_values(statement: Statement, change: Callable[[Expr], Expr]) -> Statement:
    """`traverse.map_expressions`, but an unchanged statement stays the same object."""
    new = {id(value): change(value) for value in traverse.read_expressions(statement)}
    if all(id(value) == key for key, value in new.items()):
        return statement
    return traverse.map_expressions(statement, lambda value: new[id(value)])


def rewrite_where(value: Expr, among: Container[Symbol], change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change`, operands first, to the parts that name one of some symbols."""
    if not any(symbol in among for symbol in symbols(value)):
        return value
    return change(traverse.map_operands(value, lambda part: rewrite_where(part, among, change)))


def inherit(statement: AnyStatement, *sources: Statement) -> AnyStatement:
    """Give a statement the origins and comments of others, ahead of its own."""
    if not any(source.origins or source.comments for source in sources):
        return statement
    everyone: Body = (*sources, statement)
    origins = tuple(dict.fromkeys(place for each in everyone for place in each.origins))
    comments = dict.fromkeys(each.comments for each in everyone)
    return replace(statement, origins=origins, comments=sum(comments, ()))


class BodyBuilder:
    """Collects a new body, and hands the comments of dropped statements to the next one kept."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self._comments: tuple[Comment, ...] = ()

    def add(self, *statements: Statement) -> None:
        for statement in statements:
            if self._comments and self._comments != statement.comments:
                statement = replace(statement, comments=self._comments + statement.comments)
            self._comments = ()
            self.statements.append(statement)

    def drop(self, statement: Statement) -> None:
        if statement.comments != self._comments:
            self._comments += statement.comments

    def finish(self) -> Body:
        return tuple(self.statements)


class Substitution:
    """Replaces variables by values, buffers by buffers, and elements by elements.

    An `Alloc` whose shape changes declares a new buffer, which the statements after it then use,
    so feed one instance its statements in program order. The tables may grow in between.
    Only reads of variables are replaced: `Let`, `Assign` and loops keep the one they name.
    """

    def __init__(
        self,
        values: Mapping[Var, Expr] | None = None,
        buffers: Mapping[Buffer, Buffer] | None = None,
        accesses: Mapping[Buffer, Callable[[tuple[Expr, ...]], Load]] | None = None,
    ) -> None:
        self.values = dict(values or {})
        self.buffers = dict(buffers or {})  # in Alloc, Resize and Call too
        self.accesses = dict(accesses or {})  # from the indices of a load, store or address

    def expression(self, value: Expr) -> Expr:
        if isinstance(value, Var):
            return self.values.get(value, value)
        if not any(map(self._replaces, symbols(value))):
            return value
        if isinstance(value, Load):
            return self.element(value)
        return traverse.map_operands(value, self.expression)

    def element(self, element: Load) -> Load:
        indices = tuple(map(self.expression, element.indices))
        if access := self.accesses.get(element.buffer):
            return access(indices)
        return Load(self.buffers.get(element.buffer, element.buffer), indices)

    def header(self, statement: Statement) -> Statement:
        """Rewrite one statement, but not the bodies inside it."""
        if isinstance(statement, Store | Compute | LibraryCall) and (self.buffers or self.accesses):
            statement = traverse.map_expressions(statement, self.expression, self.element)
        else:
            statement = map_values(statement, self.expression)
        match statement:
            case Alloc(buffer, placement):
                if buffer not in self.buffers:
                    self.reshape(buffer, tuple(map(self.expression, buffer.shape)))
                if isinstance(placement, Slot) and placement.parent in self.buffers:
                    placement = Slot(self.buffers[placement.parent], placement.offset)
                buffer = self.buffers.get(buffer, buffer)
                return replace(statement, buffer=buffer, placement=placement)
            case Resize(buffer) if buffer in self.buffers:
                return replace(statement, buffer=self.buffers[buffer])
            case Call(_, buffers):
                return replace(statement, buffers=tuple(self.buffers.get(b, b) for b in buffers))
        return statement

    def reshape(self, buffer: Buffer, shape: tuple[Expr, ...]) -> None:
        """Spell a buffer's shape differently from now on."""
        if shape != buffer.shape:
            self.buffers[buffer] = replace(buffer, shape=shape)

    def statement(self, statement: Statement) -> Statement:
        return map_inner(self.header(statement), self.body)

    def body(self, body: Iterable[Statement]) -> Body:
        return tuple(map(self.statement, body))

    def _replaces(self, symbol: Buffer | Var) -> bool:
        return symbol in self.values or symbol in self.buffers or symbol in self.accesses
