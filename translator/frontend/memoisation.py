"""Gives a recursion under `lru_cache` a hash table, without which it takes exponential time.

    fib(n):                  ->      fib(table, n):
        ...                              if n is in the table: return what is there
        fib(n - 1)                       ...
                                         fib(table, n - 1); if the table is full: return
                                         put n and the result in the table

Only the owner of a buffer can make it grow. So a recursion that fills its table gives up, and the
outermost caller moves the entries to a larger one and calls again. That is safe because it has
no effects. A table lasts as long as the procedure that makes the outermost call.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ndport.translator.analyses.effects import CallGraph
from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import FLOAT, INT, TRUE, Buffer, Const, Expr, Load, Var
from ndport.translator.ir.traverse import bodies, map_bodies, walk

_FIRST_SLOTS, _GROWTH = 64, 4  # powers of two
_GOLDEN_RATIO = ops.const(0x9E3779B97F4A7C15, INT)  # spreads keys that follow each other
_OWNER, _HASH, _FIRST_FREE = range(3)  # columns of integers; the owner of an empty slot is 0


def memoise(program: ir.Program, cached: Container[Place]) -> ir.Program:
    """`cached` holds the places of the calls that are made for functions under `lru_cache`."""
    graph = CallGraph(program.procedures)
    procedures = {each.name: each for each in program.procedures}
    done: set[str] = set()
    for name in procedures:
        if name in graph.recursive - done:
            cycle = [x for x in graph.reachable([name]) if name in graph.reachable([x])]
            done.update(cycle)
            if _needs_table([procedures[each] for each in cycle], cached):
                memo = _Memo([procedures[each] for each in cycle])
                procedures.update({key: memo.change(each) for key, each in procedures.items()})
    return replace(program, procedures=tuple(procedures.values()))


def _needs_table(cycle: Sequence[ir.Procedure], cached: Container[Place]) -> bool:
    """Procedures that take no buffer depend on their scalars alone, so any of them may keep one."""
    names = {each.name for each in cycle}
    calls = (x for each in cycle for x in walk(each.body) if isinstance(x, ir.Call))
    return (
        any(call.procedure in names and call.origins[0] in cached for call in calls)
        and any(_most_calls(each.body, names) > 1 for each in cycle)
        and not any(each.buffers for each in cycle)
    )


def _most_calls(body: ir.Body, names: Collection[str]) -> int:
    """On one path, where a loop makes two trips."""
    total = 0
    for each in body:
        inner = max((_most_calls(part, names) for part in bodies(each)), default=0)
        total += inner * (1 + isinstance(each, ir.For | ir.While))
        total += isinstance(each, ir.Call) and each.procedure in names
    return total


@dataclass(frozen=True)
class _Table:
    """Rows of integers, which follow the count of entries, and rows of floats."""

    buffers: tuple[Buffer, ...]
    widths: tuple[int, ...]
    slots: Expr

    @classmethod
    def of(cls, widths: tuple[int, ...], slots: Expr, growable: bool = False) -> "_Table":
        table = cls((), widths, slots)
        kinds = zip(("memo", "memo_floats"), (INT, FLOAT), table.lengths, strict=False)
        buffers = (
            Buffer(name, dtype, (sizes.ZERO if growable else length,), growable=growable)
            for name, dtype, length in kinds
        )
        return replace(table, buffers=tuple(buffers))

    @property
    def lengths(self) -> list[Expr]:
        return [sizes.add(sizes.mul(self.slots, width), 1) for width in self.widths]

    @property
    def count(self) -> Load:
        return Load(self.buffers[0], (sizes.ZERO,))

    @property
    def is_full(self) -> Expr:
        return ops.op("ge", self.count, sizes.floordiv(self.slots, 2))

    def cell(self, slot: Expr, column: int, is_float: bool = False) -> Load:
        index = sizes.add(sizes.mul(slot, self.widths[is_float]), column, 1)
        return Load(self.buffers[is_float], (index,))

    def is_taken(self, slot: Expr) -> Expr:
        return ops.op("ne", self.cell(slot, _OWNER), sizes.ZERO)

    def emptied(self) -> ir.Body:
        slot = Var("slot", INT)
        free = ir.Store(self.cell(slot, _OWNER), sizes.ZERO)
        return (
            *map(ir.Resize, self.buffers, self.lengths),
            ir.Store(self.count, sizes.ZERO),
            ir.For(slot, sizes.ZERO, self.slots, sizes.ONE, (free,)),
        )

    def probe(self, hash_: Expr, visit: Callable[[Var], ir.Body]) -> tuple[ir.Body, Var]:
        """Visits the taken slots from that of a hash on, and gives the first empty one."""
        position, end = Var("position", INT, mutable=True), ir.Label("probe")
        slot, empty = Var("slot", INT), Var("slot", INT)
        wrapped = ops.op("bitand", position, sizes.sub(self.slots, 1))
        step = (
            ir.Let(slot, wrapped),
            ir.If(ops.negate(self.is_taken(slot)), (ir.Exit(end),)),
            *visit(slot),
            ir.Assign(position, sizes.add(slot, 1)),
        )
        loop = ir.Block(end, (ir.While(TRUE, step),))
        return (ir.Let(position, hash_), loop, ir.Let(empty, wrapped)), empty

    def insert(self, hash_: Expr, row: Callable[[Var], Iterable[ir.Statement]]) -> ir.Body:
        search, slot = self.probe(hash_, lambda _: ())
        return (*search, *row(slot), ir.Store(self.count, ops.op("add", self.count, sizes.ONE)))


class _Memo:
    """The table of one cycle of procedures."""

    def __init__(self, cycle: Sequence[ir.Procedure]) -> None:
        self.owners = {each.name: n for n, each in enumerate(cycle, 1)}
        rows = [_numbers((*each.scalars, *each.results)) for each in cycle]
        integers, floats = (
            max(sum(x.dtype == dtype for x in row) for row in rows) for dtype in (INT, FLOAT)
        )
        self.widths = (_FIRST_FREE + integers, *[floats] * bool(floats))

    def change(self, procedure: ir.Procedure) -> ir.Procedure:
        call = next(filter(self._is_call, walk(procedure.body)), None)
        if call is None:
            return procedure
        new = self._member(procedure) if procedure.name in self.owners else self._caller(procedure)
        return replace(new, body=_trusted(new.body, set(map(id, walk(procedure.body))), call))

    def _is_call(self, statement: ir.Statement) -> bool:
        return isinstance(statement, ir.Call) and statement.procedure in self.owners

    def _with_calls(self, body: ir.Body, change: Callable[[ir.Call], ir.Body]) -> ir.Body:
        return tuple(
            new
            for old in body
            for new in (
                change(old)
                if isinstance(old, ir.Call) and self._is_call(old)
                else (map_bodies(old, lambda inner: self._with_calls(inner, change)),)
            )
        )

    def _member(self, procedure: ir.Procedure) -> ir.Procedure:
        table, end = _Table.of(self.widths, slots := Var("slots", INT)), ir.Label("done")
        body = self._with_calls(
            procedure.body,
            lambda call: (_passing(call, table), ir.If(table.is_full, (ir.Exit(end),))),
        )
        body = self._remembering(procedure, body, table, end)
        return replace(
            procedure,
            buffers=table.buffers,
            scalars=(*procedure.scalars, slots),
            body=(ir.Block(end, body),),
        )

    def _remembering(
        self, procedure: ir.Procedure, body: ir.Body, table: _Table, end: ir.Label
    ) -> ir.Body:
        keys = [sizes.size(self.owners[procedure.name]), *_numbers(procedure.scalars)]
        hashing, hash_ = _hashed(keys[1:])
        keys.insert(_HASH, hash_)
        row = [*keys, *_numbers(procedure.results)]

        def cells(slot: Var) -> list[Load]:
            columns = (sum(x.dtype == each.dtype for x in row[:at]) for at, each in enumerate(row))
            pairs = zip(columns, row, strict=True)
            return [table.cell(slot, column, each.dtype == FLOAT) for column, each in pairs]

        def if_found(slot: Var) -> ir.Body:
            held = iter(cells(slot))
            owner, _, *same = (ops.op("eq", next(held), key) for key in keys)
            found: ir.Body = tuple(
                ir.Assign(result, ops.cast(_number(held, result), result.dtype))
                for result in procedure.results
            )
            # The other columns of another owner's row may never have been written.
            return (ir.If(owner, (ir.If(ops.all_of(*same), (*found, ir.Exit(end))),)),)

        kept = table.insert(hash_, lambda slot: map(ir.Store, cells(slot), row))
        return (*hashing, *table.probe(hash_, if_found)[0], *body, *kept)

    def _caller(self, procedure: ir.Procedure) -> ir.Procedure:
        capacity = Var("slots", INT, mutable=True)
        first = _Table.of(self.widths, sizes.size(_FIRST_SLOTS), growable=True)

        def until_it_fits(call: ir.Call) -> ir.Body:
            table, end = replace(first, slots=(slots := Var("slots", INT))), ir.Label("fits")
            larger = replace(first, slots=sizes.mul(slots, _GROWTH))
            attempt = (
                ir.Let(slots, capacity),
                _passing(call, table),
                ir.If(ops.negate(table.is_full), (ir.Exit(end),)),
                *_moved(table, larger),
                ir.Assign(capacity, larger.slots),
            )
            return (ir.Block(end, (ir.While(TRUE, attempt),)),)

        start = (*map(ir.Alloc, first.buffers), ir.Let(capacity, first.slots), *first.emptied())
        return replace(procedure, body=(*start, *self._with_calls(procedure.body, until_it_fits)))


def _passing(call: ir.Call, table: _Table) -> ir.Call:
    return replace(call, buffers=table.buffers, scalars=(*call.scalars, table.slots))


def _moved(table: _Table, larger: _Table) -> ir.Body:
    """Both have the same buffers, whose contents do not outlast a `Resize`."""
    old, slot = _Table.of(table.widths, table.slots), Var("old_slot", INT)
    saving: list[ir.Statement] = []
    for copy, buffer in zip(old.buffers, table.buffers, strict=True):
        copy.name = f"old_{copy.name}"
        at = ir.Axis(Var("", INT), copy.shape[0])
        saving += ir.Alloc(copy), ir.Compute(Load(copy, (at.var,)), (at,), Load(buffer, (at.var,)))

    def row(new: Var) -> Iterable[ir.Statement]:
        for is_float, width in zip((False, True), table.widths, strict=False):
            for column in range(width):
                yield ir.Store(larger.cell(new, column, is_float), old.cell(slot, column, is_float))

    move = ir.If(old.is_taken(slot), larger.insert(old.cell(slot, _HASH), row))
    return (*saving, *larger.emptied(), ir.For(slot, sizes.ZERO, old.slots, sizes.ONE, (move,)))


def _numbers(values: Iterable[Expr]) -> list[Expr]:
    """Values of any dtypes as the int64 and float64 numbers that hold them."""
    parts: list[Expr] = []
    for value in values:
        is_complex = value.dtype.kind == "c"
        parts += [ops.op("real", value), ops.op("imag", value)] if is_complex else [value]
    return [ops.cast(each, FLOAT if each.dtype.kind == "f" else INT) for each in parts]


def _number(held: Iterator[Load], like: Var) -> Expr:
    return ops.op("complex", next(held), next(held)) if like.dtype.kind == "c" else next(held)


def _hashed(keys: Iterable[Expr]) -> tuple[ir.Body, Expr]:
    steps: list[ir.Statement] = []
    hash_: Expr = sizes.ZERO
    for key in keys:
        if key.dtype == FLOAT:  # as 32 binary places, if that fits an integer
            scaled = ops.op("mul", key, Const(2.0**32, FLOAT))
            fits = ops.op("lt", ops.op("abs", key), Const(2.0**31, FLOAT))
            fitting = ops.select(
                fits, scaled, ops.op("fmin", ops.op("abs", key), Const(9e18, FLOAT))
            )
            key = ops.cast(fitting, INT)
        mixed = ops.op("bitxor", hash_, key) if steps else key
        steps.append(ir.Let(product := Var("product", INT), ops.op("mul", mixed, _GOLDEN_RATIO)))
        folded = ops.op("bitxor", product, ops.op("shr", product, sizes.size(32)))
        steps.append(ir.Let(hash_ := Var("hash", INT), folded))
    return tuple(steps), hash_


def _trusted(body: ir.Body, old: Container[int], call: ir.Statement) -> ir.Body:
    """Gives new statements the place of a call, and spares them the tests for overflow."""

    def marked(each: ir.Statement) -> ir.Statement:
        if id(each) in old:
            return each
        each = each if each.origins else replace(each, origins=call.origins, is_trusted=True)
        return map_bodies(each, lambda inner: _trusted(inner, old, call))

    return tuple(map(marked, body))
