"""Distributes a loop, strip by strip, so that all but its recurrence gets vectors.

Given `x[n], counts[m]` with `split1 = 256`, `schedule_loops` turns

    for i in range(n):
      let angle: float64 = exp(x[i])
      counts[0] = 0.5 * counts[0] + angle

into

    for first in range(0, n, 256):
      alloc angle: float64[256]
      for i in range(first, min(first + 256, n)):  # independent, threaded if False
        let angle'1: float64 = exp(x[i])
        angle[i - first] = angle'1
      for i in range(first, min(first + 256, n)):  # threaded if False
        let angle'1: float64 = angle[i - first]
        counts[0] = 0.5 * counts[0] + angle'1

Legal for the values at the start of a trip that read nothing which the loop changes. With
`trail1`, the end of a trip follows in a loop of its own, if no later trip's start needs it.
"""

from dataclasses import replace
from itertools import takewhile

from ndport.translator.analyses import costs
from ndport.translator.analyses.accesses import Span
from ndport.translator.analyses.context import defines_size
from ndport.translator.analyses.dependences import carries
from ndport.translator.analyses.effects import declared, symbols
from ndport.translator.analyses.interleaving import is_counted
from ndport.translator.analyses.nests import can_speculate
from ndport.translator.analyses.reductions import free_order
from ndport.translator.analyses.thresholds import LIBRARY_FUNCTION_COST
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import FALSE, INT, Buffer, Expr, Load, Select, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    For,
    Let,
    Schedule,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import fresh_copy, without_comments
from ndport.translator.passes.common.rewriting import Substitution, map_values
from ndport.translator.passes.transforms.site import Site, told


def leading_values(site: Site) -> list[Let]:
    written = site.effects.of(site.loop).writes

    def is_free(statement: Statement) -> bool:
        reads = site.effects.of(statement).reads
        return (
            isinstance(statement, Let) and not statement.var.mutable and written.isdisjoint(reads)
        )

    return [each for each in takewhile(is_free, site.loop.body) if isinstance(each, Let)]


def with_calls_first(site: Site) -> Site:
    """Library functions of the leading values join those, from the later statements that run."""
    lets, body = leading_values(site), site.loop.body
    later = site.effects.of(site.loop).writes | set(map(declared, body[len(lets) :]))
    names: dict[Expr, Var] = {}

    def named(value: Expr) -> Expr:
        if isinstance(value, Select) or costs.cost(value) < LIBRARY_FUNCTION_COST:
            return value
        if later.isdisjoint(symbols(value)) and can_speculate(value, site.inside):
            return names.setdefault(value, Var("", value.dtype))
        return traverse.map_operands(value, named)

    rest = [
        map_values(each, named) if isinstance(each, Let | Assign | Store) else each
        for each in body[len(lets) :]
    ]
    if not names:
        return site
    body = (*lets, *(Let(var, value) for value, var in names.items()), *rest)
    return replace(site, loop=replace(site.loop, body=body))


def distribute(site: Site, width: int) -> Body | None:
    loop, lets = site.loop, leading_values(site)
    rest = loop.body[len(lets) :]
    if not is_counted(loop) or site.effects.of(loop).exits or not rest:
        return None
    first, needed = Var("first", INT), set(site.effects.of_body(rest).uses)
    lane = sizes.sub(loop.var, first)
    kept, stores = list[Let](), list[Store]()
    for let in reversed(lets):
        if let.var in needed and defines_size(let):  # later proofs rest on what it is
            kept.insert(0, let)
            needed |= site.effects.of(let).uses
        elif let.var in needed:
            entry = Load(Buffer(let.var.name, let.var.dtype, (sizes.size(width),)), (lane,))
            stores.insert(0, Store(entry, let.var, origins=let.origins))
            kept.insert(0, replace(let, value=entry))
    strip = _strip(loop, first, width)
    ahead = replace(strip, body=(*lets, *stores), schedule=Schedule(True, threaded=FALSE))
    behind = replace(strip, body=(*without_comments(tuple(kept)), *rest))
    return _in_strips(loop, first, width, stores, *fresh_copy((ahead,)), behind) if stores else None


def free_end(site: Site) -> int | None:
    """The first position from which on the trips' statements could run later, and in any order."""
    loop, effects = site.loop, site.effects
    if not is_counted(loop) or effects.of(loop).exits or effects.of(loop).calls:
        return None
    for at in range(1, len(loop.body)):
        head, tail = loop.body[:at], loop.body[at:]
        early, late = effects.of_body(head), effects.of_body(tail)
        if not early.writes or any(isinstance(x, Var) for x in late.writes & early.uses):
            continue
        names = [each for each in head if isinstance(each, Let | Alloc)]
        if any(isinstance(each, Alloc) for each in names):
            return None
        if free_order(replace(loop, body=(*names, *tail)), site.facts, site.accesses) is None:
            continue
        accesses = site.accesses.of_body((*names, *tail)), site.accesses.of_body(head)
        if not carries(*accesses, Span.of(loop), site.facts):
            return at
    return None


def distribute_end(site: Site, at: int, width: int) -> Body:
    loop, first = site.loop, Var("first", INT)
    head, tail = loop.body[:at], loop.body[at:]
    needed, sized = set(site.effects.of_body(tail).uses), list[Statement]()
    for let in reversed(head):
        if isinstance(let, Let) and let.var in needed and defines_size(let):
            sized.insert(0, let)
            needed = needed - {let.var} | site.effects.of(let).uses
    made = site.effects.of_body(head).writes | set(map(declared, head))
    handed = sorted((x for x in needed & made if isinstance(x, Var)), key=lambda x: x.serial)
    lane, shape = (sizes.sub(loop.var, first),), (sizes.size(width),)
    stores = [Store(Load(Buffer(var.name, var.dtype, shape), lane), var) for var in handed]
    copies = {var: Var(var.name, var.dtype) for var in handed}
    lets = (Let(copy, store.target) for copy, store in zip(copies.values(), stores, strict=True))
    strip = _strip(loop, first, width)
    body = (*lets, *Substitution(copies).body((*without_comments(tuple(sized)), *tail)))
    behind = replace(strip, body=body)
    reductions = free_order(behind, site.facts, site.accesses)
    if reductions is not None and not site.effects.of(behind).fails:
        behind = replace(behind, schedule=Schedule(True, reductions, threaded=FALSE))
    ahead = replace(strip, body=(*head, *stores))
    return _in_strips(loop, first, width, stores, ahead, *fresh_copy((behind,)))


def _strip(loop: For, first: Var, width: int) -> For:
    stop = sizes.minimum(sizes.add(first, width), loop.stop)
    return replace(loop, start=first, stop=stop, schedule=Schedule(threaded=FALSE), comments=())


def _in_strips(loop: For, first: Var, width: int, stores: list[Store], *parts: Statement) -> Body:
    body = (*(Alloc(each.target.buffer, origins=loop.origins) for each in stores), *parts)
    strips = replace(loop, var=first, step=sizes.size(width), body=body)
    return (told(strips, f"distributed, {width} trips at a time"),)
