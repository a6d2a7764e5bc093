"""Finds the loops whose trips may all run at once, if need be with atomic updates."""

from collections.abc import Iterator
from dataclasses import dataclass

from ndport.translator.analyses.accesses import AccessAnalysis, Span
from ndport.translator.analyses.dependences import carries
from ndport.translator.analyses.effects import state
from ndport.translator.analyses.reductions import Reductions, accumulators
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Op, Size, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Call, For, Let, LibraryCall, Resize, Store


def as_update(store: Store) -> tuple[str, Expr] | None:
    """(combiner, operand) if the store only combines something with what its element holds."""
    target = store.target
    found: tuple[str, Expr] | None = None
    match store.value:
        case Op("sub", (left, right)) if left == target:
            found = "add", ops.op("neg", right)
        case Op(name, (left, right)) if name in ops.COMBINERS and target in (left, right):
            found = name, right if left == target else left
        case Size():
            factor, rest = sizes.split(store.value, target)
            found = ("add", rest) if factor == sizes.ONE else None
    if found is None or any(target.buffer in state(part) for part in (found[1], *target.indices)):
        return None
    return found


@dataclass(frozen=True)
class Parallelism:
    """What it takes to run a loop's trips at once."""

    reductions: Reductions
    atomic: frozenset[Buffer] = frozenset()  # the buffers in which trips collide


def parallelism(loop: For, facts: Facts, accesses: AccessAnalysis) -> Parallelism | None:
    """None if the trips must keep their order, or do what only the host can."""
    if accesses.effects.of(loop).exits:
        return None
    if any(isinstance(each, Call | LibraryCall | Resize) for each in traverse.walk(loop.body)):
        return None
    reductions = accumulators(loop, accesses.effects)
    if reductions is None:
        return None
    colliding = []
    for buffer in collisions(loop, facts, accesses):
        if not _is_only_updated(buffer, loop):
            return None
        colliding.append(buffer)
    return Parallelism(reductions, frozenset(colliding))


def collisions(loop: For, facts: Facts, accesses: AccessAnalysis) -> Iterator[Buffer]:
    """The buffers in which one trip may write an element that another touches."""
    if not loop.schedule.independent:
        for buffer, found in accesses.of_body(loop.body).items():
            if carries({buffer: found}, {buffer: found}, Span.of(loop), facts):
                yield buffer


def _is_only_updated(buffer: Buffer, loop: For) -> bool:
    combiners = set()
    for statement in traverse.walk(loop.body):
        if isinstance(statement, Store) and statement.target.buffer is buffer:
            if (update := as_update(statement)) is None:
                return False
            combiners.add(update[0])
        elif any(buffer in state(value) for value in traverse.read_expressions(statement)):
            return False
    # A card has no atomics for single bytes, and adds complex numbers part by part.
    if buffer.dtype.kind == "c":
        return combiners == {"add"}
    return len(combiners) == 1 and buffer.dtype.itemsize >= 4


def is_scattered(buffer: Buffer, loop: For) -> bool:
    """Whether the data decides where a loop stores into a buffer."""
    from_data: set[Var] = set()

    def depends_on_data(value: Expr) -> bool:
        return bool(state(value)) or not from_data.isdisjoint(traverse.variables(value))

    for statement in traverse.walk(loop.body):
        match statement:
            case Let(var, value) | For(var, value) if value and depends_on_data(value):
                from_data.add(var)
            case Store(target) if target.buffer is buffer:
                if any(map(depends_on_data, target.indices)):
                    return True
    return False
