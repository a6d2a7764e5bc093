"""The function that `jit` returns. It follows a reload in place, as a plain function does."""

from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import Any

from ndport.runtime.python.calling.jit import Dispatcher
from ndport.runtime.python.calling.kernel import MakeKernel
from ndport.runtime.python.calling.shim import shim_module
from ndport.runtime.python.live.wrappers import Route
from ndport.translator.options import Options

# The string is replaced by the route.
_FRONT = """
def front(*args, **kwargs):
    route = "the route"
    return route.enter(front, args, kwargs)
"""


class _Route(Route):
    """Keeps the function's dispatcher, and makes a new one when its code has been replaced."""

    # Makes a call. It is the shim's once that has callers, and until then `_enter_slowly`.
    enter: Callable[[FunctionType, tuple[Any, ...], dict[str, Any]], Any]

    def __init__(self, function: FunctionType, options: Options, kind: MakeKernel) -> None:
        super().__init__(function)
        self._options, self._kind = options, kind
        self._start()

    def _start(self) -> None:
        self._dispatcher = Dispatcher(self.function, self._options, self._kind)
        self.enter = self._enter_slowly
        self._is_quick = False

    def _enter_slowly(
        self, front: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Python binds the arguments, by the function's present parameters and defaults."""
        if self._dispatcher.code is not self.function.__code__:
            self._start()
        bound = self._dispatcher.bound
        defaults, named = self.defaults(front)
        if bound.__defaults__ is not defaults or bound.__kwdefaults__ is not named:
            bound.__defaults__, bound.__kwdefaults__ = defaults, named
        result = bound(*args, **kwargs)
        if not self._is_quick and self._dispatcher.quick and (shim := shim_module()):
            self._use_shim(shim, self._dispatcher)
        return result

    def _use_shim(self, shim: Any, dispatcher: Dispatcher) -> None:
        code = dispatcher.code
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        parts = self.function, code, names, *self.first_defaults, dispatcher.quick
        self.enter, self._is_quick = shim.entry((*parts, self._enter_slowly)), True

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
    front = routed(_FRONT, route, {})
    vars(front)["source"] = route.source
    return front
