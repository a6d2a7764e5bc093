"""Merges loops that have the same trips and share an array, level by level.

Given `a[n], b[n]`, `fuse_loops` turns

    for i in range(n):
      a[i] = sqrt(a[i])
    for j in range(n):
      b[j] = b[j] + a[j]

into

    for i in range(n):
      a[i] = sqrt(a[i])
      b[i] = b[i] + a[i]

Legal when no trip of the second loop conflicts with a later trip of the first, they share no
changing scalar, and the first cannot end early. What stands between them stays behind the merged
loop or, if the second loop needs it, moves ahead of the first. Loops are not merged where that
would cost one of them its vector form or its threads.
"""

from dataclasses import dataclass, replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.accesses import AccessAnalysis, Span, flatten, gather
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.dependences import carries
from ndport.translator.analyses.effects import EffectAnalysis, Effects, Symbol, declared, state
from ndport.translator.analyses.nests import is_innermost
from ndport.translator.analyses.reductions import free_order
from ndport.translator.analyses.work import weight
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Body,
    Call,
    For,
    Let,
    LibraryCall,
    Program,
    Schedule,
    Statement,
)
from ndport.translator.passes.common.loop_tools import comments_inward
from ndport.translator.passes.common.rewriting import Substitution, inherit, map_procedures
from ndport.translator.passes.machine import CPU, Effort, Machine


def fuse_loops(program: Program, threads: bool = False, machine: Machine = CPU) -> Program:
    fuser = Fuser(AccessAnalysis(EffectAnalysis(program)), threads, machine)
    return map_procedures(program, lambda p: replace(p, body=fuser.body(p.body, entry_facts(p))))


@dataclass
class _Entry:
    statement: Statement
    effects: Effects
    facts: Facts  # before the statement; nothing moves ahead of a check
    size: int = 0  # of a loop that may merge, else 0
    innermost: bool = False
    free: bool | None = None  # whether its trips may run in any order, once that was asked


