"""Kernels, and the host's procedures that launch them."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from itertools import compress

import numpy as np

from ndport.translator.analyses.updates import as_update
from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.device import (
    Atomic,
    Barrier,
    BlockReduce,
    CloseTally,
    GridBarrier,
    GridReduce,
    HostBuffer,
    HostProcedure,
    Kernel,
    Launch,
    Mailed,
    MovePack,
    OpenTally,
    OwnRow,
    Phase,
    Reach,
    Strided,
    Tile,
    Transfer,
    Unrolled,
    Wait,
)
from ndport.translator.ir.expressions import Buffer, Cast, Const, DType, Expr, Load, Select, Var
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Assign,
    Call,
    For,
    If,
    LibraryCall,
    Procedure,
    Resize,
    Schedule,
    Slot,
    Statement,
)
from ndport.translator.ir.traverse import walk
from ndport.translator.options import Options
from ndport.translator.targets.c.cpp import CppPrinter
from ndport.translator.targets.common import layout
from ndport.translator.targets.common.breaks import PLUS, Joint, before, called, enclosed, listed
from ndport.translator.targets.common.names import Rules
from ndport.translator.targets.common.statements import Lines, Tail
from ndport.translator.targets.common.survey import Survey, parts
from ndport.translator.targets.cuda.expressions import CudaExpressions

_BLAS_TYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}
_REAL_NAMES = {"unmqr": "ormqr", "hetrd": "sytrd"}  # of LAPACK's routines for complex numbers
_MOST_LINES_QUOTED = 6
MARK = "ndport_mark"  # a routine of whoever profiles the code


def _chooses(kernel: Kernel) -> bool:
    return any(
        isinstance(statement, If) or any(isinstance(part, Select) for part in parts(statement))
        for statement in walk(kernel.body)
    )


def _parents(kernel: Kernel) -> Iterator[Buffer]:
    """The parameters that hold a kernel's temporaries."""
    for statement in walk(kernel.body):
        match statement:
            case OwnRow(parent=parent) | Alloc(_, Slot(parent)):
                yield parent


