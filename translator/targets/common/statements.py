"""What printing a procedure has in common in all languages: scopes, jumps and OpenMP clauses.

A body is printed from its last statement to its first. At a declaration we therefore know whether
any printed text reads the symbol, and at a block whether any jump needs its label.
"""

import re
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Literal, TypeAlias

from ndport.translator.analyses.effects import calls
from ndport.translator.analyses.regions import (
    Barrier,
    Region,
    Single,
    Team,
    as_region,
    is_nest,
    slot_parents,
)
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import (
    TRUE,
    Buffer,
    Const,
    Definition,
    DType,
    Expr,
    Load,
    Op,
    Var,
)
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Block,
    Body,
    Check,
    Exit,
    Failure,
    For,
    If,
    Label,
    Let,
    Procedure,
    Statement,
    Store,
    While,
)
from ndport.translator.options import Options
from ndport.translator.targets.common import comments, layout, line_directives
from ndport.translator.targets.common.breaks import Joint, assigned, before, called, clauses, listed
from ndport.translator.targets.common.constants import key_of, named_constants
from ndport.translator.targets.common.expressions import ExpressionPrinter
from ndport.translator.targets.common.names import Namespace, Rules, hints, identifier
from ndport.translator.targets.common.support import suffix
from ndport.translator.targets.common.survey import Survey

Lines: TypeAlias = list[str]
# Who runs the statement being printed: no region is open, all its threads do, or one of them.
_Team: TypeAlias = Literal["none", "all", "one"]
Jump: TypeAlias = Literal["break", "continue", "return"]

# Compilers keep an array this small in registers, and may then suspect uninitialised reads.
SMALL_ARRAY = 16


@dataclass(frozen=True)
class Tail:
    """What a statement is the last one of."""

    labels: tuple[Label, ...] = ()
    jump: Jump | None = None  # the same as going on from here


@dataclass(eq=False)
class _Loop:
    breaks: tuple[Label, ...]  # the blocks that end with this loop
    heap_depth: int


@dataclass(frozen=True)
class _Target:
    jump: Jump | None  # the same as leaving the block
    loop: _Loop | None
    heap_depth: int


