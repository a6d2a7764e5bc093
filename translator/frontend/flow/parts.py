"""The parts of the evaluator's state for one procedure. Each names the module that owns it."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.core.builder import Hole
from ndport.translator.frontend.core.frames import ErrorModel, Frame, Function, Target
from ndport.translator.frontend.core.problems import NeedCases, NeedMemory, NeedStatic
from ndport.translator.frontend.core.values import Arena, Class, Dict, List, Site, Value, View
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import DType, Var
from ndport.translator.ir.traverse import variables
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile


@dataclass
class Unrollable:
    """An enclosing loop that could be unrolled instead."""

    serial: int
    counters: set[Var] = field(default_factory=set)  # one for each trial
    spares_memory: bool = True  # it is unrolled to keep a container a value of the translator
    knows_first_trip: bool | None = None  # whether the test of a `while` is decided at its entry

    def solves(self, need: NeedStatic) -> bool:
        if self.knows_first_trip is False or (
            isinstance(need, NeedMemory) and not self.spares_memory
        ):
            return False
        if need.value is None:
            return 0 < need.region < self.serial
        if isinstance(need, NeedCases):
            return not self.counters.isdisjoint(variables(need.value))
        return sizes.age(need.value) > self.serial


@dataclass
class Loops:
    """The run-time loops around the current statement. Owned by `evaluator/loops.py`."""

    unrollable: list[Unrollable] = field(default_factory=list)
    copies: int = 1  # of the current statement, in the user's loops that had to be unrolled
    first_trip_errors: set[Diagnostic] = field(default_factory=set)  # certain to be reached
    visits: Counter[Hashable] = field(default_factory=Counter)  # see `flow/forecasts.py`


@dataclass
class Exits:
    """Ways out of the current statement. Owned by `flow/branches.py`."""

    open: int = 0  # paths that have left for a join that is still to come
    handlers: list[tuple[frozenset[str], Target]] = field(default_factory=list)  # of each `try`


@dataclass(frozen=True)
class Unit:
    """What would be evaluated again for each case. Owned by `flow/cases.py`."""

    start: int = 0  # the serial at which it began
    finished: dict[Hashable, Value] = field(default_factory=dict)  # its expressions so far
    replayed: Mapping[Hashable, Value] = field(default_factory=dict)  # those of an earlier attempt


@dataclass
class Mutations:
    """Lists and dicts that change at run time. Owned by `flow/mutation.py`."""

    statement_start: int = 0  # the serial at which the current statement began
    are_present: bool = False
    latest: dict[Site, List] = field(default_factory=dict)  # the list that each site made last
    tracked: list[List | Dict] = field(default_factory=list)  # those whose items have hidden names
    # The caller's own objects, lists and dicts by label, each with its first items.
    lent: dict[str, tuple[Value, Value]] = field(default_factory=dict)
    passed: list[Value] = field(default_factory=list)  # those that the caller has not lent
    # By label, the caller's own lists and objects that an arena holds: a list of their rows.
    rows: dict[str, tuple[Arena, Value]] = field(default_factory=dict)
    arenas: set[Arena] = field(
        default_factory=set
    )  # that hold those, or a collection's other lists
    # The same for dicts that are kept as copies: one of them, and a list of their identities.
    records: dict[str, tuple[Dict, Value]] = field(default_factory=dict)
    # Objects that came in columns: their class, the attributes that were passed, and their list.
    watched: dict[str, tuple[Class, tuple[str, ...], Value]] = field(default_factory=dict)

    def forget_callers(self) -> None:
        for findings in (
            self.lent,
            self.passed,
            self.rows,
            self.arenas,
            self.records,
            self.watched,
        ):
            findings.clear()


@dataclass
class Imports:
    """The modules that have been evaluated. Owned by `evaluator/modules.py`."""

    prologue: Hole = field(default_factory=Hole)  # their code, wherever each is first needed
    frames: dict[SourceFile, Frame] = field(default_factory=dict)
    is_running: bool = False


@dataclass
class Inference:
    """Of one call under Numba. Owned by `evaluator/functions/numba_inference.py`."""

    function: Function
    has_skipped: bool = False  # a path that Numba gives types to
    is_trial: bool = False
    dtypes: dict[Hashable, DType] = field(default_factory=dict)  # by place and name


@dataclass
class Inlining:
    """The calls that are evaluated in place. Owned by `evaluator/functions/inlining.py`."""

    active: list[tuple[Function, int]] = field(default_factory=list)  # each with its region
    call: py.Call | None = None  # the user's that was made last
    recursions: dict[py.FunctionDef, int] = field(default_factory=dict)
    heavy_calls: dict[py.FunctionDef, int] = field(default_factory=dict)  # counted for outlining
    # See `evaluator/functions/numba_types.py`: whether the code at hand is Numba's, and for each
    # narrow array of an expression, its values before they wrapped around.
    numba: ErrorModel | None = None
    unwrapped: dict[View, View] = field(default_factory=dict)
    inference: Inference | None = None
