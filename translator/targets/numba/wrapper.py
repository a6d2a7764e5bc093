"""The plain Python around one build's loops: it tests arguments, finds sizes and returns."""

from collections.abc import Mapping
from dataclasses import dataclass

from ndport.translator import result_forms as forms
from ndport.translator.ir import ops
from ndport.translator.ir.statements import Check, Program
from ndport.translator.signature import Extent, extent_text
from ndport.translator.targets.common.breaks import listed
from ndport.translator.targets.common.names import identifier, parameters
from ndport.translator.targets.numba import text
from ndport.translator.targets.numba.definition import UNKNOWN, Definition
from ndport.translator.targets.numba.expressions import type_name
from ndport.translator.targets.numba.procedures import ProcedurePrinter
from ndport.translator.targets.numba.results import ResultPrinter
from ndport.translator.targets.numba.text import Lines


@dataclass(frozen=True)
class Variant:
    """One build, at the loop stage."""

    program: Program
    sizes: Mapping[str, Extent]  # those that are no parameters, each from those before it
    returns: forms.Returns
    general: "Variant | None" = None  # for the calls that fail the tests on entry

    @property
    def kinds(self) -> dict[str, str]:
        """For each array or matrix that is passed, what the routine `_kind` says of it."""
        signature = self.program.signature
        dtypes = {each.name: each.dtype.name for each in signature.arguments if each.is_pointer}
        kinds = {name: dtypes[name] for name in signature.inputs if name in dtypes}
        for each in signature.sparse:
            layout = scipy_format(each.format)
            kinds[each.name] = f"{layout} {dtypes.get(each.buffers.get('data', ''))}"
        return kinds


def scipy_format(name: str) -> str:
    return "bsr" if name == "bcsr" else name


def axis_length(array: str, axis: int) -> Extent:
    """A leaf of the extents in `Variant.sizes`."""
    return f"{array}.shape[{axis}]"


