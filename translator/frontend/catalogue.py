"""The manual's page of supported functions, written from the rules themselves.

python -m ndport.translator.frontend.catalogue > docs/functions.md
"""

import inspect
import re
from collections import defaultdict

from ndport.translator.frontend.core import registry
from ndport.translator.frontend.evaluator.modules import library_source

_CONTAINERS = ("list", "tuple", "dict", "set", "deque")
_SECTIONS = {
    "numpy": "NumPy",
    "ndarray": "Methods and attributes of arrays",
    "ufunc": "Methods of ufuncs",
    "Generator": "Methods of `np.random.Generator`",
    "RandomState": "Methods of `np.random.RandomState`, and functions of `np.random`",
    "Random": "Methods of `random.Random`, and functions of `random`",
    "scipy": "SciPy",
    "sparse": "Methods and attributes of sparse matrices",
    "builtins": "Built-in functions",
    **dict.fromkeys(_CONTAINERS, "Methods of containers"),
    **dict.fromkeys(("math", "cmath", "operator", "functools", "itertools"), "Standard library"),
    **dict.fromkeys(("collections", "heapq", "bisect", "dataclasses", "copy"), "Standard library"),
    **dict.fromkeys(("statistics", "graphlib"), "Standard library"),
    "numba": "Numba",
}
_PREFIXES = {"numpy": "np.", "ndarray": ".", "ufunc": ".", "sparse": ".", "builtins": ""}
_PREFIXES |= {"Generator": ".", "RandomState": ".", "Random": "."}
_INTRODUCTION = """\
# Supported functions

This page is generated from the translator's rules. A call with a keyword that is not listed is
refused by name. Aliases such as `np.abs` work wherever the function that they name does. See
[differences from NumPy](differences.md) for the limits, and [adding a function](extending.md).
"""


def _parameters(name: str) -> list[str]:
    found = registry.find(name)
    if isinstance(found, registry.LibraryFunction):
        function = library_source(found.module).tree.functions[found.name]
        return [each.name for each in sorted(function.parameters, key=lambda x: x.is_variadic)]
    assert found
    return list(inspect.signature(found.function).parameters)[1:]


def page() -> str:
    rows: dict[str, dict[str, list[str]]] = {
        title: defaultdict(list) for title in _SECTIONS.values()
    }
    for name in registry.supported_names():
        package, _, rest = name.removesuffix(".__getitem__").partition(".")
        rest = re.sub(r"^random\.\w+\.", "random.", rest)  # a class goes by its private module
        if package in _SECTIONS and "__" not in rest and name != "numpy.generic":
            is_method = _PREFIXES.get(package) == "." or package in _CONTAINERS
            parameters = ", ".join(_parameters(name)[is_method:])
            spelled = _PREFIXES.get(package, f"{package}.") + rest
            rows[_SECTIONS[package]][parameters].append(f"`{spelled}`")
    lines = [_INTRODUCTION]
    for title, table in rows.items():
        lines += [f"## {title}", "", "| Names | Parameters |", "|---|---|"]
        lines += [f"| {', '.join(names)} | {parameters} |" for parameters, names in table.items()]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
