"""Makes a local variable of each result that no caller reads.

A helper that may return a Python or a NumPy number also returns which, and that seldom matters.
"""

from dataclasses import replace
from functools import partial
from itertools import compress

from ndport.translator.ir.statements import Body, Call, Let, Procedure, Program, Statement
from ndport.translator.ir.traverse import read_expressions, variables, walk
from ndport.translator.passes.cleanup.remove_dead_code import remove_dead_code
from ndport.translator.passes.common.rewriting import map_procedures, rebuild


def drop_unused_results(program: Program) -> Program:
    """Repeats, as a result may only have served another that is now gone."""
    while not all(map(all, (used := _used_results(program)).values())):
        program = remove_dead_code(map_procedures(program, partial(_shortened, used=used)))
    return program


def _used_results(program: Program) -> dict[str, list[bool]]:
    used = {each.name: [False] * len(each.results) for each in program.procedures}
    for caller in (program.entry, *program.procedures):
        statements = list(walk(caller.body))
        values = (value for each in statements for value in read_expressions(each))
        read = set(caller.results).union(*map(variables, values))
        for call in (each for each in statements if isinstance(each, Call)):
            pairs = zip(used[call.procedure], call.results, strict=True)
            used[call.procedure] = [was or var in read for was, var in pairs]
    return used


def _shortened(procedure: Procedure, used: dict[str, list[bool]]) -> Procedure:
    def change(statement: Statement) -> Body:
        if not isinstance(statement, Call):
            return (statement,)
        kept = compress(statement.results, used[statement.procedure])
        return (replace(statement, results=tuple(kept)),)

    results = tuple(compress(procedure.results, used[procedure.name]))
    local = (Let(var, None) for var in procedure.results if var not in results)
    return replace(procedure, results=results, body=(*local, *rebuild(procedure.body, change)))
