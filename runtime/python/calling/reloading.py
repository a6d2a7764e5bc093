"""The function that `jit` returns. It follows a reload in place, as a plain function does."""

import linecache
from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import Any

from ndport.runtime.python.calling.jit import Dispatcher
from ndport.runtime.python.calling.kernel import MakeKernel
from ndport.runtime.python.calling.shim import shim_module
from ndport.runtime.python.live.definitions import received_files
from ndport.runtime.python.live.wrappers import Route, plain_function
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

    def _start(self) -> Dispatcher:
        self._dispatcher: Dispatcher | None = Dispatcher(self.function, self._options, self._kind)
        self.enter = self._enter_slowly
        self._is_quick = False
        return self._dispatcher

    def _current(self) -> Dispatcher:
        known = self._dispatcher
        return known if known and known.code is self.function.__code__ else self._start()

    def __getstate__(self) -> tuple[Any, ...]:
        """For cloudpickle. The other process may lack the files, as it does a notebook's cells."""
        functions = [self.function, *self.function.__globals__.values()]
        codes = (plain_function(each).__code__ for each in functions if self._is_beside(each))
        texts = {x.co_filename: "".join(linecache.getlines(x.co_filename)) for x in codes}
        sources = received_files | {file: text for file, text in texts.items() if text}
        return self.function, self.first_defaults, self._options, self._kind, sources

    def _is_beside(self, value: Any) -> bool:
        return isinstance(value, FunctionType) and value.__module__ == self.function.__module__

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.function, self.first_defaults, self._options, self._kind, sources = state
        received_files.update(sources)
        # The function may not be whole yet.
        self._dispatcher, self.enter, self._is_quick = None, self._enter_slowly, False

    def _enter_slowly(
        self, front: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Python binds the arguments, by the function's present parameters and defaults."""
        bound = (dispatcher := self._current()).bound
        defaults, named = self.defaults(front)
        if bound.__defaults__ is not defaults or bound.__kwdefaults__ is not named:
            bound.__defaults__, bound.__kwdefaults__ = defaults, named
        result = bound(*args, **kwargs)
        if not self._is_quick and dispatcher.quick and (shim := shim_module()):
            self._use_shim(shim, dispatcher)
        return result

    def _use_shim(self, shim: Any, dispatcher: Dispatcher) -> None:
        code = dispatcher.code
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        parts = self.function, code, names, *self.first_defaults, dispatcher.quick
        self.enter, self._is_quick = shim.entry((*parts, self._enter_slowly)), True

    def source(self, target: str = "c", /, *args: Any, **kwargs: Any) -> str:
        """The code for these arguments, or with none, for the kind of call that came last."""
        return self._current().source(target, args, kwargs)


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
