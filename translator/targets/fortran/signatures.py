"""How each procedure of the readable style is declared: its kind, its prefix and its dummies."""

from dataclasses import dataclass

from ndport.translator.analyses import sections
from ndport.translator.ir.expressions import Buffer, Load, Op, Var
from ndport.translator.ir.statements import (
    Alloc,
    Call,
    Compute,
    For,
    Let,
    LibraryCall,
    Procedure,
    Statement,
)
from ndport.translator.ir.traverse import variables, walk
from ndport.translator.targets.common.functions import Symbol, in_python_order
from ndport.translator.targets.common.survey import Survey, parts

_IMPURE = {"opaque", "interrupted", "thread_id"}


@dataclass(frozen=True)
class Signature:
    dummies: tuple[Symbol, ...]  # without the results of a subroutine and its status
    is_as_written: bool  # its arrays have the ranks of the Python function's
    assumes_shapes: bool
    extents: dict[Var, tuple[Buffer, int]]  # scalars that are the size of a dummy along an axis
    result: Symbol | None  # of a function
    is_pure: bool
    is_elemental: bool


def signatures(survey: Survey, flat: set[Buffer]) -> dict[str, Signature]:
    """`flat` has the buffers that are declared with one axis."""
    program = survey.program
    statements = {p.name: list(walk(p.body)) for p in (program.entry, *program.procedures)}
    calls = [each for body in statements.values() for each in body if isinstance(each, Call)]
    impure = {name for name, body in statements.items() if any(map(_is_impure, body))}
    for _ in program.procedures:  # as often as a cycle of calls may need
        impure.update(
            name
            for name, body in statements.items()
            if any(isinstance(each, Call) and each.procedure in impure for each in body)
        )
    found = {}
    for procedure in program.procedures:
        given = {x for call in calls if call.procedure == procedure.name for x in call.buffers}
        is_as_written = (
            not procedure.is_library
            and bool(procedure.order or not procedure.buffers)
            and all(
                x.shape and not x.growable and x not in flat for x in (*given, *procedure.buffers)
            )
            # An element of an assumed-shape array cannot stand for those that follow it.
            and not any(isinstance(each, LibraryCall) for each in statements[procedure.name])
        )
        is_pure = procedure.name not in impure
        found[procedure.name] = _signature(procedure, survey, is_as_written, is_pure)
    return found


def _is_impure(statement: Statement) -> bool:
    if isinstance(statement, For) and (statement.schedule.simd or statement.schedule.threaded):
        return True
    has_effect = any(isinstance(x, Op) and x.name in _IMPURE for x in parts(statement))
    return has_effect or isinstance(statement, LibraryCall)


def _signature(
    procedure: Procedure, survey: Survey, is_as_written: bool, is_pure: bool
) -> Signature:
    # Where Python passes the sizes too, they give the bounds.
    needed = {var.name for x in procedure.buffers for size in x.shape for var in variables(size)}
    is_sized = (
        needed and needed <= {*procedure.order} and not any(x.is_result for x in procedure.buffers)
    )
    assumes_shapes = is_as_written and not is_sized
    outputs: list[Symbol] = [
        *procedure.results,
        *(x for x in procedure.buffers if x in survey.written),
    ]
    result = None
    if len(outputs) == 1 and is_pure and not survey.can_fail(procedure.name):
        only = outputs[0]
        result = only if isinstance(only, Var) or (only.is_result and assumes_shapes) else None
    extents: dict[Var, tuple[Buffer, int]] = {}
    for buffer in (x for x in in_python_order(procedure) if isinstance(x, Buffer)):
        for axis, extent in enumerate(
            buffer.shape if assumes_shapes and buffer is not result else ()
        ):
            if isinstance(extent, Var) and extent.name not in procedure.order:
                extents.setdefault(extent, (buffer, axis))
    dummies = tuple(x for x in in_python_order(procedure) if x is not result and x not in extents)
    is_elemental = (
        result is not None
        and bool(dummies)
        and procedure.name not in survey.recursive
        and (_is_pointwise(procedure, result) if procedure.buffers else not _has_arrays(procedure))
    )
    return Signature(dummies, is_as_written, assumes_shapes, extents, result, is_pure, is_elemental)


def _has_arrays(procedure: Procedure) -> bool:
    return any(isinstance(each, Alloc) for each in walk(procedure.body))


def _is_pointwise(procedure: Procedure, result: Symbol) -> bool:
    """Whether each element of its result is one function of the same elements of its arguments."""
    if not isinstance(result, Buffer) or len(procedure.buffers) < 2:
        return False
    lengths = set().union(*map(variables, result.shape))

    def holds(statement: Statement) -> bool:
        match statement:
            case Alloc(buffer):
                return buffer.shape == result.shape
            case Let():
                return not any(isinstance(x, Load) or x in lengths for x in parts(statement))
            case Compute(target, axes, value, combiner=None, where=None):
                elements = (x for x in parts(statement) if isinstance(x, Load))
                return (
                    sections.is_whole(target, axes)
                    and lengths.isdisjoint(variables(value))
                    and all(x.indices == target.indices and x.buffer.data is None for x in elements)
                )
        return False

    is_one_shape = all(each.shape == result.shape for each in procedure.buffers)
    return is_one_shape and all(map(holds, procedure.body))
