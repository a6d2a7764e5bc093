"""Names the numbers that the passes chose: the size from which a loop gets threads, and a block's.

Only the printed text changes, so this has no example in the IR's own notation.
"""

from dataclasses import replace

from ndport.translator.ir.expressions import INT, Const, Definition, Expr, Op
from ndport.translator.ir.statements import Body, For, Program, Statement
from ndport.translator.passes.common.rewriting import map_procedure_bodies, rebuild
from ndport.translator.passes.machine import CPU, Readability


def name_thresholds(program: Program) -> Program:
    thresholds: dict[Const, Definition] = {}
    block = Definition("BLOCK_SIZE", Const(CPU.sum_block, INT))

    def named(condition: Expr) -> Expr:
        match condition:
            case Op("gt" | "ge", (work, Const(int(number)) as least)) if (
                number >= Readability.named_number
            ):
                name = f"THREADED_SIZE_{len(thresholds) + 1}" if thresholds else "THREADED_SIZE"
                definition = thresholds.setdefault(least, Definition(name, least))
                return replace(condition, args=(work, replace(least, spelling=definition)))
            case Op("and" | "or", parts):
                return replace(condition, args=tuple(map(named, parts)))
        return condition

    def change(loop: Statement) -> Body:
        if not isinstance(loop, For):
            return (loop,)
        if loop.step == block.value and loop.var.name == "block":
            block.lines.update((place.path, place.line) for place in loop.origins)
        if loop.schedule.threaded is None:
            return (loop,)
        schedule = replace(loop.schedule, threaded=named(loop.schedule.threaded))
        return (replace(loop, schedule=schedule),)

    program = map_procedure_bodies(program, lambda body: rebuild(body, change))
    return replace(program, integers=(*program.integers, *[block] * bool(block.lines)))
