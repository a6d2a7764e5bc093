"""Writes one contraction as calls of a matrix product routine, with loops and packing around."""

from dataclasses import dataclass, field, replace
from math import prod
from typing import Literal, TypeAlias

from ndport.translator.analyses import costs
from ndport.translator.analyses.contractions import Contraction, extent
from ndport.translator.analyses.effects import state
from ndport.translator.analyses.matrices import (
    Axes,
    Matrix,
    as_matrix,
    has_window,
    in_memory_order,
    runs_of,
)
from ndport.translator.analyses.memory import clamped, element_count
from ndport.translator.choices import NestChoices
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Const, DType, Expr, Load, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Axis,
    Body,
    Call,
    Compute,
    For,
    Let,
    LibraryCall,
    Procedure,
    Schedule,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import fresh_compute
from ndport.translator.passes.common.rewriting import Substitution
from ndport.translator.passes.machine import Candidates, Machine
from ndport.translator.passes.products.blas import Operand, dimension, gemm, routine_name, syrk
from ndport.translator.passes.products.blocked_product import blocked_product

Way: TypeAlias = Literal["blas", "packed", "by-threads"]

_SEPARATE = Schedule(independent=True)  # each trip has its own part of the target


@dataclass
class _Plan:
    """A product of single matrices, and the loops that repeat it."""

    product: Contraction
    loops: list[For]  # outermost first, with empty bodies
    capacities: dict[Var, Expr] = field(default_factory=dict)  # of axes that go block by block
    lets: Body = ()


