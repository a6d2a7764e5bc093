"""Statements and programs.

A `Let` or `Alloc` is visible to the end of the body that holds it, and each variable and buffer
is declared once in a program. The frontend emits the array stage, which has `Compute`. The loop
stage has none. At the target stage every `Alloc` has a placement too.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ndport.translator.diagnostics import Place
from ndport.translator.ir.expressions import Buffer, Definition, Expr, Load, Var
from ndport.translator.signature import Signature


@dataclass(frozen=True)
class Comment:
    text: str
    place: Place | None = None  # of its `#`, unless it is a remark of ours
    about: Place | None = field(default=None, compare=False)  # the user's statement
    is_below: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Statement:
    # Where it came from, in the user's files.
    origins: tuple[Place, ...] = field(default=(), kw_only=True, compare=False, repr=False)
    comments: tuple[Comment, ...] = field(default=(), kw_only=True, compare=False, repr=False)
    # From our own library, whose integers are known not to overflow.
    is_trusted: bool = field(default=False, kw_only=True, compare=False, repr=False)


@dataclass(frozen=True)
class Let(Statement):
    """Declares a variable. Only a mutable one may have no value, and then starts as zero."""

    var: Var
    value: Expr | None


@dataclass(frozen=True)
class Assign(Statement):
    var: Var
    value: Expr


@dataclass(frozen=True)
class Store(Statement):
    target: Load
    value: Expr


@dataclass(frozen=True)
class Axis:
    var: Var  # runs from 0 up to the extent
    extent: Expr


@dataclass(frozen=True)
class Compute(Statement):
    """One whole-array operation: `target = value` at every point of `axes`, in any order.

    Different points store to different elements, and a point reads the target's buffer only at
    the element that it stores or at elements that no point stores. With a `combiner`, the value
    is combined over `reduced`, in any order, starting from the combiner's identity. `where`
    guards the value's loads; it skips the store or, in a reduction, that element.
    """

    target: Load
    axes: tuple[Axis, ...]
    value: Expr
    reduced: tuple[Axis, ...] = ()
    combiner: str | None = None
    where: Expr | None = None


@dataclass(frozen=True)
class Slot:
    """Memory borrowed from a one-axis parameter of the same dtype, from `offset` on."""

    parent: Buffer
    offset: Expr


@dataclass(frozen=True)
class Alloc(Statement):
    """Declares a buffer with undefined contents. "stack" needs a literal shape.

    No extent is negative, and what follows takes that as a fact.
    """

    buffer: Buffer
    placement: Slot | Literal["stack", "heap"] | None = None
    # An int32 that is set to other than 0 if the heap has no room. The call then goes on.
    status: Var | None = None


@dataclass(frozen=True)
class Resize(Statement):
    """Makes a growable buffer hold at least `length` elements. Its contents become undefined.

    One that `keeps` them is for the CPU's languages only, and never makes the buffer shorter.
    """

    buffer: Buffer
    length: Expr
    keeps: bool = False


@dataclass(frozen=True)
class Schedule:
    """How a loop runs. The default is in order, on one thread."""

    independent: bool = False  # no trip touches what another writes, `reductions` apart
    reductions: tuple[tuple[str, Var], ...] = ()  # (combiner, accumulator), free to reorder
    simd: bool = False
    threaded: Expr | None = None  # use threads when this condition holds
    collapse: int = 1  # perfectly nested rectangular loops that share the threads
    dynamic: bool = False  # trips differ in cost
    multiply_add: bool = False  # worth fusing even in C, where compilers do not by themselves
    is_ordered: bool = False  # even if its trips could run in another order
    threads: Expr | None = None  # how many, if not all
    obstacle: str = field(default="", compare=False)  # why it is not threaded or vectorised


@dataclass(frozen=True)
class For(Statement):
    """`for var in range(start, stop, step)`. The body changes nothing that the bounds read."""

    var: Var
    start: Expr
    stop: Expr
    step: Expr  # positive, or negative if `descending`
    body: Body
    descending: bool = False
    schedule: Schedule = Schedule()
    # In words, what the scheduler did to it.
    transforms: tuple[str, ...] = field(default=(), kw_only=True, compare=False, repr=False)


@dataclass(frozen=True)
class While(Statement):
    condition: Expr
    body: Body


@dataclass(frozen=True)
class If(Statement):
    condition: Expr
    then: Body
    otherwise: Body = ()


@dataclass(eq=False)
class Label:
    name: str


@dataclass(frozen=True)
class Block(Statement):
    """A body that `Exit` can leave.

    `break` leaves a block whose last statement is the loop, `continue` one that ends the loop's
    body, and `return` one around the helper's body.
    """

    label: Label
    body: Body


@dataclass(frozen=True)
class Exit(Statement):
    label: Label


@dataclass(frozen=True)
class Failure:
    """Something that NumPy would raise. Each distinct failure gets an error code."""

    place: Place
    exception: str
    text: str


@dataclass(frozen=True)
class Check(Statement):
    """Ends the whole call with the failure's code unless the condition holds."""

    condition: Expr
    failure: Failure


