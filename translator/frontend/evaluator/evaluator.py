"""The evaluator: the state, with the parts that call each other wired together."""

from collections.abc import Callable, Sequence

from ndport.translator.frontend.core.problems import NeedCases, NeedMemory, NeedStatic, Replan
from ndport.translator.frontend.core.values import Choice, List, Value
from ndport.translator.frontend.evaluator import calls, expressions, statements
from ndport.translator.frontend.evaluator.names import usable
from ndport.translator.frontend.evaluator.observer import observers
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.branches import branch
from ndport.translator.frontend.flow.cases import resolve, unit
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.iteration import items_of
from ndport.translator.ir.expressions import Expr, Var, next_serial
from ndport.translator.syntax import nodes as py


class Evaluator(State):
    def evaluate(self, node: py.Expr, keep_choice: bool = False) -> Value:
        return expressions.evaluate(self, node, keep_choice)

    def run(self, body: Sequence[py.Stmt]) -> None:
        statements.run(self, body)

    def assign(self, target: py.Expr, value: Value) -> None:
        statements.assign(self, target, value)

    def call(self, function: str | Value, /, *args: Value, **keywords: Value) -> Value:
        if any(isinstance(arg, Choice) for arg in args):
            # A rule passes on what it chose, so this call is made for each option.
            return unit(self, lambda: self.call(function, *map(self._resolved, args), **keywords))
        call = calls.call_by_name if isinstance(function, str) else calls.call
        return usable(self, call(self, function, args, keywords))

    def _resolved(self, value: Value) -> Value:
        return resolve(self, value)

    def items(self, iterable: Value) -> list[Value]:
        return items_of(self, iterable)

    def choose(
        self, condition: Expr, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        return branch(self, condition, then, otherwise)

    def or_else(self, unrolled: Callable[[], Value], looped: Callable[[], Value]) -> Value:
        mark, site = self.checkpoint(), (self.place, frozenset(self.calls))
        try:
            return unrolled()
        except NeedStatic as need:
            if isinstance(need, NeedCases | NeedMemory):
                raise
            is_meant_to_loop = self.in_containers or site in self.plans.looped
            if self.can_unroll_for(need) and not is_meant_to_loop:
                self.plans.unrolled.add(site)
                raise need.unless(lambda: self.plans.stop_unrolling(site)) from None
        if self.can_replan and self.plans.stop_unrolling(site):
            raise Replan
        self.rollback(mark)
        return looped()

    def keep_in_memory(self, items: List) -> Value:
        mutation.keep_in_memory(self, items, (), next_serial())
        return usable(self, items)

    def let(self, value: Expr, name: str = "") -> Var:
        var = super().let(value, name)
        for observer in observers():
            observer.defines(var, value)
        return var

    def expect(self, condition: Expr, exception: str, text: str, rewrite: str) -> None:
        super().expect(condition, exception, text, rewrite)
        for observer in observers():
            observer.relies_on(self, condition)

    def hope(self, condition: Expr) -> bool:
        for observer in observers():
            observer.relies_on(self, condition)
        return super().hope(condition)
