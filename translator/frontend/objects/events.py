"""The attributes of a function that `solve_ivp` reads of its events."""

from functools import partial

import numpy as np

from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import Value, describe
from ndport.translator.frontend.flow.state import State


def set_setting(ev: State, function: Function, name: str, value: Value) -> None:
    """No join carries the attribute, so every path that has the function must have set it."""
    if function.region != ev.known.region:
        raise unsupported(f"setting `.{name}` here", "set it right after the function's `def`")
    if not isinstance(value, int | float | np.number | np.bool_ | None):
        raise unsupported(f"a `.{name}` that the run decides", "set it to a constant")
    settings = function.attributes
    ev.undo.append(partial(settings.__setitem__, name, settings.get(name, 0)))
    settings[name] = value or 0


@rule("intrinsics.event_setting")
def event_setting(ev: State, event: Value, name: str, /) -> Value:
    if not isinstance(event, Function):
        raise unsupported(f"{describe(event)} as an event", "call it from a function or a lambda")
    return event.attributes.get(name, 0)