class StatementPrinter(ABC):
    """Prints bodies. A language fills in its statements, jumps and reductions."""

    comment_marker: str
    indent_width: int
    reduction_signs: dict[str, str]

    def __init__(
        self, survey: Survey, options: Options, rules: Rules, expressions: ExpressionPrinter
    ) -> None:
        self.survey, self.options, self.rules = survey, options, rules
        self.program = program = survey.program
        self.expressions = expressions
        self.text, self.read = expressions.text, expressions.read
        self.entry_hints = hints(program.entry) | {identifier(b.name) for b in program.workspace}
        self.hints = {procedure.name: hints(procedure) for procedure in program.procedures}
        wanted = self.entry_hints.union(*self.hints.values())
        self.globals = Namespace(rules, (), wanted)
        self.global_names: list[str] = []
        self.tables: dict[Var | Buffer, str] = {
            table: self.new_global(table.name, "table") for table in survey.tables
        }
        self.procedure_names = {name: self.new_global(name, "kernel") for name in survey.procedures}
        self.indent = 0
        self._constants: list[Definition] = []

    def new_global(self, hint: str, fallback: str) -> str:
        self.global_names.append(self.globals.fresh_global(hint, fallback))
        return self.global_names[-1]

    def name_constants(self, may_hide_library: bool = False) -> None:
        """Print the user's constants by name. Call it before any procedure is entered."""
        self._constants = named_constants(self.program)
        for each in self._constants:
            name = identifier(each.name) or "constant"
            if may_hide_library:
                self.global_names.append(name := self.globals.fresh(name, f"{name}_constant"))
            else:
                name = self.new_global(name, "constant")
            self.expressions.constant_names[key_of(each)] = name

    def constant_definitions(self, define: Callable[[str, Const], Lines]) -> Lines:
        """Those of the constants that the text so far has used, with their comments."""
        parts = []
        for each in reversed(self._constants):  # a formula uses earlier ones
            key, notes = key_of(each), list(each.comments.values())
            name, lines = self.expressions.constant_names[key], []
            if key in self.expressions.constants_read:
                lines = define(name, each.value)
            elif notes:
                notes[0] = f"{each.name}: {notes[0]}"
            beside = layout.comment(notes, self.comment_marker)
            if (
                len(beside) == len(lines) == 1
                and len(lines[0]) + 2 + len(beside[0]) <= layout.WIDTH
            ):
                parts.append([f"{lines[0]}  {beside[0]}"])
            else:
                parts.append(layout.comment(notes, self.comment_marker, self.indent) + lines)
        return [line for part in reversed(parts) for line in part]

    def enter(self, procedure: Procedure) -> None:
        """Start on a procedure."""
        is_entry = procedure is self.program.entry
        wanted = self.entry_hints if is_entry else self.hints[procedure.name]
        self.namespace = Namespace(self.rules, self.global_names, wanted)
        self.namespace.assign(procedure, self.program.workspace if is_entry else ())
        self.names = self.expressions.names = ChainMap(self.namespace.of, self.tables)
        self.read.intersection_update(self.tables)
        self.status = self.namespace.fresh("status", "error_code")
        self.can_fail = is_entry or self.survey.can_fail(procedure.name)
        self.heap: list[Buffer] = []  # those alive at the statement being printed
        self.accumulators: set[Var] = set()
        self._loop: _Loop | None = None
        self._team: _Team = "none"
        self._procedure_body = procedure.body
        self._targets: dict[Label, _Target] = {}
        self._labels: dict[Label, str] = {}
        self._filled: set[Buffer] = set()  # in full, by the body that declares them

    def doc(self, procedure: Procedure) -> str:
        """The kernel's docstring heads the file, or in readable code its procedure."""
        kernel = self.program.entry.doc
        if self.options.is_readable and procedure.name in calls(self.program.entry.body)[:1]:
            return kernel
        return "" if procedure.doc == kernel else procedure.doc

    def body(self, body: Body, tail: Tail, indent: bool = True) -> Lines:
        self.indent += indent * self.indent_width
        depth = len(self.heap)
        self.heap += [s.buffer for s in body if isinstance(s, Alloc) and s.placement == "heap"]
        parts = [] if body and self._jumps(body[-1], tail) else [self.release(self.heap[depth:])]
        on_stack = {s.buffer for s in body if isinstance(s, Alloc) and s.placement == "stack"}
        if on_stack:
            self._filled |= on_stack.intersection(_filled(body, {}))
        for statement in reversed(body):
            if isinstance(statement, Alloc) and statement.placement == "heap":
                self.heap.pop()
            outer, self.expressions.integers = self.expressions.integers, self._integers(statement)
            lines = self._statement(statement, tail)
            self.expressions.integers = outer
            if self.options.line_directives and self.comment_marker == "//" and statement.origins:
                lines = line_directives.tagged(lines, statement.origins[-1])
            parts += (self.comments(statement, below=True), lines, self.comments(statement))
            tail = Tail()
        self.indent -= indent * self.indent_width
        return [line for part in reversed(parts) for line in part]

    def _integers(self, statement: Statement) -> dict[complex, Definition]:
        named = self.program.integers
        lines = {(each.path, each.line) for each in statement.origins if named}
        found = [each for each in named if not each.lines.isdisjoint(lines)]
        values = [each.value.value for each in found]
        return {each.value.value: each for each in found if values.count(each.value.value) == 1}

    def comments(self, statement: Statement, below: bool = False) -> Lines:
        return layout.comment(comments.texts(statement, below), self.comment_marker, self.indent)

    def loop_body(self, loop: For | While, tail: Tail) -> Lines:
        outer, self._loop = self._loop, _Loop(tail.labels, len(self.heap))
        accumulators = self.accumulators
        if isinstance(loop, For) and (loop.schedule.simd or loop.schedule.threaded is not None):
            self.accumulators = accumulators | {var for _, var in loop.schedule.reductions}
        with self._run_by("one" if is_nest(loop) else self._team):
            lines = self.body(loop.body, Tail(jump="continue"))
        self._loop, self.accumulators = outer, accumulators
        return lines

    @contextmanager
    def _run_by(self, team: _Team) -> Iterator[None]:
        outer, self._team = self._team, team
        yield
        self._team = outer

    def region_directive(self, condition: Expr, private: list[str]) -> str:
        parts = [called("private", *private)] if private else []
        if condition != TRUE:
            parts.append(called("if ", self.text(condition)))
        return clauses("parallel", *parts)

    @staticmethod
    def _jumps(statement: Statement, tail: Tail) -> bool:
        if isinstance(statement, Exit):
            return statement.label not in tail.labels
        return isinstance(statement, Check) and isinstance(statement.condition, Const)

    def _statement(self, statement: Statement, tail: Tail) -> Lines:
        match statement:
            case Let(var) if not var.mutable and var not in self.read:
                return []
            case Assign(var, Op("fmax" | "fmin" as name, args)) if (
                var in self.accumulators and var in args
            ):
                # After `split_extrema` the accumulator is never NaN, so one instruction does.
                other = args[1] if args[0] is var else args[0]
                plain = "larger" if name == "fmax" else "smaller"
                return self.statement(Assign(var, Op(plain, (other, var), var.dtype)), tail)
            case Block(Team(), inner) if region := as_region(
                inner, slot_parents(self._procedure_body)
            ):
                with self._run_by("all"):
                    return self.region(region)
            case Single(_, inner):
                with self._run_by("one"):
                    return self.single(inner)
            case Barrier():
                return self.barrier()
            case Block():
                return self._block(statement, tail)
            case Exit(label):
                return [] if label in tail.labels else self._exit(label)
            case Check(_, failure):
                return self._with_reason(self.statement(statement, tail), failure)
        return self.statement(statement, tail)

    def _with_reason(self, lines: Lines, failure: Failure) -> Lines:
        """Says what an error code means, as far as there is room beside it."""
        code = re.compile(rf"\b{self.survey.code(failure)}\)?;?( goto \w+; }})?$")
        at = max(at for at, line in enumerate(lines) if code.search(line))
        short = f"{failure.exception} at line {failure.place.line}"
        for reason in (f"{failure.exception}: {failure.text}".removesuffix(": "), short):
            remark = layout.comment([reason], self.comment_marker)
            if len(remark) == 1 and len(lines[at]) + 2 + len(remark[0]) <= layout.WIDTH:
                lines[at] += "  " + remark[0]
                break
        return lines

    def _block(self, block: Block, tail: Tail) -> Lines:
        self._targets[block.label] = _Target(tail.jump, self._loop, len(self.heap))
        inner = Tail((*tail.labels, block.label), tail.jump)
        # Whether the body is indented depends on its jumps, so they are looked at first.
        labelled = _needs_label(block.body, block.label, inner, tail.jump)
        if not labelled:
            return self.body(block.body, inner, indent=False)
        stem = identifier(block.label.name) or "done"
        self._labels[block.label] = name = self.namespace.fresh(stem, f"{stem}_end")
        return self.labelled(name, self.body(block.body, inner))

    def _exit(self, label: Label) -> Lines:
        target, loop = self._targets[label], self._loop
        if loop and label in loop.breaks:
            return self.release(self.heap[loop.heap_depth :]) + self.jump("break")
        if loop and target.jump == "continue" and target.loop is loop:
            return self.release(self.heap[loop.heap_depth :]) + self.jump("continue")
        if target.jump == "return":
            return self.early_return()
        return self.release(self.heap[target.heap_depth :]) + self.goto(self._labels[label])

    def early_return(self) -> Lines:
        return self.release(self.heap) + self.jump("return")

    def needs_zeroes(self, buffer: Buffer) -> bool:
        """Whether a buffer on the stack must be initialised to keep compilers quiet."""
        return literal_count(buffer) <= SMALL_ARRAY and buffer not in self._filled

    def branches(self, statement: If) -> tuple[list[If], Body]:
        """The tests of an else-if chain, and its last `else`."""
        chain = [statement]
        while len(rest := chain[-1].otherwise) == 1 and isinstance(rest[0], If):
            if rest[0].comments:
                break
            chain.append(rest[0])
        return chain, rest

    def directive(self, loop: For, word: str, private: list[str]) -> str | None:
        """The OpenMP directive of a loop, after its sentinel."""
        schedule = loop.schedule
        if schedule.threaded is None and not schedule.simd:
            return None
        opens = self._team != "all"
        words = [] if schedule.threaded is None else ["parallel " * opens + word]
        if schedule.simd:
            words.append(self.simd_in_team() if words and schedule.reductions else "simd")
        parts = [" ".join(words)]
        if schedule.threaded is not None:
            if (depth := len(collapsed(loop))) > 1:
                parts.append(f"collapse({depth})")
            if schedule.dynamic:
                parts.append(f"schedule({schedule_kind(loop)})")
            if schedule.threads is not None:
                parts.append(called("num_threads", self.text(schedule.threads)))
        groups: dict[str, list[str]] = {}
        for combiner, var in schedule.reductions:
            self.read.add(var)
            groups.setdefault(self._reduction(combiner, var.dtype), []).append(self.names[var])
        parts += [called("reduction", f"{sign}:{listed(*names)}") for sign, names in groups.items()]
        if private:
            parts.append(called("private", *private))
        if opens and schedule.threaded not in (None, TRUE):
            assert schedule.threaded is not None
            modifier = "parallel: " if schedule.simd else ""
            parts.append(called("if ", modifier + self.text(schedule.threaded)))
        return clauses(*parts)

    def _reduction(self, combiner: str, dtype: DType) -> str:
        if self.has_reduction(combiner, dtype):
            return self.reduction_signs[combiner]
        partial, total = Var("", dtype), Var("", dtype)
        self.names.update({partial: "omp_in", total: "omp_out"})
        start: Expr = ops.identity(combiner.removeprefix("f"), dtype)
        name = self.reduction_name(combiner, dtype)
        kind = self.expressions.type_name(dtype)
        combined = assigned("omp_out", self.text(ops.op(combiner, total, partial)))
        head = called("declare reduction", before(" : ", Joint.CLAUSE).join((name, kind, combined)))
        initializer = called("initializer", assigned("omp_priv", self.text(start)))
        self.declare_reduction(name, clauses(head, initializer))
        return name

    def simd_in_team(self) -> str:
        """The word for a loop that has threads, lanes and a reduction."""
        return "simd"

    def reduction_name(self, combiner: str, dtype: DType) -> str:
        return f"{combiner}_{suffix(dtype)}"

    @abstractmethod
    def has_reduction(self, combiner: str, dtype: DType) -> bool:
        """Whether OpenMP's own reduction is exact for wrap-around, infinities and the type."""

    @abstractmethod
    def declare_reduction(self, name: str, directive: str) -> None: ...

    @abstractmethod
    def statement(self, statement: Statement, tail: Tail) -> Lines: ...

    @abstractmethod
    def region(self, region: Region) -> Lines:
        """Statements that all threads run."""

    @abstractmethod
    def barrier(self) -> Lines: ...

    @abstractmethod
    def single(self, body: Body) -> Lines:
        """Statements that one of them runs while the others wait."""

    @abstractmethod
    def release(self, buffers: list[Buffer]) -> Lines: ...

    @abstractmethod
    def jump(self, jump: Jump) -> Lines: ...

    @abstractmethod
    def goto(self, label: str) -> Lines: ...

    @abstractmethod
    def labelled(self, label: str, body: Lines) -> Lines: ...


