"""What the printers must know about a whole program before they print any of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from ndport.translator.ir.expressions import BOOL, Buffer, Expr, Load, Op, Var
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Assign,
    Call,
    Check,
    Compute,
    Failure,
    For,
    LibraryCall,
    Procedure,
    Program,
    Resize,
    Slot,
    Statement,
    Store,
)
from ndport.translator.ir.traverse import operands, read_expressions, walk
from ndport.translator.targets.common.arithmetic import Arranger, cancelled_offset
from ndport.translator.targets.common.library import Parameter, note_call

OUT_OF_MEMORY = 1
# The operations on floats that no target takes from the maths library.
_INLINE = {"add", "sub", "mul", "div", "neg", "min", "max", "fmin", "fmax"}
_INLINE |= {"eq", "ne", "lt", "le", "gt", "ge", "complex"}


@dataclass(frozen=True)
class Error:
    """A way in which a call can fail, as its caller is told of it."""

    place: str  # file name and line
    exception: str
    text: str

    @staticmethod
    def of(failure: Failure) -> "Error":
        place = f"{failure.place.path.name}:{failure.place.line}"
        return Error(place, failure.exception, failure.text)

    @property
    def message(self) -> str:
        cause = "" if self.exception == "MemoryError" and self.text else self.exception
        return ": ".join(filter(None, (self.place, cause, self.text)))


def _elements(statement: Statement) -> tuple[Load, ...]:
    """The elements that a statement names without evaluating them."""
    match statement:
        case Store() | Compute():
            return (statement.target,)
        case LibraryCall():
            return tuple(arg.start for arg in statement.args if isinstance(arg, Address))
    return ()


def parts(statement: Statement) -> Iterator[Expr]:
    """Every expression node of one statement, the elements that it writes included."""
    yield from _elements(statement)
    pending = list(read_expressions(statement))
    while pending:
        part = pending.pop()
        yield part
        pending += operands(part)


def mentions(statement: Statement) -> Iterator[Var | Buffer]:
    """The variables and buffers that one statement uses."""
    for part in parts(statement):
        if isinstance(part, Var):
            yield part
        elif isinstance(part, Load):
            yield part.buffer
    match statement:
        case Assign(var):
            yield var
        case Alloc(_, Slot(buffer)) | Resize(buffer):
            yield buffer
        case Call():
            yield from statement.buffers + statement.results


class Survey:
    """A program's error codes, tables, library routines and calls, gathered in one walk."""

    def __init__(self, program: Program, tests_memory: bool = True) -> None:
        self.program, self.tests_memory = program, tests_memory
        self.procedures = {procedure.name: procedure for procedure in program.procedures}
        memory = Error.of(Failure(program.place, "MemoryError", "out of memory"))
        self.codes = {memory: OUT_OF_MEMORY}
        for failure in program.first_failures:
            self.code(failure)
        self.tables: dict[Buffer, None] = {}
        self.routines: dict[str, list[Parameter]] = {}
        self.providers: set[str] = set()  # of those routines
        self.counters: set[Var] = set()
        self.arranger = Arranger(self.counters)
        self.written: set[Buffer] = set()
        self.reshaped: set[Buffer] = set()  # cheaper to index by offset than by axis
        self.threaded = False
        self.needs_maths = False
        self._failing: set[str] = set()
        self._calls: dict[str, list[Call]] = {}
        for procedure in program.procedures:
            self._calls[procedure.name] = self._visit(procedure)
        calls = self._visit(program.entry)
        self._follow_calls(calls)
        self.foreign_bools = self._foreign_bools(calls)
        self.recursive = {name for name in self._calls if name in self._reachable(name)}

    def can_fail(self, procedure: str) -> bool:
        return procedure in self._failing

    def code(self, failure: Failure) -> int:
        return self.codes.setdefault(Error.of(failure), len(self.codes) + 1)

    def _visit(self, procedure: Procedure) -> list[Call]:
        calls = []
        fails = False
        for statement in walk(procedure.body):
            match statement:
                case Store(Load(buffer)) | Compute(Load(buffer)) | Alloc(_, Slot(buffer)):
                    self.written.add(buffer)
                case Alloc(_, "heap") | Resize():
                    fails |= self.tests_memory or isinstance(statement, Resize)
                case Check(_, failure):
                    fails = True
                    self.code(failure)
                case For(var):
                    self.counters.add(var)
                    self.threaded |= statement.schedule.threaded is not None
                case Call():
                    calls.append(statement)
                    self.tables |= {b: None for b in statement.buffers if b.data is not None}
                case LibraryCall():
                    note_call(self.routines, statement)
                    self.providers.add(statement.provider)
                    addresses = [arg for arg in statement.args if isinstance(arg, Address)]
                    self.written.update(a.start.buffer for a in addresses if a.access == "write")
            for part in parts(statement):
                if isinstance(part, Load):
                    if part.buffer.data is not None:
                        self.tables[part.buffer] = None
                    if part.buffer not in self.reshaped and cancelled_offset(part) is not None:
                        self.reshaped.add(part.buffer)
                elif isinstance(part, Op) and part.args and part.name not in _INLINE:
                    self.needs_maths |= part.args[0].dtype.kind in "fc"
        if fails and procedure is not self.program.entry:
            self._failing.add(procedure.name)
        return calls

    def _follow_calls(self, entry_calls: list[Call]) -> None:
        """Pass failures and writes on to callers, until recursion adds no more."""
        while True:
            before = len(self.written), len(self._failing)
            for caller, calls in (*self._calls.items(), (None, entry_calls)):
                for call in calls:
                    if caller is not None and call.procedure in self._failing:
                        self._failing.add(caller)
                    pairs = zip(call.buffers, self.procedures[call.procedure].buffers, strict=True)
                    self.written.update([given for given, taken in pairs if taken in self.written])
            if before == (len(self.written), len(self._failing)):
                return

    def _foreign_bools(self, entry_calls: list[Call]) -> set[Buffer]:
        """The callers' bool arrays. In those any byte but 0 is true, as it is for NumPy."""
        signature = self.program.signature
        made = signature.returns.outputs if signature.returns else ()
        pairs = zip(self.program.entry.buffers, signature.arguments, strict=False)
        found = {buffer for buffer, each in pairs if buffer.dtype == BOOL and each.name not in made}
        calls = [call for each in (entry_calls, *self._calls.values()) for call in each]
        count = 0
        while count != len(found):
            count = len(found)
            for call in calls:
                passed = zip(call.buffers, self.procedures[call.procedure].buffers, strict=True)
                found.update([taken for given, taken in passed if given in found])
        return found

    def _reachable(self, start: str) -> set[str]:
        found: set[str] = set()
        pending = [start]
        while pending:
            callees = {call.procedure for call in self._calls[pending.pop()]} - found
            found |= callees
            pending += callees
        return found
