"""What Fortran cannot say in one expression becomes statements.

It has no short circuit, and `merge` may evaluate both arms, so a guarded select becomes an `If`.
A statement has at most 255 continuation lines, so a huge expression is computed in parts.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import FALSE, TRUE, Const, Expr, Load, Op, Select, Size, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Block,
    Body,
    Exit,
    For,
    If,
    Label,
    Let,
    Procedure,
    Slot,
    Statement,
    Store,
    While,
)
from ndport.translator.ir.traverse import (
    map_bodies,
    map_expressions,
    map_operands,
    operands,
    read_expressions,
    subexpressions,
    variables,
)
from ndport.translator.targets.common.statements import collapsed

# Characters, as estimated generously. Even deeply indented, they fit in 255 lines.
_LONGEST_EXPRESSION = 3000


@dataclass(frozen=True)
class Declare(Let):
    """A variable that every path assigns before it is read, so that it needs no first value."""


def legalise_for_fortran(procedure: Procedure) -> Procedure:
    return replace(procedure, body=_body(procedure.body))


def _body(body: Body) -> Body:
    result: list[Statement] = []
    for statement in body:
        statements = _statement(statement)
        if statements[0].comments is not statement.comments:
            statements = [replace(part, comments=()) for part in statements]
            statements[0] = replace(statements[0], comments=statement.comments)
        result += statements
    return tuple(result)


def _statement(statement: Statement) -> list[Statement]:
    match statement:
        case Alloc(buffer, Slot(parent, offset)) if not isinstance(offset, Const | Var):
            # Each access adds the offset to its subscript.
            start = Var(f"{buffer.name or 'tmp'}_at", offset.dtype)
            return [*_statement(Let(start, offset)), Alloc(buffer, Slot(parent, start))]
        case Let(var, Select() as value) if _is_lazy(value):
            return [Declare(var, None), *_statement(Assign(var, value))]
        case Assign(_, Select() as value) | Store(_, Select() as value) if _is_lazy(value):
            then, otherwise = (
                () if arm == _target(statement) else (replace(statement, value=arm, comments=()),)
                for arm in (value.then, value.otherwise)
            )
            if not then:
                return _statement(If(ops.negate(value.condition), otherwise))
            return _statement(If(value.condition, then, otherwise))
        case If(Select(first, second, otherwise) as test, then, ()) if (
            otherwise == FALSE and _is_lazy(test)
        ):
            return _statement(If(first, (If(second, then),)))
        case While(condition, body) if not _fits(condition):
            label = Label("")
            forever = While(TRUE, (*_exits_unless(condition, label), *body))
            return [Block(label, _body((forever,)))]
    before: list[Statement] = []
    if isinstance(statement, For) and (statement.schedule.simd or statement.schedule.threaded):
        statement = _with_plain_bounds(statement, len(collapsed(statement)), before)
    if not all(map(_fits, read_expressions(statement))):
        statement = map_expressions(statement, lambda value: _hoisted(value, before))
    statement = map_bodies(statement, _body)
    return [
        *before,
        _with_clamped_subscripts(statement) if isinstance(statement, For) else statement,
    ]


def _with_clamped_subscripts(loop: For) -> For:
    """gfortran tries subscripts at literal bounds, even inside loops that are empty there.

    In `for i in range(n): for j in range(i): a[i - 1, j]` it would reject `i - 1`.
    """
    ends = [
        sizes.literal(loop.start),
        sizes.literal(sizes.add(loop.stop, 1 if loop.descending else -1)),
    ]

    def subscript(index: Expr, extent: Expr) -> Expr:
        if variables(index) != {loop.var}:
            return index
        tried = [evaluate(index, {loop.var: end}) or 0 for end in ends if end is not None]
        if any(number < 0 for number in tried):
            index = sizes.maximum(index, 0)
        if (length := sizes.literal(extent)) and any(number >= length for number in tried):
            index = sizes.minimum(index, length - 1)
        return index

    def element(load: Load) -> Load:
        return Load(
            load.buffer, tuple(map(subscript, map(clamped, load.indices), load.buffer.shape))
        )

    def clamped(value: Expr) -> Expr:
        if loop.var not in variables(value):
            return value
        return element(value) if isinstance(value, Load) else map_operands(value, clamped)

    def visit(statement: Statement, is_inner: bool) -> Statement:
        if is_inner:
            statement = map_expressions(statement, clamped, element)
        if isinstance(statement, If):  # gfortran does not look inside
            return statement
        is_inner |= isinstance(statement, For | While)
        return map_bodies(statement, lambda body: tuple(visit(part, is_inner) for part in body))

    # Where nothing skips a trip, a subscript out of bounds means that the loop is never reached.
    is_straight = all(isinstance(each, Let | Assign | Store) for each in loop.body)
    return replace(loop, body=tuple(visit(statement, is_straight) for statement in loop.body))


def _with_plain_bounds(loop: For, depth: int, before: list[Statement]) -> For:
    """An OpenMP loop whose bounds repeat no call: gfortran 12 crashes when it merges two."""

    def plain(bound: Expr) -> Expr:
        calls = list(_calls(bound))
        if len(set(calls)) == len(calls) and _fits(bound):
            return bound
        before.extend(_statement(Let(var := Var("", bound.dtype), bound)))
        return var

    loop = replace(loop, start=plain(loop.start), stop=plain(loop.stop), step=plain(loop.step))
    match loop.body:
        case (For() as inner,) if depth > 1:
            return replace(loop, body=(_with_plain_bounds(inner, depth - 1, before),))
    return loop


def _calls(value: Expr) -> Iterator[Expr]:
    """What may be printed as a call, at least as often as it may be printed."""
    inner = operands(value)
    if isinstance(value, Size):
        inner = sizes.atoms(value, repeats=True)
    elif isinstance(value, Load):
        inner += value.buffer.shape[1:]
    elif inner:
        yield value
    for operand in inner:
        yield from _calls(operand)


def _target(statement: Assign | Store) -> Expr:
    return statement.var if isinstance(statement, Assign) else statement.target


def _exits_unless(condition: Expr, label: Label) -> Body:
    if isinstance(condition, Select) and condition.otherwise == FALSE:
        return _exits_unless(condition.condition, label) + _exits_unless(condition.then, label)
    return (If(ops.negate(condition), (Exit(label),)),)


def _is_lazy(value: Expr) -> bool:
    """Whether this is a select with an arm that may fault when it is not the chosen one."""
    return (
        isinstance(value, Select)
        and value.guarded
        and any(
            isinstance(part, Load) or (isinstance(part, Op) and part.name in ("quot", "rem"))
            for arm in (value.then, value.otherwise)
            for part in subexpressions(arm)
        )
    )


def _is_constant_call(value: Expr) -> bool:
    """The compiler evaluates these, and rejects a pole or an overflow."""
    return isinstance(value, Op) and len(value.args) == 1 and isinstance(value.args[0], Const)


def _length(part: Expr) -> int:
    name = part.buffer.name if isinstance(part, Load) else getattr(part, "name", "")
    return 12 + len(name)


def _fits(value: Expr) -> bool:
    total = 0
    for part in subexpressions(value):
        total += _length(part)
        if isinstance(part, Select | Op) and (_is_lazy(part) or _is_constant_call(part)):
            return False
    return total <= _LONGEST_EXPRESSION


def _hoisted(value: Expr, before: list[Statement]) -> Expr:
    """The value, with what does not fit in an expression computed by statements `before` it."""
    lengths: dict[int, tuple[Expr, int]] = {}  # by identity, so it keeps its keys alive

    def named(part: Expr) -> Var:
        before.append(Let(var := Var("", part.dtype), part))
        return var

    def length(part: Expr) -> int:
        if id(part) not in lengths:
            lengths[id(part)] = part, _length(part) + sum(map(length, operands(part)))
        return lengths[id(part)][1]

    def visit(part: Expr) -> Expr:
        if _is_lazy(part):
            before.extend(_statement(Let(var := Var("", part.dtype), part)))
            return var
        if _is_constant_call(part):
            return map_operands(part, named)
        part = map_operands(part, visit)
        return named(part) if length(part) > _LONGEST_EXPRESSION else part

    return visit(value)
