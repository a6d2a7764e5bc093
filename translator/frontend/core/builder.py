"""What rules work with: it emits statements, and proves, requires or hopes for conditions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ndport.translator.diagnostics import Diagnostic, Place
from ndport.translator.frontend.core.comments import Comments
from ndport.translator.frontend.core.hopes import Hopes
from ndport.translator.frontend.core.identities import Identities
from ndport.translator.frontend.core.knowledge import Knowledge, Sample
from ndport.translator.frontend.core.list_types import ListTypes
from ndport.translator.frontend.core.plans import NO_ITEM, Plans
from ndport.translator.frontend.core.problems import (
    Distinction,
    NeedCases,
    NeedMemory,
    NeedStatic,
    PathEnds,
    Problem,
    code_for,
    invalid,
)
from ndport.translator.frontend.core.values import (
    AXES,
    Choice,
    Dict,
    List,
    NumberType,
    Record,
    Shape,
    Value,
    View,
    checked_rank,
    scalar,
    size_of,
)
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import (
    FALSE,
    INT,
    SINGLE,
    Buffer,
    DType,
    Expr,
    Var,
    next_serial,
)
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.traverse import loads, variables
from ndport.translator.options import Options
from ndport.translator.precisions import is_half
from ndport.translator.result_forms import UNKNOWN_IDENTITY

_CASE_LIMIT = 32
Indices = tuple[Expr, ...]
Element = Callable[[Indices], Expr]


@dataclass(frozen=True, eq=False)
class Hole(ir.Statement):
    """Statements that are written later, once it is known what the paths of a join share."""

    body: list[ir.Statement] = field(default_factory=list)

    __eq__ = object.__eq__
    __hash__ = object.__hash__


@dataclass(frozen=True)
class Link(ir.Statement):
    """From here on `copy` stands for an alias of `original`, or for nothing."""

    copy: Buffer
    original: Buffer | None
    site: Place
    keeps_strides: bool = True
    views: tuple[View, View] | None = None  # of the two, unless Python may have made a copy too


@dataclass(frozen=True)
class Traced(Link):
    """The output `copy` gets the addresses of a returned array. See `origins.py`."""


@dataclass(frozen=True)
class Arranging(Link):
    """Two of these enclose writes to `copy` that change none of the arrays that it stands for."""


@dataclass(frozen=True)
class Distinct(Link):
    """The kernel has been told that these are different arrays, as by `is`."""


@dataclass(frozen=True)
class Returned(Link):
    """The caller gets both arrays, and would see whether they share memory."""


@dataclass(frozen=True)
class Measured(Link):
    """The kernel has been told the strides of an array in `copy`."""


@dataclass(frozen=True)
class Entered(Link):
    """The next loop makes at least one trip."""


@dataclass(eq=False, repr=False)
class Cache(Buffer):
    """Stands for what `lru_cache` keeps. Nothing that is linked to it may be written."""

    calls: set[Place] = field(default_factory=set)  # of procedures, for the cached function
    constants: dict[str, Value] = field(default_factory=dict)  # results, by constant arguments


@dataclass(frozen=True)
class ModulesEnd(ir.Statement):
    """Ends the module-level code with which every procedure begins."""


class Builder(ABC):
    """Builds the body of one procedure."""

    def __init__(
        self,
        options: Options,
        place: Place,
        hopes: Hopes,
        comments: Comments,
        lists: ListTypes,
        exact_sites: frozenset[Place],
    ) -> None:
        self.options, self.hopes, self.comments, self.lists = options, hopes, comments, lists
        self.place = place  # in the user's code, even while a library function is evaluated
        self.calls: tuple[Place, ...] = ()  # that led there
        self.body: list[ir.Statement] = []
        self.exact_sites = exact_sites  # where a copy turned out not to pass for an alias
        self.diagnostics: list[Diagnostic] = []
        self.undo: list[Callable[[], object]] = []  # takes back changes when an attempt fails
        self.definitions: dict[Var, Expr] = {}  # of boolean and floating snapshots
        self.copies: dict[int, Value] = {}  # see `note_copy`
        self.type_flags: dict[Var, dict[NumberType, Var]] = {}  # see `flow/cells.py`
        self.plans = Plans()
        self.identities = Identities()
        self.known = Knowledge(
            samples=tuple(
                Sample(name, values, last)
                for name, values in hopes.presets.items()
                for last in (False, True)
            ),
            region=next_serial(),
        )

    @abstractmethod
    def call(self, function: str | Value, /, *args: Value, **keywords: Value) -> Value:
        """Call a function value, or a rule or library function by its dotted name."""

    @abstractmethod
    def items(self, iterable: Value) -> list[Value]:
        """The items of anything whose length is known at translation time."""

    @abstractmethod
    def choose(
        self, condition: Expr, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        """`then() if condition else otherwise()`, for any two values."""

    @abstractmethod
    def or_else(self, unrolled: Callable[[], Value], looped: Callable[[], Value]) -> Value:
        """The first, unless it needs to know what only the run can tell."""

    @abstractmethod
    def is_of_counters(self, need: NeedStatic) -> bool:
        """Whether its value depends only on the counters of loops that can be unrolled."""

    @abstractmethod
    def write_in(self, size: Expr) -> None:
        """Under `jit`, start over with the short axes in this size as the call has them."""

    @abstractmethod
    def keep_in_memory(self, items: List) -> Value:
        """A list that was just made, as one whose length the run decides."""

    @property
    @abstractmethod
    def in_library(self) -> bool:
        """Whether the code being evaluated is ours rather than the user's."""

    @property
    @abstractmethod
    def is_importing(self) -> bool:
        """Whether it is module-level code, which is not part of a call."""

    @property
    @abstractmethod
    def is_trusted(self) -> bool:
        """Whether it is ours, and its integers are sizes rather than the user's numbers."""

    @property
    @abstractmethod
    def proves_its_indices(self) -> bool:
        """Whether it is an algorithm of ours in whose loops no index comes from the user."""

    @abstractmethod
    def keeps(self, distinction: Distinction) -> bool:
        """Whether to make it here by cases, rather than in the cheaper way."""

    # Emitting

    def emit(self, statement: ir.Statement) -> None:
        # The statement is new, so nobody has seen it without these.
        object.__setattr__(statement, "origins", (self.place,))
        object.__setattr__(statement, "is_trusted", self.is_trusted)
        if self.comments.pending and not isinstance(statement, Hole | Link):
            object.__setattr__(statement, "comments", self.comments.take() + statement.comments)
        self.body.append(statement)

    def let(self, value: Expr, name: str = "") -> Var:
        var = Var(name, value.dtype)
        self.emit(ir.Let(var, value))
        if value.dtype.kind in "bf":
            self.definitions[var] = value
        return var

    def snapshot(self, value: Expr, weak: bool = False) -> Value:
        """The number that an expression has now, whatever is stored later."""
        if any(loads(value)) or any(var.mutable for var in variables(value)):
            value = self.let(value)
        return scalar(value, weak)

    def variable(self, name: str, value: Expr) -> Var:
        """Declare a mutable variable."""
        var = Var(name, value.dtype, mutable=True)
        self.emit(ir.Let(var, value))
        return var

    def empty(self, shape: Iterable[Expr], dtype: DType, order: Sequence[int] = ()) -> View:
        """A new array of extents that are not negative; `order` is as `View.memory_order`."""
        shape = checked_rank(shape)
        order = order or range(len(shape))
        buffer = Buffer("", dtype, tuple(shape[axis] for axis in order))
        self.emit(ir.Alloc(buffer))
        return View(buffer, shape, tuple(AXES[axis] for axis in order))

    def table(self, data: np.ndarray) -> View:
        """A read-only array of constants."""
        shape = tuple(sizes.size(extent) for extent in data.shape)
        buffer = Buffer("", data.dtype, shape, data=data.copy(order="C"))
        return replace(View.whole(buffer), writeable=False)

    def store(self, target: View, at: Sequence[Expr], value: Expr) -> None:
        """Write one element; the value has the view's dtype."""
        self.emit(ir.Store(target.element(at), _whole_element(target, at, value)))

    def fill(self, target: View, element: Element, where: Element | None = None) -> None:
        """Write every element. See `ir.Compute` for what may be read meanwhile."""
        axes, at = new_axes(target.shape)
        value = _whole_element(target, at, element(at))
        guard = where(at) if where else None
        self.emit(ir.Compute(target.element(at), axes, value, where=guard))

    def tabulate(self, shape: Iterable[Expr], element: Element, order: Sequence[int] = ()) -> View:
        """A new array with these elements."""
        shape = tuple(shape)
        axes, at = new_axes(shape)
        value = element(at)
        result = self.empty(shape, value.dtype, order)
        self.emit(ir.Compute(result.element(at), axes, value))
        return result

    def copy(self, view: View) -> View:
        return self.tabulate(view.shape, view.read, view.memory_order())

    def reduce(
        self,
        shape: Shape,
        over: Shape,
        combiner: str,
        element: Callable[[Indices, Indices], Expr],
        where: Callable[[Indices, Indices], Expr] | None = None,
        order: Sequence[int] = (),
    ) -> View:
        """A new array whose element `at` combines `element(at, inner)` over all `inner`."""
        (axes, at), (reduced, inner) = new_axes(shape), new_axes(over)
        value = element(at, inner)
        if is_half(value.dtype):  # combined in float32, and rounded once
            wide = self.reduce(
                shape, over, combiner, lambda *at: ops.cast(element(*at), SINGLE), where, order
            )
            return self.tabulate(shape, lambda at: ops.cast(wide.read(at), value.dtype), order)
        result = self.empty(shape, value.dtype, order)
        guard = where(at, inner) if where else None
        self.emit(ir.Compute(result.element(at), axes, value, reduced, combiner, guard))
        return result

    def stands_for(self, copy: View, original: View, is_certain: bool = True) -> None:
        """Note that NumPy may hold an alias where we made a copy.

        If the difference could show, the kernel is evaluated again with this place in
        `exact_sites`.
        """
        views = (copy, original) if is_certain else None
        self.emit(Link(copy.buffer, original.buffer, self.place, False, views))

    @contextmanager
    def arranging(self, buffer: Buffer) -> Iterator[None]:
        """Add or move the rows of a buffer that holds a list."""
        self.emit(Arranging(buffer, None, self.place))
        yield
        self.emit(Arranging(buffer, None, self.place))

    # Scopes

    @contextmanager
    def scope(self, body: list[ir.Statement], known: Knowledge) -> Iterator[None]:
        """Emit into another body. What is learnt there is forgotten afterwards, hopes apart."""
        outer_body, outer_known, granted = self.body, self.known, len(self.hopes.guards)
        self.body, self.known = body, known
        try:
            yield
        finally:
            self.body, self.known = outer_body, outer_known
            for guard in self.hopes.guards[granted:]:
                self.assume(guard)

    def inside(self, condition: Expr) -> Knowledge:
        """What is known in a branch."""
        if isinstance(condition, Var) and condition in self.definitions:
            known = self.known.given(condition).given(self.definitions[condition])
        else:
            known = self.known.given(condition)
        return replace(known, region=next_serial(), is_conditional=True)

    @contextmanager
    def when(self, condition: Expr) -> Iterator[None]:
        """Emit an `If`. Nothing made inside may be used after it."""
        body: list[ir.Statement] = []
        with self.scope(body, self.inside(condition)), suppress(PathEnds):
            yield
        self.emit(ir.If(condition, tuple(body)))

    @contextmanager
    def loops(self, shape: Iterable[Expr]) -> Iterator[Indices]:
        """Emit ordered loops over a shape. Nothing made inside may be used after them."""
        known = replace(self.known, region=next_serial(), loops=(*self.known.loops, next_serial()))
        axes, at = new_axes(tuple(shape))
        for axis in axes:
            known = known.in_range(axis.var, (sizes.ZERO, axis.extent, sizes.ONE), False, False)
        body: list[ir.Statement] = []
        with self.scope(body, known), suppress(PathEnds):
            yield at
        for axis in reversed(axes):
            body = [ir.For(axis.var, sizes.ZERO, axis.extent, sizes.ONE, tuple(body))]
        self.emit(body[0] if axes else Hole(body))

    # Conditions

    @property
    def facts(self) -> Facts:
        return self.known.facts

    def assume(self, condition: Expr) -> None:
        self.known = replace(self.known, facts=self.facts.assume(condition))

    def require(self, condition: Expr, exception: str, text: str, rewrite: str) -> None:
        """Python raises `exception` unless the condition holds: prove it, or test it at run time.

        `text` says what is wrong when it does not hold.
        """
        if self.facts.prove(condition):
            return
        self.expect(condition, exception, text, rewrite)
        failure = ir.Failure(self.place, exception, text)
        if self.facts.decide(condition) is False:
            self.emit(ir.Check(FALSE, failure))
            raise PathEnds
        self.emit(ir.Check(self.facts.simplify(condition), failure))
        self.assume(condition)

    def check(self, condition: Expr, exception: str, text: str, rewrite: str) -> None:
        """`require`, for what `--no-checked` leaves untested."""
        demand = self.require if self.options.checked else self.expect
        demand(condition, exception, text, rewrite)

    def expect(self, condition: Expr, exception: str, text: str, rewrite: str) -> None:
        """Refuse the kernel if a declared preset certainly breaks the condition. Emits nothing."""
        if sample := self.known.counterexample(condition):
            named = sorted((var for var in variables(condition) if var.name), key=sizes.order)
            values = ", ".join(
                f"{var.name} = {sample.values[var]}" for var in named if var in sample.values
            )
            where = f" (at preset {sample.preset}: {values})" if values else ""
            failing, passing = self.known.presets_against_and_for(condition)
            if values and passing:
                rewrite = (
                    f"NumPy raises {exception} here at {', '.join(failing)}, and not at "
                    f"{', '.join(passing)}: correct the manifest's shapes or those values, or use "
                    f"`-p {','.join(passing)}`\nif the manifest is right, {rewrite}"
                )
            raise Problem(code_for(exception), text + where, rewrite)

    def hope(self, condition: Expr) -> bool:
        """Whether the condition may be relied on.

        It may if it is proved, or if it follows from conditions on the arguments that every
        preset meets. Those become guards, tested on entry; a second version of the kernel, for
        which every such hope fails, serves the other calls. So hope only for a real gain.
        """
        if not self.hopes.presets:
            return self.facts.prove(condition)
        guards = self.facts.sufficient(condition, self.hopes.hold)
        if guards is None:
            return False
        for guard in guards:
            self.hopes.guards.append(guard)
            self.assume(guard)
        return True

    def varies(self, value: Expr) -> bool:
        """Whether a value may differ between trips of an enclosing loop."""
        return bool(self.known.loops) and sizes.age(value) >= self.known.loops[0]

    def static_int(self, value: Value, what: str, candidates: Iterable[int] = ()) -> int:
        """An integer that the translation depends on, such as an axis.

        One that is decided at run time is taken case by case if it must be among `candidates`.
        """
        expr = self.facts.simplify(size_of(value, what))
        if (number := sizes.literal(expr)) is not None:
            return number
        cases = list(candidates)
        for case in cases:
            if self.facts.equal(expr, case):
                return case
        if not 0 < len(cases) <= _CASE_LIMIT:
            raise NeedStatic(
                f"{what} must be known at translation time",
                "use a literal, a module constant or a keyword-only parameter with a default",
                expr,
            )
        if all(self.facts.prove(compare("ne", expr, case)) for case in cases):
            raise invalid("ValueError", f"{what} is out of range", "correct the value")
        raise NeedCases(what, expr, [frozenset([case]) for case in cases], exhaustive=False)

    def resolve(self, value: Value, what: str = "the type of this value") -> Value:
        """The option of a `Choice` that is in use here."""
        if not isinstance(value, Choice):
            return value
        possible = self.known.tags.get(value.tag)
        options = [
            (both, option)
            for worlds, option in value.options
            if (both := worlds if possible is None else worlds & possible)
        ]
        if len(options) > 1:
            raise NeedCases(what, value.tag, [worlds for worlds, _ in options], exhaustive=True)
        return options[0][1]

    # Containers

    def new_list(self, items: Iterable[Value]) -> List:
        self._begin_life(made := List(items))
        return made

    def new_dict(self, items: Iterable[tuple[Value, Value]]) -> Dict:
        self._begin_life(made := Dict(items))
        return made

    def _begin_life(self, made: List | Dict) -> None:
        made.region, made.serial = self.known.region, next_serial()
        made.identity = self.new_identity()

    @property
    def carries_identities(self) -> bool:
        return self.identities.are_carried and not self.is_importing

    def new_identity(self) -> Value:
        if not self.known.loops:
            self.identities.constants += 1
            return -self.identities.constants
        if not self.carries_identities:
            return UNKNOWN_IDENTITY
        self.emit(birth := Hole())
        self.identities.births[identity := scalar(Var("identity", INT), weak=True)] = birth.body
        return identity

    def identity_of(self, container: List | Dict) -> Value:
        """For a copy to carry. A loop counts only the containers that need one."""
        identity, counter = container.identity, self.identities.counter
        self.identities.used.add(identity)
        if counter and (birth := self.identities.births.pop(identity, None)) is not None:
            count = ir.Assign(counter, ops.op("add", identity.expr, sizes.ONE))
            steps = ir.Let(identity.expr, counter), count
            birth += (replace(each, origins=(self.place,), is_trusted=True) for each in steps)
        return identity

    def note_copy(self, value: Value) -> None:
        """A tuple, list or dict stands for one that we cannot name, so `is` cannot be decided."""
        if isinstance(value, tuple | List | Dict | Record):
            self.copies[id(value)] = value
        if isinstance(value, List | Dict):
            value.is_copy = True

    @abstractmethod
    def replace_item(self, container: List | Dict, key: Value, value: Value) -> None:
        """Change an item that a list or a dict already has."""

    def will_change(
        self, container: List | Dict, examples: Sequence[Value] = (NO_ITEM,), moves: bool = True
    ) -> None:
        """Call before changing a list or a dict, with items for memory to hold if that helps.

        Unless the change `moves` or removes items, it leaves those that have hidden names alone.
        """
        if container.region != self.known.region or (moves and container.slots):
            raise self.need_memory(container, examples)
        before = container.copy()
        refill = container.extend if isinstance(container, List) else container.update
        self.undo += [lambda: refill(before), container.clear]

    def need_memory(self, container: List | Dict, examples: Sequence[Value]) -> NeedMemory:
        kind = type(container).__name__.lower()
        text = f"this {kind} cannot change in a loop or branch that is decided at run time"
        rewrite = "allocate an array before the loop, `a = np.zeros(n)`, and store into `a[i]`"
        if container.is_frozen or not (container.serial or container.sites):
            text = f"this {kind} is a global or a copy, so a change to it would be lost"
            rewrite = f"change `{kind}(...)` of it, and return that"
        need = NeedMemory(text, rewrite, container, examples)
        return need.unless(lambda: self.plans.share(container))


def new_axes(shape: Shape) -> tuple[tuple[ir.Axis, ...], Indices]:
    """New axes for a shape, leaving out those of length 1, and an index for each extent."""
    at = tuple(sizes.ZERO if extent == sizes.ONE else Var("", INT) for extent in shape)
    pairs = zip(at, shape, strict=True)
    return tuple(ir.Axis(var, extent) for var, extent in pairs if isinstance(var, Var)), at


def _whole_element(target: View, at: Sequence[Expr], value: Expr) -> Expr:
    if target.part == "real":
        return ops.op("complex", value, ops.op("imag", target.element(at)))
    if target.part == "imag":
        return ops.op("complex", ops.op("real", target.element(at)), value)
    return value
