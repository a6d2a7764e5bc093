"""Functions, their activations, and the paths that leave a construct."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.core.builder import Hole
from ndport.translator.frontend.core.knowledge import Knowledge
from ndport.translator.frontend.core.liveness import Liveness
from ndport.translator.frontend.core.values import Value
from ndport.translator.ir.expressions import Var, next_serial
from ndport.translator.ir.statements import Comment, Label, Statement
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile

ErrorModel: TypeAlias = Literal["python", "numpy"]  # Numba's: whether dividing by zero raises


@dataclass(frozen=True)
class Broken:
    """The value of something that could not be evaluated.

    A module's statements are reported only if their results are used, so they bring the cause.
    """

    cause: tuple[Diagnostic, ...] = ()


@dataclass(frozen=True)
class Binding:
    value: Value
    is_bound: Value = True  # a Python bool, decided at run time if only some paths assign the name
    home: Var | None = None  # the mutable variable that joins keep this name in
    is_home: bool = False  # `home` holds the value now
    comments: tuple[Comment, ...] = ()  # of its definition, in a module


@dataclass(frozen=True)
class Function:
    node: py.FunctionDef
    source: SourceFile
    parent: Frame | None  # None at the top level of a module
    defaults: tuple[tuple[str, Value], ...] = ()
    is_procedure: bool = False
    cache: Literal["typed", "untyped"] | None = None  # if it is under `lru_cache`
    numba: ErrorModel | None = None  # if it is under Numba's decorator
    signatures: tuple[str, ...] = ()  # those given to Numba's decorator
    is_abstract: bool = False
    region: int = field(default=0, compare=False)  # where it was defined
    attributes: dict[str, Value] = field(default_factory=dict, hash=False)  # of `EVENT_SETTINGS`


@dataclass(eq=False)
class Generator:
    """A call of a generator function. Its body is evaluated where it is looped over."""

    function: Function
    arguments: Mapping[str, Value]
    region: int
    is_spent: bool = False
    serial: int = field(default_factory=next_serial)
    # Of `(f(x) for x in source)`: the function that makes an item, and the source.
    mapping: tuple[Function, Value] | None = None


@dataclass(frozen=True)
class Module:
    source: SourceFile


@dataclass(frozen=True)
class Path:
    """One way to reach a join. What it must hand over is later written into its hole."""

    names: dict[str, Binding]
    value: Value
    known: Knowledge
    hole: Hole
    serial: int = field(default_factory=next_serial)  # when it left


@dataclass(eq=False)
class Target:
    """Where `break`, `continue`, `return` or a caught `raise` leads."""

    label: Label
    frame: Frame  # whose names the paths carry
    body: list[Statement] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    exits: int = 0  # paths that leave from a nested body


@dataclass(eq=False)
class Frame:
    source: SourceFile
    local_names: frozenset[str]
    liveness: Liveness
    parent: Frame | None = None
    is_module: bool = False
    is_class: bool = False  # a class's body, whose names its functions do not see
    names: dict[str, Binding] = field(default_factory=dict)
    on_return: Target | None = None
    on_break: Target | None = None
    on_continue: Target | None = None
    on_yield: Callable[[Value], None] | None = None
    borrowed: frozenset[str] = frozenset()  # hidden names for those of a generator's consumer
    has_returned: bool = False
    left_in: int = 0  # the region of the call that it is waiting for
    serial: int = field(default_factory=next_serial)
