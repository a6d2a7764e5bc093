"""C and C++ in the readable style: functions, Python's order, and memory that cleans up simply."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import Buffer, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Call,
    Check,
    For,
    If,
    Let,
    Procedure,
    Resize,
    Statement,
    Store,
)
from ndport.translator.ir.traverse import walk
from ndport.translator.options import Options
from ndport.translator.targets.c.cpp import CppFiles, CppPrinter
from ndport.translator.targets.c.expressions import CExpressions
from ndport.translator.targets.c.files import CFiles
from ndport.translator.targets.c.procedures import CPrinter
from ndport.translator.targets.c.returns import Return, returning, with_returns
from ndport.translator.targets.common import layout
from ndport.translator.targets.common.breaks import Joint, before, called, listed
from ndport.translator.targets.common.expressions import Code
from ndport.translator.targets.common.functions import Folding, Symbol, in_python_order
from ndport.translator.targets.common.names import Rules
from ndport.translator.targets.common.statements import Jump, Lines, Tail
from ndport.translator.targets.common.survey import OUT_OF_MEMORY, Survey, mentions

_OR = before(" || ", Joint.OR)


def _on_heap(statement: Statement) -> bool:
    return isinstance(statement, Alloc) and statement.placement == "heap"


class _Readable(CPrinter):
    """What both languages share."""

    def __init__(
        self, survey: Survey, options: Options, rules: Rules, expressions: CExpressions
    ) -> None:
        super().__init__(survey, options, rules, expressions)
        self._effects = EffectAnalysis(survey.program)
        self._folding = Folding(self._effects, self._made_by, lambda *_: False)

    def _is_function(self, name: str) -> bool:
        procedure = self.survey.procedures.get(name)
        return bool(procedure and len(procedure.results) == 1 and not self.survey.can_fail(name))

    def _made_by(self, statement: Statement) -> Var | None:
        if not (isinstance(statement, Call) and self._is_function(statement.procedure)):
            return None
        return None if self._effects.summary(statement.procedure).writes else statement.results[0]

    def enter(self, procedure: Procedure) -> None:
        super().enter(procedure)
        folded = self._folding.of(procedure)
        self.expressions.folded = {x: self._printer_of(call) for x, call in folded.items()}
        self._shapes = {buffer.shape for buffer in procedure.buffers}
        self._batches: dict[Buffer, list[Buffer]] = {}  # allocated together, by the last of them
        for is_heap, run in groupby(procedure.body, _on_heap):
            buffers = [each.buffer for each in run if is_heap and isinstance(each, Alloc)]
            self._batches |= {each: buffers if each is buffers[-1] else [] for each in buffers}

    def _printer_of(self, call: Statement) -> Callable[[], Code]:
        assert isinstance(call, Call)
        return lambda: Code(self._application(call))

    def _application(self, call: Call) -> str:
        return called(self.procedure_names[call.procedure], *self.arguments(call))

    def head(self, procedure: Procedure) -> str:
        parameters = [
            f"{self.type_name(each.dtype)} {self.names[each]}"
            if isinstance(each, Var)
            else self.pointer(each, each not in self.survey.written)
            for each in in_python_order(procedure)
        ]
        if self._is_function(procedure.name):
            result = self.type_name(procedure.results[0].dtype)
        else:
            result = "int32_t" if self.can_fail else "void"
            parameters += self.results(procedure)
        name = self.procedure_names[procedure.name]
        return called(f"static {result} {name}", *(parameters or ["void"]))

    def arguments(self, call: Call) -> list[str]:
        callee = self.survey.procedures[call.procedure]
        own: tuple[Symbol, ...] = (*callee.buffers, *callee.scalars)
        given = dict(zip(own, super().arguments(call), strict=True))
        return [given[each] for each in in_python_order(callee)]

    def procedure_body(self, procedure: Procedure, owned: Buffer | None = None) -> Lines:
        if not self._is_function(procedure.name):
            return self.routine_body(procedure)
        (result,) = procedure.results
        body = with_returns(procedure.body, result)
        if body is None or any(result in mentions(each) for each in walk(body)):
            body = (Let(result, None), *procedure.body, returning(result))
        self.expressions.results = ()
        return self.body(body, Tail())

    def routine_body(self, procedure: Procedure) -> Lines:
        return super().procedure_body(procedure)

    def statement(self, statement: Statement, tail: Tail) -> Lines:
        match statement:
            case Return(_, value):
                return self.line(f"return {self.text(value)};")
            case Let(var) | Call(results=(var,)) if var in self.expressions.folded:
                return []
            case Call(name, results=(var,)) if self._is_function(name):
                place = "*" * (var in self.expressions.results) + self.names[var]
                return self.assignment(place, self._application(statement))
        return super().statement(statement, tail)

    def _for(self, loop: For, tail: Tail) -> Lines:
        return self._joined(super()._for(loop, tail), loop)

    def _if(self, statement: If, tail: Tail) -> Lines:
        return self._joined(super()._if(statement, tail), statement)

    def _joined(self, lines: Lines, statement: For | If) -> Lines:
        """On one line, if all that it does is one assignment or one return."""
        body = statement.body if isinstance(statement, For) else statement.then
        is_simple = len(body) == 1 and isinstance(body[0], Assign | Store | Return)
        if not is_simple or len(lines) != 3 or self.options.line_directives:
            return lines
        short = lines[0].removesuffix("{") + lines[1].strip()
        return [short] if lines[0].endswith("{") and len(short) <= layout.WIDTH else lines

    def count(self, buffer: Buffer) -> str:
        """Its elements. A product that no parameter shows to fit is taken in doubles."""
        total = self.expressions.arranger.count(buffer.shape)
        text = self.expressions.sum(total).text
        is_product = len(total) == 1 and total[0].factors and len(buffer.shape) > 1
        return f"(double){text}" if is_product and buffer.shape not in self._shapes else text

    def _allocation(self, buffer: Buffer, name: str) -> str:
        memory = called(self.use("new_array"), self.count(buffer), f"sizeof *{name}")
        return self.typed_memory(memory, buffer.dtype)

    def any_missing(self, buffers: list[Buffer]) -> str:
        return _OR.join(f"!{self.names[each]}" for each in buffers)


class ReadableCPrinter(_Readable):
    """A procedure frees all of its memory in one place, to which every way out leads."""

    has_block_scopes = False

    def enter(self, procedure: Procedure) -> None:
        super().enter(procedure)
        allocations = filter(_on_heap, walk(procedure.body))
        self._owned = [each.buffer for each in allocations if isinstance(each, Alloc)]
        # Only those that come before every jump can be declared where they are allocated.
        first = next((at for at, each in enumerate(procedure.body) if _on_heap(each)), 0)
        self._opening = procedure.body[:first] if _is_straight(procedure.body[:first]) else ()
        rest = procedure.body[len(self._opening) :]
        leading = next(groupby(rest, _on_heap), (False, iter(())))
        self._early = [x.buffer for x in leading[1] if leading[0] and isinstance(x, Alloc)]
        self._early = [each for each in self._early if not each.growable]
        self._is_cleaning = False

    def routine_body(self, procedure: Procedure) -> Lines:
        if not self._owned:
            return super().routine_body(procedure)
        self.expressions.results, self._heap_list = procedure.results, None
        self._done = self.namespace.fresh("done", "clean_up")
        self._is_cleaning = True
        rest = (x for x in procedure.body[len(self._opening) :] if not self._is_early(x))
        body = self.body(tuple(rest), Tail(jump="return"))
        self._is_cleaning = False

        self.indent += self.indent_width
        memory = [line for x in filter(self._is_early, procedure.body) for line in self._first(x)]
        late: dict[str, list[str]] = {}
        for each in (each for each in self._owned if each not in self._early):
            late.setdefault(self.type_name(each.dtype), []).append(f"*{self.names[each]} = NULL")
        for kind, pointers in late.items():
            memory += self.line(f"{kind} {listed(*pointers)};")
        memory += self.assignment(f"int32_t {self.status}", self.any_missing(self._early) or "0")
        if self._early:
            memory += self.line(f"if ({self.status}) goto {self._done};")
        ending = [line for each in self._owned for line in self.line(f"free({self.names[each]});")]
        ending += self.line(f"return {self.status};")
        self.indent -= self.indent_width

        zeroes = tuple(Assign(var, ops.const(0, var.dtype)) for var in procedure.results)
        opening = self.body(zeroes + self._opening, Tail())
        return [*opening, *memory, "", *body, "", f"{self._done}:", *ending]

    def _is_early(self, statement: Statement) -> bool:
        return isinstance(statement, Alloc) and statement.buffer in self._early

    def _first(self, alloc: Statement) -> Lines:
        assert isinstance(alloc, Alloc)
        buffer, name = alloc.buffer, self.names[alloc.buffer]
        declaration = f"{self.type_name(buffer.dtype)} *{name}"
        lines = self.assignment(declaration, self._allocation(buffer, name))
        return self.comments(alloc) + lines + self.comments(alloc, below=True)

    def statement(self, statement: Statement, tail: Tail) -> Lines:
        match statement:
            case Resize(buffer, length, keeps=False):
                return self._again(buffer, replace(buffer, shape=(length,)), is_repeated=True)
            case Alloc(buffer, "heap"):
                return self._again(buffer, buffer, self._loop is not None)
        return super().statement(statement, tail)

    def _again(self, buffer: Buffer, shaped: Buffer, is_repeated: bool) -> Lines:
        name = self.names[buffer]
        lines = self.line(f"free({name});") if is_repeated else []
        lines += self.assignment(name, self._allocation(shaped, name))
        batch = self._batches.get(buffer, [buffer]) if shaped is buffer else [buffer]
        batch = [each for each in batch if each not in self._early]
        return lines + (self._fail_if(self.any_missing(batch), str(OUT_OF_MEMORY)) if batch else [])

    def _guarded(self, condition: str, body: Lines) -> Lines:
        if self._is_cleaning and len(body) == 2 and body[0].strip().startswith(f"{self.status} ="):
            action = " ".join(line.strip() for line in body)
            if len(short := self.line(f"if ({condition}) {{ {action} }}")) == 1:
                return short
        return super()._guarded(condition, body)

    def release(self, buffers: list[Buffer]) -> Lines:
        return []

    def _fail(self, code: str) -> Lines:
        if not self._is_cleaning:
            return super()._fail(code)
        noted = [] if code == self.status else self.line(f"{self.status} = {code};")
        return noted + self.line(f"goto {self._done};")

    def jump(self, jump: Jump) -> Lines:
        return (
            self.goto(self._done) if jump == "return" and self._is_cleaning else super().jump(jump)
        )


def _is_straight(body: tuple[Statement, ...]) -> bool:
    return all(isinstance(each, Let | Check) for each in body)


class ReadableCppPrinter(_Readable, CppPrinter):
    """Memory belongs to a `std::unique_ptr`, except in a procedure that needs `realloc`."""

    def enter(self, procedure: Procedure) -> None:
        super().enter(procedure)
        allocations = filter(_on_heap, walk(procedure.body))
        self._owned = {each.buffer for each in allocations if isinstance(each, Alloc)}
        if any(each.growable for each in self._owned):
            self._owned = set()

    def address(self, buffer: Buffer) -> str:
        return super().address(buffer) + ".get()" * (buffer in self._owned)

    def statement(self, statement: Statement, tail: Tail) -> Lines:
        if not (isinstance(statement, Alloc) and (buffer := statement.buffer) in self._owned):
            return super().statement(statement, tail)
        self.expressions.headers |= {"memory", "new"}
        memory = called(
            f"{self.use('make_array')}<{self.type_name(buffer.dtype)}>", self.count(buffer)
        )
        batch = self._batches.get(buffer, [buffer])
        test = self._fail_if(self.any_missing(batch), str(OUT_OF_MEMORY)) if batch else []
        return self.assignment(f"const auto {self.names[buffer]}", memory) + test

    def release(self, buffers: list[Buffer]) -> Lines:
        return super().release([each for each in buffers if each not in self._owned])

    def needs_heap_list(self, alive: int) -> bool:
        return not self._owned and super().needs_heap_list(alive)


class ReadableCFiles(CFiles):
    printer_class = ReadableCPrinter


class ReadableCppFiles(CppFiles):
    printer_class = ReadableCppPrinter
