"""Computes both arms of a branch in a vector loop, where one loads what has no masked form.

Given `x[n, 3], k: int64, out[1]`, `flatten_branches` turns

    var s: float64 = 0.0
    for i in range(n):  # independent, simd, add(s)
      if i != k:
        s = s + exp(x[i, 0])
    out[0] = s

into

    var s: float64 = 0.0
    for i in range(n):  # independent, simd, add(s)
      let holds: bool = i != k
      let term: float64 = exp(x[i, 0])
      s = s + (term if holds else -0.0)
    out[0] = s

A compiler must not load what the branch skips, and can mask only a load of neighbours. Legal where
the loads are in range on every trip.
"""

from collections.abc import Iterator
from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.context import facts_inside, rebuild_with_facts
from ndport.translator.analyses.effects import Symbol, state
from ndport.translator.analyses.nests import can_speculate
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import BOOL, Const, Expr, Load, Op, Select, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Assign, Body, For, If, Let, Program, Statement, Store
from ndport.translator.passes.common.rewriting import inherit, map_procedures, map_values

_SCALAR_ONLY = ("quot", "rem", "floordiv", "mod", "lgamma", "tgamma", "ratio")


def flatten_branches(program: Program) -> Program:
    def change(loop: Statement, facts: Facts) -> Body:
        if not (isinstance(loop, For) and loop.schedule.simd and _could_be_flat(loop)):
            return (loop,)
        body = _Flattener(loop, facts_inside(loop, facts)[0]).body()
        return (loop if body is None else replace(loop, body=body),)

    return map_procedures(program, lambda procedure: rebuild_with_facts(procedure, change))


def _could_be_flat(loop: For) -> bool:
    """Otherwise the loop would stay scalar, and only have more to do."""
    inside = list(traverse.walk(loop.body))
    if not any(isinstance(each, If) for each in inside):
        return False
    if not all(isinstance(each, Let | Assign | Store | If) for each in inside):
        return False
    if any(isinstance(x, Store) and not _is_dense(x.target, loop) for x in inside):
        return False
    changed: set[Symbol] = {each.var for each in inside if isinstance(each, Assign)}
    changed |= {each.target.buffer for each in inside if isinstance(each, Store)}
    if any(changed & state(x) for each in traverse.elements(loop.body) for x in each.indices):
        return False  # one index could then be in range at one place only
    values = (value for each in inside for value in traverse.read_expressions(each))
    return not any(
        part.dtype.kind == "c" or (isinstance(part, Op) and part.name in _SCALAR_ONLY)
        for value in values
        for part in traverse.subexpressions(value)
    )


def _is_dense(element: Load, loop: For) -> bool:
    return costs.stride(element, loop.var) == sizes.ONE


class _Flattener:
    def __init__(self, loop: For, facts: Facts) -> None:
        self.loop, self.facts = loop, facts
        self.always = [value for each in loop.body for value in traverse.read_expressions(each)]
        self.combiners = {var: combiner for combiner, var in loop.schedule.reductions}

    def body(self) -> Body | None:
        result: list[Statement] = []
        for statement in self.loop.body:
            if not (isinstance(statement, If) and self._has_other_loads(statement)):
                result.append(statement)
                continue
            inside = traverse.walk((statement,))
            values = (value for each in inside for value in traverse.read_expressions(each))
            if not all(can_speculate(value, self.facts, *self.always) for value in values):
                return None
            first, *rest = self._flat(statement, None)
            result += inherit(first, statement), *rest
        return tuple(result)

    def _has_other_loads(self, branch: If) -> bool:
        arms = (each for arm in traverse.bodies(branch) for each in traverse.walk(arm))
        loads = {
            x for each in arms for v in traverse.read_expressions(each) for x in traverse.loads(v)
        }
        loads.update(traverse.loads(branch.condition) if _is_guarded(branch.condition) else ())
        done = (x for value in self.always if not _is_guarded(value) for x in traverse.loads(value))
        return not all(_is_dense(each, self.loop) for each in loads.difference(done))

    def _flat(self, statement: Statement, holds: Expr | None) -> Iterator[Statement]:
        statement = map_values(statement, _unguarded)
        match statement:
            case If(condition, then, otherwise):
                yield Let(flag := Var("holds", BOOL), condition, origins=statement.origins)
                for arm, test in ((then, flag), (otherwise, ops.negate(flag))):
                    if arm and holds is not None:
                        both = ops.all_of(holds, test)
                        yield Let(test := Var("holds", BOOL), both, origins=statement.origins)
                    for each in arm:
                        yield from self._flat(each, test)
            case Assign(var, value) if holds is not None:
                yield from self._assigned(statement, var, value, holds)
            case Store(_, value) if holds is not None:
                yield inherit(Let(named := Var("value", value.dtype), value), statement)
                yield If(holds, (replace(statement, value=named, comments=()),))
            case _:
                yield statement

    def _assigned(self, step: Assign, var: Var, value: Expr, holds: Expr) -> Body:
        """The term gets a name, or a compiler would put it back behind the test."""
        term = Var("term", var.dtype)
        match value:
            case Op(name, (left, right)) if left is var and name == self.combiners.get(var):
                is_sum = name == "add" and var.dtype.kind == "f"
                nothing = Const(-0.0, var.dtype) if is_sum else ops.identity(name, var.dtype)
                new, value = ops.op(name, var, ops.select(holds, term, nothing)), right
            case _ if var in traverse.variables(value) or not traverse.operands(value):
                return (replace(step, value=ops.select(holds, value, var)),)
            case _:
                new = ops.select(holds, term, var)
        return inherit(Let(term, value), step), replace(step, value=new, comments=())


def _is_guarded(value: Expr) -> bool:
    return any(isinstance(x, Select) and x.guarded for x in traverse.subexpressions(value))


def _unguarded(value: Expr) -> Expr:
    value = traverse.map_operands(value, _unguarded)
    if isinstance(value, Select) and value.guarded:
        return ops.select(value.condition, value.then, value.otherwise)
    return value
