"""Marks the loops whose trips may run in any order. The transforms and the model read the marks."""

from dataclasses import replace

from ndport.translator.analyses.accesses import Access, AccessAnalysis, Span, flatten
from ndport.translator.analyses.context import map_bodies_with_facts, with_facts
from ndport.translator.analyses.reductions import free_order
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, For, Statement
from ndport.translator.passes.transforms.extrema import with_extrema


def marked(body: Body, facts: Facts, accesses: AccessAnalysis) -> Body:
    def mark(statement: Statement, known: Facts) -> Statement:
        loop = map_bodies_with_facts(statement, known, lambda b, at: marked(b, at, accesses))
        if not isinstance(loop, For) or loop.schedule.independent or not loop.origins:
            return loop
        if accesses.effects.of(loop).fails or _writes_a_window(loop, accesses):
            return loop
        if (found := free_order(loop, known, accesses)) is None:
            return loop
        return replace(loop, schedule=replace(loop.schedule, independent=True, reductions=found))

    forms = (with_extrema(s, accesses.effects) if isinstance(s, For) else (s,) for s in body)
    restated = tuple(statement for form in forms for statement in form)
    return tuple(mark(*each) for each in with_facts(restated, facts))


def _writes_a_window(loop: For, accesses: AccessAnalysis) -> bool:
    """Whether the loop only slides a store along sums such as `out[i + k]`, as a scatter does.

    Its trips then overlap in all but odd cases, and the prover is slow to give up on such a nest.
    """

    def slides(access: Access) -> bool:
        moved = [index for index in access.indices or () if loop.var in traverse.variables(index)]
        return bool(moved) and all(_is_window(x, Span.of(loop), access.spans) for x in moved)

    return any(each.writes and slides(each) for _, each in flatten(accesses.of_body(loop.body)))


def _is_window(index: Expr, outer: Span, inner: tuple[Span, ...]) -> bool:
    """Whether, of the counters that are added to the outer one, two take the same step."""
    factor = sizes.split(index, outer.var)[0]
    steps = [each.step for each in (outer, *inner) if sizes.split(index, each.var)[0] == factor]
    return factor != sizes.ZERO and len(set(steps)) < len(steps)
