"""Fortran in the readable style: array syntax, assumed shapes, functions and automatic memory."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import groupby, pairwise

from ndport.translator.analyses import sections
from ndport.translator.analyses.context import defines_size
from ndport.translator.analyses.effects import EffectAnalysis, declared, symbols
from ndport.translator.analyses.memory import addressed_buffers
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import INT, Buffer, Const, DType, Expr, Load, Op, Select, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    Call,
    Check,
    Compute,
    Exit,
    For,
    If,
    Let,
    Procedure,
    Statement,
    While,
)
from ndport.translator.ir.traverse import elements, subexpressions, walk
from ndport.translator.options import Options
from ndport.translator.targets.common import layout
from ndport.translator.targets.common.arithmetic import unclamped
from ndport.translator.targets.common.breaks import (
    assigned,
    called,
    clauses,
    enclosed,
    listed,
)
from ndport.translator.targets.common.expressions import Code
from ndport.translator.targets.common.functions import Folding, Symbol
from ndport.translator.targets.common.names import Rules
from ndport.translator.targets.common.statements import Lines, Tail
from ndport.translator.targets.common.survey import Survey, mentions, parts
from ndport.translator.targets.fortran.arrays import ArrayExpressions
from ndport.translator.targets.fortran.file import FortranFile
from ndport.translator.targets.fortran.legalise import Declare
from ndport.translator.targets.fortran.procedures import STATUS, FortranPrinter
from ndport.translator.targets.fortran.shapes import extent, shape_tests
from ndport.translator.targets.fortran.signatures import Signature, signatures

_TOTAL = ("and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge", "min", "max")
_WIDEST_ALLOCATION = 400  # characters, so that a statement fits Fortran's continuation lines


class ReadableFortranPrinter(FortranPrinter):
    expressions: ArrayExpressions

    def __init__(
        self, survey: Survey, options: Options, rules: Rules, expressions: ArrayExpressions
    ) -> None:
        super().__init__(survey, options, rules, expressions)
        statements = [each for p in self.program.procedures for each in walk(p.body)]
        whole = (each for each in statements if isinstance(each, Compute))
        in_sections = {x.buffer for each in whole for x in parts(each) if isinstance(x, Load)}
        expressions.flat -= {each for each in in_sections if each.data is None}
        self.signatures = signatures(survey, expressions.flat)
        self._effects = EffectAnalysis(self.program)
        self._folding = Folding(self._effects, self._made_by, self._suits)
        match self.program.entry.body:
            case (Call(name),) if self.signatures[name].is_as_written:
                self.public: str | None = name  # which Fortran programs may call themselves
            case _:
                self.public = None

    def enter(self, procedure: Procedure) -> None:
        super().enter(procedure)
        expressions, statements = self.expressions, list(walk(procedure.body))
        folded = self._folding.of(procedure)
        expressions.folded = {x: self._printer_of(each) for x, each in folded.items()}
        lets = (x for x in statements if isinstance(x, Let) and defines_size(x))
        expressions.definitions = {}
        for let in lets:
            expressions.definitions[let.var] = expressions.expanded(let.value or let.var)
        self._next_tests: dict[int, Statement] = {}
        self._silent = set(map(id, folded.values()))
        own = [each.buffer for each in statements if isinstance(each, Alloc)]
        passed = addressed_buffers(procedure.body)
        expressions.scalars = {each for each in own if not each.shape and each not in passed}
        self._defined: set[Symbol | None] = set()
        self._received: set[Var] = set()  # declared only to receive the results of a call
        self._batches: dict[Buffer, list[Buffer]] = {}  # allocated together, by the first of them
        self._molds: dict[Hashable, Buffer] = {}  # a dummy for each type and shape
        loops = (each for each in statements if isinstance(each, For | While))
        self._repeated = {x.buffer for x in walk(loops) if isinstance(x, Alloc)}

    # Values

    def _result_of(self, call: Call) -> Symbol | None:
        """What receives the result, if a function is called."""
        callee = self.survey.procedures[call.procedure]
        received: tuple[Symbol, ...] = (*call.buffers, *call.results)
        pairs = zip((*callee.buffers, *callee.results), received, strict=True)
        result = self.signatures[call.procedure].result
        return next((given for own, given in pairs if own is result), None)

    def _defined_by(self, statement: Statement) -> Symbol | None:
        """What a statement assigns as a whole."""
        match statement:
            case Call():
                return self._result_of(statement)
            case Compute(target, axes, value, combiner=combiner, where=where):
                is_array = combiner or (where is None and sections.used(value, axes))
                is_whole = sections.is_whole(target, axes) and target.buffer not in symbols(value)
                return target.buffer if is_array and is_whole else None
        return None

    def _made_by(self, statement: Statement) -> Symbol | None:
        made = self._defined_by(statement)
        if isinstance(statement, Compute) and statement.value.dtype.kind == "i":
            made = made if statement.combiner else None  # a `merge` of literals may lack its kind
        is_unnamed = isinstance(made, Buffer) and (made.is_anonymous or not made.shape)
        return made if is_unnamed or isinstance(made, Var) else None

    def _suits(self, buffer: Buffer, maker: Statement, reader: Statement) -> bool:
        # gfortran warns of the temporaries that it makes for these.
        if _is_matmul(reader) and not _is_matmul(maker):
            return False
        if _is_matmul(maker) and isinstance(reader, Compute) and isinstance(reader.value, Load):
            return False
        if isinstance(reader, Call) and buffer in reader.buffers:
            callee = self.survey.procedures[reader.procedure]
            is_plain = self.signatures[callee.name].assumes_shapes and buffer.dtype.kind != "b"
            # A plain copy would be printed as its source, which the call must not change.
            changed = frozenset() if self._result_of(reader) else self._effects.of(reader).writes
            return is_plain and changed.isdisjoint(self._effects.of(maker).uses)
        axes = reader.axes + reader.reduced if isinstance(reader, Compute) else ()
        (element,) = (x for x in parts(reader) if isinstance(x, Load) and x.buffer is buffer)
        return element is not getattr(reader, "target", None) and sections.is_whole(element, axes)

    def _printer_of(self, statement: Statement) -> Callable[[], Code]:
        if isinstance(statement, Compute):
            return partial(self.expressions.value, statement)
        assert isinstance(statement, Call)
        name = self.procedure_names[statement.procedure]
        return lambda: Code(called(name, *self.arguments(statement)))

    def arguments(self, call: Call) -> list[str]:
        callee = self.survey.procedures[call.procedure]
        arrays = dict(zip(callee.buffers, call.buffers, strict=True))
        values = dict(zip(callee.scalars, call.scalars, strict=True))
        changed = self._effects.of(call).writes if not self._result_of(call) else frozenset()

        def scalar(value: Expr) -> str:
            text = self.expressions.argument(value)
            is_shared = isinstance(value, Var | Load) and not changed.isdisjoint(symbols(value))
            return enclosed(text) if is_shared else text  # a copy, which the call cannot change

        dummies = self.signatures[call.procedure].dummies
        return [
            scalar(values[x]) if isinstance(x, Var) else self._whole(arrays[x]) for x in dummies
        ]

    def _whole(self, buffer: Buffer) -> str:
        folded = self.expressions.folded.get(buffer)
        return folded().text if folded else super()._whole(buffer)

    # Statements

    def body(self, body: Body, tail: Tail, indent: bool = True) -> Lines:
        self._defined |= set(map(declared, body)).intersection(map(self._defined_by, body))
        for is_heap, run in groupby(body, self._is_allocated):
            buffers = [x.buffer for x in run if is_heap and isinstance(x, Alloc)]
            buffers = [each for each in buffers if each not in self.expressions.folded]
            self._batches |= {each: buffers if each is buffers[0] else [] for each in buffers}
        for at, call in enumerate(body):
            if isinstance(call, Call) and call.results:
                lets = body[max(at - len(call.results), 0) : at]
                unread = set(call.results).difference(*map(symbols, call.scalars))
                self._received |= {x.var for x in lets if isinstance(x, Let) and x.var in unread}
        self._next_tests |= {id(x): y for x, y in pairwise(body) if _may_share_return(x, y)}
        return super().body(body, tail, indent)

    def _is_allocated(self, statement: Statement) -> bool:
        is_heap = isinstance(statement, Alloc) and statement.placement == "heap"
        return is_heap and declared(statement) not in self.expressions.scalars

    def statement(self, statement: Statement, tail: Tail) -> Lines:
        match statement:
            case _ if id(statement) in self._silent:
                return []
            case Let(symbol) | Alloc(symbol) if symbol in self.expressions.folded:
                return []
            case Let(var, None) if var in self._received:
                return super().statement(Declare(var, None), tail)
            case Compute():
                return self._compute(statement)
            case Check() if following := self._next_tests.get(id(statement)):
                own, later = (
                    super().statement(statement, tail),
                    super().statement(following, tail),
                )
                return own[:1] if len(own) == len(later) == 2 else own
            case Call() if result := self._result_of(statement):
                self.read.add(result)
                return self.line(assigned(self.names[result], self._printer_of(statement)().text))
        return super().statement(statement, tail)

    def _fail_if(self, condition: str, code: int) -> Lines:
        noted = self._guarded(condition, [f"{' ' * (self.indent + 2)}{self.status} = {code}"])
        if len(noted) > 1:
            return super()._fail_if(condition, code)
        return noted + self.line(f"if ({self.status} /= 0) return")

    def _compute(self, compute: Compute) -> Lines:
        expressions, mask = self.expressions, None if compute.combiner else compute.where
        order = sections.order_of(compute.target, compute.axes) or ()
        match compute.value:
            case Select(test, then, Load() as kept) if (
                kept == compute.target
                and not (mask or compute.combiner or kept.buffer in expressions.scalars)
                and sections.used(test, order)
                and expressions.folded.keys().isdisjoint(symbols(then))
            ):
                mask, value = test, expressions.array(then, order)
            case _:
                value = expressions.value(compute)
        text = assigned(expressions.target(compute), value.text)
        if mask is not None:
            text = clauses(f"where {enclosed(expressions.array(mask, order).text)}", text)
        return self.line(text)

    def _alloc(self, alloc: Alloc) -> Lines:
        buffer = alloc.buffer
        if buffer in self.expressions.scalars:
            self._locals += [buffer] * (buffer in self.read)
            return []
        if alloc.placement != "heap":
            return super()._alloc(alloc)
        self._locals.append(buffer)
        self._on_heap.add(buffer)
        # gfortran warns of uninitialised bounds where an assignment allocates.
        groups: dict[Buffer | None, list[str]] = {}
        for each in self._batches[buffer]:
            is_flat = each in self.expressions.flat
            mold = None if is_flat else self._molds.get((each.dtype, *each.shape))
            name = self.names[each]
            groups.setdefault(mold, []).append(name if mold else called(name, self.bounds(each)))
        return [
            line
            for mold, arrays in groups.items()
            for run in layout.fill(arrays, _WIDEST_ALLOCATION)
            for line in self._allocate(listed(run, f"mold={self.names[mold]}") if mold else run)
        ]

    def _reduction(self, combiner: str, dtype: DType) -> str:
        self.expressions.in_procedure = False  # OpenMP wants a constant to start from
        name = super()._reduction(combiner, dtype)
        self.expressions.in_procedure = True
        return name

    def needs_zeroes(self, buffer: Buffer) -> bool:
        return super().needs_zeroes(buffer) and buffer not in self._defined

    def release(self, buffers: list[Buffer]) -> Lines:
        """Only what is allocated again needs it."""
        again = [each for each in buffers if each.growable or each in self._repeated]
        return super().release([each for each in again if each not in self.expressions.folded])

    # Declarations

    def _range(self, length: Expr) -> str:
        return self.text(unclamped(length))

    def bounds(self, buffer: Buffer) -> str:
        if buffer in self.expressions.flat or not buffer.shape:
            return self.expressions.sum(self.expressions.arranger.count(buffer.shape)).text
        return super().bounds(buffer)

    def _entity(self, symbol: Symbol, signature: Signature) -> str:
        name = self.names[symbol]
        if isinstance(symbol, Var) or symbol in self.expressions.scalars:
            return name
        if signature.assumes_shapes:
            return called(name, *[":"] * len(symbol.shape))
        return called(name, "*" if symbol.growable else self.bounds(symbol))

    def local_declarations(self) -> Lines:
        for at, symbol in enumerate(self._locals):
            if symbol in self.expressions.scalars:
                self._locals[at] = stand_in = Var(symbol.name, symbol.dtype)
                self.names[stand_in] = self.names[symbol]
        return super().local_declarations()

    def procedure(self, procedure: Procedure) -> Lines:
        signature, name = self.signatures[procedure.name], self.procedure_names[procedure.name]
        self.enter(procedure)
        result, body = signature.result, procedure.body
        is_public = procedure.name == self.public
        if signature.is_elemental:
            named = (symbol for statement in body for symbol in mentions(statement))
            self.expressions.scalars |= {each for each in named if isinstance(each, Buffer)}
        if signature.assumes_shapes:
            arrays = (each for each in reversed(signature.dummies) if isinstance(each, Buffer))
            self._molds = {(each.dtype, *each.shape): each for each in arrays}
        if isinstance(result, Buffer):
            body = (Alloc(result, "heap"), *body)
        unset = [var for var in procedure.results if not _is_set(var, body)]
        body = (*(Assign(var, ops.const(0, var.dtype)) for var in unset), *body)
        is_named = result is None or result.name == "result"
        if result and is_named and procedure.name not in self.survey.recursive:
            self.names[result] = name

        self.indent, self.expressions.in_procedure = self.indent_width, True
        lines = self.body(body, Tail(jump="return"))
        self.indent += self.indent_width
        tests = shape_tests(name, signature, self.expressions) if is_public else []
        lines = [line for text in tests for line in self.line(text)] + lines
        lines = self._extents(signature) + lines
        self.expressions.in_procedure = False
        if self.can_fail:
            lines = self.line(f"{self.status} = 0") + lines
        if isinstance(result, Var):
            self._locals.append(result)
        dummies, entities = self._dummies(procedure, signature)
        declarations = self.declarations(entities) + self.local_declarations()
        self.indent -= self.indent_width

        kind = "function" if result else "subroutine"
        prefix = "elemental " if signature.is_elemental else "pure " * signature.is_pure
        prefix += "recursive " * self.is_recursive(procedure)
        head = f"{prefix}{kind} {called(name, *dummies)}"
        if result and self.names[result] != name:
            head = clauses(head, called("result", self.names[result]))
        return [
            *layout.comment(self.doc(procedure).splitlines(), "!", self.indent),
            *self.line(head),
            *declarations,
            *([""] if declarations and lines else []),
            *lines,
            *self.line(f"end {kind} {name}"),
        ]

    def _dummies(
        self, procedure: Procedure, signature: Signature
    ) -> tuple[list[str], list[tuple[str, str]]]:
        outputs = () if signature.result else procedure.results
        intents = {x: "inout" if x in self.survey.written else "in" for x in signature.dummies}
        intents |= dict.fromkeys(outputs, "out")
        # Explicit bounds may only use what is declared before them.
        order = sorted(intents, key=lambda x: not signature.assumes_shapes and _waits(x))
        kinds = {x: listed(self.type_name(x.dtype), f"intent({intents[x]})") for x in order}
        entities = [(kind, self._entity(x, signature)) for x, kind in kinds.items()]
        dummies = [self.names[each] for each in intents]
        if self.can_fail:
            dummies.append(self.status)
            entities.append((f"{self.type_name(STATUS)}, intent(out)", self.status))
        return dummies, entities

    def _extents(self, signature: Signature) -> Lines:
        lines: Lines = []
        for var, (buffer, axis) in reversed(signature.extents.items()):
            if var in self.read:
                self._locals.append(var)
                size = extent(buffer, axis, self.expressions)
                lines[:0] = self.line(assigned(self.names[var], size))
        return lines


def _may_share_return(first: Statement, second: Statement) -> bool:
    """Two tests of indices, of which the second is safe to make after the first has failed."""
    if not (isinstance(first, Check) and isinstance(second, Check)):
        return False
    parts = list(subexpressions(second.condition))
    is_safe = all(x.name in _TOTAL if isinstance(x, Op) else not isinstance(x, Load) for x in parts)
    are_decided = any(isinstance(each.condition, Const) for each in (first, second))
    exceptions = {first.failure.exception, second.failure.exception}
    return is_safe and not are_decided and exceptions == {"IndexError"}


def _waits(dummy: Symbol) -> tuple[bool, bool]:
    """Sorts integers first: a line of declarations stands where its first entity does."""
    return isinstance(dummy, Buffer), dummy.dtype != INT


def _is_matmul(statement: Statement) -> bool:
    form = isinstance(statement, Compute) and statement.axes and sections.form_of(statement)
    return bool(form and form.kind == "product")


def _is_set(result: Var, body: Body) -> bool:
    """Whether a body plainly gives a result its value before it can end or read it."""
    for statement in body:
        match statement:
            case Assign(var, value) if var is result:
                return result not in symbols(value)
            case If(test, then, otherwise) if result not in symbols(test):
                if _is_set(result, then) and _is_set(result, otherwise):
                    return True
        inner = list(walk((statement,)))
        if any(isinstance(x, Exit | Check | Call) or result in mentions(x) for x in inner):
            return False
    return False


class ReadableFortranFile(FortranFile):
    expressions_class = ArrayExpressions
    printer_class = ReadableFortranPrinter  # type: ignore[assignment]
    word_lists = ("fortran", "fortran_arrays")
    printer: ReadableFortranPrinter
    expressions: ArrayExpressions

    def layout_notes(self) -> list[str]:
        arrays = (x for each in self.program.procedures for x in elements(each.body))
        note = "Axes are reversed and start at 1: NumPy's a[i, j] is a(j + 1, i + 1)."
        return [note] if any(len(each.indices) > 1 for each in arrays) else []

    def workspace_type(self) -> str:
        return "type(*), optional"

    def public_names(self) -> list[str]:
        own = [self.printer.procedure_names[self.printer.public]] if self.printer.public else []
        return own + super().public_names()

    def uses(self, from_c: list[str]) -> Lines:
        names = listed(*sorted(self.expressions.ieee))
        ieee = self.printer.line(f"use, intrinsic :: ieee_arithmetic, only: {names}")
        return super().uses(from_c) + (ieee if names else [])
