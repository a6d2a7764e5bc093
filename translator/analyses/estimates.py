"""Typical sizes, from the largest preset. They steer choices and never decide legality."""

from collections.abc import Iterable
from math import log2, prod

from ndport.translator.analyses import costs, thresholds
from ndport.translator.analyses.effects import CallGraph
from ndport.translator.ir import traverse
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.statements import Call, For, Let, Program


class Estimates:
    """The likely values of a program's sizes, and the trips of its loops."""

    def __init__(self, program: Program) -> None:
        signature = program.signature
        preset = max(
            signature.presets.values(),
            key=lambda values: sum(log2(v) for v in values.values() if type(v) is int and v > 0),
            default={},
        )
        names = [argument.name for argument in signature.arguments if not argument.is_pointer]
        self._values: dict[Var, int | float | bool] = {
            var: preset.get(name, thresholds.UNKNOWN_ARGUMENT)
            for name, var in zip(names, program.entry.scalars, strict=True)
            if name in preset or var.dtype.kind in "iu"
        }
        callers_first = (program.entry, *reversed(CallGraph(program.procedures).callees_first))
        scalars = {procedure.name: procedure.scalars for procedure in program.procedures}
        for statement in (s for procedure in callers_first for s in traverse.walk(procedure.body)):
            match statement:
                case Let(var, value) if value is not None and not var.mutable:
                    self._note(var, value)
                case For(var, start, stop):
                    first, last = (evaluate(bound, self._values) for bound in (start, stop))
                    if first is not None and last is not None:
                        self._values[var] = int(first + last) // 2
                case Call(name, _, given):
                    for var, value in zip(scalars[name], given, strict=True):
                        self._note(var, value)

    def _note(self, var: Var, value: Expr) -> None:
        if var.dtype.kind in "biu" and (number := evaluate(value, self._values)) is not None:
            self._values[var] = max(number, self._values.get(var, number))

    def value(self, value: Expr) -> int:
        number = evaluate(value, self._values)
        return thresholds.UNKNOWN_EXTENT if number is None else int(number)

    def trips(self, loop: For) -> int:
        step = evaluate(loop.step, self._values) or 1
        return max(self.value(costs.distance(loop)) // abs(int(step)), 1)

    def points(self, nest: Iterable[For]) -> int:
        return prod(map(self.trips, nest))
