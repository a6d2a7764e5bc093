"""Computes a large, cheap temporary again in each nest that reads it, if that moves fewer bytes.

Given `x[n], out[n]` with `n = 10000000`, `recompute_producers` turns

    alloc twice: float64[n]
    for i in range(n):
      twice[i] = 2.0 * x[i]
    var total: float64 = 0.0
    for j in range(n):  # independent, add(total)
      total = total + twice[j]
    for k in range(n):
      out[k] = twice[k] / total

into

    var total: float64 = 0.0
    for j in range(n):  # independent, add(total)
      let twice: float64 = 2.0 * x[j]
      total = total + twice
    for k in range(n):
      let twice: float64 = 2.0 * x[k]
      out[k] = twice / total

`inline_nests` wants one reader, and leaves the others to fusion. But no nest fuses with a sum that
it needs. Legal for the same reason as `inline_nests`.
"""

from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.analyses.nests import Timeline, perfect_nest
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer
from ndport.translator.ir.statements import Body, For, Program, Statement
from ndport.translator.passes.common.rewriting import map_inner, map_procedure_bodies
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.machine import Card
from ndport.translator.passes.schedule.inline_nests import (
    Producer,
    as_producer,
    count_copies,
    insert_producer,
)


def recompute_producers(program: Program) -> Program:
    effects, estimates = EffectAnalysis(program), CardEstimates(program)

    def size(buffer: Buffer) -> int:
        return estimates.elements(buffer) * buffer.dtype.itemsize

    def arrays(statement: Statement) -> set[Buffer]:
        return {each for each in effects.of(statement).reads if isinstance(each, Buffer)}

    def pays(nest: Statement, producer: Producer, readers: list[For]) -> bool:
        if producer.cost > Card.recomputed_cost or size(producer.buffer) < Card.recomputed_bytes:
            return False
        if not any(_stands_apart(each, producer) for each in readers):
            return False
        if any(count_copies(each, producer) != 1 for each in readers):
            return False
        kept = sum(map(size, arrays(nest))) + (1 + len(readers)) * size(producer.buffer)
        return sum(size(x) for each in readers for x in arrays(nest) - arrays(each)) < kept

    def visit(old: Body) -> Body:
        body = [map_inner(each, visit) for each in old]
        timeline = Timeline(tuple(body), effects)
        for at in reversed(range(len(body))):
            producer = as_producer(nest := body[at]) if at < len(body) else None
            if producer is None or (buffer := producer.buffer) not in timeline.declared:
                continue
            first, *later = timeline.uses[buffer]
            readers = [each for each in (body[use] for use in later) if isinstance(each, For)]
            if first != at or timeline.writes[buffer] != [at] or len(readers) < max(len(later), 1):
                continue
            inputs = effects.of(nest).reads
            if buffer in inputs or timeline.written_between(inputs, at, later[-1] + 1):
                continue
            if pays(nest, producer, readers):
                sources = (body[timeline.declared[buffer]], *traverse.walk([nest]))
                for use, reader in zip(later, readers, strict=True):
                    body[use] = insert_producer(reader, producer, sources)
                del body[at], body[timeline.declared[buffer]]
                timeline = Timeline(tuple(body), effects)
        return tuple(body)

    return map_procedure_bodies(program, visit)


def _stands_apart(reader: For, producer: Producer) -> bool:
    """Whether it sums over the producer's first axis, and so cannot share its rows."""
    is_summed = any(loop.schedule.reductions for loop in perfect_nest(reader)[:1])
    return is_summed or reader.stop != producer.axes[0].extent
