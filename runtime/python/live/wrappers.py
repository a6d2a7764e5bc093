"""Finds the plain function under Numba's `jit`, our own `jit`, and `lru_cache`."""

from types import FunctionType
from typing import Any

from ndport.runtime.python.live.assumptions import ABSENT, Watches
from ndport.translator.result_forms import EVENT_SETTINGS


class Route:
    """Where the calls of a function from `jit` go. It is a constant of that function's code.

    So a reloader that gives the function new `__code__` gives it the new body, as without `jit`.
    """

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.first_defaults = function.__defaults__, function.__kwdefaults__

    def defaults(self, front: FunctionType) -> tuple[Any, Any]:
        """The front's own once they have been replaced, and until then the function's."""
        first, named = self.first_defaults
        owner = self.function if front.__defaults__ is first else front
        other = self.function if front.__kwdefaults__ is named else front
        return owner.__defaults__, other.__kwdefaults__


def route_of(value: Any) -> Route | None:
    constants = value.__code__.co_consts if isinstance(value, FunctionType) else ()
    return next((each for each in constants if isinstance(each, Route)), None)


def is_cached(value: Any) -> bool:
    return type(value).__name__ == "_lru_cache_wrapper"


def is_numbas(value: Any) -> bool:
    """Whether it is a function that Numba compiles, and so gives its own types."""
    options = _own(value).get("targetoptions")
    return "py_func" in _own(value) and options is not None and not options.get("forceobj")


def numba_options(dispatcher: Any) -> list[str]:
    """The arguments of Numba's decorator that change what a function computes, as source."""

    def spelled(kind: Any) -> str:
        if hasattr(kind, "ndim"):
            return f"{kind.dtype}[:]"
        if hasattr(kind, "types"):
            return f"Tuple([{', '.join(map(spelled, kind.types))}])"
        return str(kind) if str(kind).isidentifier() else "Any"

    is_fixed = not dispatcher._can_compile  # as after a signature
    signatures = [
        f"{spelled(each.return_type)}({', '.join(map(spelled, each.args))})"
        for each in (dispatcher.nopython_signatures if is_fixed else ())
    ]
    is_quiet = dispatcher.targetoptions.get("error_model") == "numpy"
    return [repr(signatures)] * is_fixed + ['error_model="numpy"'] * is_quiet


def plain_function(value: Any, watches: Watches | None = None, keep_numba: bool = False) -> Any:
    """The function under decorators that only compile it. The watches see it being replaced."""
    watches, outer = watches or Watches(), value
    while True:
        if route := route_of(value):
            watches.add_definition(value)
            watches.add_definition(route.function)
            value = with_defaults(route.function, *route.defaults(value))
        elif keep_numba and is_numbas(value):
            return value
        elif (inner := _own(value).get("py_func")) and inner is _own(value).get("__wrapped__"):
            watches.attributes.append((value, "py_func", inner))
            value = inner
        else:
            return value if value is outer else _with_settings(value, outer, watches)


def event_settings(function: Any, watches: Watches) -> dict[str, Any]:
    """What `solve_ivp` would read, if the function is one of its events."""
    own = vars(function)
    watches.items += ((own, key, own.get(key, ABSENT)) for key in EVENT_SETTINGS)
    return {key: own[key] for key in EVENT_SETTINGS if key in own}


def _with_settings(function: Any, wrapper: Any, watches: Watches) -> Any:
    settings = event_settings(wrapper, watches)
    if not isinstance(function, FunctionType) or settings == event_settings(function, Watches()):
        return function
    copy = _copied(function, function.__defaults__, function.__kwdefaults__)
    vars(copy).update(settings)
    return copy


def _own(value: Any) -> dict[str, Any]:
    return getattr(value, "__dict__", {}) if callable(value) else {}


def with_defaults(function: FunctionType, defaults: Any, named: Any) -> FunctionType:
    """The function, or a copy of it if these defaults are not its own."""
    if defaults is function.__defaults__ and named is function.__kwdefaults__:
        return function
    return _copied(function, defaults, named)


def _copied(function: FunctionType, defaults: Any, named: Any) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, None, defaults, function.__closure__
    )
    copy.__kwdefaults__ = named
    return copy
