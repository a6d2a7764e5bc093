"""Lets a vector loop store complex numbers under a mask, which no instruction does.

Given `z: complex128[n], live: bool[n]`, `blend_masked_stores` turns

    for i in range(n):  # independent, simd
      if live[i]:
        z[i] = z[i] * z[i]

into

    for block in range(0, n, 256):  # independent
      alloc chosen: bool[256]
      var any: uint8 = 0
      for i in range(block, min(block + 256, n)):  # independent, bitor(any)
        chosen[i - block] = live[i]
        any = any | uint8(chosen[i - block])
      if any != 0:
        for i in range(block, min(block + 256, n)):  # independent, simd
          let new: complex128 = z[i] * z[i]
          z[i] = complex(real(new) if chosen[i - block] else real(z[i]), imag(new) if chosen[i - block] else imag(z[i]))

An element that the mask leaves out is stored with the value that it has. That is legal as no other
trip touches it and the loop alone keeps it in range. Blocks with no true element are skipped, so
that a sparse mask costs little more than computing it.
"""  # noqa: E501

from dataclasses import replace

from ndport.translator.analyses.context import facts_inside, rebuild_with_facts
from ndport.translator.analyses.nests import can_speculate
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import BOOL, Buffer, Expr, Load, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Alloc, Body, For, If, Let, Program, Statement, Store
from ndport.translator.passes.common.loop_tools import in_blocks, skipped_unless_any
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import CPU


def blend_masked_stores(program: Program) -> Program:
    return map_procedures(program, lambda procedure: rebuild_with_facts(procedure, _change))


def _change(loop: Statement, facts: Facts) -> Body:
    if not (isinstance(loop, For) and loop.schedule.simd and loop.step == sizes.ONE):
        return (loop,)
    match loop.body:
        case [*before, If(condition, guarded, ())] if not loop.schedule.reductions:
            pass
        case _:
            return (loop,)
    stores = [each for each in guarded if isinstance(each, Store)]
    if not any(each.value.dtype.kind == "c" for each in stores) or loop.schedule.collapse > 1:
        return (loop,)
    are_plain = all(isinstance(x, Store) or _is_constant(x) for x in guarded)
    (inside,) = facts_inside(loop, facts)
    values = [part for each in guarded for part in traverse.read_expressions(each)]
    if not (are_plain and all(map(_is_constant, before))):
        return (loop,)
    computed = [condition, *(x for each in before for x in traverse.read_expressions(each))]
    if not all(
        can_speculate(value, inside, *computed) for value in (*values, *(x.target for x in stores))
    ):
        return (loop,)
    if not all(loop.var in traverse.variables(each.target) for each in stores):
        return (loop,)
    flags = Buffer("chosen", BOOL, (sizes.size(CPU.blend_block),))

    def block(part: For) -> Body:
        flag = Load(flags, (sizes.sub(part.var, part.start),))
        blended = (new for old in guarded for new in _blended(old, flag))
        update = replace(part, body=(*before, *blended))
        test = (*before, Store(flag, condition))
        return Alloc(flags), *skipped_unless_any(update, test, flag)

    return (in_blocks(loop, CPU.blend_block, block),)


def _is_constant(statement: Statement) -> bool:
    return isinstance(statement, Let) and not statement.var.mutable


def _blended(statement: Statement, flag: Expr) -> Body:
    if not isinstance(statement, Store):
        return (statement,)
    new, old = Var("new", statement.value.dtype), statement.target
    value = ops.select(flag, new, old)
    if new.dtype.kind == "c":
        parts = (ops.select(flag, ops.op(x, new), ops.op(x, old)) for x in ("real", "imag"))
        value = ops.op("complex", *parts)
    return Let(new, statement.value), replace(statement, value=value)
