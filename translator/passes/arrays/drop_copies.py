"""Builds a result in the place that it would be copied to.

Given `a[n, m], out[n]`, `drop_copies` turns

    alloc tmp: float64[n]
    tmp[i] := add(a[i, k] for k < m) for i < n
    out[i] := tmp[i] for i < n

into

    out[i] := add(a[i, k] for k < m) for i < n

Legal when the copy is the temporary's last use and takes all of it, and the destination is not
touched, nor can be seen after an early end, from the temporary's first use on. A matrix product
is built in the destination of an elementwise epilogue too, which then works in place.
"""

from bisect import insort
from dataclasses import replace

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.contractions import as_contraction
from ndport.translator.analyses.dependences import has_division
from ndport.translator.analyses.effects import EffectAnalysis, calls, state, symbols
from ndport.translator.analyses.nests import Timeline, covers, point_of
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Alloc, Body, Compute, Procedure, Program, Statement
from ndport.translator.passes.arrays.inline_producers import overwritten_reads
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    inherit,
    map_procedures,
)
from ndport.translator.passes.machine import CPU, Machine


def drop_copies(program: Program, machine: Machine = CPU) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))
    returned = program.signature.returns.outputs if program.signature.returns else ()

    def change(procedure: Procedure) -> Procedure:
        is_version = procedure.name in calls(program.entry.body)
        own = (each.buffer for each in traverse.walk(procedure.body) if isinstance(each, Alloc))
        results = (
            x for x in procedure.buffers if x.is_result or (is_version and x.name in returned)
        )
        unseen = frozenset((*own, *results))

        def visit(body: Body, facts: Facts) -> Body:
            known = list(with_facts(body, facts))
            body = tuple(map_bodies_with_facts(each, before, visit) for each, before in known)
            if not any(isinstance(statement, Alloc) for statement in body):
                return body
            return _Dropper(body, [before for _, before in known], accesses, machine, unseen).run()

        return replace(procedure, body=visit(procedure.body, entry_facts(procedure)))

    return map_procedures(program, change)


class _Dropper:
    def __init__(
        self,
        body: Body,
        facts: list[Facts],
        accesses: AccessAnalysis,
        machine: Machine,
        unseen: frozenset[Buffer],
    ) -> None:
        self.unseen = unseen  # arrays that nobody sees if the call fails
        self.body = list(body)
        self.dropped: set[int] = set()
        self.facts = facts
        self.accesses = accesses
        self.timeline = Timeline(body, accesses.effects)
        self.machine = machine

    def run(self) -> Body:
        # Backwards, so that a chain of copies ends up in its last destination.
        for position in reversed(range(len(self.body))):
            match self.body[position]:
                case Compute(combiner=None, where=None) as copy:
                    for source in dict.fromkeys(traverse.loads(copy.value)):
                        if self._try(position, copy, source):
                            break
        builder = BodyBuilder()
        for position, statement in enumerate(self.body):
            (builder.drop if position in self.dropped else builder.add)(statement)
        return builder.finish()

    def _try(self, position: int, copy: Compute, source: Load) -> bool:
        timeline, temporary, destination = self.timeline, source.buffer, copy.target.buffer
        if temporary not in timeline.declared or temporary is destination:
            return False
        *users, last = timeline.uses[temporary]
        if last != position or not users or temporary.dtype != destination.dtype:
            return False
        if not covers(source, copy.axes) or any(map(state, copy.target.indices)):
            return False
        if copy.value != source and not self._is_epilogue(copy, source, users):
            return False
        first, declaration = users[0], timeline.declared[temporary]
        whole = (copy.target.indices, destination.shape) == (source.indices, temporary.shape)
        # A later declaration of the destination can take the place of the temporary's.
        late = whole and timeline.declared.get(destination, -1) > first
        needed = symbols(copy.target) - {destination} if late else symbols(copy.target)
        if any(timeline.declared.get(symbol, -1) >= first for symbol in needed):
            return False
        if timeline.used_between(destination, first, position) or destination.growable:
            return False
        if timeline.exits_between(first - 1, position):
            return False
        is_private = (whole and late) or destination in self.unseen
        if timeline.fails_between(first - 1, position) and not is_private:
            return False
        if not whole and not self._fits_a_view(temporary, users, copy, source):
            return False
        changed = {at: _redirected(self.body[at], copy, source, whole) for at in users}
        if destination in self.accesses.effects.of(self.body[first]).uses:
            only = changed[first]
            if len(users) > 1 or not isinstance(only, Compute):
                return False
            if temporary in self.accesses.effects.of(self.body[first]).reads:
                return False
            if overwritten_reads(only, self.facts[first]):
                return False
        if copy.value == source:
            if len(users) == 1:
                changed[first] = inherit(changed[first], copy)
                changed[position] = replace(copy, comments=())
            self.dropped.add(position)
        else:
            changed[position] = _redirected(copy, copy, source, whole)
        if late:
            self.dropped.add(timeline.declared[destination])
            timeline.declared[destination] = declaration
            changed[declaration] = inherit(Alloc(destination), self.body[declaration])
        else:
            self.dropped.add(declaration)
        for at, statement in changed.items():
            self.body[at] = statement
        uses = timeline.uses[destination]
        for at in users:
            if at not in uses:
                insort(uses, at)
        if position in self.dropped:
            uses.remove(position)
        return True

    def _is_epilogue(self, copy: Compute, source: Load, users: list[int]) -> bool:
        product = as_contraction(self.body[users[0]])
        reads = {load for load in traverse.loads(copy.value) if load.buffer is source.buffer}
        return (
            self.machine.splits_epilogues
            and product is not None
            and product.is_matrix_product(self.machine.narrow_product)
            and reads == {source}
            and copy.target.buffer not in state(copy.value)
            and copy.target.indices[-1:] == source.indices[-1:]
        )

    def _fits_a_view(
        self, temporary: Buffer, users: list[int], copy: Compute, source: Load
    ) -> bool:
        """Whether the temporary is only indexed plainly, and loses no locality in the view."""
        if has_division(copy.target.indices, (axis.var for axis in copy.axes)):
            return False
        for at in users:
            for access in self.accesses.of(self.body[at]).get(temporary, ()):
                if access.indices is None or has_division(access.indices, access.varying):
                    return False
        if isinstance(self.body[users[0]], Compute) and len(users) == 1:
            return True
        last = copy.target.indices[-1:]
        return not source.indices or any(source.indices[-1] in traverse.variables(x) for x in last)


def _redirected(statement: Statement, copy: Compute, source: Load, whole: bool) -> Statement:
    if whole:
        return Substitution(buffers={source.buffer: copy.target.buffer}).statement(statement)

    def element(indices: tuple[Expr, ...]) -> Load:
        point = point_of(source, copy.axes, indices)
        moved = tuple(traverse.substitute(index, point) for index in copy.target.indices)
        return Load(copy.target.buffer, moved)

    return Substitution(accesses={source.buffer: element}).statement(statement)
