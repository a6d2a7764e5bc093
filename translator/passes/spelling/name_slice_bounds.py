"""Offers names for the clamped bounds of slices, which `restore_names` then uses.

Given `a[n], k: int64`, `name_slice_bounds` turns

    a[max(wrap(k, n), 0) + i] := 0.0 for i < 2

into

    let start: int64 = max(wrap(k, n), 0)
    a[max(wrap(k, n), 0) + i] := 0.0 for i < 2

The bounds use nothing that can change, and can be evaluated anywhere.
"""

from collections.abc import Iterator

from ndport.translator.analyses.context import defines_size
from ndport.translator.analyses.sections import Run, subscript
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Expr, Op, Var
from ndport.translator.ir.statements import Body, Compute, Let, Program, Statement
from ndport.translator.passes.common.rewriting import map_inner, map_procedure_bodies


def name_slice_bounds(program: Program) -> Program:
    return map_procedure_bodies(program, lambda body: _body(body, set()))


def _body(body: Body, outer: set[Expr | None]) -> Body:
    named, result = set(outer), list[Statement]()
    for statement in body:
        for name, bound in _bounds(statement) if isinstance(statement, Compute) else ():
            let = Let(Var(name, INT), bound, origins=statement.origins)
            if bound not in named and _is_clamped(bound) and defines_size(let):
                named.add(bound)
                result.append(let)
        if isinstance(statement, Let) and statement.var.name:
            named.add(statement.value)
        result.append(map_inner(statement, lambda inner: _body(inner, named)))
    return tuple(result)


def _bounds(compute: Compute) -> Iterator[tuple[str, Expr]]:
    axes = compute.axes + compute.reduced
    for index in (index for each in traverse.elements((compute,)) for index in each.indices):
        if isinstance(run := subscript(index, axes), Run) and run.step == sizes.ONE:
            yield "start", run.start
            for length in sizes.candidates("max", run.axis.extent):
                if {axis.var for axis in axes}.isdisjoint(traverse.variables(length)):
                    yield "stop", sizes.add(run.start, length)


def _is_clamped(bound: Expr) -> bool:
    """Whether it is one long `min` or `max`, with no division that could trap."""
    names = [each.name for each in traverse.subexpressions(bound) if isinstance(each, Op)]
    is_extreme = isinstance(bound, Op) and bound.name in ("min", "max")
    return is_extreme and len(names) > 1 and not {"quot", "rem"}.intersection(names)
