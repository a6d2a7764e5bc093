"""Procedures in C."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ndport.translator.analyses.effects import calls
from ndport.translator.analyses.regions import Region
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import (
    FALSE,
    Buffer,
    Cast,
    DType,
    Expr,
    Load,
    Op,
    Size,
    Var,
)
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Assign,
    Body,
    Call,
    Check,
    For,
    If,
    Let,
    LibraryCall,
    Procedure,
    Resize,
    Slot,
    Statement,
    Store,
    While,
)
from ndport.translator.ir.traverse import bodies, subexpressions
from ndport.translator.options import Options
from ndport.translator.targets.c.expressions import CExpressions
from ndport.translator.targets.common import layout
from ndport.translator.targets.common.breaks import (
    PLUS,
    Joint,
    after,
    assigned,
    before,
    called,
    clauses,
    enclosed,
    indexed,
    plain,
)
from ndport.translator.targets.common.expressions import Binding
from ndport.translator.targets.common.names import Rules
from ndport.translator.targets.common.statements import (
    SMALL_ARRAY,
    Jump,
    Lines,
    StatementPrinter,
    Tail,
    literal_count,
)
from ndport.translator.targets.common.survey import OUT_OF_MEMORY, Survey, parts

_COMPOUND = {"add": "+=", "sub": "-=", "mul": "*=", "div": "/="}
_COMPOUND_BITS = {"bitand": "&=", "bitor": "|=", "bitxor": "^="}
_REDUCTIONS = {"add": "+", "mul": "*", "and": "&&", "or": "||", "bitand": "&", "bitor": "|"}
_REDUCTIONS |= {"bitxor": "^", "min": "min", "max": "max"}
# With more heap buffers alive at once, a failure frees them from a list and not one by one.
_FEW_BUFFERS = 3


def _most_alive(body: Body) -> int:
    alive = most = 0
    for statement in body:
        if isinstance(statement, Alloc) and statement.placement == "heap":
            alive += statement.status is None
        most = max(most, alive + max(map(_most_alive, bodies(statement)), default=0))
    return most


class CPrinter(StatementPrinter):
    """Prints statements and procedures in C. C++ and CUDA extend it."""

    comment_marker = "//"
    indent_width = 4
    reduction_signs = _REDUCTIONS
    not_inlined = "__attribute__((noinline))"
    restrict = "restrict"
    null = "NULL"
    zeroed = "{0}"
    alignas = "_Alignas"
    has_block_scopes = True  # so that arrays may share a name
    expressions: CExpressions

    def __init__(
        self, survey: Survey, options: Options, rules: Rules, expressions: CExpressions
    ) -> None:
        super().__init__(survey, options, rules, expressions)
        self.type_name = expressions.type_name
        self.use = expressions.support.use
        self.reductions: dict[str, str] = {}
        self.has_vector_loops = self._reduces_in_team = False

    def line(self, text: str) -> Lines:
        return layout.wrap(text, self.indent)

    def assignment(self, target: str, value: str, sign: str = "=") -> Lines:
        return self.line(assigned(target, value, sign) + ";")

    def pragma(self, directive: str) -> Lines:
        return layout.wrap(f"#pragma omp {directive}", self.indent, tail=" \\")

    def typed_memory(self, address: str, dtype: DType) -> str:
        """A `void *` as a pointer to elements."""
        return address

    def address_of_copy(self, value: Expr) -> str:
        return "&" + enclosed(self.type_name(value.dtype)) + enclosed(self.text(value), "{}")

    def pointer(self, buffer: Buffer, constant: bool, restrict: bool = True) -> str:
        qualifier = f"{self.restrict} " if restrict else ""
        kind = self.type_name(buffer.dtype)
        return f"{'const ' if constant else ''}{kind} *{qualifier}{self.names[buffer]}"

    def type_of(self, var: Var) -> str:
        return self.type_name(var.dtype)

    def scalars(self, scalars: Iterable[Var]) -> list[str]:
        return [f"const {self.type_name(var.dtype)} {self.names[var]}" for var in scalars]

    def discard(self, names: list[str]) -> Lines:
        """Says that leaving these parameters unused is no mistake."""
        runs = layout.fill((f"(void){name}" for name in names), layout.WIDTH - 5)
        return [f"    {plain(run)};" for run in runs]

    def unused(self, procedure: Procedure) -> list[str]:
        used = self.read | self.written_through
        return [self.names[s] for s in procedure.buffers + procedure.scalars if s not in used]

    def procedure(self, procedure: Procedure) -> tuple[str, Lines]:
        """The head of a private procedure, and its whole definition."""
        self.enter(procedure)
        head = self.head(procedure)
        body = self.procedure_body(procedure)
        unused = self.unused(procedure)
        doc = self.doc(procedure)
        comment = layout.comment(doc.splitlines(), "//")
        if procedure.name in calls(self.program.entry.body)[1:]:
            # Inlined under the failed guards, GCC 12 warns of overflows on paths that never run.
            comment += self.line(self.not_inlined)
        return head, [*comment, *self.line(head + " {"), *self.discard(unused), *body, "}"]

    def head(self, procedure: Procedure) -> str:
        parameters = [self.pointer(b, b not in self.survey.written) for b in procedure.buffers]
        parameters += self.scalars(procedure.scalars) + self.results(procedure)
        result = "int32_t" if self.can_fail else "void"
        name = self.procedure_names[procedure.name]
        return called(f"static {result} {name}", *(parameters or ["void"]))

    def results(self, procedure: Procedure) -> list[str]:
        pointers = ((self.type_name(var.dtype), self.names[var]) for var in procedure.results)
        return [f"{kind} *{self.restrict} {name}" for kind, name in pointers]

    def procedure_body(self, procedure: Procedure, owned: Buffer | None = None) -> Lines:
        """The statements between the braces. `owned` is memory to free on every way out."""
        self.expressions.results = procedure.results
        self._uses_status = False
        alive = _most_alive(procedure.body)
        self._heap_list = self.namespace.fresh("heap") if self.needs_heap_list(alive) else None
        self.heap += [owned] if owned else []
        zeroes = tuple(Assign(var, ops.const(0, var.dtype)) for var in procedure.results)
        body = self.body(zeroes + procedure.body, Tail(jump="return"))
        self.indent += self.indent_width
        opening = self.line(f"int32_t {self.status} = 0;") if self._uses_status else []
        if self._heap_list:
            opening += self.line(f"void *{self._heap_list}[{alive}];")
        body += self.release(self.heap)
        if self.can_fail:
            body += self.line(f"return {self.status if self._uses_status else 0};")
        self.indent -= self.indent_width
        return opening + body

    def needs_heap_list(self, alive: int) -> bool:
        return alive > _FEW_BUFFERS

    def statement(self, statement: Statement, tail: Tail) -> Lines:
        match statement:
            case Let(var, value):
                unused = [] if var in self.read else self.line(f"(void){self.names[var]};")
                start = self.text(ops.const(0, var.dtype) if value is None else value)
                kind = ("" if var.mutable else "const ") + self.type_of(var)
                return self.assignment(f"{kind} {self.names[var]}", start) + unused
            case Assign(target, value) | Store(target, value):
                return self._assignment(target, value)
            case Alloc():
                return self._alloc(statement)
            case Resize(buffer, length, keeps=True):
                name = self.names[buffer]
                memory = called(self.use("reallocate"), name, self.text(length), f"sizeof *{name}")
                lines = self.assignment(name, self.typed_memory(memory, buffer.dtype))
                return lines + self._allocated(buffer, self.heap.index(buffer))
            case Resize(buffer, length):
                name = self.names[buffer]
                memory = self._allocation(replace(buffer, shape=(length,)), name)
                lines = self.line(f"free({name});") + self.assignment(name, memory)
                return lines + self._allocated(buffer, self.heap.index(buffer))
            case For():
                return self._for(statement, tail)
            case While(condition):
                head = self.line(f"while {enclosed(self.text(condition))} {{")
                return head + self.loop_body(statement, tail) + self.line("}")
            case If():
                return self._if(statement, tail)
            case Check(condition, failure):
                code = str(self.survey.code(failure))
                if condition == FALSE:
                    return self._fail(code)
                return self._fail_if(self.text(ops.opposite(condition)), code)
            case Call():
                return self._call(statement, tail)
            case LibraryCall():
                return self._library_call(statement)
        raise AssertionError(f"{type(statement).__name__} is not a target-stage statement")

    def _assignment(self, target: Var | Load, value: Expr) -> Lines:
        if isinstance(target, Load):
            place = self.expressions.element(target)
            self.written_through.add(target.buffer)
        else:
            place = ("*" if target in self.expressions.results else "") + self.names[target]
        if (loop := self._vector_loop) is not None:
            call, routine = self.expressions.call, self.expressions.support.use
            match value:
                case Op("add", (left, Op("mul", factors))) if loop.schedule.multiply_add:
                    fused = call(routine("multiply_add", value.dtype), *factors, left)
                    return self.assignment(place, fused.text)
            if isinstance(target, Load) and value.dtype.kind == "c" and _calls_maths(loop):
                store = routine("store", value.dtype)
                return self.line(called(store, f"&{place}", self.text(value)) + ";")
        sign, value = self._compound(target, value)
        return self.assignment(place, self.text(value), sign)

    def _compound(self, target: Var | Load, value: Expr) -> tuple[str, Expr]:
        """The assignment operator that says it shortest, and its right side."""
        if isinstance(value, Size):
            factor, rest = sizes.split(value, target)
            if factor == sizes.ONE:
                falls = all(number < 0 for number in sizes.terms(rest).values())
                return ("-=", sizes.neg(rest)) if falls else ("+=", rest)
        elif isinstance(value, Op) and len(value.args) == 2:
            name, (left, right), kind = value.name, value.args, value.dtype.kind
            is_plain = kind == "f" or (
                name in ("add", "sub") if kind == "c" else self.expressions.wraps(name, value.dtype)
            )
            # GCC may fold `x -= x + 3`, and then warn of the narrowing that no cast shows.
            is_narrow = kind in "iu" and value.dtype.itemsize < 4
            is_plain &= not (is_narrow and all(target in subexpressions(x) for x in value.args))
            sign = _COMPOUND_BITS.get(name) or (_COMPOUND.get(name) if is_plain else None)
            if sign and left == target:
                return sign, right
            if sign and right == target and name not in ("sub", "div"):
                return sign, left
        return "=", value

    def enter(self, procedure: Procedure) -> None:
        super().enter(procedure)
        self.written_through: set[Buffer] = set()
        self._vector_loop: For | None = None

    def _alloc(self, alloc: Alloc) -> Lines:
        buffer, name = alloc.buffer, self.names[alloc.buffer]
        kind = self.type_name(buffer.dtype)
        if alloc.placement == "heap":
            memory = self._allocation(buffer, name)
            declaration = self.pointer(buffer, constant=False, restrict=not buffer.growable)
            lines = self.assignment(declaration, memory)
            if alloc.status:
                return lines + self.assignment(self.names[alloc.status], f"!{name}")
            return lines + self._allocated(buffer, len(self.heap))
        if buffer not in self.read and buffer not in self.written_through:
            return []
        if isinstance(alloc.placement, Slot):
            # No `restrict`: a later buffer of the same scope may take over the memory.
            parent, offset = alloc.placement.parent, alloc.placement.offset
            self.read.add(parent)
            start = self.names[parent]
            if offset != sizes.ZERO:
                start += PLUS + self.expressions.operand(offset, Binding.PRODUCT)
            return self.assignment(f"{kind} *const {name}", start)
        count = max(literal_count(buffer), 1)
        start = f" = {self.zeroed}" if self.needs_zeroes(buffer) else ""
        unused = [] if buffer in self.read else self.line(f"(void){name};")
        # GCC 12 may vectorise for an alignment that it then fails to give the array.
        aligned = f"{self.alignas}(64) " if count > SMALL_ARRAY else ""
        return self.line(f"{aligned}{kind} {name}[{count}]{start};") + unused

    def _allocation(self, buffer: Buffer, name: str) -> str:
        count = self.expressions.sum(self.expressions.arranger.count(buffer.shape)).text
        memory = called(self.use("allocate"), count, f"sizeof *{name}")
        return self.typed_memory(memory, buffer.dtype)

    def _allocated(self, buffer: Buffer, position: int) -> Lines:
        name = self.names[buffer]
        noted = self.line(f"{self._heap_list}[{position}] = {name};") if self._heap_list else []
        return noted + self._fail_if(f"!{name}", str(OUT_OF_MEMORY))

    def _fail(self, code: str) -> Lines:
        if self._heap_list:
            freeing = called(self.use("free_all"), self._heap_list, str(len(self.heap)), code)
            return self.line(f"return {freeing};")
        return self.release(self.heap) + self.line(f"return {code};")

    def _fail_if(self, condition: str, code: str) -> Lines:
        self.indent += self.indent_width
        body = self._fail(code)
        self.indent -= self.indent_width
        return self._guarded(condition, body)

    def _guarded(self, condition: str, body: Lines) -> Lines:
        """An `if` with no `else`, on one line if all it does is to jump."""
        match body:
            case [only] if only.split()[0].rstrip(";") in ("return", "break", "continue", "goto"):
                if len(short := self.line(f"if ({condition}) {only.strip()}")) == 1:
                    return short
        return self.line(f"if {enclosed(condition)} {{") + body + self.line("}")

    def _if(self, statement: If, tail: Tail) -> Lines:
        chain, rest = self.branches(statement)
        if len(chain) == 1 and not rest:
            return self._guarded(self.text(statement.condition), self.body(statement.then, tail))
        lines: Lines = []
        for branch in chain:
            keyword = clauses("} else", "if") if lines else "if"
            lines += self.line(f"{keyword} {enclosed(self.text(branch.condition))} {{")
            lines += self.body(branch.then, tail)
        if otherwise := self.body(rest, tail):
            lines += self.line("} else {") + otherwise
        return lines + self.line("}")

    def _for(self, loop: For, tail: Tail) -> Lines:
        expressions, name = self.expressions, self.names[loop.var]
        self.has_vector_loops |= loop.schedule.simd
        outer = self._vector_loop
        self._vector_loop = loop if loop.schedule.simd else outer
        expressions.in_vector_loop = self._vector_loop is not None
        body = self.loop_body(loop, tail)
        self._vector_loop, expressions.in_vector_loop = outer, outer is not None
        test, bound, stride, sign = "<", loop.stop, loop.step, "+"
        if loop.descending:
            test, stride, sign = ">", sizes.neg(stride), "-"
        if sizes.terms(bound).get((), 0) == (-1 if loop.descending else 1) and (
            loop.descending or max(map(len, sizes.terms(bound))) == 1
        ):
            test, bound = test + "=", sizes.add(bound, 1 if loop.descending else -1)
        is_unit = stride == sizes.ONE
        step = sign * 2 + name if is_unit else assigned(name, self.stride(loop, stride), f"{sign}=")
        limit = expressions.operand(bound, Binding.SUM)
        first = assigned(f"{self.type_of(loop.var)} {name}", self.text(loop.start))
        going_on = name + before(f" {test} ", Joint.COMPARISON) + limit
        head = f"for {enclosed(after('; ', Joint.LIST).join((first, going_on, step)))} {{"
        directive = self.directive(loop, "for", [])
        pragma = self.pragma(directive) if directive else []
        return pragma + self.line(head) + body + self.line("}")

    def stride(self, loop: For, stride: Expr) -> str:
        return self.text(stride)

    def region(self, region: Region) -> Lines:
        head = self.pragma(self.region_directive(region.condition, []))
        if len(region.body) == 1 and isinstance(region.body[0], For | While):
            return head + self.body(region.body, Tail(), indent=False)
        return head + self.line("{") + self.body(region.body, Tail()) + self.line("}")

    def barrier(self) -> Lines:
        return self.pragma("barrier")

    def single(self, body: Body) -> Lines:
        return self.pragma("single") + self.line("{") + self.body(body, Tail()) + self.line("}")

    def address(self, buffer: Buffer) -> str:
        self.read.add(buffer)
        return self.names[buffer]

    def arguments(self, call: Call) -> list[str]:
        return [*map(self.address, call.buffers), *map(self.text, call.scalars)]

    def _call(self, call: Call, tail: Tail) -> Lines:
        results = [f"&{self.text(var)}".removeprefix("&*") for var in call.results]
        text = called(self.procedure_names[call.procedure], *self.arguments(call), *results)
        if not self.survey.can_fail(call.procedure):
            return self.line(text + ";")
        self._uses_status = True
        lines = self.assignment(self.status, text)
        return lines if tail.jump == "return" else lines + self._fail_if(self.status, self.status)

    def _library_call(self, call: LibraryCall) -> Lines:
        """Calls the routine's wrapper, which takes flags and numbers by value."""
        args = []
        for arg, parameter in zip(call.args, self.survey.routines[call.routine], strict=True):
            if isinstance(arg, str):
                args.append(f"'{arg[0]}'")
            elif isinstance(arg, Address):
                start = self.address(arg.start.buffer)
                offset = self.expressions.sum(self.expressions.arranger.offset(arg.start)).text
                name = self.names[arg.start.buffer]
                args.append(start if offset == "0" else "&" + indexed(name, offset))
            elif parameter.array:
                args.append(self.address_of_copy(arg))
            elif isinstance(arg, Cast) and arg.dtype.kind == arg.value.dtype.kind == "i":
                args.append(self.text(arg.value))  # the call converts it
            else:
                args.append(self.text(arg))
        return self.line(called(call.routine, *args) + ";")

    def has_reduction(self, combiner: str, dtype: DType) -> bool:
        if dtype.kind == "i" and combiner in ("add", "mul"):
            return False
        if dtype.kind == "f":  # some compilers start a maximum from the lowest finite number
            return combiner in ("add", "mul")
        return combiner != "mul" or dtype not in ("u2", "c8", "c16")

    def reduction_name(self, combiner: str, dtype: DType) -> str:
        name = super().reduction_name(combiner, dtype)
        return name.upper() if combiner in ("fmin", "fmax") else name

    def declare_reduction(self, name: str, directive: str) -> None:
        self.reductions[name] = directive

    def simd_in_team(self) -> str:
        self._reduces_in_team = True
        return "SIMD"

    def reduction_declarations(self) -> Iterator[str]:
        if self._reduces_in_team:
            # It may leave a thread's total in memory, and then takes the lanes for independent.
            yield "#ifdef __clang__"
            yield "#define SIMD  // with threads, Clang may reduce only the last lane"
            yield from ("#else", "#define SIMD simd", "#endif")
        for name, directive in self.reductions.items():
            if not name.isupper():
                yield from self.pragma(directive)
                continue
            yield "#if defined(__GNUC__) && !defined(__clang__) && !defined(__NVCOMPILER)"
            yield f"#define {name} {name[1:4].lower()}  // faster, and starts from an infinity"
            yield from ("#else", *self.pragma(directive), "#endif")

    def release(self, buffers: list[Buffer]) -> Lines:
        return [line for b in reversed(buffers) for line in self.line(f"free({self.names[b]});")]

    def early_return(self) -> Lines:
        is_long = self._heap_list and len(self.heap) > _FEW_BUFFERS
        return self._fail("0") if is_long and self.can_fail else super().early_return()

    def jump(self, jump: Jump) -> Lines:
        return self.line("return 0;" if jump == "return" and self.can_fail else f"{jump};")

    def goto(self, label: str) -> Lines:
        return self.line(f"goto {label};")

    def labelled(self, label: str, body: Lines) -> Lines:
        # The braces keep the jump from crossing a declaration, which C++ forbids.
        return self.line("{") + body + self.line("}") + self.line(f"{label}:;")


def _calls_maths(loop: For) -> bool:
    """Whether it has the real functions that stand for complex ones."""
    found = (part for statement in loop.body for part in parts(statement))
    return any(isinstance(part, Op) and part.name in ("sin", "hypot", "modulus") for part in found)
