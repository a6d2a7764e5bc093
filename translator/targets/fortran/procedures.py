"""Procedures in Fortran. Axes are reversed and start at 0."""

from collections.abc import Iterable

import numpy as np

from ndport.translator.analyses.regions import Region
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import FALSE, TRUE, Buffer, DType, Expr, Load, Var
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
from ndport.translator.ir.traverse import variables, walk
from ndport.translator.options import Options
from ndport.translator.targets.common import layout
from ndport.translator.targets.common.arithmetic import Product, plus, unclamped
from ndport.translator.targets.common.breaks import (
    Joint,
    assigned,
    before,
    called,
    clauses,
    enclosed,
    listed,
    plain,
)
from ndport.translator.targets.common.names import Rules
from ndport.translator.targets.common.statements import (
    Jump,
    Lines,
    StatementPrinter,
    Tail,
    collapsed,
    literal_count,
)
from ndport.translator.targets.common.survey import OUT_OF_MEMORY, Survey, mentions
from ndport.translator.targets.fortran.expressions import FortranExpressions
from ndport.translator.targets.fortran.legalise import Declare

STATUS = np.dtype(np.int32)
MOST_LINES = 256  # of one statement
WIDEST = 132
_REDUCTIONS = {"add": "+", "mul": "*", "and": ".and.", "or": ".or.", "min": "min", "max": "max"}
_REDUCTIONS |= {"bitand": "iand", "bitor": "ior", "bitxor": "ieor"}
# Compilers make a larger local array static, unless the procedure is recursive.
_SURELY_ON_STACK = 4096


def wrap(text: str, indent: int) -> Lines:
    lines = layout.wrap(text, indent, tail=" &")
    return lines if len(lines) <= MOST_LINES else layout.pack(text, WIDEST)


