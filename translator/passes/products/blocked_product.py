"""The matrix product that generated code uses when it may not call BLAS.

It is the usual scheme: a panel of `b` is packed to stay in the second-level cache, a few rows of
`a` are packed to stay in the first, and a small tile of sums stays in registers. The tile is one
vector loop around the inner sum, so the compiler picks the vector width. Lanes beyond an edge
repeat the last row or column, and are never stored.
"""

from dataclasses import dataclass, replace

from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FALSE, INT, Buffer, DType, Expr, Load, Var
from ndport.translator.ir.sizes import ONE, ZERO, Int
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    For,
    If,
    Let,
    Procedure,
    Schedule,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import ONE_THREAD
from ndport.translator.passes.machine import Machine
from ndport.translator.passes.products.blas import Operand, gemm

_INDEPENDENT = Schedule(independent=True)
_TOO_SMALL = Schedule(threaded=FALSE)


@dataclass(frozen=True)
class _Matrix:
    buffer: Buffer
    scalars: tuple[Var, ...]  # its length, first element, and steps along rows and columns

    @staticmethod
    def named(name: str, dtype: DType, *parts: str) -> "_Matrix":
        scalars = tuple(Var(f"{name}_{part}", INT) for part in ("size", "start", *parts))
        return _Matrix(Buffer(name, dtype, scalars[:1]), scalars)

    def __call__(self, row: Int, column: Int) -> Load:
        _, start, down, *more = self.scalars
        across = more[0] if more else ONE
        return Load(
            self.buffer, (sizes.add(start, sizes.mul(row, down), sizes.mul(column, across)),)
        )


def blocked_product(name: str, dtype: DType, machine: Machine, with_blas: bool) -> Procedure:
    """Takes a, b, c; m, n, k, alpha and beta; then for each matrix its length, start and steps.

    `with_blas` hands the work to BLAS when there is one thread. Each matrix must then suit it.
    """
    return _Writer(dtype, machine).procedure(name, with_blas)


def _loop(var: Var, stop: Int, *body: Statement, step: int = 1, free: bool = False) -> For:
    schedule = _INDEPENDENT if free else Schedule()
    return For(var, ZERO, sizes.size(stop), sizes.size(step), body, schedule=schedule)


def _indices(names: str) -> list[Var]:
    return [Var(name, INT) for name in names.split()]


