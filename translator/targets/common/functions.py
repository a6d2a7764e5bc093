"""Procedures as people write them: in Python's order, as functions, and called in expressions."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.analyses.nests import Timeline
from ndport.translator.ir.expressions import Buffer, Var
from ndport.translator.ir.statements import (
    Assign,
    Body,
    Call,
    Check,
    Compute,
    If,
    Let,
    Procedure,
    Statement,
    Store,
)
from ndport.translator.ir.traverse import bodies, read_expressions, subexpressions, walk
from ndport.translator.targets.common.survey import mentions

Symbol: TypeAlias = Var | Buffer
_MOST_NODES = 80  # of a statement with all that is folded into it


def in_python_order(procedure: Procedure) -> list[Symbol]:
    """Its parameters: the Python function's own, the arrays that it returns, then sizes."""
    position = {name: at for at, name in enumerate(procedure.order)}

    def place(symbol: Symbol) -> int:
        is_result = isinstance(symbol, Buffer) and symbol.is_result
        return len(position) if is_result else position.get(symbol.name, len(position))

    return sorted((*procedure.buffers, *procedure.scalars), key=place)


@dataclass(frozen=True)
class Folding:
    """Finds the values that are printed where they are read, and have no statement of their own."""

    effects: EffectAnalysis
    made_by: Callable[[Statement], Symbol | None]  # the value of a statement that does nothing else
    # Given an array, the statement that makes it and the one that reads it.
    suits: Callable[[Buffer, Statement, Statement], bool]

    def of(self, procedure: Procedure) -> dict[Symbol, Statement]:
        uses = Counter(symbol for each in walk(procedure.body) for symbol in mentions(each))
        uses.update(procedure.buffers + procedure.results)  # by the caller
        every = (procedure.body, *(body for each in walk(procedure.body) for body in bodies(each)))
        return dict(pair for body in every for pair in self._in_body(body, uses))

    def _in_body(self, body: Body, uses: Counter[Symbol]) -> Iterator[tuple[Symbol, Statement]]:
        made = {at: symbol for at, each in enumerate(body) if (symbol := self.made_by(each))}
        if not made:
            return
        timeline = Timeline(body, self.effects)
        roots: dict[int, int] = {}  # the statement that prints each folded one
        nodes = dict(enumerate(map(_nodes, body)))
        applied: set[Hashable] = set()
        for at, symbol in reversed(made.items()):
            reader = timeline.uses[symbol][-1]
            if uses[symbol] != 2 or reader <= at:
                continue
            consumer, root = body[reader], roots.get(reader, reader)
            inputs = self.effects.of(body[at]).reads
            if (
                isinstance(consumer, Let | Assign | Store | Compute | If | Check | Call)
                and symbol in mentions(consumer)
                and not (isinstance(consumer, Assign) and consumer.var is symbol)
                and not (isinstance(consumer, Call) and symbol in consumer.results)
                and (isinstance(symbol, Var) or self.suits(symbol, body[at], consumer))
                and not timeline.written_between(inputs, at, root)
                and (call := (root, _application(body[at]))) not in applied
                and nodes[root] + nodes[at] <= _MOST_NODES
            ):
                roots[at] = root
                applied.add(call)
                nodes[root] += nodes[at]
                yield symbol, body[at]


def _nodes(statement: Statement) -> int:
    values = (statement.value,) if isinstance(statement, Compute) else read_expressions(statement)
    return sum(1 for value in values for _ in subexpressions(value))


def _application(statement: Statement) -> Hashable:
    """Equal for calls that may read alike. gfortran merges those, and warns of its temporary."""
    if not isinstance(statement, Call) or statement.results:
        return id(statement)
    return statement.procedure, *(each for each in statement.buffers if not each.is_anonymous)
