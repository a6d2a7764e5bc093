"""Which rule or library function stands for each dotted name.

Functions go by their public names ("numpy.linalg.solve", "builtins.len", "operator.iadd"), the
methods and attributes of arrays and numbers by "ndarray.<name>", those of ufuncs by
"ufunc.<name>", and those of a `Record` by "<kind>.<name>".
"""

import importlib
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

_FRONTEND = "ndport.translator.frontend"
_FOLDER = Path(__file__).parents[1]
LIBRARY_PACKAGE = f"{_FRONTEND}.library"
LIBRARY_FOLDER = _FOLDER / "library"
_RULE_PACKAGES = ("objects", "python", "numpy")
_IMPLEMENTS = re.compile(r"^@implements\(([^)]*)\)\n(?:@.*\n)*def (\w+)", re.MULTILINE)

RuleFunction = TypeVar("RuleFunction", bound=Callable[..., Any])


@dataclass(frozen=True)
class Rule:
    """Takes the `Builder`, then the arguments that the function it stands for takes."""

    function: Callable[..., Any]
    is_attribute: bool = False  # evaluated on access, with no call


@dataclass(frozen=True)
class LibraryFunction:
    module: str  # dotted, from the library's package
    name: str
    is_attribute: bool = False


_rules: dict[str, Rule] = {}


def rule(*names: str, attribute: bool = False) -> Callable[[RuleFunction], RuleFunction]:
    def register(function: RuleFunction) -> RuleFunction:
        for name in names:
            if name in _rules:
                raise ValueError(f"two rules for {name}")
            _rules[name] = Rule(function, attribute)
        return function

    return register


@cache
def rules() -> dict[str, Rule]:
    for package in _RULE_PACKAGES:
        for module in pkgutil.walk_packages([str(_FOLDER / package)], f"{_FRONTEND}.{package}."):
            importlib.import_module(module.name)
    return _rules


@cache
def library_functions() -> dict[str, LibraryFunction]:
    """Found in the text, so that a kernel pays for parsing only the modules that it uses."""
    return {
        name: LibraryFunction(_module_of(path), function, "attribute=True" in arguments)
        for path in sorted(LIBRARY_FOLDER.rglob("*.py"))
        for arguments, function in _IMPLEMENTS.findall(path.read_text("utf-8"))
        for name in re.findall(r'"([^"]+)"', arguments)
    }


def _module_of(path: Path) -> str:
    return ".".join(path.relative_to(LIBRARY_FOLDER).with_suffix("").parts)


def find(name: str) -> Rule | LibraryFunction | None:
    return rules().get(name) or library_functions().get(name)


def supported_names() -> list[str]:
    return sorted(rules().keys() | library_functions().keys())
