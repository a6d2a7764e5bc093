"""What the CUDA target adds to the IR.

Each node refines one of `statements.py` and keeps its sequential meaning, so the passes that know
nothing of devices stay right. Only `outline` makes kernels, launches and barriers.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ndport.translator.ir.expressions import INT, Buffer, Expr, Monomial, Op, Var
from ndport.translator.ir.sizes import ZERO
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Block,
    Call,
    For,
    Let,
    Procedure,
    Schedule,
    Statement,
    Store,
)

# threads:   each point of the nest has a thread.
# blocks:    each point has a block, whose threads all run the body and share its `team` loops.
# one block: the loop runs in order in a single block, whose threads do the same.
# grid:      a run of statements is one kernel. All threads follow its control flow together, and
#            share the nests inside it, which are its phases.
Mapping = Literal["threads", "blocks", "one block", "grid"]


@dataclass(frozen=True)
class Limits:
    """The named parameters of a launch. Within them, its shape follows the run-time sizes."""

    block: int  # threads in a block
    block_x: int  # of those, along the innermost loop
    points: int  # trips that each thread should take
    grid: int  # blocks; 0 for as many as cover the nest
    shared: int  # bytes of shared memory for a block's temporaries


@dataclass(frozen=True)
class Spread(Schedule):
    """A loop that starts a kernel, with the `collapse - 1` loops nested in it."""

    mapping: Mapping = "threads"
    limits: Limits = Limits(1, 1, 1, 1, 0)
    nest: str = ""  # the name of its parameters
    merged: int = 1  # innermost loops that share the grid's first axis, as one alone is too short
    tallies: bool = False  # a block gathers its atomic sums in shared memory


@dataclass(frozen=True)
class Team(Schedule):
    """A loop that the threads of a block share, with the `collapse - 1` loops nested in it."""

    typical: int = 1  # points, for when the host cannot count them


@dataclass(frozen=True)
class Strided(Schedule):
    """A kernel's loop over one worker's share of a nest."""


@dataclass(frozen=True)
class Unrolled(Schedule):
    """A loop of literal length that must be unrolled."""


@dataclass(frozen=True)
class Tile(Schedule):
    """A thread's `Limits.points` neighbouring trips, or those of them that lie before `end`."""

    end: Expr = ZERO


@dataclass(frozen=True, kw_only=True)
class Coordinate(Let):
    """The counter of one of several loops that have become one."""

    span: tuple[Expr, Expr]  # that loop's start and stop


def is_spread(statement: Statement) -> bool:
    return isinstance(statement, For) and isinstance(statement.schedule, Spread)


@dataclass(frozen=True)
class Atomic(Store):
    """An update, as `analyses.updates` finds them, that other threads may make at the same time."""


@dataclass(eq=False, repr=False)
class BlockRows(Buffer):
    """A temporary with a row for each block. The code names row 0, and means its own."""


@dataclass(eq=False, repr=False)
class ThreadColumns(Buffer):
    """A temporary whose last axis is the thread, so that neighbours touch neighbouring memory."""


@dataclass(eq=False, repr=False)
class HostBuffer(Buffer):
    """Memory that the host reads directly."""


def is_on_card(buffer: Buffer) -> bool:
    return buffer.data is None and not isinstance(buffer, HostBuffer)


@dataclass(frozen=True)
class OnHost(Block):
    """Statements that the host runs itself, on `HostBuffer`s."""


@dataclass(frozen=True)
class HostProcedure(Procedure):
    """One that `OnHost` statements call."""


@dataclass(frozen=True)
class Transfer(Store):
    """Copies a whole buffer between the card and the host. It names the first elements."""


@dataclass(frozen=True, kw_only=True)
class MovePack(Store):
    """Copies `count` elements between an array and a thread's own. It names the first ones."""

    count: Expr


@dataclass(frozen=True, kw_only=True)
class Mailed(Alloc):
    """A `HostBuffer` in which the next launch stores."""

    start: int  # bytes of the mailbox before it
    total: int  # bytes of all that launch's


@dataclass(frozen=True)
class Wait(Statement):
    """The host waits for the work that is queued."""


POINTS = "points"  # the builtin that stands for the kernel's `Limits.points`


def builtin(name: str) -> Expr:
    """Something that a thread knows of its place, by the name of the support routine."""
    return Op(name, (), INT)


@dataclass(frozen=True)
class Barrier(Statement):
    """Waits for all threads of the block, and for their stores."""


@dataclass(frozen=True)
class BlockReduce(Statement):
    """Leaves in each thread's variable the combination of all of theirs."""

    combiner: str
    var: Var


@dataclass(frozen=True)
class GridBarrier(Statement):
    """Waits for all threads of the kernel, and for their stores."""


@dataclass(frozen=True, kw_only=True)
class GridReduce(Assign):
    """Takes in what each block has left in a buffer. Its value spells that for the first block."""

    combiner: str
    by_block: Buffer


@dataclass(frozen=True, kw_only=True)
class OpenTally(Alloc):
    """Stands for the parent in atomic sums: as a copy in shared memory, if there is room."""

    parent: Buffer
    which: int
    tallies: int  # of the kernel


@dataclass(frozen=True)
class CloseTally(Statement):
    """Adds the block's sums to the parent."""

    tally: OpenTally


@dataclass(frozen=True, kw_only=True)
class OwnRow(Alloc):
    """This block's part of `BlockRows`: its row of the parent, or shared memory if all fit."""

    parent: Buffer
    count: Expr
    start: Expr  # bytes of shared memory before it
    total: Expr  # bytes of all the block's rows


@dataclass(frozen=True)
class Kernel(Procedure):
    """A `__global__` function. It may assign its scalars."""

    spread: Spread | None = None  # None if one thread runs it
    narrow: frozenset[Var] = frozenset()  # the integers that have 32 bits if the launch allows it


@dataclass(frozen=True)
class Phase(Kernel):
    """A `__device__` function that the threads of a grid kernel call, in place of a launch."""


@dataclass(frozen=True)
class Reach:
    """Bounds a kernel's narrow integers. A size counts as its magnitude plus `margin`."""

    terms: tuple[tuple[Monomial, int], ...]
    margin: int


@dataclass(frozen=True)
class Launch(Call):
    """Starts a `Kernel`. Then each accumulator takes in what the blocks left in its buffer."""

    points: tuple[Expr, ...] = ()  # of the threads along x, y and z; or of the blocks and the team
    workers: Expr | None = None  # how many threads or blocks the temporaries have room for
    shared: Expr | None = None  # bytes of a block's temporaries
    reductions: tuple[tuple[str, Var, Buffer], ...] = ()
    reach: Reach | None = None
