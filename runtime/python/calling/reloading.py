"""The function that `jit` returns. It follows a reload in place, as a plain function does."""

import inspect
from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import Any

from ndport.runtime.python.calling.argument_layout import MISS
from ndport.runtime.python.calling.jit import Dispatcher
from ndport.runtime.python.calling.kernel import MakeKernel
from ndport.runtime.python.live.wrappers import Route
from ndport.translator.options import Options

# The string is replaced by the route. Only a call that names nothing and leaves nothing out is
# independent of the defaults, which may have been replaced.
_FRONT = """
def front(*args, **kwargs):
    route = "the route"
    if len(args) == route.count and not kwargs:
        for caller in route.quick:
            result = caller(*args)
            if result is not MISS:
                return result
    return route.bound(front)(*args, **kwargs)
"""


class _Route(Route):
    """Keeps the function's dispatcher, and makes a new one when its code has been replaced."""

    count: int  # of the parameters, if all can be passed by position
    quick: list[Callable[..., Any]]

    def __init__(self, function: FunctionType, options: Options, kind: MakeKernel) -> None:
        super().__init__(function)
        self._options, self._kind = options, kind
        self._start()

    def _start(self) -> None:
        self._dispatcher = Dispatcher(self.function, self._options, self._kind)
        code = self.function.__code__
        is_plain = not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        self.count = code.co_argcount if is_plain and not code.co_kwonlyargcount else -1
        self.quick = self._dispatcher.quick

    def bound(self, front: FunctionType) -> FunctionType:
        """The way in that has the function's present parameters and defaults."""
        if self._dispatcher.code is not self.function.__code__:
            self._start()
        bound = self._dispatcher.bound
        defaults, named = self.defaults(front)
        if bound.__defaults__ is not defaults or bound.__kwdefaults__ is not named:
            bound.__defaults__, bound.__kwdefaults__ = defaults, named
        return bound

    def source(self, target: str = "c", /, *args: Any, **kwargs: Any) -> str:
        """The code for these arguments, or with none, for the kind of call that came last."""
        if self._dispatcher.code is not self.function.__code__:
            self._start()
        return self._dispatcher.source(target, args, kwargs)


def routed(text: str, route: Route, scope: dict[str, Any]) -> FunctionType:
    """The text's function `front`, with the route among its constants and its function's name."""
    function = route.function
    exec(compile(text, f"<ndport: {function.__name__}>", "exec"), scope)
    front: FunctionType = scope["front"]
    constants = tuple(route if x == "the route" else x for x in front.__code__.co_consts)
    front.__code__ = front.__code__.replace(co_name=function.__name__, co_consts=constants)
    update_wrapper(front, function)
    front.__defaults__, front.__kwdefaults__ = route.first_defaults
    vars(front)["py_func"] = function
    return front


def jitted(function: FunctionType, options: Options, kind: MakeKernel) -> FunctionType:
    route = _Route(function, options, kind)
    front = routed(_FRONT, route, {"MISS": MISS})
    vars(front)["source"] = route.source
    return front