class Wrapper:
    converts_arrays = False  # the routine `_array` returns the array to use

    def __init__(
        self, definition: Definition, variant: Variant, printer: ProcedurePrinter, general: str
    ) -> None:
        """`general` names the function of the variant's own general one, if it has any."""
        self._definition, self._sizes, self._printer = definition, variant.sizes, printer
        self._returns = variant.returns
        self._entry = printer.survey.program.entry
        self._general = general
        self._guards = [x for x in self._entry.body if general and isinstance(x, Check)]
        self._signature = signature = variant.program.signature
        self._fresh = printer.enter(self._entry).fresh
        self._names = {symbol.name: printer.names[symbol] for symbol in parameters(self._entry)}
        for name in definition.parameters:
            if name not in self._names:
                self._names[name] = self._fresh(identifier(name) or "unused")
        self.parameters = [self._names[name] for name in definition.parameters]
        buffers = {name for each in signature.sparse for name in each.buffers.values()}
        arrays = [each for each in signature.arguments if each.is_pointer]
        self._given = [each for each in arrays if each.name in (*signature.inputs, *buffers)]
        self._made = [each for each in arrays if each not in self._given]

    def opening(self) -> Lines:
        """Tests the arguments, and finds the sizes."""
        names = self._names
        lines = self._scalars() + self._matrices()
        for each in self._given:
            wanted = type_name(each.dtype), len(each.shape or ())
            lines += self._test("_array", each.name, *wanted, assigns=self.converts_arrays)
        lines += [f"{names[name]} = {self._extent(size)}" for name, size in self._sizes.items()]
        shapes = {each.name: each.shape for each in self._signature.sparse}
        for name, shape in (shapes | {each.name: each.shape or () for each in self._given}).items():
            lines += self._test("_shape", name, self._shape(shape))
        return lines

    def body(self) -> Lines:
        names, lines = self._names, self.opening()
        if self._guards:
            holds = ops.all_of(*(each.condition for each in self._guards))
            lines += text.statement("if ", self._printer.text(ops.negate(holds)), ":", 1)
            call = text.bracketed(f"return {self._general}(", listed(*self.parameters), ")", 2)
            lines += text.indented(call)
        # The loops may get a copy, and the caller must get its own array back.
        returned = dict(names)
        for each in self._given:
            if forms.Given(each.name) in forms.all_forms(self._returns):
                returned[each.name] = self._fresh(f"given_{names[each.name]}")
                lines.append(f"{returned[each.name]} = {names[each.name]}")
        results = ResultPrinter(returned, self._printer.expressions, self._fresh)
        return lines + self._calls() + results.statements(self._returns)

    def _test(self, routine: str, name: str, *more: object, assigns: bool = False) -> Lines:
        local = self._names[name]
        head = f"{local} = " * assigns + self._printer.support.use(routine)
        arguments = listed(text.string(name), local, *map(str, more))
        return text.bracketed(f"{head}(", arguments, ")", 1)

    def _scalars(self) -> Lines:
        signature, defaults = self._signature, self._definition.defaults
        scalars = {each.name: each for each in signature.arguments if not each.is_pointer}
        lines: Lines = []
        for name in self._definition.parameters:
            if name not in signature.inputs:
                lines += self._test("_fixed", name, text.verbatim(defaults[name]))
                continue
            if defaults.get(name) == UNKNOWN:
                lines += self._test("_given", name)
            if name in scalars:
                lines += self._test("_number", name, type_name(scalars[name].dtype), assigns=True)
            elif name in signature.constants:
                lines += self._test("_fixed", name, signature.constants[name])
        return lines

    def _matrices(self) -> Lines:
        arguments = {each.name: each for each in self._signature.arguments}
        lines: Lines = []
        for matrix in self._signature.sparse:
            lines += self._test("_matrix", matrix.name, text.string(scipy_format(matrix.format)))
            for role, name in matrix.buffers.items():
                lines.append(f"{self._names[name]} = {self._names[matrix.name]}.{role}")
                if role != "data" and not arguments[name].written:
                    dtype = type_name(arguments[name].dtype)
                    lines += self._test("_indices", name, dtype, assigns=True)
        return lines

    def _extent(self, extent: Extent) -> str:
        def local(part: Extent) -> Extent:
            if isinstance(part, tuple):
                return part[0], local(part[1]), local(part[2])
            if isinstance(part, int):
                return part
            name, dot, rest = part.partition(".")
            return self._names[name] + dot + rest if name in self._names else constants[name]

        constants = self._signature.constants
        return extent_text(local(extent))

    def _shape(self, shape: tuple[Extent, ...]) -> str:
        return text.tuple_of(list(map(self._extent, shape)))

    def _calls(self) -> Lines:
        depth = 1 + bool(self._given)
        lines = self._with_room(depth) if self._returns.capacity else self._one_call(depth)
        if not self._given:
            return lines
        names = [self._names[each.name] for each in self._given]
        written = [text.string(self._names[each.name]) for each in self._given if each.written]
        # A returned view must be a view of the caller's own array.
        gives_view = any(isinstance(form, forms.Window) for form in forms.all_forms(self._returns))
        arguments = [text.tuple_of(written), str(not (self._definition.sees_layout or gives_view))]
        arguments += [f"{name}={name}" for name in names]
        head = f"with {self._printer.support.use('_dense')}("
        *opening, last = text.bracketed(head, listed(*arguments), ") as (", 1)
        closing = text.bracketed(last, listed(*names) + "," * (len(names) == 1), "):", 1)
        return opening + closing + text.indented(lines)

    def _one_call(self, depth: int) -> Lines:
        lines: Lines = []
        for each in self._made:
            arguments = listed(self._shape(each.shape or ()), type_name(each.dtype))
            lines += text.bracketed(f"{self._names[each.name]} = np.zeros(", arguments, ")", depth)
        rest = tuple(each for each in self._entry.body if each not in self._guards)
        return lines + self._printer.statements(rest, depth)

    def _with_room(self, depth: int) -> Lines:
        names, needed = self._names, self._fresh("needed")
        capacity = names[self._returns.capacity or ""]
        fresh = (form for form in forms.all_forms(self._returns) if isinstance(form, forms.Fresh))
        counts = dict.fromkeys(f"{names[form.shape]}.prod()" for form in fresh if form.shape)
        guess = listed("1024", *(f"{names[each.name]}.size" for each in self._given))
        saved = {
            names[each.name]: self._fresh(f"old_{names[each.name]}")
            for each in self._given
            if each.written
        }
        attempt = [
            *self._one_call(depth + 1),
            *text.bracketed(f"{needed} = max([", listed(*counts), "])", depth + 1),
            f"if {needed} <= {capacity}:",
            "    break",
            f"{capacity} = {needed}",
            *(f"{name}[...] = {old}" for name, old in saved.items()),
        ]
        return [
            "# The data decides the size of a result. If the guess is too small, start again.",
            *text.bracketed(f"{capacity} = max([", guess, "])", depth),
            *(f"{old} = {name}.copy()" for name, old in saved.items()),
            "while True:",
            *text.indented(attempt),
        ]