def literal_count(buffer: Buffer) -> int:
    return prod(sizes.literal(extent) or 0 for extent in buffer.shape)


def _filled(body: Body, ranges: dict[Expr, Expr]) -> Iterator[Buffer]:
    """The buffers that a body plainly stores in full. `ranges` has the enclosing loops' trips."""
    for statement in body:
        match statement:
            case Store(Load(buffer, indices)) if (
                tuple(ranges.get(index, sizes.ONE) for index in indices) == buffer.shape
            ):
                yield buffer
            case For(var, sizes.ZERO, Const() as stop, sizes.ONE, inner):
                yield from _filled(inner, {**ranges, var: stop})


def schedule_kind(loop: For) -> str:
    """OpenMP's name for the way in which a threaded loop hands out its trips."""
    if not loop.schedule.dynamic:
        return "static"
    # Single trips of a vector loop would cost more to hand out than to run.
    return "guided" if loop.schedule.simd else "dynamic"


def collapsed(loop: For) -> list[For]:
    """The loops that share the threads. One with a directive of its own cannot."""
    nest = [loop]
    while loop.schedule.threaded is not None and len(nest) < loop.schedule.collapse:
        match nest[-1].body:
            case (For() as inner,) if not inner.schedule.simd and inner.schedule.threaded is None:
                nest.append(inner)
            case _:
                break
    return nest


def _needs_label(
    body: Body, label: Label, tail: Tail, jump: Jump | None, reachable: bool | None = None
) -> bool:
    """Whether a body leaves the block in a way that no `break`, `continue` or `return` does.

    `reachable` says whether one of those does inside the current loop, if we are in any.
    """
    if jump == "return":
        return False
    for at, statement in enumerate(body, 1):
        here = tail if at == len(body) else Tail()
        match statement:
            case Exit() if statement.label is label and label not in here.labels:
                found = not (jump == "continue" if reachable is None else reachable)
            case If(_, then, otherwise):
                found = any(
                    _needs_label(b, label, here, jump, reachable) for b in (then, otherwise)
                )
            case Block(_, inner):
                found = _needs_label(inner, label, here, jump, reachable)
            case For() | While():
                found = _needs_label(statement.body, label, Tail(), jump, label in here.labels)
            case _:
                found = False
        if found:
            return True
    return False
