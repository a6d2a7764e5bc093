"""The procedures that a Fortran library is called by: Python's order, and assumed shapes."""

import re
from collections.abc import Iterable, Iterator

from ndport.translator.ir.expressions import INT, DType
from ndport.translator.signature import Argument, Extent
from ndport.translator.targets.common import layout
from ndport.translator.targets.common.breaks import assigned, called, clauses, enclosed, listed
from ndport.translator.targets.common.names import Namespace, Rules, identifier
from ndport.translator.targets.common.statements import Lines
from ndport.translator.targets.common.support import word_list
from ndport.translator.targets.fortran.procedures import wrap
from ndport.translator.targets.library.members import Member, measured_axis

_INDEX = "c_int64_t"
_BINDING = {"+": 1, "-": 1, "*": 2, "**": 3}
KIND_NAMES = ("c_bool", "c_float", "c_double", *(f"c_int{bits}_t" for bits in (8, 16, 32, 64)))
_USED = ("has_shape", "int", "logical", "max", "min", "modulo", "present", "shape", "size")


def kind_of(dtype: DType) -> str:
    if dtype.kind in "fc":
        return "c_float" if dtype.name in ("float32", "complex64") else "c_double"
    return "c_bool" if dtype.kind == "b" else f"c_int{8 * dtype.itemsize}_t"


def type_of(dtype: DType) -> str:
    name = {"b": "logical", "f": "real", "c": "complex"}.get(dtype.kind, "integer")
    return f"{name}({kind_of(dtype)})"


def declarations(entities: Iterable[tuple[str, str]]) -> Lines:
    """Neighbours of one type share a line, so that the arguments stay in order."""
    groups: list[tuple[str, list[str]]] = []
    for kind, entity in entities:
        if groups and groups[-1][0] == kind:
            groups[-1][1].append(entity)
        else:
            groups.append((kind, [entity]))
    return [line for kind, names in groups for line in wrap(f"{kind} :: {listed(*names)}", 4)]


def local_names(hints: Iterable[str], reserved: Iterable[str]) -> dict[str, str]:
    """A name for each hint, which is the hint itself where Fortran allows that."""
    rules = Rules(frozenset(name.lower() for name in reserved), frozenset(), str.lower)
    space = Namespace(rules, (), ())
    stems = {hint: re.sub("^ret_arr0?", "res", identifier(hint)) or "argument" for hint in hints}
    return {hint: space.fresh(stem, f"{stem}_") for hint, stem in stems.items()}


