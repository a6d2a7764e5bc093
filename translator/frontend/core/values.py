"""What a Python expression evaluates to.

Whatever is known at translation time is an ordinary Python object: a number, a NumPy scalar,
a string, None, a dtype or a type. Tuples and slices hold other values. The rest is below.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ndport.translator.frontend.core import constant_names
from ndport.translator.frontend.core.problems import UNDECIDED, Problem, invalid, unsupported
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import (
    BOOL,
    COMPLEX,
    FALSE,
    FLOAT,
    INT,
    Buffer,
    Const,
    DType,
    Expr,
    Load,
    Var,
)
from ndport.translator.ir.traverse import substitute, variables
from ndport.translator.precisions import is_numpy_number
from ndport.translator.result_forms import SUBTREE_CLASS, UNKNOWN_IDENTITY, Quirk

Value: TypeAlias = Any
Shape: TypeAlias = tuple[Expr, ...]
Site: TypeAlias = Hashable  # an expression that makes containers, with the calls that reach it

MAX_RANK = 15  # Fortran's limit
# The indices of every view, so that equal views are equal objects.
AXES = tuple(Var(f"axis{number}", INT) for number in range(MAX_RANK))
_PYTHON_DTYPES = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}


LARGE_INTEGER = 2**48  # from here on, a few sums may leave 64 bits


class NumberType(NamedTuple):
    dtype: DType
    weak: bool
    is_large: bool = False  # a Python int such as `sys.maxsize`
    is_guess: bool = False  # the number may have this type, and nothing at run time tells
    is_zero: bool = False  # such as the start of a sum, which every type holds and scales alike
    is_array: bool = False  # it stands for a 0-D array; see `no_axes`

    def differs_from(self, dtype: DType, weak: bool) -> bool:
        return self.is_array or (self.dtype, self.weak) != (dtype, weak)

    @property
    def is_wide(self) -> bool:
        """Whether it is a Python int from 2**63; see `wide_integers`."""
        return self.weak and self.dtype.kind == "u"

    @property
    def example(self) -> Any:
        """What stands for it in `np.result_type`."""
        return self.dtype.type(0).item() if self.weak and not self.is_wide else self.dtype


@dataclass(frozen=True)
class Scalar:
    """A number that is decided at run time. It reads no memory and no mutable variable.

    A weak scalar is a Python bool, int, float or complex; any other is a NumPy scalar.
    """

    expr: Expr
    weak: bool
    # Where one of these conditions holds, it has that type instead. See `mixed_types`.
    other_types: tuple[tuple[NumberType, Expr], ...] = ()

    @property
    def dtype(self) -> DType:
        return self.expr.dtype


@dataclass(frozen=True)
class View:
    """An array: the element `AXES` of it is the element `indices` of the buffer.

    A buffer is laid out as NumPy would lay it out, so a view's strides are NumPy's too.
    """

    buffer: Buffer
    shape: Shape
    indices: tuple[Expr, ...]
    part: Literal["real", "imag"] | None = None  # of a complex buffer
    writeable: bool = True
    quirk: Quirk = None

    @classmethod
    def whole(cls, buffer: Buffer) -> View:
        return cls(buffer, buffer.shape, AXES[: len(buffer.shape)])

    @property
    def dtype(self) -> DType:
        return ops.real_dtype(self.buffer.dtype) if self.part else self.buffer.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Expr:
        return sizes.mul(*self.shape)

    def element(self, at: Sequence[Expr]) -> Load:
        """The buffer's element, for an index in range on each axis."""
        values = dict(zip(AXES[: self.ndim], at, strict=True))
        return Load(self.buffer, tuple(substitute(index, values) for index in self.indices))

    def read(self, at: Sequence[Expr]) -> Expr:
        return ops.op(self.part, self.element(at)) if self.part else self.element(at)

    def remap(self, shape: Iterable[Expr], at: Sequence[Expr]) -> View:
        """The view of this shape whose element `AXES` is our element `at`."""
        return replace(self, shape=checked_rank(shape), indices=self.element(at).indices)

    def memory_order(self) -> tuple[int, ...]:
        """The axes from the largest stride to the smallest; those with none stay in place."""
        position = {
            axis: number
            for number, index in enumerate(self.indices)
            for axis in range(self.ndim)
            if AXES[axis] in variables(index)
        }

        def stride(axis: int) -> tuple[int, int, int]:
            step, _ = sizes.split(self.indices[position[axis]], AXES[axis])
            monomial, factor = next(iter(sizes.terms(step).items()), ((), 0))
            return position[axis], -len(monomial), -abs(factor)

        ordered = iter(sorted(sorted(position), key=stride))
        return tuple(next(ordered) if axis in position else axis for axis in range(self.ndim))

    def linear_form(self) -> tuple[Expr, ...] | None:
        """For each buffer axis, its offset and then its step along each of our axes."""
        form: list[Expr] = []
        for index in self.indices:
            steps = []
            for axis in AXES[: self.ndim]:
                step, index = sizes.split(index, axis)
                steps.append(step)
            form += [index, *steps]
        return tuple(form) if all(variables(part).isdisjoint(AXES) for part in form) else None

    def with_linear_form(self, buffer: Buffer, shape: Shape, form: Sequence[Expr]) -> View:
        width = len(shape) + 1
        rows = [form[start : start + width] for start in range(0, len(form), width)]
        indices = (sizes.add(row[0], *map(sizes.mul, row[1:], AXES)) for row in rows)
        return replace(self, buffer=buffer, shape=shape, indices=tuple(indices))


