"""Python source for a value of a running program."""

import math
import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ndport.runtime.base.generators import as_method, generator_on, global_generator, is_generator
from ndport.runtime.python.live.assumptions import Watches
from ndport.runtime.python.live.objects import is_object, is_plain_class, is_plain_enum
from ndport.runtime.python.live.origins import is_library, is_users_function
from ndport.runtime.python.live.parts import INTRINSICS, in_parts
from ndport.runtime.python.live.wrappers import is_cached, is_numbas, plain_function
from ndport.translator.precisions import is_bfloat16, is_numpy_number
from ndport.translator.result_forms import CLASS_HOOKS

_NAMELESS = ("scipy.stats", "scipy.linalg.lapack")  # `norm` and `dgtsv` do not know their names
_MOST_ITEMS = 4096  # of an array or a container that is written out


class NoSource(Exception):
    """A value cannot be written as source. The text says what it is."""


def is_named_tuple(kind: Any) -> bool:
    """One that is made as `namedtuple` makes it."""
    if not (isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return False
    *added, _ = (vars(each) for each in kind.__mro__[:-2])
    hooks = {*CLASS_HOOKS, "__init__", "__iter__", "_fields"}
    return kind.__mro__[-2] is tuple and all(hooks.isdisjoint(each) for each in added)


def adds_members(kind: Any) -> bool:
    """Whether a named tuple's class has more than its fields."""
    own = {name: x for each in kind.__mro__[:-2] for name, x in vars(each).items()}
    is_public = any(name[0] != "_" and name not in kind._fields for name in own)
    return is_public or any(is_users_function(own[x]) for x in own if "annotate" not in x)


class Literals(ABC):
    """Writes values as Python expressions. A subclass gives names to modules and functions."""

    def __init__(self) -> None:
        self.watches = Watches()
        # What results need: classes by name, plain named tuples by fields, and readers of globals.
        self.tuple_types: dict[tuple[str, ...] | str, Any] = {}

    @abstractmethod
    def module(self, name: str) -> str:
        """What the source calls a library module."""

    @abstractmethod
    def function(self, function: FunctionType) -> str:
        """What the source calls one of the user's functions."""

    @abstractmethod
    def array(self, array: np.ndarray[Any, Any]) -> str:
        """What the source calls an array or generator that has no name, such as a default."""

    @abstractmethod
    def container(self, value: Any, display: Callable[[], str]) -> str:
        """What the source calls a tuple, list or dict that `display` writes out."""

    @abstractmethod
    def matrix(self, matrix: Any, made: str) -> str:
        """What the source calls a sparse matrix that is no argument, and that `made` makes."""

    @abstractmethod
    def cached(self, wrapper: Any) -> str:
        """What the source calls a function under `lru_cache`."""

    @abstractmethod
    def under_numba(self, dispatcher: Any) -> str:
        """What the source calls a function under Numba's `jit`."""

    @abstractmethod
    def cls(self, kind: type, is_called: bool = False) -> str:
        """What the source calls one of the user's classes."""

    @abstractmethod
    def instance(self, owner: Any, hint: str = "") -> str:
        """What the source calls an object that is not an argument."""

    def expression(self, value: Any, depth: int = 0) -> str:
        """Raises `NoSource`."""
        kind = type(value := plain_function(value, self.watches, keep_numba=True))
        inner = partial(self.expression, depth=depth + 1)
        if depth > 20 or (kind in (tuple, list, dict) and len(value) > _MOST_ITEMS):
            raise NoSource(f"a {kind.__name__} that is too large")
        if value is None or value is ... or kind in (bool, int, str, bytes, range):
            return "..." if value is ... else repr(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f'{self.builtin("float")}("{value}")'
        if kind is complex:
            return f"{self.builtin('complex')}({inner(value.real)}, {inner(value.imag)})"
        if is_numpy_number(value):
            return f"{self._dtype(value.dtype)}({inner(value.item())})"
        if isinstance(value, np.dtype) and value.names:
            fields = ((name, value[name].base, value[name].shape) for name in value.names)
            return f"{self.module('numpy')}.dtype({inner(list(fields))})"
        if isinstance(value, np.dtype):
            return f"{self.module('numpy')}.dtype({self._dtype(value)})"
        if kind is np.ndarray or is_generator(value):
            return self.array(value)
        if kind is ModuleType and value.__name__ in ("numpy.random", "random"):
            return self.array(global_generator(value))  # passed for a generator
        if value is generator_on:
            return f"{self.module('ndport')}.generator_on"
        if method := as_method(value):
            return f"{self.array(method[0])}.{method[1]}"
        if kind in (list, dict):
            self.watches.add_contents(value)
        if kind is dict:
            pairs = (f"{inner(key)}: {inner(value[key])}" for key in value)
            return self.container(value, lambda: "{" + ", ".join(pairs) + "}")
        if kind in (tuple, list) or is_named_tuple(kind):
            return self.container(value, lambda: self.sequence(kind, [*map(inner, value)]))
        if kind in (set, frozenset):
            self.watches.tests.append(partial(operator.eq, value, kind(value)))
            return f"{self.builtin(kind.__name__)}({inner(tuple(value))})"
        if (built := in_parts(value)) and built.module != INTRINSICS:
            self.watches.attributes += (
                (value, key, x)
                for key, x in vars(value).items()
                if isinstance(x, np.ndarray | tuple)
            )
            made = built.spelling.format(self.module(built.module), *map(inner, built.parts))
            return self.matrix(value, made)
        if is_cached(value):
            return self.cached(value)
        if is_numbas(value):
            return self.under_numba(value)
        if is_object(value):
            return self.instance(value)
        if is_plain_enum(kind):
            return f"{self.cls(kind)}.{value.name}"
        if kind is MethodType and is_users_function(plain_function(value.__func__)):
            maker = f"{self.module('functools')}.partial"
            return f"{maker}({inner(value.__func__)}, {inner(value.__self__)})"
        if kind is slice:
            parts = map(inner, (value.start, value.stop, value.step))
            return f"{self.builtin('slice')}({', '.join(parts)})"
        return self._callable(value)

    def sequence(self, kind: type, items: list[str]) -> str:
        if kind is list:
            return f"[{', '.join(items)}]"
        maker = "" if kind is tuple else self.expression(kind)
        return f"{maker}({', '.join(items)}{',' * (len(items) == 1)})"

    def named_tuple(self, kind: Any) -> str:
        defaults = self.expression(tuple(kind._field_defaults.values()))
        maker = f"{self.module('collections')}.namedtuple"
        return f"{maker}({kind.__name__!r}, {kind._fields!r}, defaults={defaults})"

    def builtin(self, name: str) -> str:
        return f"{self.module('builtins')}.{name}"

    def _callable(self, value: Any) -> str:
        if is_users_function(value):
            return self.function(value)
        if isinstance(value, ModuleType) and is_library(value.__name__):
            return self.module(value.__name__)
        if is_named_tuple(value) and not adds_members(value):
            self.tuple_types[value._fields] = value
            return self.named_tuple(value)
        if isinstance(value, type) and (
            is_named_tuple(value) or is_plain_class(value) or is_plain_enum(value)
        ):
            return self.cls(value, is_called=True)
        if value is getattr(sys.modules.get("numba"), "prange", None):
            return f"{self.module('numba')}.prange"
        if type(value) is partial:
            parts = [*map(self.expression, (value.func, *value.args))]
            parts += [f"**{self.expression(value.keywords)}"] * bool(value.keywords)
            return f"{self.module('functools')}.partial({', '.join(parts)})"
        if type(value) is np.vectorize and not (value.excluded or value.signature):
            types = [np.dtype(letter).type for letter in value.otypes or ""]
            otypes = f", otypes={self.expression(types)}" if types else ""
            return f"{self.module('numpy')}.vectorize({self.expression(value.pyfunc)}{otypes})"
        name = getattr(value, "__name__", None) if callable(value) else None
        parts = str(getattr(value, "__module__", "")).lstrip("_").split(".")
        public = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
        for module in [*public, "numpy", "scipy.special", "numpy.random"] if name else []:
            if is_library(module) and getattr(sys.modules.get(module), str(name), None) is value:
                return f"{self.module(module)}.{name}"
        for module in _NAMELESS if callable(value) else ():
            for key, each in getattr(sys.modules.get(module), "__dict__", {}).items():
                if each is value and not key.startswith("_"):
                    return f"{self.module(module)}.{key}"
        what = type(value).__name__
        raise NoSource(f"the {what} {name}" if name else f"an object of type {what}")

    def _dtype(self, dtype: np.dtype[Any]) -> str:
        if not (is_supported(dtype) and dtype.isnative):
            raise NoSource(f"of the dtype {dtype}")
        return f"{self.module('ml_dtypes' if is_bfloat16(dtype) else 'numpy')}.{dtype.name}"

    def array_literal(self, array: np.ndarray[Any, Any]) -> str:
        if array.size > _MOST_ITEMS:
            raise NoSource(f"an array of more than {_MOST_ITEMS} elements")
        self.watches.add_contents(array)
        numpy, dtype = self.module("numpy"), self._dtype(array.dtype)
        if not array.size:
            return f"{numpy}.zeros({array.shape}, dtype={dtype})"

        def nested(part: Any) -> str:
            is_row = isinstance(part, list)
            return self.sequence(list, [*map(nested, part)]) if is_row else self.expression(part)

        if array.flags.f_contiguous and not array.flags.c_contiguous:
            return f"{numpy}.array({nested(array.T.tolist())}, dtype={dtype}).T"
        return f"{numpy}.array({nested(array.tolist())}, dtype={dtype})"


def is_supported(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu" or dtype.char in "efdFD" or is_bfloat16(dtype)
