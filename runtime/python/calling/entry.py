"""Makes the front: the function that users call, with the parameters of their own.

Its code is generated, because Python binds arguments faster than `inspect` does. It tries the
shim's quick callers first, and then the general path in Python.
"""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from ndport.runtime.python.calling.marshalling.argument_layout import MISS

_FRONT = """
def front{parameters}:
    for _ndport_caller in _ndport_quick:
        _ndport_result = _ndport_caller({names})
        if _ndport_result is not _ndport_miss:
            return _ndport_result
    return _ndport_general({names})
"""


def make_front(
    name: str,
    signature: inspect.Signature,
    quick: list[Callable[..., Any]],
    general: Callable[..., Any],
) -> FunctionType:
    """Passes one value for each parameter to each of `quick`, and then to `general`."""
    parameters = signature.parameters.values()
    bare = [each.replace(default=each.empty, annotation=each.empty) for each in parameters]
    text = _FRONT.format(parameters=inspect.Signature(bare), names=", ".join(signature.parameters))
    scope: dict[str, Any] = {
        "_ndport_quick": quick,
        "_ndport_general": general,
        "_ndport_miss": MISS,
    }
    exec(compile(text, f"<ndport: {name}>", "exec"), scope)
    front: FunctionType = scope["front"]
    front.__code__ = front.__code__.replace(co_name=name)
    front.__name__ = front.__qualname__ = name
    optional = [each for each in parameters if each.default is not each.empty]
    front.__defaults__ = tuple(each.default for each in optional if each.kind != each.KEYWORD_ONLY)
    front.__kwdefaults__ = {x.name: x.default for x in optional if x.kind == x.KEYWORD_ONLY}
    return front
