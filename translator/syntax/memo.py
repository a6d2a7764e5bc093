"""Lets a caller keep what libcst computed, so that a later process need not import it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any, TypeAlias, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Gives the value of a key for a text, which it may compute. It need keep only a key's last text.
Store: TypeAlias = Callable[[str, str, Callable[[], Any]], Any]
_STORE: ContextVar[Store | None] = ContextVar("store", default=None)


def memoised(function: _Function) -> _Function:
    """For a pure function of a text and of further arguments that their `repr` tells apart."""

    @lru_cache(maxsize=256)
    @wraps(function)
    def cached(text: str, *args: Any) -> Any:
        if store := _STORE.get():
            return store(repr((function.__name__, args)), text, lambda: function(text, *args))
        return function(text, *args)

    return cast(_Function, cached)


@contextmanager
def kept_in(store: Store) -> Iterator[None]:
    token = _STORE.set(store)
    try:
        yield
    finally:
        _STORE.reset(token)