class CudaPrinter(CppPrinter):
    restrict = "__restrict__"
    expressions: CudaExpressions

    def __init__(
        self, survey: Survey, options: Options, rules: Rules, expressions: CudaExpressions
    ) -> None:
        super().__init__(survey, options, rules, expressions)
        self.runtime = expressions.runtime.use
        self.kernels = {name: p for name, p in survey.procedures.items() if isinstance(p, Kernel)}
        self.launches = {
            statement.procedure: statement
            for procedure in survey.program.procedures
            for statement in walk(procedure.body)
            if isinstance(statement, Launch)
        }
        self.limits = {
            name: self.new_global(f"{self.procedure_names[name]}_limits", "limits")
            for name, kernel in self.kernels.items()
            if kernel.spread and not isinstance(kernel, Phase)
        }
        for table in survey.tables:
            expressions.host_tables[table] = self.new_global(f"host_{self.tables[table]}", "table")
        self._passed: dict[str, list[bool]] = {}  # which parameters each kernel's text reads
        self._changed: dict[str, list[bool]] = {}  # and which of its buffers it writes
        self._kernel: Kernel | None = None

    def enter(self, procedure: Procedure) -> None:
        super().enter(procedure)
        self._kernel = procedure if isinstance(procedure, Kernel) else None
        self.expressions.on_host = self._kernel is None
        self.expressions.limits = self.limits.get(procedure.name, "")

    def pointer(self, buffer: Buffer, constant: bool, restrict: bool = True) -> str:
        """The host never looks through one."""
        return super().pointer(buffer, constant, restrict and self._kernel is not None)

    def type_of(self, var: Var) -> str:
        return "Index" if self._kernel and var in self._kernel.narrow else super().type_of(var)

    def stride(self, loop: For, stride: Expr) -> str:
        """A sum in 64 bits would hide from nvcc how many trips a narrow loop has."""
        is_widened = self.type_of(loop.var) == "Index" and not isinstance(stride, Const)
        return called("Index", self.text(stride)) if is_widened else self.text(stride)

    def discard(self, names: list[str]) -> Lines:
        return super().discard(names) if self._kernel is None else []

    def kernel(self, kernel: Kernel) -> Lines:
        """Comes before the launches, which pass only what its text uses."""
        self.enter(kernel)
        body, spread = self.procedure_body(kernel), kernel.spread
        mutable = {each.var for each in walk(kernel.body) if isinstance(each, Assign)}
        changed = self.written_through | set(_parents(kernel))
        # Where a test picks between two loads, nvcc 13 makes one of them. If either array is
        # `const` and `restrict`, it goes through the read-only cache and misses the other's stores.
        reread = changed & self.read if _chooses(kernel) else set()
        stale = {each.dtype.itemsize for each in reread}
        is_phase = isinstance(kernel, Phase)
        self._changed[kernel.name] = [buffer in changed for buffer in kernel.buffers]
        parameters = {}
        for buffer in kernel.buffers:
            constant = buffer not in changed
            # Serial code may use two buffers of one slot, and `restrict` lets a compiler move
            # a load across a barrier.
            restrict = spread is not None and (constant or spread.mapping == "threads")
            restrict &= not (constant and buffer.dtype.itemsize in stale)
            restrict &= not (constant and is_phase)  # another phase may write it
            parameters[self.pointer(buffer, constant, restrict)] = buffer in self.written_through
        for var in kernel.scalars:
            kind = ("" if var in mutable else "const ") + self.type_of(var)
            parameters[f"{kind} {self.names[var]}"] = var in mutable
        symbols = zip((*kernel.buffers, *kernel.scalars), parameters.values(), strict=True)
        self._passed[kernel.name] = passed = [w or symbol in self.read for symbol, w in symbols]
        used = (text for text, is_used in zip(parameters, passed, strict=True) if is_used)
        head = called(f"void {self.procedure_names[kernel.name]}", *used) + " {"
        lines = self._quotation(self.launches[kernel.name])
        template = ["template <class Index>"] if kernel.narrow else []
        if is_phase:
            return [*lines, *template, *self.line(f"__device__ {head}"), *body, "}"]
        if spread is None:
            return [*lines, *self.line(f"__global__ {head}"), *body, "}"]
        limits, numbers = self.limits[kernel.name], listed(*map(str, astuple(spread.limits)))
        return [
            *lines,
            *self.line(f"constexpr {self.runtime('Limits')} {limits}{enclosed(numbers, '{}')};"),
            *template,
            f"__global__ __launch_bounds__({limits}.block)",
            *self.line(head),
            *body,
            "}",
        ]

    def _code_of(self, place: Place) -> str:
        """Its line without the comment, which is printed at its statement."""
        marks = (each.place for each in self.program.comments if each.place)
        ends = (x.column - 1 for x in marks if (x.path, x.line) == (place.path, place.line))
        return place.source_line[: next(ends, None)].strip()

    def _quotation(self, launch: Launch) -> Lines:
        """The lines of Python that a kernel stands for."""
        inside = (place for s in walk(self.kernels[launch.procedure].body) for place in s.origins)
        places = {(p.path.name, p.line): self._code_of(p) for p in (*launch.origins, *inside)}
        texts = [f"{file}:{line}: {text}" for (file, line), text in sorted(places.items())]
        if len(texts) > _MOST_LINES_QUOTED:
            texts[_MOST_LINES_QUOTED - 2 : -1] = ["..."]
        room = layout.WIDTH - 6
        return layout.comment((t if len(t) <= room else t[: room - 3] + "..." for t in texts), "//")

    def statement(self, statement: Statement, tail: Tail) -> Lines:
        match statement:
            case Atomic():
                return self._atomic(statement)
            case Transfer(to, Load() as source):
                return self._transfer(to.buffer, source.buffer)
            case MovePack(to, Load() as source, count=count):
                is_load = len(to.indices) == 1 and to.indices[0] == sizes.ZERO
                pack, array = (to, source) if is_load else (source, to)
                self.written_through.add(to.buffer)
                operands = self.expressions.pointer(pack.buffer), self.expressions.address(array)
                routine = self.runtime("load_pack" if is_load else "store_pack")
                return self.line(called(routine, *operands, self.text(count)) + ";")
            case For(schedule=Tile(end=end)):
                return self._tile(statement, end)
            case Wait():
                return self.line(f"{self.runtime('wait_for_card')}();")
            case GridBarrier():
                return self.line(f"{self.runtime('grid_barrier')}();")
            case GridReduce(var, combiner=combiner, by_block=cells):
                extra = self.expressions.pointer(cells), *self._combining(combiner, var.dtype)
                routine = f"{self.runtime('grid_reduce')}<{self.type_name(var.dtype)}>"
                return self.assignment(self.text(var), called(routine, self.text(var), *extra))
            case OpenTally(buffer):
                declaration = f"{self.type_name(buffer.dtype)} *const {self.names[buffer]}"
                return self.assignment(
                    declaration, self._tally(self.runtime("open_tally"), statement)
                )
            case CloseTally(tally):
                return self.line(
                    self._tally(self.runtime("close_tally", tally.buffer.dtype), tally) + ";"
                )
            case Mailed(buffer, start=start, total=total):
                memory = called(self.runtime("mailbox"), str(total)) + f" + {start}" * bool(start)
                kind = self.type_name(buffer.dtype)
                value = enclosed(f"{kind} *") + (enclosed(memory) if start else memory)
                return self.assignment(f"{kind} *const {self.names[buffer]}", value)
            case Barrier():
                return self.line("__syncthreads();")
            case BlockReduce(combiner, var):
                functor, name = self.expressions.functor(combiner, var.dtype), self.text(var)
                return self.assignment(name, called(self.runtime("block_reduce"), name, functor))
            case OwnRow():
                return self._own_row(statement)
            case For(schedule=schedule):
                # The C printer would read OpenMP into a schedule.
                loop = super().statement(replace(statement, schedule=Schedule()), tail)
                # Counting the trips, to unroll them, would cost a 64-bit division.
                is_rolled = isinstance(schedule, Strided) and self._takes_one_trip()
                is_unrolled = isinstance(schedule, Unrolled)
                return (
                    self.line("#pragma unroll" + " 1" * is_rolled) * (is_rolled or is_unrolled)
                    + loop
                )
            case Alloc() if self._kernel is None:
                return self._device_memory(statement) or super().statement(statement, tail)
            case Resize(buffer, length):
                return self.line(called(f"{self.names[buffer]}.resize", self.text(length)) + ";")
            case Launch():
                return self._launch(statement)
            case Call(name, buffers):
                tables = {b: self._table(b, name) for b in buffers if b.data is not None}
                self.names.maps.insert(0, dict(tables.items()))
                lines = super().statement(statement, tail)
                del self.names.maps[0]
                return lines
            case LibraryCall():
                return self._routine(statement)
        return super().statement(statement, tail)

    def _tile(self, loop: For, end: Expr) -> Lines:
        body = self.body(loop.body, Tail())
        kind = self.type_of(loop.var)
        routine = f"{self.runtime('for_tile')}<{kind}, {self.expressions.limits}.points>"
        opening = f"[&](const {kind} {self.names[loop.var]}) {{"
        head = f"{routine}({listed(self.text(loop.start), self.text(end), opening)}"
        return self.line(head) + body + self.line("});")

    def _table(self, table: Buffer, callee: str) -> str:
        if not isinstance(self.survey.procedures[callee], HostProcedure):
            return self.expressions.pointer(table)
        self.expressions.read_on_host.add(table)
        return self.expressions.host_tables[table]

    def _combining(self, combiner: str, dtype: DType) -> tuple[str, str]:
        """The value that changes nothing, and the functor."""
        is_sum = combiner == "add" and dtype.kind == "f"
        nothing: Const = ops.const(-0.0, dtype) if is_sum else ops.identity(combiner, dtype)
        return self.text(nothing), self.expressions.functor(combiner, dtype)

    def _count(self, buffer: Buffer) -> str:
        return self.expressions.sum(self.expressions.arranger.count(buffer.shape)).text

    def _tally(self, routine: str, tally: OpenTally) -> str:
        self.written_through.add(tally.parent)
        place = str(tally.which), str(tally.tallies)
        return called(routine, self.names[tally.parent], self._count(tally.parent), *place)

    def _transfer(self, to: Buffer, source: Buffer) -> Lines:
        names = self.expressions.pointer(to), self.expressions.pointer(source)
        count = f"{names[isinstance(source, HostBuffer) or to.growable]}.size()"
        routine = f"{self.runtime('transfer')}<{self.type_name(to.dtype)}>"
        lines = self.line(f"{names[0]}.resize({count});") if to.growable else []
        lines += self.line(called(routine, *names, count) + ";")
        if source in self.survey.foreign_bools:
            lines += self.line(called(self.runtime("make_bools"), names[0], count) + ";")
        return lines

    def _takes_one_trip(self) -> bool:
        spread = self._kernel and self._kernel.spread
        if not spread or spread.mapping != "threads" or spread.reductions:
            return False
        if isinstance(self._kernel, Phase):
            return True
        return spread.collapse > spread.merged or spread.limits.points == 1

    def _atomic(self, store: Atomic) -> Lines:
        update = as_update(store)
        assert update is not None
        combiner, operand = update
        self.written_through.add(store.target.buffer)
        arguments = "&" + self.expressions.element(store.target), self.text(operand)
        if combiner == "add":
            return self.line(called(self.runtime("atomic_add", operand.dtype), *arguments) + ";")
        functor = self.expressions.functor(combiner, operand.dtype)
        routine = f"{self.runtime('atomic_update')}<{self.type_name(operand.dtype)}>"
        return self.line(called(routine, *arguments, functor) + ";")

    def _own_row(self, row: OwnRow) -> Lines:
        self.read.add(row.parent)
        fits = "false"
        if limits := self.expressions.limits:
            fits = self.text(row.total) + before(" <= ", Joint.COMPARISON) + f"{limits}.shared"
        arguments = (self.names[row.parent], self.text(row.count), fits, self.text(row.start))
        declaration = f"{self.type_name(row.buffer.dtype)} *const {self.names[row.buffer]}"
        return self.assignment(declaration, called(self.runtime("own_row"), *arguments))

    def _device_memory(self, alloc: Alloc) -> Lines:
        """Nothing for a slot of the buffer's own type, which is a plain pointer."""
        buffer, placement = alloc.buffer, alloc.placement
        kind, name = self.type_name(buffer.dtype), self.names[buffer]
        if placement is None:
            count = self._count(buffer)
            owner = self.runtime("HostArray" if isinstance(buffer, HostBuffer) else "DeviceArray")
            # With parentheses, `a(int64_t(n))` would declare a function.
            size = enclosed(count, "{}" if count.startswith("int64_t(") else "()")
            return self.line(f"{owner}<{kind}> {name}{size};")
        if not isinstance(placement, Slot):
            return []
        if placement.parent.dtype == buffer.dtype or buffer not in self.read:
            return []
        start = self.expressions.pointer(placement.parent)
        if placement.offset != sizes.ZERO:
            start += PLUS + self.text(placement.offset)
        return self.assignment(f"{kind} *const {name}", enclosed(f"{kind} *") + enclosed(start))

    def _launch(self, launch: Launch) -> Lines:
        kernel = self.kernels[launch.procedure]
        symbols: tuple[Buffer | Expr, ...] = (*launch.buffers, *launch.scalars)
        name = self.procedure_names[kernel.name]
        arguments = [
            self.expressions.pointer(symbol) if isinstance(symbol, Buffer) else self.text(symbol)
            for symbol, passed in zip(symbols, self._passed[kernel.name], strict=True)
            if passed
        ]
        if isinstance(kernel, Phase):
            self.written_through.update(compress(launch.buffers, self._changed[kernel.name]))
            return self.line(called(name + "<Index>" * bool(kernel.narrow), *arguments) + ";")
        routine, which = "launch", [name]
        if launch.reach:
            routine = "launch_either"
            which = [self._reach(launch.reach), f"{name}<int32_t>", f"{name}<int64_t>"]
        call = called(self.runtime(routine), *which, self._shape(launch, kernel), *arguments)
        if not launch.reductions:
            return self.line(call + ";")
        blocks = self.namespace.fresh("launched")
        lines = self.assignment(f"const int64_t {blocks}", call)
        lines += self.statement(Wait(), Tail())
        for combiner, var, cells in launch.reductions:
            name, functor = self.text(var), self.expressions.functor(combiner, var.dtype)
            operands = name, self.expressions.pointer(cells), blocks, functor
            lines += self.assignment(name, called(self.runtime("combine_blocks"), *operands))
        return lines

    def _reach(self, reach: Reach) -> str:
        routine = f"{self.runtime('index_bound')}<{reach.margin}>"
        return PLUS.join(
            f"{factor} * " * (factor > 1) + called(routine, *map(self.text, monomial))
            for monomial, factor in reach.terms
        )

    def _shape(self, launch: Launch, kernel: Kernel) -> str:
        if kernel.spread is None:
            return f"{self.runtime('Shape')}()"
        limits, points = self.limits[kernel.name], listed(*map(self.text, launch.points))
        if kernel.spread.mapping == "grid":
            return called(self.runtime("grid_for"), limits, points)
        if kernel.spread.mapping == "threads":
            routine, points = "thread_each", enclosed(points, "{}")
        else:
            routine = "block_each"
        room = (self.text(each) for each in (launch.workers, launch.shared) if each)
        return called(self.runtime(routine), limits, points, *room)

    def _routine(self, call: LibraryCall) -> Lines:
        """Calls a wrapper of cuBLAS, cuSOLVER or CUB, which takes flags and numbers by value."""
        arguments = []
        for arg in call.args:
            if isinstance(arg, str):
                arguments.append(f"'{arg[0]}'")
            elif isinstance(arg, Address):
                arguments.append(self.expressions.address(arg.start))
            elif isinstance(arg, Cast) and arg.dtype.kind == arg.value.dtype.kind == "i":
                arguments.append(self.text(arg.value))  # the wrapper narrows it
            else:
                arguments.append(self.text(arg))
        family, _, combiner = call.routine.partition("_")
        addresses = [arg.start for arg in call.args if isinstance(arg, Address)]
        dtype = addresses[0].dtype if addresses else None
        if call.routine == MARK or dtype is None:
            name = self.runtime(MARK)
        elif family in ("scan", "gridscan"):
            return self._scan(call, combiner, dtype, arguments)
        elif family == "sort":
            name = f"{self.runtime('sort_each_row')}<{self.type_name(dtype)}>"
            if len(addresses) == 1:
                name = f"{self.runtime('sort_values')}<{self.type_name(dtype)}>"
        elif call.provider == "cub":
            name = self.runtime(call.routine, dtype)
        else:
            routine = _REAL_NAMES.get(call.routine[1:], call.routine[1:])
            name = self.runtime(routine, np.dtype(_BLAS_TYPES[call.routine[0]]))
        return self.line(called(name, *arguments) + ";")

    def _scan(self, call: LibraryCall, combiner: str, dtype: DType, arguments: list[str]) -> Lines:
        """By the host, by one block, or by a grid kernel, which also passes room for its parts."""
        totals, count, _, *parts = arguments
        start, (nothing, functor) = call.args[2], self._combining(combiner, dtype)
        assert not isinstance(start, str | Address)
        self.written_through.update(x.start.buffer for x in call.args if isinstance(x, Address))
        prefix = "" if self._kernel is None else "grid_" if parts else "block_"
        name = f"{self.runtime(prefix + 'running_totals')}<{self.type_name(dtype)}>"
        rest = (nothing, *parts) if prefix else ()
        return self.line(called(name, totals, count, self.text(start), *rest, functor) + ";")