class PublicProcedure:
    """Checks a call's shapes, and passes it on to the kernel's entry points."""

    def __init__(self, member: Member, name: str, plain: str, trying: str, module: str) -> None:
        self.member, self.name, self.module = member, name, module
        self._plain, self._trying = plain, trying
        signature, made = member.signature, member.made
        numbers = [each for each in made if each.name in member.numbers]
        self.result = numbers[0] if len(numbers) == 1 else None
        # A matrix's buffers do not tell its shape, so that follows them.
        self._matrices = {list(each.buffers.values())[-1]: each for each in signature.sparse}
        self.dummies: list[Argument] = []
        for each in member.given:
            self.dummies.append(each)
            if matrix := self._matrices.get(each.name):
                self.dummies.append(Argument(f"{matrix.name} shape", INT, (2,)))
        self.dummies += [each for each in made if each is not self.result]
        self._integers = [x for x in member.given if not x.is_pointer and x.dtype == INT]
        self._short = f"{name[:51]}_int"
        self.names = (name, *[self._short] * bool(self._integers))
        self._boxed = [x for x in signature.arguments if x.is_pointer and not self.rank(x)]
        hints = [*(x.name for x in self.dummies), *member.arguments, " stat"]
        hints += [f"{each.name} box" for each in self._boxed]
        reserved = [*self.names, plain, trying, module, *_USED, *KIND_NAMES]
        self._local = local_names(hints, [*reserved, *word_list("fortran")])
        self._stat = self._local[" stat"]
        self._checks = list(self._shape_checks())

    @property
    def checks_shapes(self) -> bool:
        return bool(self._checks)

    def rank(self, argument: Argument) -> int:
        return 0 if argument.name in self.member.numbers else len(argument.shape or ())

    def generic(self) -> str:
        """Lets a caller write `10` where the kernel takes a 64-bit integer."""
        if not self._integers:
            return ""
        lines = wrap(f"module procedure {listed(*self.names)}", 4)
        return "\n".join([f"  interface {self.name}", *lines, "  end interface"])

    def texts(self) -> Iterator[str]:
        yield self._text(self.name, self._comment(), self._locals(), self._body())
        if self._integers:
            actuals = [
                called("int", name, _INDEX) if each in self._integers else name
                for each in self.dummies
                for name in [self._local[each.name]]
            ]
            call = called(self.name, *actuals, self._stat)
            result = self.result and self._local[self.result.name]
            body = wrap(assigned(result, call) if result else f"call {call}", 4)
            yield self._text(self._short, ["  !> The same, for default integers."], [], body)

    def _text(self, name: str, comment: Lines, more: list[tuple[str, str]], body: Lines) -> str:
        local, kind = self._local, "function" if self.result else "subroutine"
        head = f"{kind} {called(name, *(local[each.name] for each in self.dummies), self._stat)}"
        entities = [self._dummy(each, name != self.name) for each in self.dummies]
        entities.append(("integer, intent(out), optional", self._stat))
        if self.result:
            head = clauses(head, called("result", local[self.result.name]))
            entities.append((type_of(self.result.dtype), local[self.result.name]))
        lines = [*comment, *wrap(head, 2), *declarations(entities + more), "", *body]
        return "\n".join([*lines, f"  end {kind} {name}"])

    def _dummy(self, argument: Argument, default_integers: bool) -> tuple[str, str]:
        """Scalars go by value, so one variable may be both an argument and a result."""
        name, kind = self._local[argument.name], type_of(argument.dtype)
        if not argument.is_pointer:
            is_default = argument.dtype.kind == "b" or (default_integers and argument.dtype == INT)
            return f"{kind.partition('(')[0] if is_default else kind}, value", name
        is_result = argument in self.member.made
        intent = "out" if is_result else "in" if argument.is_const else "inout"
        if argument.name not in self.member.arguments:  # a matrix's shape
            return "integer, intent(in)", called(name, "2")
        rank = self.rank(argument)
        return f"{kind}, intent({intent})", called(name, *[":"] * rank) if rank else name

    def _comment(self) -> Lines:
        doc = self.member.lowered.program.entry.doc.strip().splitlines()
        shapes = [
            f"{self._local[each.name]} has shape ({', '.join(map(self._extent, shape[::-1]))})."
            for each in self.dummies
            if each.name in self.member.arguments and self.rank(each) and (shape := each.shape)
        ]
        return layout.comment([*doc, *[""] * bool(doc and shapes), *shapes], "!>", 2)

    def _locals(self) -> list[tuple[str, str]]:
        arguments, local = self.member.arguments, self._local
        sizes = [(type_of(arguments[name].dtype), local[name]) for name in self.member.sizes]
        return sizes + [(type_of(x.dtype), local[f"{x.name} box"] + "(1)") for x in self._boxed]

    def _body(self) -> Lines:
        local, member = self._local, self.member
        boxes = {each.name: local[f"{each.name} box"] for each in self._boxed}
        statements = [assigned(local[name], self._extent(x)) for name, x in member.sizes.items()]
        if self.result and self._checks:
            zero = ".false." if self.result.dtype.kind == "b" else "0"
            statements.append(assigned(local[self.result.name], zero))
        lines = [line for each in statements for line in wrap(each, 4)] + self._checks
        lines += [f"    {boxes[x.name]} = {local[x.name]}" for x in member.given if x.name in boxes]
        actuals = [
            called("logical", local[each.name], "c_bool")
            if each.dtype.kind == "b" and not each.is_pointer
            else boxes.get(each.name, local[each.name])
            for each in member.signature.arguments
        ]
        actuals.append(f"workspace_size=0_{_INDEX}")
        return [
            *lines,
            f"    if (present({self._stat})) then",
            *wrap(assigned(self._stat, called(self._trying, *actuals)), 6),
            "    else",
            *wrap(f"call {called(self._plain, *actuals)}", 6),
            "    end if",
            *(f"    {local[x.name]} = {boxes[x.name]}(1)" for x in self._boxed if not x.is_const),
        ]

    def _shape_checks(self) -> Iterator[str]:
        """An array needs none if each of its axes is what tells a size."""
        member, local = self.member, self._local
        wanted = {x.name: x.shape for x in self.dummies if x.name in member.arguments and x.shape}
        wanted |= {each.name: each.shape for each in member.signature.sparse}
        for name, shape in wanted.items():
            told = [member.sizes.get(x) if isinstance(x, str) else None for x in shape]
            axes = [measured_axis(x) if isinstance(x, str) else None for x in told]
            if name in member.numbers or axes == [(name, axis) for axis in range(len(shape))]:
                continue
            if name in member.arguments:
                label, shape = local[name], shape[::-1]
                actual = called("shape", label, _INDEX)
            else:
                label = local[f"{name} shape"]
                actual = called("int", label, _INDEX)
            extents = enclosed(f"integer({_INDEX}) :: {listed(*map(self._extent, shape))}", "[]")
            if all(isinstance(x, str) and member.sizes.get(x) for x in shape):
                extents = enclosed(listed(*map(self._extent, shape)), "[]")
            names = f'"{self.name}"', f'"{label}"'
            test = called("has_shape", *names, actual, extents, self._stat)
            yield from wrap(f"if (.not. {test}) return", 4)

    def _extent(self, extent: Extent, binding: int = 0, is_typed: bool = False) -> str:
        """`is_typed` asks for a 64-bit value even if it is a literal, as intrinsics do."""
        constants, arguments = self.member.signature.constants, self.member.arguments
        if isinstance(extent, str) and extent in constants and extent not in arguments:
            extent = constants[extent]
        if isinstance(extent, int):
            text = f"{extent}_{_INDEX}" if is_typed or abs(extent) >= 2**31 else str(extent)
            return f"({text})" if binding and extent < 0 else text
        if isinstance(extent, str):
            return self._leaf(extent)
        name, left, right = extent
        if name == "//":
            name, left = "/", ("-", left, ("%", left, right))  # exact, so it rounds neither way
        elif name not in _BINDING:
            parts = (self._extent(each, is_typed=True) for each in (left, right))
            return f"{'modulo' if name == '%' else name}({', '.join(parts)})"
        own = _BINDING.get(name, 2)
        sign = f" {name} " if own == 1 else name
        first = self._extent(left, own + (name == "**"), is_typed or name == "**")
        text = first + sign + self._extent(right, own + 1)
        return text if own >= binding else f"({text})"

    def _leaf(self, leaf: str) -> str:
        if not (measured := measured_axis(leaf)):
            is_wide = self.member.arguments[leaf].dtype == INT
            return self._local[leaf] if is_wide else f"int({self._local[leaf]}, {_INDEX})"
        name, axis = measured
        if name not in self.member.arguments:
            return f"int({self._local[f'{name} shape']}({axis + 1}), {_INDEX})"
        rank = self.rank(self.member.arguments[name])
        return f"size({self._local[name]}, {rank - axis}, {_INDEX})"
