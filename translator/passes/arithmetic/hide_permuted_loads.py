"""Keeps GCC from vectorising conditional loads of neighbours in a loop that also reorders some.

Given `a[n, 2], b[n, 2]`, `hide_permuted_loads` turns

    for i in range(n):
      for j in range(2):
        a[i, j] = b[i, 1 - j] if a[i, j] > 0.0 else 0.0

into

    for i in range(n):
      for j in range(2):
        a[i, j] = b[opaque(i), 1 - j] if a[i, j] > 0.0 else 0.0

GCC 12 makes one masked load of such a group, and forgets to permute it. An index that it cannot
see through leaves the loop scalar.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.effects import symbols
from ndport.translator.analyses.nests import is_innermost, is_short
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load, Op, Select, Var
from ndport.translator.ir.statements import Assign, Body, For, If, Let, Program, Statement, Store
from ndport.translator.passes.common.rewriting import map_procedure_bodies, map_values, rebuild
from ndport.translator.passes.machine import CPU


def hide_permuted_loads(program: Program) -> Program:
    def change(loop: Statement) -> Body:
        if not isinstance(loop, For) or not is_innermost(loop, CPU.longest_unrolled):
            return (loop,)
        if is_short(loop, 3) or not (permuted := _Groups(loop).permuted()):
            return (loop,)

        counter = loop.var

        def hidden(value: Expr) -> Expr:
            if isinstance(value, Load) and value == permuted:
                moving = (
                    ops.op("opaque", x) if counter in symbols(x) else x for x in value.indices
                )
                return Load(value.buffer, tuple(moving))
            return traverse.map_operands(value, hidden)

        return (replace(loop, body=rebuild(loop.body, lambda each: (map_values(each, hidden),))),)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


class _Groups:
    """The loads of a loop that skip elements from trip to trip, and that a condition may skip."""

    def __init__(self, loop: For) -> None:
        self.loop = loop
        self.named: dict[Var, Expr] = {}  # a compiler moves a value to where it is used
        self.always: set[Load] = set()
        self.results: list[tuple[Load | None, set[Load]]] = []

    def permuted(self) -> Load | None:
        if not any(map(self._skips, traverse.elements(self.loop.body))):
            return None
        self._read(self.loop.body, set(), True)
        lanes = {each.var for each in traverse.walk(self.loop.body) if isinstance(each, For)}
        masked = {x for _, loads in self.results for x in loads - self.always if self._skips(x)}
        groups: defaultdict[Buffer, set[Load]] = defaultdict(set)
        for each in masked:
            groups[each.buffer].add(each)
        grouped = {x for x in masked if len(groups[x.buffer]) > 1 or lanes & symbols(x)}
        first = next((x for x in traverse.elements(self.loop.body) if x in grouped), None)
        seen: dict[Buffer, set[tuple[Buffer, Expr]]] = {}
        for target, loads in self.results if first else ():
            if not loads & grouped:
                continue
            if target is None:
                return first
            # A permutation of any other operand, such as the mask, may be moved onto the load.
            own = (x for x in loads if self._skips(x) and (not lanes or lanes & symbols(x)))
            shifts = {(x.buffer, sizes.sub(self._offset(x), self._offset(target))) for x in own}
            is_moving = any(lanes & symbols(shift) for _, shift in shifts)
            is_spread = lanes and any(lanes.isdisjoint(symbols(x)) for x in loads & grouped)
            if is_moving or is_spread or seen.setdefault(target.buffer, shifts) != shifts:
                return first
        return None

    def _skips(self, element: Load) -> bool:
        stride = costs.stride(element, self.loop.var)
        return stride is not None and abs(sizes.literal(sizes.mul(stride, self.loop.step)) or 0) > 1

    def _offset(self, element: Load) -> Expr:
        flat = sizes.flat_index(element.buffer.shape, element.indices)
        return sizes.split(flat, self.loop.var)[1]

    def _read(self, body: Body, tested: set[Load], is_sure: bool) -> None:
        for statement in body:
            match statement:
                case Let(var, value) if value is not None and not var.mutable:
                    self.named[var] = value
                case Store(_, value) | Assign(_, value) | Let(_, value) if value is not None:
                    target = statement.target if isinstance(statement, Store) else None
                    self.results.append((target, tested | self._loads(value, is_sure)))
                case If(condition, then, otherwise):
                    self._read(then + otherwise, tested | self._loads(condition, is_sure), False)
                case _:
                    for inner in traverse.bodies(statement):
                        self._read(inner, tested, is_sure)

    def _loads(self, value: Expr, is_sure: bool) -> set[Load]:
        found, done, pending = set[Load](), set[tuple[Expr, bool]](), [(value, is_sure)]
        while pending:
            if (entry := pending.pop()) in done:
                continue
            done.add(entry)
            part, is_reached = entry
            if isinstance(part, Load):
                found.add(part)
                self.always |= {part} if is_reached else set()
            pending += ((each, is_reached and sure) for each, sure in self._operands(part))
        return found

    def _operands(self, value: Expr) -> Iterator[tuple[Expr, bool]]:
        """Each with whether it is evaluated whenever the value is."""
        if isinstance(value, Var) and value in self.named:
            yield self.named[value], True
        chooses = isinstance(value, Select) or (
            isinstance(value, Op) and value.name in ("and", "or")
        )
        for at, operand in enumerate(traverse.operands(value)):
            yield operand, not (chooses and at)