class _Writer:
    def __init__(self, dtype: DType, machine: Machine) -> None:
        self.dtype, self.machine = dtype, machine
        self.a = _Matrix.named("a", dtype, "row", "column")
        self.b = _Matrix.named("b", dtype, "row", "column")
        self.c = _Matrix.named("c", dtype, "row")
        self.m, self.n, self.k = _indices("m n k")
        self.alpha, self.beta = Var("alpha", dtype), Var("beta", dtype)
        self.height = machine.tile_rows
        self.width = machine.tile_bytes // dtype.itemsize

    def procedure(self, name: str, with_blas: bool) -> Procedure:
        matrices, extents = (self.a, self.b, self.c), (self.m, self.n, self.k)
        is_small = ops.op("lt", sizes.mul(*extents), sizes.size(self.machine.small_product))
        are_few = ops.op("lt", sizes.mul(self.m, self.n), sizes.size(self.machine.few_sums))
        body: Body = (
            self._clear(),
            If(ops.all_of(is_small, are_few), self._plain(), self._blocked()),
        )
        doc = "c = alpha a b + beta c, where a is m by k, b is k by n, and beta is 0 or 1."
        if with_blas:
            body = (If(ONE_THREAD, self._library(()), body),)
            doc += "\nBLAS serves one thread only, since its own threads would fight with OpenMP's."
        return Procedure(
            name,
            tuple(matrix.buffer for matrix in matrices),
            (*extents, self.alpha, self.beta, *(s for each in matrices for s in each.scalars)),
            body,
            assumes=tuple(ops.op("ge", each, ZERO) for each in extents),
            doc=doc,
        )

    def _library(self, known: tuple[Operand, ...]) -> Body:
        """Finds out how `a` lies, then `b`, and calls BLAS."""
        if len(known) == 2:
            c = Operand(self.c(0, 0), self.c.scalars[2])
            return (gemm(*known, c, (self.m, self.n, self.k), self.alpha, self.beta),)
        matrix, columns = (self.b, self.n) if known else (self.a, self.k)
        start, (down, across) = matrix(0, 0), matrix.scalars[2:]
        by_rows = ops.all_of(ops.op("eq", across, ONE), ops.op("ge", down, columns))
        plain, transposed = Operand(start, down), Operand(start, across, "T")
        return (If(by_rows, self._library((*known, plain)), self._library((*known, transposed))),)

    def _clear(self) -> If:
        i, j = _indices("i j")
        zero = ops.const(0, self.dtype)
        rows = _loop(i, self.m, _loop(j, self.n, Store(self.c(i, j), zero), free=True), free=True)
        return If(ops.op("eq", self.beta, zero), (rows,))

    def _update(self, element: Load, value: Expr) -> Store:
        return Store(element, ops.op("add", element, ops.op("mul", self.alpha, value)))

    def _plain(self) -> Body:
        i, j, p = _indices("i j p")
        total = Var("total", self.dtype, mutable=True)
        step = Assign(total, ops.op("add", total, ops.op("mul", self.a(i, p), self.b(p, j))))
        body = (
            Let(total, ops.const(0, self.dtype)),
            _loop(p, self.k, step),
            self._update(self.c(i, j), total),
        )
        return (replace(_loop(i, self.m, _loop(j, self.n, *body)), schedule=_TOO_SMALL),)

    def _blocked(self) -> Body:
        most_depth, most_columns = self.machine.block_inner, self.machine.block_columns
        j0, p0, depth, strips = _indices("j0 p0 depth strips")
        shape = (most_columns // self.width, most_depth, self.width)
        panel = Buffer("panel", self.dtype, tuple(map(sizes.size, shape)))
        columns = sizes.minimum(sizes.sub(self.n, j0), most_columns)
        body = (
            Let(depth, sizes.minimum(sizes.sub(self.k, p0), most_depth)),
            Let(strips, sizes.floordiv(sizes.add(columns, self.width - 1), self.width)),
            Alloc(panel),
            self._pack_panel(panel, j0, p0, depth, strips),
            self._rows(panel, j0, p0, depth, strips),
        )
        return (_loop(j0, self.n, _loop(p0, self.k, *body, step=most_depth), step=most_columns),)

    def _pack_panel(self, panel: Buffer, j0: Var, p0: Var, depth: Var, strips: Var) -> For:
        (strip,) = _indices("strip")
        first, across = sizes.add(j0, sizes.mul(strip, self.width)), self.b.scalars[-1]

        def copy(is_dense: bool) -> Body:
            p, j = _indices("p j")
            column, last = sizes.add(first, j), sizes.sub(self.n, 1)
            source = self.b(sizes.add(p0, p), column if is_dense else sizes.minimum(column, last))
            value = traverse.substitute(source, {across: ONE} if is_dense else {})
            return (
                _loop(p, depth, _loop(j, self.width, Store(Load(panel, (strip, p, j)), value))),
            )

        is_full = ops.op("le", sizes.add(first, self.width), self.n)
        is_dense = ops.all_of(ops.op("eq", across, ONE), is_full)
        return _loop(strip, strips, If(is_dense, copy(True), copy(False)))

    def _rows(self, panel: Buffer, j0: Var, p0: Var, depth: Var, strips: Var) -> For:
        i0, strip, i, p, row, column = _indices("i0 strip i p i j")
        height, width = sizes.size(self.height), sizes.size(self.width)
        rows = Buffer("rows", self.dtype, (height, sizes.size(self.machine.block_inner)))
        tile = Buffer("tile", self.dtype, (height, width))
        source = self.a(sizes.minimum(sizes.add(i0, i), sizes.sub(self.m, 1)), sizes.add(p0, p))
        first = sizes.add(j0, sizes.mul(strip, width))
        element = self.c(sizes.add(i0, row), sizes.add(first, column))
        update = self._update(element, Load(tile, (row, column)))
        update_row = _loop(column, sizes.minimum(sizes.sub(self.n, first), width), update)
        strip_body = (
            Alloc(tile),
            self._tile(tile, rows, panel, strip, depth),
            _loop(row, sizes.minimum(sizes.sub(self.m, i0), height), update_row),
        )
        return _loop(
            i0,
            self.m,
            Alloc(rows),
            _loop(i, height, _loop(p, depth, Store(Load(rows, (i, p)), source))),
            _loop(strip, strips, *strip_body),
            step=self.height,
            free=True,
        )

    def _tile(self, tile: Buffer, rows: Buffer, panel: Buffer, strip: Var, depth: Var) -> For:
        lane, p = _indices("lane p")
        lanes = self.width // 2
        sums = {
            (sizes.size(i), sizes.add(lane, half * lanes)): Var(f"sum{i}{half}", self.dtype, True)
            for i in range(self.height)
            for half in range(2)
        }
        steps = [
            Assign(
                total,
                ops.op("add", total, ops.op("mul", Load(rows, (i, p)), Load(panel, (strip, p, j)))),
            )
            for (i, j), total in sums.items()
        ]
        body = (
            *(Let(total, ops.const(0, self.dtype)) for total in sums.values()),
            _loop(p, depth, *steps),
            *(Store(Load(tile, at), total) for at, total in sums.items()),
        )
        schedule = Schedule(independent=True, simd=True, multiply_add=True)
        return replace(_loop(lane, lanes, *body), schedule=schedule)
