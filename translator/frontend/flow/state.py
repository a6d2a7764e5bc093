"""The evaluator's state, and how to take back an attempt."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path as FilePath
from typing import TYPE_CHECKING, Any, Literal

from ndport.translator.diagnostics import Diagnostic, Place
from ndport.translator.frontend.core.builder import Builder, Cache, Hole, ModulesEnd
from ndport.translator.frontend.core.frames import Binding, Broken, Frame, Function, Path, Target
from ndport.translator.frontend.core.knowledge import Knowledge
from ndport.translator.frontend.core.liveness import Liveness
from ndport.translator.frontend.core.problems import (
    AlreadyReported,
    NeedCases,
    NeedMemory,
    NeedStatic,
    PathEnds,
    Problem,
)
from ndport.translator.frontend.core.values import Dict, List, NumberType, Value
from ndport.translator.ir import sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import FALSE, Buffer, DType, Expr, Var, next_serial
from ndport.translator.ir.traverse import variables
from ndport.translator.options import Options
from ndport.translator.signature import Number, Signature
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile

if TYPE_CHECKING:
    from ndport.translator.frontend.evaluator.procedures import Summary

# Statements evaluated in one translation, trials included. It bounds unrolling and inlining, and
# not the length of the source, so each statement's first few evaluations are free.
STEP_LIMIT = 30_000
FREE_STEPS = 8
# The library's modules that compute with the user's own Python numbers.
_PYTHON_LIBRARY = ("integers", "iterables")
_CLOSED_ALGORITHMS = frozenset(
    (
        "eigen",
        "factorisations",
        "reflections",
        "singular",
        "triangular",
        "tridiagonal",
        "sorting",
        "stockham",
    )
)


class TooLarge(Exception):
    def __init__(self, place: Place) -> None:
        self.place = place


@dataclass
class Session:
    """What all procedures of one kernel share."""

    signature: Signature
    options: Options
    sources: dict[FilePath, SourceFile] = field(default_factory=dict)
    scopes: dict[py.Node, tuple[frozenset[str], Liveness]] = field(default_factory=dict)
    exact_sites: frozenset[Place] = frozenset()
    module_arrays: set[Buffer] = field(default_factory=set)
    outlined: set[py.FunctionDef] = field(default_factory=set)
    considered: set[py.FunctionDef] = field(default_factory=set)  # for outlining, already
    recursive: set[py.FunctionDef] = field(default_factory=set)
    # Functions that cannot be procedures, each with the errors that showed it.
    inline_only: dict[py.FunctionDef, tuple[Diagnostic, ...]] = field(default_factory=dict)
    too_deep: set[py.FunctionDef] = field(default_factory=set)  # to inline, and refused
    warnings: list[Diagnostic] = field(default_factory=list)  # from inside procedures
    summaries: dict[tuple[Any, ...], Summary | None] = field(default_factory=dict)
    # Integer arguments that a guard equates, each with the one that stands for it.
    stand_ins: dict[str, str] = field(default_factory=dict)
    # For functions under `lru_cache`: what each keeps, and the numbers of its calls.
    caches: dict[py.FunctionDef, Cache] = field(default_factory=dict)
    cache_keys: dict[py.FunctionDef, list[list[Value]]] = field(default_factory=dict)
    result_dtypes: dict[str, DType] = field(default_factory=dict)  # of outputs that we make
    exact_loops: set[py.Stmt] = field(default_factory=set)  # whose sums may keep their starts
    item_types: dict[DType, tuple[NumberType, ...]] = field(default_factory=dict)
    untagged: set[DType] = field(default_factory=set)
    # See `quirks`: whether any array has one, whether sparse matrices are made as a "matrix" or an
    # "array", and the serial from which on one may be in another format than SciPy's.
    has_quirks: bool = False
    sparse_classes: set[str] = field(default_factory=set)
    foreign_formats_since: int = 0
    zero_axes: Literal["arrays", "numbers"] | None = None  # what `without_axes` has given
    steps: int = 0
    evaluations: Counter[py.Stmt] = field(default_factory=Counter)

    def procedure_name(self, hint: str) -> str:
        """Unique among all trials. The procedures that are kept get plain names at the end."""
        return f"{hint} {next_serial()}"


@dataclass(frozen=True)
class Unrollable:
    """An enclosing loop that could be unrolled instead."""

    serial: int
    counters: set[Var] = field(default_factory=set)  # one for each trial

    def solves(self, need: NeedStatic) -> bool:
        if need.value is None:
            return 0 < need.region < self.serial
        if isinstance(need, NeedCases):
            return not self.counters.isdisjoint(variables(need.value))
        return sizes.age(need.value) > self.serial


@dataclass(frozen=True)
class Checkpoint:
    serial: int
    length: int
    known: Knowledge
    names: dict[str, Binding]
    undone: int
    diagnosed: int
    granted: int
    open_exits: int
    comments: tuple[str, ...]


class State(Builder):
    frame: Frame

    def __init__(
        self, session: Session, place: Place, presets: Mapping[str, Mapping[Var, Number]]
    ) -> None:
        super().__init__(session.options, place, presets, session.exact_sites)
        self.session = session
        self.item_types, self.untagged = session.item_types, session.untagged
        self.hopes_freely = session.signature.returns is not None
        self.prologue = Hole()  # module-level code, wherever the module is first needed
        self.body += [self.prologue, ModulesEnd()]
        self.modules: dict[SourceFile, Frame] = {}
        self.named_by_library: set[Buffer] = set()
        self.commented: set[py.Stmt] = set()
        self.certain: set[Diagnostic] = set()  # errors on the first trip of every loop around them
        self.heavy_calls: dict[py.FunctionDef, int] = {}
        self.active: list[tuple[Function, int]] = []  # calls in progress, each with its region
        self.handlers: list[tuple[frozenset[str], Target]] = []
        self.unrollable: list[Unrollable] = []
        self.open_exits = 0  # paths that have left for a join that is still to come
        self.unit_start = 0  # see `cases`
        self.statement_start = 0  # see `mutation`
        self.changes_containers = False
        self.tracked: list[List | Dict] = []  # those with hidden names
        self.finished: dict[py.Expr, Value] = {}
        self.replayed: Mapping[py.Expr, Value] = {}

    @abstractmethod
    def evaluate(self, node: py.Expr, keep_choice: bool = False) -> Value: ...

    @abstractmethod
    def run(self, body: Sequence[py.Stmt]) -> None: ...

    @abstractmethod
    def assign(self, target: py.Expr, value: Value) -> None: ...

    @property
    def in_library(self) -> bool:
        return self.frame.source.is_library

    @property
    def is_trusted(self) -> bool:
        source = self.frame.source
        return source.is_library and source.path.stem not in _PYTHON_LIBRARY

    @property
    def proves_its_indices(self) -> bool:
        source = self.frame.source
        return source.is_library and source.path.stem in _CLOSED_ALGORITHMS

    def without_axes(self, number: Value) -> Value:
        if self.session.zero_axes == "numbers":
            return number
        self.session.zero_axes = "arrays"
        return self.call("numpy.asarray", number)

    @contextmanager
    def entering(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = getattr(self, "frame", frame), frame
        outer.left_in = self.known.region
        try:
            yield
        finally:
            self.frame, outer.left_in = outer, 0

    def rebind(self, frame: Frame, name: str, value: Value) -> bool:
        """Change a name of this frame or of a caller, unless a join in between would miss it."""
        if frame is not self.frame and frame.left_in != self.known.region:
            return False
        old = frame.names.get(name)
        if frame is not self.frame:
            self.undo.append(lambda: frame.names.update({name: old} if old else {}))
        frame.names[name] = Binding(value, home=old.home if old else None)
        return True

    def replace_item(self, container: List | Dict, key: Value, value: Value) -> None:
        if not (container.slots and self.rebind(container.home, container.slots[key], value)):
            self.will_change(container, ())
        container[key] = value

    @contextmanager
    def scope(self, body: list[ir.Statement], known: Knowledge) -> Iterator[None]:
        start = next_serial()
        try:
            with super().scope(body, known):
                yield
        except NeedCases as need:
            if sizes.age(need.subject) < start or self.can_unroll_for(need):
                raise
            # Its subject does not exist out here, so nothing can be split on it.
            raise self.located(NeedStatic(need.text, need.rewrite, need.subject)) from None

    def can_unroll_for(self, problem: Problem) -> bool:
        return isinstance(problem, NeedStatic) and any(
            loop.solves(problem) for loop in self.unrollable
        )

    # Paths

    def path(self, frame: Frame, value: Value = None) -> Path:
        hole = Hole()
        self.emit(hole)
        return Path(dict(frame.names), value, self.known, hole)

    def leave(self, target: Target, value: Value = None) -> None:
        target.paths.append(self.path(target.frame, value))
        self.undo.append(target.paths.pop)
        self.open_exits += 1
        if self.body is not target.body:
            self.emit(ir.Exit(target.label))
            target.exits += 1
            self.undo.append(lambda: setattr(target, "exits", target.exits - 1))
        raise PathEnds

    def fail(self, exception: str, text: str) -> None:
        """End this path as a `raise` does."""
        for caught, target in reversed(self.handlers):
            if exception in caught:
                self.leave(target)
        self.emit(ir.Check(FALSE, ir.Failure(self.place, exception, text)))
        raise PathEnds

    def require(self, condition: Expr, exception: str, text: str, rewrite: str) -> None:
        if not any(exception in caught for caught, _ in self.handlers):
            super().require(condition, exception, text, rewrite)
            return
        self.choose(condition, lambda: None, lambda: self.fail(exception, text))

    # Attempts

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            next_serial(),
            len(self.body),
            self.known,
            dict(self.frame.names),
            len(self.undo),
            len(self.diagnostics),
            len(self.guards),
            self.open_exits,
            self.comments,
        )

    def rollback(self, mark: Checkpoint) -> None:
        while len(self.undo) > mark.undone:
            self.undo.pop()()
        del self.body[mark.length :]
        del self.diagnostics[mark.diagnosed :]
        del self.guards[mark.granted :]
        self.known, self.frame.names = mark.known, dict(mark.names)
        self.open_exits, self.comments = mark.open_exits, mark.comments

    # Problems

    def located(self, problem: Problem) -> Problem:
        if problem.place is None:
            problem.place, problem.calls = self.place, self.calls
        return problem

    def report(self, problem: Problem) -> None:
        place = self.located(problem).place or self.place
        self.diagnostics.append(
            Diagnostic(place, problem.code, problem.text, problem.rewrite, calls=problem.calls)
        )

    def recovering(self, action: Callable[[], Value]) -> Value:
        """Run an action. If it meets a problem, record that and carry on to find the others."""
        try:
            return action()
        except AlreadyReported:
            return Broken()
        except Problem as problem:
            self.located(problem)
            if isinstance(problem, NeedCases) or self.can_unroll_for(problem):
                raise
            if isinstance(problem, NeedMemory) and problem.container.serial:
                self.changes_containers = True
                raise
            if problem.exception and self.known.speculative and not self.known.samples:
                self.fail(problem.exception, problem.text)
            if self.in_library:
                raise
            self.report(problem)
            if problem.exception and any(not each.last_trips for each in self.known.samples):
                self.certain.add(self.diagnostics[-1])
            return Broken()
