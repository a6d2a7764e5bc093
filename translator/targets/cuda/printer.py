"""Kernels, and the host's procedures that launch them."""

from collections.abc import Iterator
from dataclasses import astuple, replace

import numpy as np

from ndport.translator.analyses.updates import as_update
from ndport.translator.diagnostics import Place
from ndport.translator.ir import sizes
from ndport.translator.ir.device import (
    Atomic,
    Barrier,
    BlockReduce,
    Kernel,
    Launch,
    OwnRow,
    Strided,
)
from ndport.translator.ir.expressions import Buffer, Cast, Expr, Select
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
            if kernel.spread
        }
        for table in survey.tables:
            expressions.host_tables[table] = self.new_global(f"host_{self.tables[table]}", "table")
        self._passed: dict[str, list[bool]] = {}  # which parameters each kernel's text reads
        self._kernel: Kernel | None = None

    def enter(self, procedure: Procedure) -> None:
        super().enter(procedure)
        self._kernel = procedure if isinstance(procedure, Kernel) else None
        self.expressions.on_host = self._kernel is None
        self.expressions.limits = self.limits.get(procedure.name, "")

    def pointer(self, buffer: Buffer, constant: bool, restrict: bool = True) -> str:
        """The host never looks through one."""
        return super().pointer(buffer, constant, restrict and self._kernel is not None)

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
        parameters = {}
        for buffer in kernel.buffers:
            constant = buffer not in changed
            # Serial code may use two buffers of one slot, and `restrict` lets a compiler move
            # a load across a barrier.
            restrict = spread is not None and (constant or spread.mapping == "threads")
            restrict &= not (constant and buffer.dtype.itemsize in stale)
            parameters[self.pointer(buffer, constant, restrict)] = buffer in self.written_through
        for var in kernel.scalars:
            kind = ("" if var in mutable else "const ") + self.type_name(var.dtype)
            parameters[f"{kind} {self.names[var]}"] = var in mutable
        symbols = zip((*kernel.buffers, *kernel.scalars), parameters.values(), strict=True)
        self._passed[kernel.name] = passed = [w or symbol in self.read for symbol, w in symbols]
        used = (text for text, is_used in zip(parameters, passed, strict=True) if is_used)
        head = called(f"void {self.procedure_names[kernel.name]}", *used) + " {"
        lines = self._quotation(self.launches[kernel.name])
        if spread is None:
            return [*lines, *self.line(f"__global__ {head}"), *body, "}"]
        limits, numbers = self.limits[kernel.name], listed(*map(str, astuple(spread.limits)))
        return [
            *lines,
            *self.line(f"constexpr {self.runtime('Limits')} {limits}{enclosed(numbers, '{}')};"),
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
                return self.line("#pragma unroll 1") * is_rolled + loop
            case Alloc() if self._kernel is None:
                return self._device_memory(statement) or super().statement(statement, tail)
            case Resize(buffer, length):
                return self.line(called(f"{self.names[buffer]}.resize", self.text(length)) + ";")
            case Launch():
                return self._launch(statement)
            case Call(buffers=buffers):
                tables = {b: self.expressions.pointer(b) for b in buffers if b.data is not None}
                self.names.maps.insert(0, dict(tables.items()))
                lines = super().statement(statement, tail)
                del self.names.maps[0]
                return lines
            case LibraryCall():
                return self._routine(statement)
        return super().statement(statement, tail)

    def _takes_one_trip(self) -> bool:
        spread = self._kernel and self._kernel.spread
        if not spread or spread.mapping != "threads" or spread.reductions:
            return False
        return spread.collapse > 1 or spread.limits.points == 1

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
        room = f"{self.expressions.limits}.shared"
        fits = self.text(row.total) + before(" <= ", Joint.COMPARISON) + room
        arguments = (self.names[row.parent], self.text(row.count), fits, self.text(row.start))
        declaration = f"{self.type_name(row.buffer.dtype)} *const {self.names[row.buffer]}"
        return self.assignment(declaration, called(self.runtime("own_row"), *arguments))

    def _device_memory(self, alloc: Alloc) -> Lines:
        """Nothing for a slot of the buffer's own type, which is a plain pointer."""
        buffer, placement = alloc.buffer, alloc.placement
        kind, name = self.type_name(buffer.dtype), self.names[buffer]
        if placement is None:
            count = self.expressions.sum(self.expressions.arranger.count(buffer.shape)).text
            # With parentheses, `a(int64_t(n))` would declare a function.
            size = enclosed(count, "{}" if count.startswith("int64_t(") else "()")
            return self.line(f"{self.runtime('DeviceArray')}<{kind}> {name}{size};")
        assert isinstance(placement, Slot)
        if placement.parent.dtype == buffer.dtype or buffer not in self.read:
            return []
        start = self.expressions.pointer(placement.parent)
        if placement.offset != sizes.ZERO:
            start += PLUS + self.text(placement.offset)
        return self.assignment(f"{kind} *const {name}", enclosed(f"{kind} *") + enclosed(start))

    def _launch(self, launch: Launch) -> Lines:
        kernel = self.kernels[launch.procedure]
        symbols: tuple[Buffer | Expr, ...] = (*launch.buffers, *launch.scalars)
        arguments = [self.procedure_names[kernel.name], self._shape(launch, kernel)]
        arguments += (
            self.expressions.pointer(symbol) if isinstance(symbol, Buffer) else self.text(symbol)
            for symbol, passed in zip(symbols, self._passed[kernel.name], strict=True)
            if passed
        )
        call = called(self.runtime("launch"), *arguments)
        if not launch.reductions:
            return self.line(call + ";")
        blocks = self.namespace.fresh("launched")
        lines = self.assignment(f"const int64_t {blocks}", call)
        for combiner, var, cells in launch.reductions:
            name, functor = self.text(var), self.expressions.functor(combiner, var.dtype)
            operands = name, self.expressions.pointer(cells), blocks, functor
            lines += self.assignment(name, called(self.runtime("combine_blocks"), *operands))
        return lines

    def _shape(self, launch: Launch, kernel: Kernel) -> str:
        if kernel.spread is None:
            return f"{self.runtime('Shape')}()"
        limits, points = self.limits[kernel.name], listed(*map(self.text, launch.points))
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
        if call.routine == MARK:
            name = self.runtime(MARK)
        elif family in ("scan", "sort"):
            routine = "running_totals" if family == "scan" else "sort_each_row"
            name = f"{self.runtime(routine)}<{self.type_name(addresses[0].dtype)}>"
            if family == "scan":
                arguments[-1] = self.text(call.args[-1])  # type: ignore[arg-type]
                arguments.append(self.expressions.functor(combiner, addresses[0].dtype))
            elif len(addresses) == 1:
                arguments.insert(1, self.null)
        else:
            name = self.runtime(call.routine[1:], np.dtype(_BLAS_TYPES[call.routine[0]]))
        return self.line(called(name, *arguments) + ";")
