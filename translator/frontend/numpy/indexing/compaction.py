"""The elements where a mask holds, in order."""

from collections.abc import Iterator
from contextlib import contextmanager

from ndport.translator.frontend.core.builder import Builder, Indices
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import AXES, Value, View
from ndport.translator.frontend.numpy.indexing.masks import Counted, holds, known_count
from ndport.translator.frontend.numpy.operands.arguments import as_array
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import INT, Expr
from ndport.translator.ir.facts import compare


def count(b: Builder, mask: View) -> Expr:
    """How many elements are not zero: an extent that only the data decides."""
    total = known_count(b, mask)
    if total is None:
        tally = b.reduce((), mask.shape, "add", lambda _, at: ops.cast(holds(mask, at), INT))
        total = b.let(tally.read(()))
    b.assume(ops.all_of(compare("ge", total, 0), compare("le", total, mask.size)))
    b.emit(Counted(mask=mask, total=total))
    return total


@contextmanager
def selected(b: Builder, mask: View, total: Expr) -> Iterator[tuple[Expr, Indices]]:
    """Emit a loop over the `total` elements that are not zero, giving their number and indices."""
    cursor = b.variable("found", sizes.ZERO)
    with b.loops(mask.shape) as at, b.when(holds(mask, at)):
        number = b.let(cursor)
        b.assume(ops.all_of(compare("ge", number, 0), compare("lt", number, total)))
        yield number, at
        b.emit(ir.Assign(cursor, sizes.add(number, 1)))


@rule("numpy.argwhere")
def argwhere(b: Builder, a: Value) -> View:
    mask = as_array(b, a)
    total = count(b, mask)
    result = b.empty((total, sizes.size(mask.ndim)), INT)
    with selected(b, mask, total) as (number, at):
        for axis, index in enumerate(at):
            b.store(result, (number, sizes.size(axis)), index)
    return result


@rule("numpy.nonzero", "ndarray.nonzero")
def nonzero(b: Builder, a: Value) -> tuple[View, ...]:
    """As in NumPy, the results are the columns of one array."""
    mask = as_array(b, a)
    if not mask.ndim:
        raise invalid("ValueError", "nonzero needs at least one axis", "pass np.atleast_1d(a)")
    if mask.ndim == 1:
        return (flatnonzero(b, mask),)
    found = argwhere(b, mask)
    return tuple(
        found.remap(found.shape[:1], (AXES[0], sizes.size(axis))) for axis in range(mask.ndim)
    )


@rule("numpy.flatnonzero")
def flatnonzero(b: Builder, a: Value) -> View:
    mask = as_array(b, a)
    total = count(b, mask)
    result = b.empty((total,), INT)
    with selected(b, mask, total) as (number, at):
        b.store(result, (number,), sizes.flat_index(mask.shape, at))
    return result
