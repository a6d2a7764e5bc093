"""Use the machine's division where it agrees with Python's.

    i // 2, (i + 1) % N    become    quot(i, 2), rem(i + 1, N)

Rounding down and towards zero agree for a dividend that is not negative and a positive divisor.
The new forms may trap elsewhere, so no later pass moves them out of their loops and branches.
"""

from functools import lru_cache

from ndport.translator.analyses import context
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import INT, Expr, Op
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, Procedure, Program, Statement
from ndport.translator.passes.rewriting import map_procedures, map_values

_CHEAP_FORMS = {"floordiv": "quot", "mod": "rem"}


def cheapen_divisions(program: Program) -> Program:
    def change_procedure(procedure: Procedure) -> Procedure:
        statements = traverse.walk(procedure.body)
        if any(_divides(x) for each in statements for x in traverse.read_expressions(each)):
            return context.rebuild_with_facts(procedure, _statement)
        return procedure

    return map_procedures(program, change_procedure)


def _statement(statement: Statement, facts: Facts) -> Body:
    # One spelling for each atom in a statement, so that flat indices still cancel.
    done: dict[Expr, Expr] = {}

    def cheapen(value: Expr) -> Expr:
        if not _divides(value):
            return value
        if value not in done:
            new = traverse.map_operands(value, cheapen)
            if isinstance(value, Op) and isinstance(new, Op) and _is_division(value):
                dividend, divisor = value.args
                if facts.positive(divisor) and facts.nonnegative(dividend):
                    new = ops.op(_CHEAP_FORMS[value.name], *new.args)
            done[value] = new
        return done[value]

    return (map_values(statement, cheapen),)


def _is_division(value: Op) -> bool:
    return value.name in _CHEAP_FORMS and value.dtype == INT


@lru_cache(maxsize=1 << 16)
def _divides(value: Expr) -> bool:
    if isinstance(value, Op) and _is_division(value):
        return True
    return any(map(_divides, traverse.operands(value)))