@dataclass(frozen=True)
class Range:
    """Python's `range`; the bounds are Python ints."""

    start: Value
    stop: Value
    step: Value
    is_threaded: bool = False  # our library says that its trips are independent, and worth it


@dataclass(eq=False)
class Class:
    """One of the user's classes. See the folder `objects`."""

    name: str
    members: dict[str, Value]
    annotations: Mapping[str, str]  # the text of each, in order
    kind: Literal["plain", "named tuple", "enum"] = "plain"
    ancestors: tuple[Class, ...] = field(default=(), repr=False)  # in the order of resolution

    @property
    def mro(self) -> tuple[Class, ...]:
        return self, *self.ancestors


SUBTREE = Class(SUBTREE_CLASS, {}, {})  # see `python/storage/subtrees.py`


@dataclass(frozen=True)
class Record:
    """An object with fixed fields. Its other attributes are the rules named `<kind>.<name>`."""

    kind: str
    names: tuple[str, ...]
    values: tuple[Value, ...]
    is_tuple: bool = False  # a named tuple
    cls: Class | None = None  # of a named tuple or an enum's member, if the user wrote one


@dataclass(frozen=True)
class External:
    """A module or function that we know by its dotted name, such as "numpy.linalg"."""

    path: str


@dataclass(frozen=True)
class Partial:
    """A function with some arguments given, such as a bound method."""

    function: Value
    args: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()


@dataclass(frozen=True)
class Choice:
    """One of several values that have no common form; `tag` says which. Rules never see one."""

    tag: Var
    options: tuple[tuple[frozenset[int], Value], ...]


@dataclass(eq=False)
class ListStorage:
    """The memory of a list that grows at run time: `count` items from `first` on."""

    buffer: Buffer
    first: Var
    count: Var
    capacity: Var
    shape: Shape  # of each item
    weak: bool
    examples: tuple[Value, ...]  # of the kinds of item that it holds
    columns: tuple[ListStorage, ...] = ()  # see `packed_lists`
    layout: Any = None  # of an item in those columns
    sites: frozenset[Site] = frozenset()  # where the list was made
    lessons: list[Value] | None = None  # takes the items that do not fit, for the next attempt
    last_read: tuple[Value, Value] = (None, None)  # a key and its item
    serial: int = 0  # as a container's: not zero while it may be made anew for other items
    resizes: int = 0  # how many appends and pops have been evaluated


@dataclass(eq=False)
class Arena:
    """Holds any number of lists, or of objects of one class. See `python/storage/arenas.py`."""

    cls: Class | None = None
    examples: dict[str, list[Value]] = field(default_factory=dict)  # by attribute, or "" for items
    merged: Arena | None = None
    # The memory of this attempt: a row for each list or object, and the values by attribute.
    rows: Any = None
    stores: dict[str, ListStorage] = field(default_factory=dict)

    @property
    def root(self) -> Arena:
        return self.merged.root if self.merged else self


@dataclass(frozen=True)
class Box:
    """A list or the attributes of an object, known by their row in an arena."""

    arena: Arena
    row: Value


class _Container:
    """It changes freely in the region of control flow where it was made; see also `mutation`."""

    region = 0
    serial = 0  # zero if it cannot be given memory or hidden names
    storage: ListStorage | None = None
    home: Any = None  # the frame of its hidden names
    slots: Mapping[Value, str] = MappingProxyType({})  # the hidden name of each item
    tracked_since = 0
    earlier: tuple[int, Any] | None = None  # when it last got names or memory, and a copy from then
    sites: frozenset[Site] = frozenset()  # where it was made; for an object's attributes, the class
    is_frozen = False  # a change would be lost, wherever it was kept
    is_copy = False  # of one that a join, a run-time container, a cache or a procedure hands on
    identity: Value = UNKNOWN_IDENTITY  # see `identities.py`


class List(list[Value], _Container):
    pass


class Dict(dict[Value, Value], _Container):
    pass


@dataclass(frozen=True, eq=False)
class Instance:
    """An object of the user's. Its dict is its identity, and changes as any dict does."""

    cls: Class
    fields: Dict | Box


def class_of(value: Value) -> Class | None:
    return value.cls if isinstance(value, Instance | Record) else None


ARRAY_LIST = "array list"  # the kind of a `Record`; see `storage/stored_lists.py`
MIXED_IN = "<mixed in>"  # a member of an enum whose members are also integers or strings


def plain_member(value: Value) -> Value:
    """A member of such an enum as its value. Anything else stays as it is."""
    is_mixed = isinstance(value, Record) and value.cls and MIXED_IN in value.cls.members
    return value.values[1] if is_mixed else value


