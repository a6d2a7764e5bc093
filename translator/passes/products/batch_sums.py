"""Takes a product that is summed over samples as a batch of products, which threads can share.

Given `x[s, 8, h, w], y[s, 8, h, w], out[8, 8]`, `batch_sums` turns

    out[i, j] := add(x[b, i, p, q] * y[b, j, p, q] for b < s, p < h, q < w) for i < 8, j < 8

into

    if h * w > 16:
      alloc tmp: float64[s, 8, 8]
      tmp[b, i, j] := add(x[b, i, p, q] * y[b, j, p, q] for p < h, q < w) for b < s, i < 8, j < 8
      out[i, j] := add(tmp[b, i, j] for b < s) for i < 8, j < 8
    else:
      out[i, j] := add(x[b, i, p, q] * y[b, j, p, q] for b < s, p < h, q < w) for i < 8, j < 8

The gradient of a convolution's weights is such a sum. As one product it has too few rows to share,
and both operands must be packed whole. Legal as a sum may be taken in any order. The test keeps
the partial sums smaller than the operands.
"""

from dataclasses import replace

from ndport.translator.analyses.context import rebuild_with_facts
from ndport.translator.analyses.contractions import Contraction, as_contraction, extent
from ndport.translator.analyses.effects import state
from ndport.translator.analyses.memory import clamped
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import Alloc, Axis, Body, Compute, If, Program, Statement
from ndport.translator.passes.common.loop_tools import fresh_axes, standing_for
from ndport.translator.passes.common.rewriting import Substitution, map_procedures
from ndport.translator.passes.machine import CPU


def batch_sums(program: Program) -> Program:
    return map_procedures(program, lambda each: rebuild_with_facts(each, _batched))


def _batched(whole: Statement, facts: Facts) -> Body:
    product = as_contraction(whole)
    if not isinstance(whole, Compute) or not product or (samples := _samples(product)) is None:
        return (whole,)
    rest = tuple(axis for axis in product.inner if axis is not samples)
    is_deep = compare("gt", extent(rest), sizes.add(extent(product.rows), extent(product.columns)))
    if facts.decide(is_deep) is False:
        return (whole,)
    sides = (samples, *product.rows, *product.columns)
    partial = Buffer("", whole.target.dtype, clamped((axis.extent for axis in sides), facts))
    element = Load(partial, tuple(axis.var for axis in sides))
    reduced = tuple(axis for axis in whole.reduced if axis is not samples)
    each = replace(whole, target=element, axes=(samples, *whole.axes), reduced=reduced)
    total = replace(whole, value=element, reduced=(samples,))
    batched = standing_for(
        (Alloc(partial), _fresh(each), _fresh(total)), Statement(origins=whole.origins)
    )
    choice = If(is_deep, batched, (replace(whole, comments=()),))
    return (replace(choice, origins=whole.origins, comments=whole.comments),)


def _samples(product: Contraction) -> Axis | None:
    """The summed axis that leads both operands, if each of its matrices is a long sum too."""
    rows, columns, inner = product.rows, product.columns, product.inner
    if product.batch or len(inner) < 3 or not product.is_matrix_product(CPU.narrow_product):
        return None
    axes = {axis.var: axis for axis in rows + columns + inner}
    extents = [axis.extent for axis in axes.values()]
    if any(state(each) or traverse.variables(each) & axes.keys() for each in extents):
        return None

    def leading(element: Load) -> Expr | None:
        return next((x for x in element.indices if traverse.variables(x) & axes.keys()), None)

    loads = (*traverse.loads(product.left), *traverse.loads(product.right))
    firsts = set(map(leading, loads)) - {None}
    return next((axis for axis in inner if firsts == {axis.var}), None)


def _fresh(compute: Compute) -> Statement:
    axes, names = fresh_axes(compute.axes + compute.reduced)
    count = len(compute.axes)
    copy = replace(compute, axes=axes[:count], reduced=axes[count:], comments=())
    return Substitution(names).statement(copy)
