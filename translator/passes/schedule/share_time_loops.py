"""Puts a loop around threaded nests into the form in which one parallel region can hold it.

Given `u[n], v[n], steps: int64`, `share_time_loops` turns

    var scale: float64 = 1.0
    for step in range(steps):
      check scale > 0.0 else ValueError
      for i in range(n):  # independent, threaded if n > 1000
        u[i] = scale * v[i]
      scale = scale - u[0]
      for i in range(n):  # independent, threaded if n > 1000
        v[i] = v[i] + u[i]

into

    var scale: float64 = 1.0
    var way_out: int64
    block team:
      var scale'1: float64 = scale
      var way_out'1: int64 = way_out
      block done:
        for step in range(steps):
          if not scale'1 > 0.0:
            way_out'1 = 1
            exit done
          for i in range(n):  # independent, threaded if n > 1000
            u[i] = scale'1 * v[i]
          scale'1 = scale'1 - u[0]
          for i in range(n):  # independent, threaded if n > 1000
            v[i] = v[i] + u[i]
      scale = scale'1
      way_out = way_out'1
    check way_out != 1 else ValueError

Each thread keeps the step's numbers for itself, and so needs no barrier to change them. What the
threads change together is declared before the block. A failure or a jump first leaves the block,
and one thread tests for Ctrl-C for all. The program means what it did. `analyses/regions.py`
decides whether threads can run the block, here and again for the printers.

It runs after `poll_interrupts`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from ndport.translator.analyses import regions
from ndport.translator.analyses.effects import state
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import BOOL, INT, Buffer, Const, Expr, Op, Var, next_serial
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Block,
    Body,
    Check,
    Exit,
    For,
    If,
    Label,
    Let,
    Program,
    Statement,
    While,
)
from ndport.translator.passes.common.loop_tools import assigning
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    inherit,
    map_inner,
    map_procedure_bodies,
)


def share_time_loops(program: Program) -> Program:
    return map_procedure_bodies(program, lambda x: _shared(x, (), regions.slot_parents(x)))


def _shared(body: Body, ends: tuple[Label, ...], parents: Mapping[Buffer, Buffer]) -> Body:
    """`ends` are the blocks that end with this body."""
    result: list[Statement] = []
    for statement in body:
        labels = ends if statement is body[-1] else ()
        if regions.is_nest(statement) or not regions.holds_nest(statement):
            result.append(statement)
            continue
        if isinstance(statement, For | While):
            before, block, after = _Preparer(statement, labels).prepared()
            if (region := regions.as_region(block.body, parents)) and region.pays:
                result += (*before, block, *after)
                continue
            labels = ()
        elif isinstance(statement, Block):
            labels = (*labels, statement.label)
        result.append(map_inner(statement, partial(_shared, ends=labels, parents=parents)))
    return tuple(result)


@dataclass
class _Preparer:
    loop: For | While
    ends: tuple[Label, ...]
    before: list[Statement] = field(default_factory=list)
    ways_out: list[Statement] = field(default_factory=list)  # numbered from 1

    def __post_init__(self) -> None:
        self.done, self.left = Label("done"), Var("way_out", INT, mutable=True)
        self.stop = Var("stop", BOOL, mutable=True)
        outline = list(regions.outline((self.loop,)))
        self.inner_labels = {each.label for each in outline if isinstance(each, Block)}
        self.shared = {
            symbol for each in outline if _is_for_some(each) for symbol in regions.changes(each)
        }
        self.early = _early_values(outline)

    def prepared(self) -> tuple[Body, Block, Body]:
        steps = Block(self.done, self._body((self.loop,)))
        changed = regions.changes(steps)
        is_left = any(isinstance(x, Exit) and x.label is self.done for x in traverse.walk((steps,)))
        self.before += (Let(x, None) for x in (self.stop, self.left) if x in changed)
        outer = (x for x in changed - self.shared if isinstance(x, Var) and x is not self.stop)
        own = {x: replace(x, serial=next_serial()) for x in sorted(outer, key=lambda x: x.serial)}
        body = (
            *(Let(copy, var) for var, copy in own.items()),
            *assigning((steps,) if is_left else steps.body, own),
            *(Assign(var, copy) for var, copy in own.items()),
        )
        after = (self._taken(way, number) for number, way in enumerate(self.ways_out, 1))
        return tuple(self.before), Block(regions.Team("team"), body), tuple(after)

    def _body(self, body: Body) -> Body:
        result = BodyBuilder()
        for statement in body:
            match statement:
                case Let(var) if var in self.early:
                    self.before.append(replace(statement, comments=()))
                    result.drop(statement)
                case Alloc(_, "stack"):
                    self.before.append(replace(statement, comments=()))
                    result.drop(statement)
                case Let(var, value) if var in self.shared:
                    self.before.append(Let(var, None))
                    result.add(inherit(Assign(var, value or ops.const(0, var.dtype)), statement))
                case Check(condition):
                    result.add(
                        inherit(If(ops.negate(condition), self._leave(statement)), statement)
                    )
                case Exit(label) if label in self.ends:
                    result.add(replace(statement, label=self.done))
                case Exit(label) if label not in self.inner_labels:
                    result.add(*self._leave(statement))
                case If(condition, then) if regions.is_poll(condition):
                    result.add(Assign(self.stop, condition), If(self.stop, self._body(then)))
                case _ if _is_for_some(statement):
                    result.add(statement)
                case _:
                    result.add(map_inner(statement, self._body))
        return result.finish()

    def _leave(self, way: Statement) -> Body:
        self.ways_out.append(replace(way, comments=()))
        return Assign(self.left, sizes.size(len(self.ways_out))), Exit(self.done)

    def _taken(self, way: Statement, number: int) -> Statement:
        is_taken = ops.op("eq", self.left, sizes.size(number))
        if isinstance(way, Check):
            return replace(way, condition=ops.negate(is_taken))
        return If(is_taken, (way,))


def _is_for_some(loop: Statement) -> bool:
    """Whether not every thread runs all of a loop: it is shared out, or one thread stores in it."""
    if not isinstance(loop, For | While) or regions.holds_nest(loop):
        return regions.is_nest(loop)
    return any(isinstance(each, Buffer) for each in regions.changes(loop))


def _early_values(outline: list[Statement]) -> set[Var]:
    """The variables that are the same in every step, and that decide on the number of threads."""
    fixed: dict[Var, Expr] = {}
    varying = {each.var for each in outline if isinstance(each, For | Let)}
    for let in (each for each in outline if isinstance(each, Let) and not each.var.mutable):
        value = let.value
        if value and varying.isdisjoint(traverse.variables(value)) and _is_safe(value):
            fixed[let.var] = value
            varying.remove(let.var)
    wanted = {var for var, value in fixed.items() if regions.asks_team(value)}
    for nest in filter(regions.is_nest, outline):
        assert isinstance(nest, For) and nest.schedule.threaded
        wanted |= traverse.variables(nest.schedule.threaded)
    for var in reversed(fixed):
        if var in wanted:
            wanted |= traverse.variables(fixed[var])
    return wanted & fixed.keys()


def _is_safe(value: Expr) -> bool:
    """Whether it may be computed before the tests that guard it."""
    parts = (each for each in traverse.subexpressions(value) if isinstance(each, Op))
    divisors = (each.args[1] for each in parts if each.name in ("quot", "rem"))
    return (
        not any(traverse.loads(value))
        and not state(value)
        and all(isinstance(each, Const) for each in divisors)
    )