def checked_rank(shape: Iterable[Expr]) -> Shape:
    shape = tuple(shape)
    if len(shape) > MAX_RANK:
        raise unsupported(f"an array of more than {MAX_RANK} axes", "merge axes with reshape")
    return shape


def is_number(value: Value) -> bool:
    if isinstance(value, np.generic):
        return is_numpy_number(value)
    return isinstance(value, Scalar | int | float | complex)


def is_weak(value: Value) -> bool:
    return value.weak if isinstance(value, Scalar) else type(value) in _PYTHON_DTYPES


def dtype_of(value: Value) -> DType:
    """The dtype of an array or a number; that of a Python number is NumPy's default."""
    dtype: DType = _PYTHON_DTYPES.get(type(value)) or value.dtype
    return dtype


def type_of_number(number: Value) -> NumberType:
    is_large = type(number) is int and abs(number) >= LARGE_INTEGER
    is_zero = type(number) in (int, float) and number == 0
    return NumberType(dtype_of(number), is_weak(number), is_large, is_zero=is_zero)


def types_of(number: Value) -> dict[NumberType, Expr]:
    """Each type that a number may have, its own first, with the condition under which it does."""
    others = dict(number.other_types) if isinstance(number, Scalar) else {}
    certain = (condition for kind, condition in others.items() if not kind.is_guess)
    return {type_of_number(number): ops.negate(ops.any_of(*certain)), **others}


def distinct_types(kinds: Iterable[NumberType]) -> list[NumberType]:
    """In order. A zero is not told apart from other numbers of its type, if there are any."""
    every = set(kinds)
    needless = {kind._replace(is_zero=True) for kind in every if not kind.is_zero}
    return sorted(every - needless, key=str)


def condition_for(kind: NumberType, types: Mapping[NumberType, Expr]) -> Expr:
    """That a number has one of `distinct_types`."""
    return ops.any_of(*(types.get(x, FALSE) for x in (kind, kind._replace(is_zero=True))))


def with_types(number: Value, types: Mapping[NumberType, Expr]) -> Value:
    """A number that has other types where their conditions hold."""
    if not isinstance(number, Scalar):
        return number
    kinds = distinct_types(kind for kind in types if types[kind] != FALSE)
    others = ((kind, condition_for(kind, types)) for kind in kinds)
    own = number.dtype, number.weak
    return replace(number, other_types=tuple(x for x in others if x[0].differs_from(*own)))


def chosen_types(condition: Expr, then: Value, otherwise: Value) -> dict[NumberType, Expr]:
    """The types of `then if condition else otherwise`."""
    first, second = types_of(then), types_of(otherwise)
    return {
        kind: ops.any_of(
            ops.all_of(condition, first.get(kind, FALSE)),
            ops.all_of(ops.negate(condition), second.get(kind, FALSE)),
        )
        for kind in first | second
    }


def scalar(expr: Expr, weak: bool = False) -> Value:
    """The value of an expression that reads no memory: a plain number if it is constant."""
    if isinstance(expr, Const):
        return expr.value if weak else expr.dtype.type(expr.value)
    return Scalar(expr, weak)


def python_int(expr: sizes.Int) -> Value:
    return scalar(sizes.size(expr), weak=True)


def expr_of(value: Value) -> Expr:
    """A number as an expression of its own dtype."""
    if isinstance(value, Scalar):
        return value.expr
    if type(value) is int and not -(2**63) <= value < 2**63:
        raise Problem(
            "big-integer",
            f"the Python integer {value} does not fit in 64 bits",
            "compute with np.uint64 values, which wrap around, or with floats",
        )
    return constant_names.spelled(value) or ops.const(value, dtype_of(value))


def size_of(value: Value, what: str = "this value") -> Expr:
    """An integer as an index or an extent, like `operator.index`."""
    if not is_number(value) or dtype_of(value).kind not in ("biu" if is_weak(value) else "iu"):
        is_mixed = any(kind.dtype.kind in "iu" for kind, _ in getattr(value, "other_types", ()))
        raise invalid(
            "TypeError",
            f"{what} must be an integer, not {UNDECIDED if is_mixed else describe(value)}",
            "convert it with int(...), and divide integers with //",
        )
    number = expr_of(value)
    if number.dtype == np.uint64:  # out of every range, and not counted from the end
        number = ops.op("min", number, ops.const(2**63 - 1, number.dtype))
    return sizes.as_size(ops.cast(number, INT))


def describe(value: Value) -> str:
    """The kind of a value, for messages: "a 2-D float64 array"."""
    if isinstance(value, View):
        return f"a {value.ndim}-D {value.dtype} array"
    if value is None:
        return "None"
    if isinstance(value, Choice):
        return UNDECIDED
    if is_number(value) and not is_weak(value):
        return f"a NumPy {dtype_of(value)}"
    if isinstance(value, Scalar):
        name = type(value.dtype.type(0).item()).__name__
    elif isinstance(value, External):
        return value.path
    elif isinstance(value, Class):
        return f"the class `{value.name}`"
    elif cls := class_of(value):
        return f"an object of the class `{cls.name}`"
    else:
        name = value.kind if isinstance(value, Record) else type(value).__name__.lower()
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"
