"""What every target needs done before printing.

Conversions are spelled out, and whatever a compiler would warn about goes: tests whose answer is
fixed, code that cannot run, and private procedures and parameters that nothing uses. An operation
that is marked as wrapping becomes the plain one, since every target's wraps.
"""

from dataclasses import replace
from itertools import compress
from operator import is_

import numpy as np

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import (
    BOOL,
    FALSE,
    INT,
    TRUE,
    Buffer,
    Cast,
    Const,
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
    Call,
    Check,
    Exit,
    For,
    If,
    Label,
    Let,
    Procedure,
    Program,
    Slot,
    Statement,
    Store,
    While,
)
from ndport.translator.ir.traverse import (
    map_bodies,
    map_expressions,
    map_operands,
    variables,
    walk,
)
from ndport.translator.targets.common.simd_loops import respelled
from ndport.translator.targets.common.survey import mentions

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def legalise(program: Program) -> Program:
    """The program with only the procedures that it calls, each after those that it calls."""
    legaliser = _Legaliser(program)
    entry, workspace = legaliser.rebuilt(program.entry), legaliser.buffers(program.workspace)
    return replace(program, entry=entry, procedures=tuple(legaliser.finished), workspace=workspace)


class _Legaliser:
    def __init__(self, program: Program) -> None:
        self.finished: list[Procedure] = []
        self._waiting = {procedure.name: procedure for procedure in program.procedures}
        self._recursive: set[str] = set()
        self._kept: dict[str, tuple[list[bool], list[bool]]] = {}
        self._known: dict[Expr, Expr] = {}
        self._buffers: dict[Buffer, Buffer] = {}

    def rebuilt(self, procedure: Procedure) -> Procedure:
        buffers, body = self.buffers(procedure.buffers), self.body(procedure.body)
        return replace(procedure, buffers=buffers, body=body)

    def buffers(self, buffers: tuple[Buffer, ...]) -> tuple[Buffer, ...]:
        return tuple(map(self._buffer, buffers))

    def _buffer(self, buffer: Buffer) -> Buffer:
        """Extents are printed too: in addresses, allocations and the size of the workspace."""
        if buffer not in self._buffers:
            shape = tuple(map(self._extent, buffer.shape))
            self._buffers[buffer] = (
                buffer if shape == buffer.shape else replace(buffer, shape=shape)
            )
        return self._buffers[buffer]

    def _extent(self, extent: Expr) -> Expr:
        return _unmarked(map_operands(extent, self._extent))

    def _element(self, element: Load) -> Load:
        buffer = self._buffer(element.buffer)
        indices = tuple(map(self._expression, element.indices))
        is_same = buffer is element.buffer and all(map(is_, indices, element.indices))
        return element if is_same else Load(buffer, indices)

    def body(self, body: Body) -> Body:
        result: list[Statement] = []
        for original in body:
            for statement in self._statement(original):
                match result[-1:], statement:
                    case [Let(var, None) as declaration], Assign(assigned, value) if (
                        var is assigned and var not in variables(value)
                    ):
                        comments = declaration.comments + statement.comments
                        result[-1] = Let(var, value, comments=comments)
                    case _, Exit() | Check(Const(False)):
                        return (*result, statement)
                    case _:
                        result.append(statement)
        return tuple(result)

    def _statement(self, statement: Statement) -> Body:
        statement = map_expressions(statement, self._expression, self._element)
        match statement:
            case Alloc(buffer, placement):
                if isinstance(placement, Slot):
                    placement = replace(placement, parent=self._buffer(placement.parent))
                return (replace(statement, buffer=self._buffer(buffer), placement=placement),)
            case If(Const(value), then, otherwise):
                taken = self.body(then if value else otherwise)
                return (Block(Label(""), taken, comments=statement.comments),)
            case For(_, Const(int(start)), Const(int(stop))) if (
                start <= stop if statement.descending else start >= stop
            ):
                return ()
            case Assign(var, value) if var is value:
                return ()
            case Store(target) if _is_outside(target):
                return ()
            case Check(Const(True)) | While(Const(False)):
                return ()
            case Call():
                return (self._call(replace(statement, buffers=self.buffers(statement.buffers))),)
        match statement := map_bodies(statement, self.body):
            case If(_, (), ()):
                return ()
            case If(condition, (), otherwise):
                statement = If(ops.negate(condition), otherwise, comments=statement.comments)
            case Block(label, (*before, While(Const(True), (If(done, (Exit(left),), ()), *rest)))):
                if left is label:
                    old = statement.body[-1]
                    loop = While(ops.negate(done), tuple(rest), comments=old.comments)
                    statement = replace(statement, body=(*before, loop))
            case For(schedule=schedule) if schedule.threaded == FALSE:
                statement = replace(statement, schedule=replace(schedule, threaded=None))
        if isinstance(statement, For) and statement.schedule.simd:
            return respelled(statement)
        return (statement,)

    def _call(self, call: Call) -> Call:
        if procedure := self._waiting.pop(call.procedure, None):
            self._procedure(procedure)
        if call.procedure not in self._kept:
            self._recursive.add(call.procedure)
            return call
        buffers, scalars = self._kept[call.procedure]
        return replace(
            call,
            buffers=tuple(compress(call.buffers, buffers)),
            scalars=tuple(compress(call.scalars, scalars)),
        )

    def _procedure(self, procedure: Procedure) -> None:
        procedure = _with_local_accumulators(self.rebuilt(procedure))
        used: set[Var | Buffer] = {*procedure.buffers, *procedure.scalars}
        if procedure.name not in self._recursive:
            used = {symbol for statement in walk(procedure.body) for symbol in mentions(statement)}
            extents = [e for buffer in procedure.buffers if buffer in used for e in buffer.shape]
            used.update(*map(variables, extents))
        buffers = [buffer in used for buffer in procedure.buffers]
        scalars = [scalar in used for scalar in procedure.scalars]
        self._kept[procedure.name] = buffers, scalars
        self.finished.append(
            replace(
                procedure,
                buffers=tuple(compress(procedure.buffers, buffers)),
                scalars=tuple(compress(procedure.scalars, scalars)),
            )
        )

    def _expression(self, value: Expr) -> Expr:
        if isinstance(value, Var | Const):
            return value
        known = self._known.get(value)
        if known is None:
            if isinstance(value, Load):
                inner: Expr = self._element(value)
            else:
                inner = map_operands(value, self._expression)
            known = self._known[value] = _simplified(_unmarked(inner))
        return known


