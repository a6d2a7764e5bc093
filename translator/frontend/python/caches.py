"""`functools.lru_cache` and `cache`, which mark a function for `frontend/caching.py`."""

from dataclasses import replace

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import External, Partial, Value


@rule("functools.lru_cache")
def lru_cache(b: Builder, maxsize: Value = 128, typed: Value = False) -> Value:
    if isinstance(maxsize, Function | Partial | External):
        return decorated(b, typed, maxsize)
    if maxsize == 0:
        return External("intrinsics.implements")  # which changes nothing
    return Partial(External("lru_cache.__call__"), (typed,))


@rule("functools.cache")
def cache(b: Builder, user_function: Value, /) -> Value:
    return decorated(b, False, user_function)


@rule("lru_cache.__call__")
def decorated(b: Builder, typed: Value, function: Value, /) -> Value:
    if isinstance(function, Partial):
        return replace(function, function=decorated(b, typed, function.function))
    if isinstance(function, Function):
        return replace(function, cache="typed" if typed else "untyped")
    return function