@dataclass(frozen=True)
class ProductWriter:
    """Writes the calls for products, and keeps the packed routines that they need."""

    way: Way
    machine: Machine
    choose: NestChoices
    taken: set[str]  # names of procedures
    routines: dict[tuple[DType, Machine, bool], Procedure] = field(default_factory=dict)
    dimensions: list[Expr] = field(default_factory=list)  # that the calls so far pass to BLAS

    def matrix_product(self, product: Contraction, added: Const | None, facts: Facts) -> Body:
        """Store the product in its target, or add it there times `added`."""
        plan = self._plan(product)
        body = self._run(plan, added, facts) if plan else None
        if body is None:
            return self._through_temporary(product, added, facts)
        return body

    def vector_product(
        self, product: Contraction, added: Const | None, facts: Facts
    ) -> Body | None:
        """`gemv`, if the operands serve as they are."""
        if product.columns:
            product = product.transposed()
        rows = in_memory_order(product.rows, product.left)
        inner = in_memory_order(product.inner, product.left)
        a = as_matrix(product.left, rows, inner)
        x, y = as_matrix(product.right, (), inner), as_matrix(product.target, (), rows)
        if not (a and x and y) or x.conjugated or (a.conjugated and a.is_transposed):
            return None
        distance = a.leading_dimension(facts)
        if distance is None or not all(facts.positive(each.strides[1]) for each in (x, y)):
            return None
        if y.start.buffer in (a.start.buffer, x.start.buffer):
            return None
        one = ops.const(1, y.start.dtype)
        stored = a.extents if a.is_transposed else a.extents[::-1]
        self.dimensions.extend((*stored, distance, x.strides[1], y.strides[1]))
        arguments = (
            "N" if a.is_transposed else "C" if a.conjugated else "T",
            *map(dimension, stored),
            added or one,
            *(Address(a.start, "read"), dimension(distance)),
            *(Address(x.start, "read"), dimension(x.strides[1])),
            one,
            *(Address(y.start, "write"), dimension(y.strides[1])),
        )
        call = LibraryCall(routine_name("gemv", one.dtype), arguments)
        # With beta = 0, gemv would leave the result untouched when the sum is empty.
        return (call,) if added else (_cleared(product), call)

    def _through_temporary(self, product: Contraction, added: Const | None, facts: Facts) -> Body:
        sides = (product.batch, product.rows, product.columns)
        axes = tuple(axis for side in sides for axis in in_memory_order(side, product.target))
        buffer = Buffer("product", product.target.dtype, _shape(axes, {}, facts))
        result: Expr
        result = element = Load(buffer, tuple(axis.var for axis in axes))
        if added:
            result = ops.op("add", product.target, ops.op("mul", added, element))
        plan = self._plan(replace(product, target=element))
        body = self._run(plan, None, facts, dense=True) if plan else None
        assert body is not None
        return (Alloc(buffer), *body, fresh_compute(product.target, axes, result))

    def _plan(self, product: Contraction) -> _Plan | None:
        target = product.target
        if target.buffer in state(product.left) | state(product.right):
            return None
        if any(costs.stride(target, axis.var) == sizes.ONE for axis in product.rows):
            product = product.transposed()
        columns = runs_of(target, product.columns)[-1]
        left_order = in_memory_order(product.rows, product.left)
        rows = max(
            runs_of(target, product.rows),
            key=lambda run: (_typical(run, self.machine), left_order.index(run[-1])),
        )
        plan = _Plan(product, [])
        windowed = None
        if has_window(product.left, rows, product.inner):
            rows = windowed = rows[-2:]
        elif has_window(product.right, columns, product.inner):
            columns = windowed = columns[-2:]
        others = [axis for axis in product.columns + product.rows if axis not in rows + columns]
        names: dict[Var, Expr] = {}
        for axis in (*product.batch, *others):
            names[axis.var] = var = Var(axis.var.name, INT)
            plan.loops.append(For(var, sizes.ZERO, axis.extent, sizes.ONE, (), schedule=_SEPARATE))
        if windowed:
            block = self._block(plan, windowed, names)
            rows, columns = (
                tuple(block if axis.var is block.var else axis for axis in side)
                for side in (rows, columns)
            )
        indices = tuple(traverse.substitute(index, names) for index in target.indices)
        left, right = (traverse.substitute(each, names) for each in (product.left, product.right))
        plan.product = Contraction(
            Load(target.buffer, indices), left, right, (), rows, columns, product.inner
        )
        return plan

    def _block(self, plan: _Plan, side: Axes, names: dict[Var, Expr]) -> Axis:
        """Take the outer axis of a windowed side in blocks, so that its packed form stays small."""
        axis, first = side[0], Var("first", INT)
        most = self.choose("window_points", self.machine.window_points, Candidates.window_points)
        points = sizes.floordiv(most, sizes.maximum(extent(side[1:]), 1))
        length = sizes.maximum(points, 1)
        count = sizes.minimum(length, sizes.sub(axis.extent, first))
        plan.loops.append(For(first, sizes.ZERO, axis.extent, length, (), schedule=_SEPARATE))
        plan.capacities[axis.var] = length
        if not isinstance(length, Const):
            plan.lets += (Let(Var("block", INT), length),)
        names[axis.var] = sizes.add(first, axis.var)
        return Axis(axis.var, count)

    def _run(
        self, plan: _Plan, added: Const | None, facts: Facts, dense: bool = False
    ) -> Body | None:
        product, outer = plan.product, facts
        for loop in plan.loops:
            facts = facts.in_range(loop.var, loop.start, loop.stop, loop.step)
        c = as_matrix(product.target, product.rows, product.columns)
        if c is None or c.is_transposed:
            return None
        c = replace(c, spaced=dense)
        if c.leading_dimension(facts) is None:
            return None

        def operands(inner: Axes) -> tuple[Matrix | None, Matrix | None]:
            a = self._usable(as_matrix(product.left, product.rows, inner), facts)
            return a, self._usable(as_matrix(product.right, inner, product.columns), facts)

        orders = [in_memory_order(product.inner, each) for each in (product.left, product.right)]
        inner = min(orders, key=lambda order: operands(order).count(None))
        a, b = operands(inner)
        # What comes before each loop, and last what the innermost one holds.
        levels: list[list[Statement]] = [[] for _ in range(len(plan.loops) + 1)]
        a = a or _pack(product.left, product.rows, inner, plan, levels, outer)
        b = b or _pack(product.right, inner, product.columns, plan, levels, outer)
        if self.way != "packed":
            # The first block of a windowed side is the longest.
            whole = {loop.var: loop.start for loop in plan.loops}
            lengths = (*c.extents, a.extents[1], *(_leading_dimension(x, facts) for x in (a, b, c)))
            self.dimensions.extend(traverse.substitute(each, whole) for each in lengths)
        call = self._gemm if self.way == "blas" else self._call
        is_gram = self.way == "blas" and added is None and self.machine.has_syrk and _is_gram(a, b)
        calls = _symmetric(a, c, product, facts) if is_gram else (call(a, b, c, added, facts),)
        body: Body = (*levels.pop(), *calls)
        for loop in reversed(plan.loops):
            body = (*levels.pop(), replace(loop, body=body))
        return plan.lets + body

    def _usable(self, matrix: Matrix | None, facts: Facts) -> Matrix | None:
        if matrix is None or (self.way != "blas" and matrix.start.buffer.growable):
            return None
        if self.way == "packed":
            return matrix
        if matrix.conjugated and not matrix.is_transposed:
            return None
        return matrix if matrix.leading_dimension(facts) is not None else None

    def _gemm(
        self, a: Matrix, b: Matrix, c: Matrix, added: Const | None, facts: Facts
    ) -> Statement:
        def operand(matrix: Matrix) -> Operand:
            flag = "C" if matrix.conjugated else "T" if matrix.is_transposed else "N"
            return Operand(matrix.start, _leading_dimension(matrix, facts), flag)

        extents = (*c.extents, a.extents[1])
        return gemm(operand(a), operand(b), operand(c), extents, *_factors(added, c.start.dtype))

    def _call(
        self, a: Matrix, b: Matrix, c: Matrix, added: Const | None, facts: Facts
    ) -> Statement:
        dtype, with_blas = c.start.dtype, self.way == "by-threads"
        tiles = {
            name: self.choose(name, getattr(self.machine, name), getattr(Candidates, name))
            for name in ("tile_rows", "block_inner", "block_columns")
        }
        key = dtype, replace(self.machine, **tiles), with_blas
        if key not in self.routines:
            name = f"multiply_{dtype.name}"
            while name in self.taken:
                name += "_"
            self.taken.add(name)
            self.routines[key] = blocked_product(name, *key)
        scalars = [*c.extents, a.extents[1], *_factors(added, dtype)]
        for matrix in (a, b, c):
            buffer, strides = matrix.start.buffer, matrix.strides
            if with_blas:
                distance = _leading_dimension(matrix, facts)
                strides = (sizes.ONE, distance) if matrix.is_transposed else (distance, sizes.ONE)
            start = sizes.flat_index(buffer.shape, matrix.start.indices)
            scalars += [element_count(buffer), start, *strides[: 1 if matrix is c else 2]]
        buffers = tuple(matrix.start.buffer for matrix in (a, b, c))
        return Call(self.routines[key].name, buffers, tuple(scalars))


