"""Reading and binding Python names."""

import builtins
import difflib
from collections.abc import Container
from dataclasses import replace

from ndport.translator.frontend.core import limits
from ndport.translator.frontend.core.frames import Broken, Frame
from ndport.translator.frontend.core.problems import AlreadyReported, Problem, invalid, unsupported
from ndport.translator.frontend.core.values import Choice, Scalar, Value, View, expr_of
from ndport.translator.frontend.evaluator.modules import external, module_frame, note_use
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.dict_views import refreshed
from ndport.translator.frontend.python.storage import subtrees
from ndport.translator.ir.expressions import INT, Expr, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.traverse import operands

# A larger polynomial hides behind its name, so that repeated arithmetic cannot blow it up.
_POLYNOMIAL_NODE_LIMIT = 80


def read(ev: State, name: str) -> Value:
    frame: Frame | None = ev.frame
    while frame and not frame.is_module and name not in _scope(frame):
        frame = frame.parent
    frame = frame or module_frame(ev, ev.frame.source)
    binding = frame.names.get(name)
    if binding is None:
        if frame.is_module and hasattr(builtins, name):
            return external(ev, f"builtins.{name}")
        raise _undefined(ev, name, frame)
    if binding.is_bound is not True:
        text, rewrite = _unassigned(name)
        ev.require(expr_of(binding.is_bound), "UnboundLocalError", text, rewrite)
        if frame is ev.frame:
            frame.names[name] = replace(binding, is_bound=True)
    if frame.is_module and (integer := ev.session.integers.get((frame.source, name))):
        integer.lines.add((ev.place.path, ev.place.line))
    if binding.comments:
        note_use(ev, binding)
    return usable(ev, binding.value)


def _scope(frame: Frame) -> Container[str]:
    """A class's body looks further for a name that it has not bound yet."""
    return frame.names if frame.is_class else frame.local_names


def usable(ev: State, value: Value) -> Value:
    if isinstance(value, Broken):
        ev.diagnostics += value.cause
        assert ev.diagnostics, "a value is missing, and no problem says why"
        raise AlreadyReported
    if not ev.mutations.are_present:
        return refreshed(ev, value)
    if subtrees.is_subtree(row := value):
        # Each case of what it holds must find the same `Choice` again.
        value = ev.unit.replayed[row] if row in ev.unit.replayed else subtrees.content(ev, row)
        ev.unit.finished[row] = value
    return refreshed(ev, mutation.current(ev, value))


def in_this_case(ev: State, value: Value) -> Value:
    """Usable, and no `Choice`."""
    value = usable(ev, ev.resolve(value))
    return in_this_case(ev, value) if isinstance(value, Choice) else value


def _unassigned(name: str) -> tuple[str, str]:
    return f"`{name}` is read before it is assigned", f"give it a first value: `{name} = 0`"


def _undefined(ev: State, name: str, frame: Frame) -> Problem:
    if not frame.is_module:
        return invalid("UnboundLocalError", *_unassigned(name))
    if name in ("np", "math"):
        rewrite = "add `import numpy as np`" if name == "np" else "add `import math`"
    elif close := difflib.get_close_matches(name, [*ev.frame.names, *frame.names], n=1):
        rewrite = f"did you mean `{close[0]}`?"
    else:
        rewrite = "pass it as an argument, or define it at the top of the file"
    return invalid("NameError", f"`{name}` is not defined", rewrite)


def bind(ev: State, name: str, value: Value) -> None:
    limits.check_size(value)
    frame = ev.frame
    while name not in frame.local_names and frame.parent:  # after `nonlocal`
        frame = frame.parent
    if not ev.rebind(frame, name, name_after(ev, name, value)) and not isinstance(value, Broken):
        what = f"changing the nonlocal `{name}` in a run-time loop or branch of its helper"
        raise unsupported(what, "return the new value, or keep it in a one-element array")


def name_after(ev: State, name: str, value: Value) -> Value:
    """Let the output call a value what the user calls it."""
    name = name.rstrip()
    if isinstance(value, View):
        buffer = value.buffer
        if not buffer.name or (buffer in ev.named_by_library and not ev.in_library):
            buffer.name = name
            (ev.named_by_library.add if ev.in_library else ev.named_by_library.discard)(buffer)
    elif isinstance(value, Scalar):
        expr = value.expr
        if isinstance(expr, Var):
            if expr in ev.session.procedures.unnamed and not ev.in_library:
                ev.session.procedures.unnamed.remove(expr)
                expr.name = name
            expr.name = expr.name or name
        elif value.weak and expr.dtype == INT and not _is_larger(expr, _POLYNOMIAL_NODE_LIMIT):
            if not ev.in_library:
                ev.let(expr, name)
        else:
            return _named(ev, name, value)
    return value


def _named(ev: State, name: str, value: Scalar) -> Scalar:
    bound = ev.facts.lower_bound(value.expr) if value.dtype == INT else None
    var = ev.let(value.expr, name)
    if bound is not None:
        ev.assume(compare("ge", var, bound))
    return replace(value, expr=var)


def _is_larger(expr: Expr, limit: int) -> bool:
    pending = [expr]
    while pending and limit >= 0:
        pending += operands(pending.pop())
        limit -= 1
    return limit < 0
