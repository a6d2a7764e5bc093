"""Gauss quadrature rules of an order that is known at translation time, as tables."""

import importlib

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import Value

_RULES = {
    "legendre": "leggauss",
    "hermite": "hermgauss",
    "hermite_e": "hermegauss",
    "laguerre": "laggauss",
    "chebyshev": "chebgauss",
}


def _register(module: str, name: str) -> None:
    @rule(f"{module}.{name}")
    def points_and_weights(b: Builder, deg: Value) -> Value:
        count = b.static_int(deg, "the number of points")
        if count < 1:
            raise invalid("ValueError", "a rule needs at least one point", "correct the number")
        tables = getattr(importlib.import_module(module), name)(count)
        return tuple(b.copy(b.table(each)) for each in tables)


for _family, _name in _RULES.items():
    _register(f"numpy.polynomial.{_family}", _name)