def _is_gram(a: Matrix, b: Matrix) -> bool:
    """Whether the product is that of a real matrix and its own transpose."""
    is_mirrored = (a.extents, a.strides) == (b.extents[::-1], b.strides[::-1])
    return is_mirrored and a.start == b.start and a.start.dtype.kind == "f"


def _symmetric(a: Matrix, c: Matrix, product: Contraction, facts: Facts) -> Body:
    """Half the work: one triangle, and a copy of it."""
    operand = Operand(a.start, _leading_dimension(a, facts), "T" if a.is_transposed else "N")
    call = syrk(operand, Operand(c.start, _leading_dimension(c, facts)), *a.extents)
    i, j = Var("", INT), Var("", INT)

    def element(row: Var, column: Var) -> Load:
        point: dict[Var, Expr] = {}
        for side, index in ((product.rows, row), (product.columns, column)):
            indices = sizes.unflatten(index, tuple(axis.extent for axis in side))
            point |= dict(zip((axis.var for axis in side), indices, strict=True))
        return Substitution(point).element(product.target)

    copy = For(j, sizes.add(i, 1), c.extents[0], sizes.ONE, (Store(element(i, j), element(j, i)),))
    return call, For(i, sizes.ZERO, c.extents[0], sizes.ONE, (copy,))


def _typical(axes: Axes, machine: Machine) -> int:
    return prod(sizes.literal(axis.extent) or machine.typical_side for axis in axes)


def _leading_dimension(matrix: Matrix, facts: Facts) -> Expr:
    distance = matrix.leading_dimension(facts)
    assert distance is not None
    return distance


def _factors(added: Const | None, dtype: DType) -> tuple[Const, Const]:
    """BLAS's alpha and beta."""
    return added or ops.const(1, dtype), ops.const(1 if added else 0, dtype)


def _shape(axes: Axes, capacities: dict[Var, Expr], facts: Facts) -> tuple[Expr, ...]:
    return clamped((capacities.get(axis.var, axis.extent) for axis in axes), facts)


def _cleared(product: Contraction) -> Compute:
    axes = product.batch + product.rows + product.columns
    return fresh_compute(product.target, axes, ops.const(0, product.target.dtype))


def _pack(
    value: Expr, rows: Axes, columns: Axes, plan: _Plan, levels: list[list[Statement]], facts: Facts
) -> Matrix:
    """Copy an operand to a dense matrix, outside the loops that do not change it."""
    side = rows if columns[0] in plan.product.inner else columns
    last = (index for load in traverse.loads(value) for index in load.indices[-1:])
    along_side = any(axis.var in traverse.variables(index) for index in last for axis in side)
    transposed = along_side == (side is rows)
    outer, inner = (columns, rows) if transposed else (rows, columns)
    shape = _shape(outer + inner, plan.capacities, facts)
    buffer = Buffer("packed", value.dtype, shape)
    copy = fresh_compute(Load(buffer, tuple(a.var for a in outer + inner)), outer + inner, value)
    used = frozenset().union(*map(traverse.variables, traverse.read_expressions(copy)))
    depth = max((at + 1 for at, loop in enumerate(plan.loops) if loop.var in used), default=0)
    levels[depth] += [Alloc(buffer), copy]
    line = sizes.mul(*shape[len(outer) :])
    strides = (sizes.ONE, line) if transposed else (line, sizes.ONE)
    start = Load(buffer, (sizes.ZERO,) * len(shape))
    return Matrix(start, (extent(rows), extent(columns)), strides, spaced=True)