class FortranPrinter(StatementPrinter):
    comment_marker = "!"
    indent_width = 2
    reduction_signs = _REDUCTIONS
    expressions: FortranExpressions

    def __init__(
        self, survey: Survey, options: Options, rules: Rules, expressions: FortranExpressions
    ) -> None:
        super().__init__(survey, options, rules, expressions)
        self.type_name = expressions.type_name

    def line(self, text: str) -> Lines:
        return wrap(text, self.indent)

    def _assignment(self, target: str, value: Expr) -> Lines:
        return self.line(assigned(target, self.text(value)))

    def sentinel(self, directive: str) -> Lines:
        return layout.wrap(f"!$omp {directive}", self.indent, tail=" &", head="!$omp&  ")

    def enter(self, procedure: Procedure) -> None:
        super().enter(procedure)
        self._locals: list[Var | Buffer] = []  # last first
        self._on_heap: set[Buffer] = set()
        allocs = (each for each in walk(procedure.body) if isinstance(each, Alloc))
        self._attempted = {each.buffer for each in allocs if each.status}
        self._reductions: dict[str, str] = {}
        self._inner_extents: dict[Buffer, tuple[Expr, ...]] = {}
        self._lay_out_slots(procedure)

    def _lay_out_slots(self, procedure: Procedure) -> None:
        """Decide how each slot is spelled: always as elements of its parent.

        A pointer would read better, but needs a `target` parent, which may then alias the others.
        If its slots agree on their inner extents, the parent is declared with those; else flat.
        """
        in_parent: dict[Buffer, list[Buffer]] = {}
        slots, flat = self.expressions.slots, self.expressions.flat
        for statement in walk(procedure.body):
            if isinstance(statement, Alloc) and isinstance(statement.placement, Slot):
                slots[statement.buffer] = statement.placement
                in_parent.setdefault(statement.placement.parent, []).append(statement.buffer)
        if not in_parent:
            return
        direct = {s for o in walk(procedure.body) if not isinstance(o, Alloc) for s in mentions(o)}
        for parent, buffers in in_parent.items():
            if len(buffers) == 1 and buffers[0].name:
                self.names[parent] = self.names[buffers[0]]
            inner, *others = {tuple(map(unclamped, buffer.shape[1:])) for buffer in buffers}
            if (
                inner
                and not others
                and parent not in direct
                and all(slots[b].offset == sizes.ZERO and b not in flat for b in buffers)
                and all(variables(extent) <= set(procedure.scalars) for extent in inner)
            ):
                self._inner_extents[parent] = inner
            else:
                flat.update(buffers)

    def bounds(self, buffer: Buffer) -> str:
        if buffer in self._inner_extents:
            return listed(*map(self._range, reversed(self._inner_extents[buffer])), "0:*")
        if buffer in self.expressions.flat or not buffer.shape:
            return f"0:{self._last(buffer)}"
        return listed(*map(self._range, reversed(buffer.shape)))

    def _range(self, extent: Expr) -> str:
        return f"0:{self.text(sizes.sub(unclamped(extent), 1))}"

    def _last(self, buffer: Buffer, start: Expr = sizes.ZERO) -> str:
        arranger = self.expressions.arranger
        end = plus(arranger.polynomial(start), arranger.count(buffer.shape))
        return self.expressions.sum(plus(end, [Product(-1)])).text

    def declarations(self, entities: Iterable[tuple[str, str]]) -> Lines:
        """Declares (type and attributes, entity) pairs, several of one type on a line."""
        groups: dict[str, dict[str, None]] = {}
        for kind, entity in entities:
            groups.setdefault(kind, {})[entity] = None
        return [
            line
            for kind, members in groups.items()
            for run in layout.fill(members, layout.WIDTH - self.indent - len(plain(kind)) - 4)
            for line in self.line(f"{kind} :: {run}")
        ]

    def scalar_dummies(self, procedure: Procedure) -> list[tuple[str, str]]:
        return [(f"{self.type_name(v.dtype)}, value", self.names[v]) for v in procedure.scalars]

    def array_dummy(self, buffer: Buffer, constant: bool) -> tuple[str, str]:
        kind = listed(self.type_name(buffer.dtype), "intent(in)" if constant else "intent(inout)")
        return kind, called(self.names[buffer], "0:*" if buffer.growable else self.bounds(buffer))

    def local_declarations(self) -> Lines:
        entities = []
        for symbol in reversed(self._locals):
            kind, name = self.type_name(symbol.dtype), self.names[symbol]
            if isinstance(symbol, Var):
                entities.append((kind, name))
            elif symbol in self._on_heap:
                rank = 1 if symbol in self.expressions.flat else max(len(symbol.shape), 1)
                entities.append((f"{kind}, allocatable", called(name, *[":"] * rank)))
            else:
                entities.append((kind, called(name, self.bounds(symbol))))
        reductions = [line for text in self._reductions.values() for line in self.sentinel(text)]
        return self.declarations(entities) + reductions

    def procedure(self, procedure: Procedure) -> Lines:
        self.enter(procedure)
        name = self.procedure_names[procedure.name]
        dummies = [self.names[s] for s in procedure.buffers + procedure.scalars + procedure.results]
        self.indent = self.indent_width
        zeroes = tuple(Assign(var, ops.const(0, var.dtype)) for var in procedure.results)
        body = self.body(zeroes + procedure.body, Tail(jump="return"))

        self.indent += self.indent_width
        entities = self.scalar_dummies(procedure)
        entities += [self.array_dummy(b, b not in self.survey.written) for b in procedure.buffers]
        for var in procedure.results:
            entities.append((f"{self.type_name(var.dtype)}, intent(out)", self.names[var]))
        if self.can_fail:
            dummies.append(self.status)
            entities.append((f"{self.type_name(STATUS)}, intent(out)", self.status))
            body = self.line(f"{self.status} = 0") + body
        declarations = self.declarations(entities) + self.local_declarations()
        self.indent -= self.indent_width

        prefix = "recursive " * self.is_recursive(procedure)
        return [
            *layout.comment(self.doc(procedure).splitlines(), "!", self.indent),
            *self.line(f"{prefix}subroutine {called(name, *dummies)}"),
            *declarations,
            *([""] if declarations and body else []),
            *body,
            *self.line(f"end subroutine {name}"),
        ]

    def is_recursive(self, procedure: Procedure) -> bool:
        return procedure.name in self.survey.recursive or any(
            isinstance(s, Buffer) and literal_count(s) * s.dtype.itemsize > _SURELY_ON_STACK
            for s in self._locals
            if s not in self._on_heap
        )

    def statement(self, statement: Statement, tail: Tail) -> Lines:
        match statement:
            case Let(var, value):
                self._locals.append(var)
                if isinstance(statement, Declare):
                    return []
                start = ops.const(0, var.dtype) if value is None else value
                return self._assignment(self.names[var], start)
            case Assign(var, value):
                self.read.add(var)
                return self._assignment(self.names[var], value)
            case Store(target, value):
                return self._assignment(self._target(target), value)
            case Alloc():
                return self._alloc(statement)
            case Resize(buffer, length, keeps=True):
                grow = self.expressions.support.use("reallocate", buffer.dtype)
                count = self.expressions.argument(length)
                lines = self.line(called(f"call {grow}", self.names[buffer], count, self.status))
                return lines + self._fail_if(f"{self.status} /= 0", OUT_OF_MEMORY)
            case Resize(buffer, length):
                name = self.names[buffer]
                self.indent += self.indent_width
                body = self.release([buffer]) + self._allocate(called(name, self._range(length)))
                self.indent -= self.indent_width
                size = called("size", name, f"kind={self.expressions.kind(length.dtype)}")
                is_short = size + before(" < ", Joint.COMPARISON) + self.text(length)
                return self._guarded(is_short, body)
            case For():
                return self._for(statement, tail)
            case While(condition):
                head = "do" if condition == TRUE else f"do while {enclosed(self.text(condition))}"
                return self.line(head) + self.loop_body(statement, tail) + self.line("end do")
            case If():
                return self._if(statement, tail)
            case Check(condition, failure):
                if condition == FALSE:
                    return self._fail(self.survey.code(failure))
                return self._fail_if(self.text(ops.opposite(condition)), self.survey.code(failure))
            case Call():
                return self._call(statement, tail)
            case LibraryCall():
                return self._library_call(statement)
        raise AssertionError(f"{type(statement).__name__} is not a target-stage statement")

    def _target(self, element: Load) -> str:
        self.read.add(element.buffer)
        return self.expressions.element(element)

    def _alloc(self, alloc: Alloc) -> Lines:
        buffer, name = alloc.buffer, self.names[alloc.buffer]
        if alloc.placement == "heap":
            self._locals.append(buffer)
            self._on_heap.add(buffer)
            array = called(name, self.bounds(buffer))
            if alloc.status:
                return self.line(called("allocate ", array, f"stat={self.names[alloc.status]}"))
            return self._allocate(array)
        if buffer not in self.read or isinstance(alloc.placement, Slot):
            return []
        self._locals.append(buffer)
        if not self.needs_zeroes(buffer):
            return []
        return self._assignment(name, ops.const(0, buffer.dtype))

    def _allocate(self, array: str) -> Lines:
        if not (self.survey.tests_memory and self.can_fail):
            return self.line(called("allocate ", array))
        lines = self.line(called("allocate ", array, f"stat={self.status}"))
        return lines + self._fail_if(f"{self.status} /= 0", OUT_OF_MEMORY)

    def _fail(self, code: int) -> Lines:
        return self.line(f"{self.status} = {code}") + self.line("return")

    def _fail_if(self, condition: str, code: int) -> Lines:
        self.indent += self.indent_width
        body = self._fail(code)
        self.indent -= self.indent_width
        return self._guarded(condition, body)

    def _guarded(self, condition: str, body: Lines) -> Lines:
        """An `if` with no `else`, on one line if it fits."""
        match body:
            case [only] if not only.lstrip().startswith(("!", "if (")):
                if len(short := self.line(f"if ({condition}) {only.strip()}")) == 1:
                    return short
        return self.line(f"if {enclosed(condition)} then") + body + self.line("end if")

    def _if(self, statement: If, tail: Tail) -> Lines:
        chain, rest = self.branches(statement)
        otherwise = self.body(rest, tail)
        if len(chain) == 1 and not otherwise:
            return self._guarded(self.text(statement.condition), self.body(statement.then, tail))
        parts = [self.line("end if"), self.line("else") + otherwise if otherwise else []]
        for branch in reversed(chain):
            keyword = "if" if branch is statement else clauses("else", "if")
            head = self.line(f"{keyword} {enclosed(self.text(branch.condition))} then")
            parts.append(head + self.body(branch.then, tail))
        return [line for part in reversed(parts) for line in part]

    def _for(self, loop: For, tail: Tail) -> Lines:
        declared, was_vector = len(self._locals), self.expressions.in_vector_loop
        self.expressions.in_vector_loop |= loop.schedule.simd
        body = self.loop_body(loop, tail)
        self.expressions.in_vector_loop = was_vector
        private: list[str] = []
        if loop.schedule.simd or loop.schedule.threaded is not None:
            shared_out = {self.names[outer.var] for outer in collapsed(loop)}
            inside = dict.fromkeys(self.names[s] for s in reversed(self._locals[declared:]))
            private = [name for name in inside if name not in shared_out]
        self._locals.append(loop.var)
        last = sizes.add(loop.stop, 1 if loop.descending else -1)
        bounds = [loop.start, last] + ([] if loop.step == sizes.ONE else [loop.step])
        head = self.line(assigned(f"do {self.names[loop.var]}", listed(*map(self.text, bounds))))
        directive = self.directive(loop, "do", private)
        return (self.sentinel(directive) if directive else []) + head + body + self.line("end do")

    def barrier(self) -> Lines:
        return self.sentinel("barrier")

    def region(self, region: Region) -> Lines:
        declared, lines = len(self._locals), self.body(region.body, Tail(), indent=False)
        private = dict.fromkeys(self.names[each] for each in reversed(self._locals[declared:]))
        head = self.sentinel(self.region_directive(region.condition, list(private)))
        return head + lines + self.sentinel("end parallel")

    def single(self, body: Body) -> Lines:
        lines = self.body(body, Tail(), indent=False)
        return self.sentinel("single") + lines + self.sentinel("end single")

    def _whole(self, buffer: Buffer) -> str:
        """A buffer as an actual argument."""
        self.read.add(buffer)
        slot = self.expressions.slots.get(buffer)
        if slot is None:
            return self.names[buffer]
        parent = self.names[slot.parent]
        if slot.offset == sizes.ZERO:
            return parent
        return called(parent, f"{self.text(slot.offset)}:{self._last(buffer, slot.offset)}")

    def arguments(self, call: Call) -> list[str]:
        return [*map(self._whole, call.buffers), *map(self.expressions.argument, call.scalars)]

    def _call(self, call: Call, tail: Tail) -> Lines:
        args = [*self.arguments(call), *map(self.text, call.results)]
        can_fail = self.survey.can_fail(call.procedure)
        args += [self.status] if can_fail else []
        lines = self.line("call " + called(self.procedure_names[call.procedure], *args))
        if can_fail and tail.jump != "return":
            lines += self.line(f"if ({self.status} /= 0) return")
        return lines

    def _library_call(self, call: LibraryCall) -> Lines:
        args = []
        for arg, parameter in zip(call.args, self.survey.routines[call.routine], strict=True):
            if isinstance(arg, str):
                args.append(f'"{arg}"')
            elif isinstance(arg, Address):
                args.append(self._address(arg.start))
            else:
                text = self.expressions.argument(arg)
                args.append(enclosed(text, "[]") if parameter.array else text)
        return self.line("call " + called(call.routine, *args))

    def _address(self, start: Load) -> str:
        # The whole array is in bounds even when it is empty.
        is_first = all(index == sizes.ZERO for index in start.indices)
        return self._whole(start.buffer) if is_first else self.text(start)

    def has_reduction(self, combiner: str, dtype: DType) -> bool:
        if combiner in ("add", "mul"):
            return dtype.kind in "fc"
        return not combiner.endswith(("min", "max")) or dtype.kind == "i"

    def reduction_name(self, combiner: str, dtype: DType) -> str:
        """flang keeps reductions and the functions that they call in one name space."""
        return f"omp_{super().reduction_name(combiner, dtype)}"

    def declare_reduction(self, name: str, directive: str) -> None:
        self._reductions[name] = directive

    def release(self, buffers: list[Buffer]) -> Lines:
        sure = (self.names[buffer] for buffer in buffers if buffer not in self._attempted)
        statements = [called("deallocate ", run) for run in layout.fill(sure, layout.WIDTH)]
        for name in (self.names[buffer] for buffer in buffers if buffer in self._attempted):
            statements.append(clauses(f"if (allocated({name}))", f"deallocate ({name})"))
        return [line for each in statements for line in self.line(each)]

    def jump(self, jump: Jump) -> Lines:
        return self.line({"break": "exit", "continue": "cycle", "return": "return"}[jump])

    def goto(self, label: str) -> Lines:
        return self.line(f"exit {label}")

    def labelled(self, label: str, body: Lines) -> Lines:
        return self.line(f"{label}: block") + body + self.line(f"end block {label}")
