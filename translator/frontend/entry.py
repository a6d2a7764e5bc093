"""The body of the exported function, which chooses a version or turns the call down."""

from dataclasses import replace

from ndport.translator.diagnostics import Diagnostic, Place
from ndport.translator.frontend.version import Parameters, Version
from ndport.translator.ir import ops
from ndport.translator.ir import statements as ir
from ndport.translator.ir.dump import show
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.traverse import (
    substitute,
)
from ndport.translator.options import Options
from ndport.translator.result_forms import UNMET_GUARD
from ndport.translator.signature import Signature


def entry_procedure(
    signature: Signature, versions: list[Version], is_total: bool, options: Options, place: Place
) -> ir.Procedure:
    """Unless the versions are total, a call that none of them serves fails."""
    usual, *others = versions
    parameters = Parameters(signature)
    buffers, scalars = parameters.sorted_buffers(), tuple(parameters.scalars.values())
    ours = dict(zip(usual.procedure.scalars, scalars, strict=True))
    known = Facts()
    for buffer in buffers:
        for extent in buffer.shape:
            known = known.assume(compare("ge", extent, 0))
    guards = _independent(known, [substitute(guard, ours) for guard in usual.guards])
    call = ir.Call(usual.procedure.name, buffers, scalars)
    body: list[ir.Statement] = [call]
    is_one_test = options.is_readable and not signature.returns
    if is_total and guards:
        otherwise = tuple(replace(call, procedure=each.procedure.name) for each in others)
        body = [ir.If(ops.all_of(*guards), (call,), otherwise)]
    else:
        guards = [ops.all_of(*guards)] if guards and is_one_test else guards
        text = "this kernel was translated for calls with {}"
        exception = UNMET_GUARD if signature.returns else "ValueError"
        failures = (ir.Failure(place, exception, text.format(show(each))) for each in guards)
        body[:0] = map(ir.Check, guards, failures)
    return ir.Procedure(signature.base, buffers, scalars, tuple(body))


def _independent(known: Facts, guards: list[Expr]) -> list[Expr]:
    """The guards that do not follow from later ones, which are the stronger."""
    kept = []
    for guard in reversed(guards):
        if not known.prove(guard):
            kept.append(guard)
            known = known.assume(guard)
    return kept[::-1]


def guard_warnings(entry: ir.Procedure, place: Place) -> list[Diagnostic]:
    conditions = [show(each.condition) for each in entry.body if isinstance(each, ir.Check)]
    text = f"calls fail unless {' and '.join(conditions)}"
    rewrite = "add a preset for any other kind of call that must work"
    return [Diagnostic(place, "guarded", text, rewrite, "warning")] if conditions else []