def _unmarked(value: Expr) -> Expr:
    if isinstance(value, Op) and value.name.startswith("wrapping_"):
        return replace(value, name=value.name.removeprefix("wrapping_"))
    return value


def _simplified(value: Expr) -> Expr:
    match value:
        case Cast(inner, dtype):
            if isinstance(inner, Const) or inner.dtype == dtype:
                return ops.cast(inner, dtype)
            if dtype == BOOL:
                return _simplified(ops.op("ne", inner, ops.const(0, inner.dtype)))
            if inner.dtype.kind == "c" and dtype.kind != "c":
                return ops.cast(ops.op("real", inner), dtype)
            if dtype.kind == "c" and inner.dtype.kind != "c":
                part = ops.real_dtype(dtype)
                return ops.op("complex", ops.cast(inner, part), ops.const(0, part))
        case Op(name, args) if args and all(isinstance(arg, Const) for arg in args):
            return ops.op(name, *args)
        case Op("pow", (Const(2), count), dtype) if dtype == INT:
            return Op("shl", (sizes.ONE, count), dtype)
        case Op("quot" | "rem", (_, Const(0)), dtype):
            return Const(0, dtype)
        # A compiler sees these zeros too, and warns of comparing an unsigned number with them.
        case Op("mul" | "bitand", (_, Const(0)) | (Const(0), _), dtype) if dtype.kind in "iu":
            return Const(0, dtype)
        case Op("sub" | "bitxor", (left, right), dtype) if dtype.kind in "iu" and left == right:
            return Const(0, dtype)
        case Op(name, (left, right)) if name in _COMPARISONS and left.dtype.kind in "biu":
            return _comparison(value, left, right)
        case Load(buffer, indices):
            if _is_outside(value):
                return ops.const(0, buffer.dtype)
            if buffer.data is not None and all(isinstance(index, Const) for index in indices):
                at = tuple(sizes.literal(index) or 0 for index in indices)
                shape = [sizes.literal(extent) or 0 for extent in buffer.shape]
                return ops.const(buffer.data.reshape(shape)[at], buffer.dtype)
    return value


def _is_outside(element: Load) -> bool:
    """Whether literals alone show that an access is out of range, so that it never runs."""
    if element.buffer.growable:
        return False
    return any(
        extent == sizes.ZERO
        or (isinstance(index, Const) and index.value.real < 0)
        or (isinstance(index, Const) and index.value.real >= (sizes.literal(extent) or np.inf))
        for index, extent in zip(element.indices, element.buffer.shape, strict=True)
    )


def _value_range(value: Expr) -> tuple[int, int]:
    if isinstance(value, Const):
        return int(value.value.real), int(value.value.real)
    if value.dtype == BOOL:
        return 0, 1
    half = 1 << (8 * value.dtype.itemsize - 1)
    least, most = (-half, half - 1) if value.dtype.kind == "i" else (0, 2 * half - 1)
    match value:
        case Cast(inner) if inner.dtype.kind in "biu":
            low, high = _value_range(inner)
            if least <= low and high <= most:
                return low, high
        case Op("bitand", (_, Const(int(mask))) | (Const(int(mask)), _)) if mask >= 0:
            return 0, mask
    return least, most


def _comparison(test: Op, left: Expr, right: Expr) -> Expr:
    if left == right:
        return Const(test.name in ("eq", "le", "ge"), BOOL)
    (low, high), (other_low, other_high) = _value_range(left), _value_range(right)
    possible = {
        "lt": low < other_high,
        "gt": high > other_low,
        "eq": low <= other_high and other_low <= high,
    }
    accepted = {"ne": ("lt", "gt"), "le": ("lt", "eq"), "ge": ("gt", "eq")}.get(
        test.name, (test.name,)
    )
    answers = {outcome in accepted for outcome, can_be in possible.items() if can_be}
    return test if len(answers) > 1 else TRUE if answers.pop() else FALSE


def _with_local_accumulators(procedure: Procedure) -> Procedure:
    """A result is passed by address, and OpenMP reduces only into variables."""
    if not procedure.results:
        return procedure
    loops = [statement for statement in walk(procedure.body) if isinstance(statement, For)]
    reduced = {var for loop in loops for _, var in loop.schedule.reductions}
    outer = {var: Var(var.name, var.dtype, True) for var in procedure.results if var in reduced}
    return replace(
        procedure,
        results=tuple(outer.get(var, var) for var in procedure.results),
        body=(
            *(Let(var, None) for var in outer),
            *procedure.body,
            *(Assign(result, var) for var, result in outer.items()),
        ),
    )
