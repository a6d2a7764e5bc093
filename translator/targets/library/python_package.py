"""The Python package of a library. It calls the compiled code with ctypes."""

from collections.abc import Iterator

from ndport.translator.signature import Extent, extent_text
from ndport.translator.targets.common import layout
from ndport.translator.targets.common.breaks import enclosed, listed, plain
from ndport.translator.targets.common.support import fill_template
from ndport.translator.targets.library.members import MARKER, Library, Member, measured_axis
from ndport.translator.targets.numba import text
from ndport.translator.targets.numba.definition import UNKNOWN
from ndport.translator.targets.numba.expressions import new_support
from ndport.translator.targets.numba.text import Lines
from ndport.translator.targets.numba.wrapper import scipy_format

# The tests of arguments that a Numba sibling makes too.
_TESTS = ("_number", "_array", "_shape", "_fixed", "_given", "_matrix", "_indices", "_dense")
_CALLS = "_calls"


def python_package(library: Library) -> dict[str, str]:
    support, members = new_support(), library.members
    for name in _TESTS:
        support.use(name)
    functions = [plain("\n".join(_Function(member).lines())) for member in members]
    names = [member.name for member in members]
    others = [member.signature.function for member in members]
    aliases = {
        other: name
        for name, other in zip(names, others, strict=True)
        if other not in names and others.count(other) == 1
    }
    errors = {
        f"{member.signature.base}_try": {
            code: (error["exception"], text.exact_string(f"{error['place']}: {error['text']}"))
            for code, error in member.binding["errors"].items()
        }
        for member in members
    }
    exported = text.bracketed("__all__ = [", listed(*map(text.exact_string, sorted(names))), "]", 0)
    package = fill_template(
        "library/package.py.j2",
        marker=MARKER,
        needs_numpy=any("np." in x for one in members for x in one.definition.defaults.values()),
        exported=exported,
        functions=functions,
        aliases=aliases,
    )
    calls = fill_template(
        "library/calls.py.j2", marker=MARKER, errors=errors, tests=support.texts.values()
    )
    folder = f"python/{library.name}"
    return {f"{folder}/__init__.py": package, f"{folder}/{_CALLS}.py": plain(calls)}


class _Function:
    """The function for one kernel. Its only global is `_calls`, which no kernel hides."""

    def __init__(self, member: Member) -> None:
        self._member, self._signature = member, member.signature

    def lines(self) -> Lines:
        member = self._member
        head = text.bracketed(f"def {member.name}(", text.verbatim(member.definition.text), "):", 0)
        body = [*self._arguments(), *self._shapes(), *self._call(), *self._return()]
        return head + text.indented(text.docstring(member.lowered.program.entry.doc) + body)

    def _test(self, routine: str, name: str, *more: object, assigns: bool = False) -> Lines:
        arguments = listed(text.exact_string(name), name, *map(str, more))
        return text.bracketed(f"{name} = " * assigns + f"{_CALLS}.{routine}(", arguments, ")", 1)

    def _arguments(self) -> Iterator[str]:
        member, signature = self._member, self._signature
        defaults = member.definition.defaults
        for name in member.definition.parameters:
            if name not in signature.inputs:
                yield from self._test("_fixed", name, text.verbatim(defaults[name]))
            elif defaults.get(name) == UNKNOWN:
                yield from self._test("_given", name)
            if name in signature.inputs and name in {*signature.constants} - {*member.arguments}:
                yield from self._test("_fixed", name, signature.constants[name])
        for matrix in signature.sparse:
            yield from self._test("_matrix", matrix.name, text.string(scipy_format(matrix.format)))
            for role, name in matrix.buffers.items():
                yield f"{name} = {matrix.name}.{role}"
                if role != "data" and not member.arguments[name].written:
                    dtype = text.string(member.arguments[name].dtype.name)
                    yield from self._test("_indices", name, dtype, assigns=True)
        for each in member.given:
            dtype = text.string(each.dtype.name)
            if each.shape is None:
                yield from self._test("_number", each.name, dtype, assigns=True)
            else:
                yield from self._test("_array", each.name, dtype, len(each.shape))

    def _shapes(self) -> Iterator[str]:
        member = self._member
        yield from (f"{name} = {self._extent(size)}" for name, size in member.sizes.items())
        shapes = {each.name: each.shape for each in self._signature.sparse}
        shapes |= {each.name: each.shape for each in member.given if each.shape}
        for name, shape in shapes.items():
            yield from self._test("_shape", name, self._shape(shape))
        for each in member.made:
            arguments = listed(self._shape(each.shape or ()), text.string(each.dtype.name))
            yield from text.bracketed(f"{each.name} = {_CALLS}.np.zeros(", arguments, ")", 1)

    def _call(self) -> Lines:
        member, arguments = self._member, self._signature.arguments
        arrays = (f"{text.exact_string(x.name)}: {x.name}" for x in arguments if x.is_pointer)
        scalars = [
            f"{_CALLS}.np.{each.dtype.name}({each.name})"
            if each.name in member.sizes
            else each.name
            for each in arguments
            if not each.is_pointer
        ]
        written = [text.exact_string(each.name) for each in member.given if each.written]
        parts = [
            f'"{self._signature.base}_try"',
            f"arrays={enclosed(listed(*arrays), '{}')}",
            f"scalars={enclosed(listed(*scalars), '[]')}",
            f"written={enclosed(listed(*written), '[]')}",
            f"any_strides={not member.definition.sees_layout}",
        ]
        lines = (line for part in parts for line in layout.wrap(part + ",", 4, width=96))
        return [f"{_CALLS}.run(", *lines, ")"]

    def _return(self) -> Lines:
        signature = self._signature
        endings = {"array": "", "scalar": ".flat[0]", "number": ".item()"}
        pairs = zip(signature.results, signature.result_kinds, strict=False)
        values = [name + endings[kind] if name else "None" for name, kind in pairs]
        if not values:
            return []
        if signature.result_container == "list":
            return text.statement("return ", enclosed(listed(*values), "[]"), "", 1)
        is_single = len(values) == 1 and signature.result_container == "tuple"
        return text.statement("return ", listed(*values) + "," * is_single, "", 1)

    def _shape(self, shape: tuple[Extent, ...]) -> str:
        return text.tuple_of(list(map(self._extent, shape)))

    def _extent(self, extent: Extent) -> str:
        member = self._member

        def local(part: Extent) -> Extent:
            if isinstance(part, tuple):
                name = f"{_CALLS}.builtins.{part[0]}" if part[0].isalpha() else part[0]
                return name, local(part[1]), local(part[2])
            if isinstance(part, int) or part in member.sizes or measured_axis(part):
                return part
            return (
                f"{part}.item()" if part in member.arguments else member.signature.constants[part]
            )

        return extent_text(local(extent))