@dataclass(frozen=True)
class Call(Statement):
    """Runs a procedure of this program on whole buffers, and passes its failure on.

    A buffer argument has the parameter's dtype and element count, in any shape. One that the
    procedure writes is passed once. `results` are mutable variables that receive its results.
    """

    procedure: str
    buffers: tuple[Buffer, ...]
    scalars: tuple[Expr, ...]
    results: tuple[Var, ...] = ()


@dataclass(frozen=True)
class Address:
    """Memory from one element on, handed to a library routine."""

    start: Load
    access: Literal["read", "write"]  # what is written may be read too


@dataclass(frozen=True)
class LibraryCall(Statement):
    """A subroutine of a library, such as BLAS's "dgemm", in the Fortran convention.

    A string is a character flag. An expression is an input, passed as the address of a copy in
    its own dtype, so that a dimension is an int32.

    The providers "host" and "python" are the process that calls the kernel. A routine of the first
    keeps to the rows that its addresses start in, and any thread may call it. One of the second
    takes the GIL, so only the caller's own thread may.
    """

    routine: str
    args: tuple[str | Expr | Address, ...]
    provider: Literal["blas", "cub", "host", "python"] = "blas"


Body: TypeAlias = tuple[Statement, ...]


@dataclass(frozen=True)
class Procedure:
    """Its buffers' shapes use only its scalars, which are immutable. It may be recursive."""

    name: str  # unique in the program, but only a hint for its printed name
    buffers: tuple[Buffer, ...]
    scalars: tuple[Var, ...]
    body: Body
    results: tuple[Var, ...] = ()  # mutable variables, zero at first, that the caller receives
    assumes: tuple[Expr, ...] = ()  # conditions on the scalars that every call meets
    doc: str = ""
    order: tuple[str, ...] = field(default=(), kw_only=True, compare=False, repr=False)  # Python's
    is_library: bool = field(default=False, kw_only=True, compare=False, repr=False)  # of ours


@dataclass(frozen=True)
class Program:
    """`entry` is the body of the exported `_try` function; `procedures` are private.

    The entry's buffers are the signature's pointers in order and its scalars are the signature's
    scalars in order. Its body only tests sizes and calls procedures.
    """

    signature: Signature
    place: Place  # the kernel's `def`, where running out of memory is reported
    entry: Procedure
    procedures: tuple[Procedure, ...]
    # Buffers that the entry may use, carved from the workspace in this order and aligned to 64
    # bytes each. Their shapes use only the entry's scalars and `thread_count`.
    workspace: tuple[Buffer, ...] = ()
    # Those of all the user's statements that were evaluated, and those of the files themselves.
    comments: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    heading: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    # These get the first error codes, whether or not they can occur, so related programs agree.
    first_failures: tuple[Failure, ...] = field(default=(), kw_only=True, compare=False, repr=False)
    doc: str = field(default="", compare=False, repr=False)  # of the kernel's module
    integers: tuple[Definition, ...] = field(default=(), kw_only=True, compare=False, repr=False)
