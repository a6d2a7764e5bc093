"""Puts loops around whole-array statements until Fortran's array syntax can say what is left.

Given `a[n, m], mean[n]`, `peel_computes` turns

    a[i, j] := a[i, j] - mean[i] for i < n, j < m

into

    for i in range(n):  # independent
      a[i, j] := a[i, j] - mean[i] for j < m

A `Compute` may visit its points in any order. One that no loop helps is expanded in full.
"""

from dataclasses import replace

from ndport.translator.analyses.context import facts_on_axes, rebuild_with_facts
from ndport.translator.analyses.offsets import cancels_divisions
from ndport.translator.analyses.sections import form_of
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, Compute, Procedure, Program, Statement
from ndport.translator.passes.arrays.expand_computes import expand, nest, without_unit_axes
from ndport.translator.passes.common.rewriting import (
    inherit,
    map_procedure_bodies,
    map_procedures,
    rebuild,
)


def peel_computes(program: Program) -> Program:
    def peel(procedure: Procedure) -> Procedure:
        # These are declared with one axis, so that their subscripts need no division.
        flat = {x.buffer for x in traverse.elements(procedure.body) if cancels_divisions(x)}
        return rebuild_with_facts(procedure, lambda each, facts: _peeled(each, facts, flat))

    return map_procedures(program, peel)


def expand_formless(program: Program) -> Program:
    """Expands those that later passes have respelled beyond array syntax."""

    def change(statement: Statement) -> Body:
        is_formless = isinstance(statement, Compute) and not form_of(statement)
        return expand(statement) if isinstance(statement, Compute) and is_formless else (statement,)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def _peeled(statement: Statement, facts: Facts, flat: set[Buffer]) -> Body:
    if not isinstance(statement, Compute):
        return (statement,)
    compute = without_unit_axes(statement)
    if any(element.buffer in flat for element in traverse.elements((compute,))):
        return expand(compute)
    indices = list(map(traverse.variables, compute.target.indices))
    axes = sorted(compute.axes, key=lambda axis: [axis.var not in each for each in indices])
    is_ragged = any(axis.var in traverse.variables(x.extent) for axis in axes for x in axes)
    for depth in range(0 if is_ragged else len(axes) + 1):
        inner = replace(compute, axes=tuple(axes[depth:]), comments=())
        if form_of(inner, facts_on_axes(axes[:depth], facts)):
            return (inherit(nest(axes[:depth], (inner,))[0], compute),)
    return expand(compute)