class Fuser:
    """Merges the loops of a body. `split_batches` uses it too."""

    def __init__(self, accesses: AccessAnalysis, threads: bool, machine: Machine) -> None:
        self.accesses = accesses
        self.effects = accesses.effects
        self.threads = threads
        self.machine = machine

    def body(self, body: Body, facts: Facts) -> Body:
        return tuple(
            map_bodies_with_facts(statement, known, self.body)
            for statement, known in with_facts(self.neighbours(body, facts), facts)
        )

    def neighbours(self, body: Body, facts: Facts) -> Body:
        """Merge the loops of one body, but not those inside them."""
        if sum(isinstance(statement, For) for statement in body) < 2:
            return body
        entries: list[_Entry] = []
        for statement, known in with_facts(_comments_on_loops(body), facts):
            entry = self._entry(statement, known)
            if not (entry.size and self._absorb(entries, entry)):
                entries.append(entry)
        return tuple(entry.statement for entry in entries)

    def _entry(self, statement: Statement, facts: Facts) -> _Entry:
        entry = _Entry(statement, self.effects.of(statement), facts)
        if isinstance(statement, For) and not entry.effects.exits:
            inside = list(traverse.walk(statement.body))
            calls = any(isinstance(each, Call | LibraryCall) for each in inside)
            if not calls and not any(map(state, Span.of(statement).bounds)):
                entry.size, entry.innermost = (
                    len(inside),
                    is_innermost(statement, self.machine.short_loop),
                )
        return entry

    def _absorb(self, entries: list[_Entry], second: _Entry) -> bool:
        """Merge a loop into the nearest earlier one that will have it."""
        needs = _Needs()  # of what must move ahead of a partner
        ahead: list[int] = []
        loops = 0
        for position in reversed(
            range(max(len(entries) - Effort.fusion_distance, 0), len(entries))
        ):
            first = entries[position]
            if first.effects.exits or loops > self.machine.fusion_window:
                break
            loops += isinstance(first.statement, For)
            needed = needs.wait_for(first)
            if first.size and not needed and (merged := self._merge(first, second)):
                moving = set(ahead)
                behind = [
                    e
                    for at, e in enumerate(entries[position + 1 :], position + 1)
                    if at not in moving
                ]
                entries[position:] = [*(entries[at] for at in reversed(ahead)), merged, *behind]
                return True
            if needed or _must_precede(first, second.effects):
                needs.add(first)
                ahead.append(position)
        return False

    def _merge(self, first: _Entry, second: _Entry) -> _Entry | None:
        one, other = first.statement, second.statement
        assert isinstance(one, For) and isinstance(other, For)
        if first.effects.fails or first.size + second.size > self.machine.largest_nest:
            return None
        shared = first.effects.uses & second.effects.uses
        if not any(isinstance(symbol, Buffer) for symbol in shared):
            return None
        changed = shared & (first.effects.writes | second.effects.writes)
        if any(isinstance(symbol, Var) for symbol in changed):
            return None
        facts = first.facts
        shift = sizes.sub(other.start, one.start)
        if (one.step, one.descending) != (other.step, other.descending):
            return None
        if sizes.literal(shift) is None or not _same(
            costs.distance(one), costs.distance(other), facts
        ):
            return None
        if not self._pays(first, second):
            return None
        renaming = {other.var: sizes.add(one.var, shift)}
        span, earlier = Span.of(one), self.accesses.of_body(one.body)
        later = gather(
            (buffer, access.renamed(renaming))
            for buffer, access in flatten(self.accesses.of_body(other.body))
            if buffer in changed
        )
        if carries(later, earlier, span, facts):
            return None
        free = self._is_free(first) and self._is_free(second)
        if free and carries(earlier, later, span, facts):
            if self.threads or first.innermost or second.innermost:
                return None
            free = False
        body = comments_inward(one).body + Substitution(renaming).body(comments_inward(other).body)
        loop = replace(
            one,
            body=body,
            schedule=_joint(one.schedule, other.schedule, free),
            origins=tuple(dict.fromkeys(one.origins + other.origins)),
            comments=(),
        )
        size, innermost = first.size + second.size, first.innermost and second.innermost
        return _Entry(loop, self.effects.of(loop), facts, size, innermost, free)

    def _pays(self, first: _Entry, second: _Entry) -> bool:
        if first.innermost and second.innermost:
            if first.effects.fails != second.effects.fails:
                return False
            return self._is_free(first) and self._is_free(second)
        if not self.threads or self._is_free(first) == self._is_free(second):
            return True
        # Beside a serial loop with more work, one sweep over memory saves more than threads do.
        free, serial = (first, second) if self._is_free(first) else (second, first)
        return weight(free.statement) <= weight(serial.statement)

    def _is_free(self, entry: _Entry) -> bool:
        if entry.free is None:
            assert isinstance(entry.statement, For)
            entry.free = free_order(entry.statement, entry.facts, self.accesses) is not None
        return entry.free


def _comments_on_loops(body: Body) -> Body:
    """Move comments from the declarations that lead up to a loop, which it may leave behind."""
    result = list(body)
    for position, statement in enumerate(body[1:], 1):
        before = result[position - 1]
        declares = isinstance(before, Alloc) or (isinstance(before, Let) and before.var.mutable)
        if declares and before.comments and isinstance(statement, Alloc | Let | For):
            result[position - 1] = replace(before, comments=())
            result[position] = inherit(statement, before)
    return tuple(result)


class _Needs:
    """What a set of later statements depends on."""

    def __init__(self) -> None:
        self.uses: set[Symbol] = set()
        self.writes: set[Symbol] = set()

    def add(self, entry: _Entry) -> None:
        self.uses |= entry.effects.uses
        self.writes |= entry.effects.writes

    def wait_for(self, entry: _Entry) -> bool:
        effects = entry.effects
        return (
            declared(entry.statement) in self.uses
            or not self.uses.isdisjoint(effects.writes)
            or not self.writes.isdisjoint(effects.reads)
            or (effects.fails and bool(self.uses))
        )


def _must_precede(entry: _Entry, later: Effects) -> bool:
    """A check may be what keeps a later loop in range, so no loop moves ahead of one."""
    effects = entry.effects
    return effects.fails or effects.conflicts(later) or declared(entry.statement) in later.uses


def _same(first: Expr, second: Expr, facts: Facts) -> bool:
    if first == second:
        return True
    if sizes.literal(sizes.sub(first, second)) is not None:
        return False
    return traverse.variables(first) == traverse.variables(second) and facts.equal(
        sizes.maximum(first, 0), sizes.maximum(second, 0)
    )


def _joint(first: Schedule, second: Schedule, free: bool) -> Schedule:
    independent = free and first.independent and second.independent
    return Schedule(independent, first.reductions + second.reductions)
