"""Moves the entry's tests into the procedure that it calls, which may then be called directly.

The procedure has relied on them so far, so this runs after every pass that could prove them.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import CallGraph
from ndport.translator.ir.statements import Call, Check, Program
from ndport.translator.ir.traverse import substitute, variables


def move_entry_tests(program: Program) -> Program:
    *tests, call = program.entry.body or (None,)
    checks = [each for each in tests if isinstance(each, Check)]
    if not (tests and checks == tests and isinstance(call, Call)):
        return program
    kernel = next(each for each in program.procedures if each.name == call.procedure)
    pairs = zip(call.scalars, kernel.scalars, strict=True)
    own = {var: ours for given, ours in pairs for var in variables(given) if var is given}
    if kernel.name in CallGraph(program.procedures).recursive or any(
        not variables(each.condition) <= own.keys() for each in checks
    ):
        return program
    moved = (replace(each, condition=substitute(each.condition, own)) for each in checks)
    new = replace(kernel, body=(*moved, *kernel.body), assumes=())
    procedures = tuple(new if each is kernel else each for each in program.procedures)
    return replace(program, entry=replace(program.entry, body=(call,)), procedures=procedures)
