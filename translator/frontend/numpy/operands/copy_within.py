"""`x[::2] = x[:5]`: assigning one 1-D view of an array to another with a different stride.

NumPy makes no temporary if the strides have the same sign. It copies one element at a time, from
the high addresses down if the source starts below the target and reaches it. Only with equal
strides is that sure to read each element before it is overwritten, so we keep NumPy's order.
"""

from contextlib import nullcontext
from typing import NamedTuple

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.values import AXES, View
from ndport.translator.frontend.numpy.operands.broadcast import may_overlap
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import FALSE, TRUE, Expr
from ndport.translator.ir.facts import compare
from ndport.translator.ir.traverse import variables


class _Line(NamedTuple):
    """Where a view's elements lie in its buffer."""

    start: Expr
    step: Expr

    def reversed(self, length: Expr) -> "_Line":
        last = sizes.add(self.start, sizes.mul(sizes.sub(length, 1), self.step))
        return _Line(last, sizes.neg(self.step))


def _line(view: View) -> _Line | None:
    step, start = sizes.split(sizes.flat_index(view.buffer.shape, view.indices), AXES[0])
    return None if AXES[0] in variables(step) | variables(start) else _Line(start, step)


def copy_within(b: Builder, source: View, target: View, mask: View | None = None) -> Expr:
    """Copy where NumPy's order could show in the result, and give the condition for that."""
    if target.ndim != 1 or source.part != target.part or not may_overlap(b, source, target):
        return FALSE
    read, written = _line(source), _line(target)
    if not read or not written or _reads_first(b, read, written):
        return FALSE
    (length,) = target.shape
    same_sign = compare("ge", sizes.mul(read.step, written.step), 0)
    if (decided := b.facts.decide(same_sign)) is False:
        return FALSE
    backwards = ops.select(
        b.facts.simplify(compare("ge", written.step, 0)),
        _runs_down(read, written, length),
        ops.negate(_runs_down(read.reversed(length), written.reversed(length), length)),
    )
    condition = TRUE if decided else same_sign
    with b.when(condition):
        backwards = b.let(b.facts.simplify(backwards))
        with b.loops(target.shape) as (number,):
            at = (b.let(ops.select(backwards, sizes.sub(sizes.sub(length, 1), number), number)),)
            with b.when(mask.read(at)) if mask else nullcontext():
                b.store(target, at, source.read(at))
    return condition


def _runs_down(read: _Line, written: _Line, length: Expr) -> Expr:
    end = sizes.add(read.start, sizes.mul(length, read.step))
    return ops.all_of(compare("lt", read.start, written.start), compare("gt", end, written.start))


def _reads_first(b: Builder, read: _Line, written: _Line) -> bool:
    """Whether NumPy surely gives what a temporary would."""
    at_most = b.facts.at_most
    if read.step == sizes.ZERO or b.facts.equal(read.step, written.step):
        return True
    stays_ahead = at_most(written.start, read.start) and at_most(written.step, read.step)
    return stays_ahead and b.facts.nonnegative(written.step)
