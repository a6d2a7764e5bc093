"""What the kernel returns, as an expression in the outputs that its loops have filled."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ndport.translator import result_forms as forms
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import COMPLEX, FLOAT, DType
from ndport.translator.targets.common.breaks import called, enclosed, indexed, listed
from ndport.translator.targets.numba import text
from ndport.translator.targets.numba.expressions import NumbaExpressions, type_name
from ndport.translator.targets.numba.text import Lines

_IDENTITIES = ("objects", "identified", "boxed")


def can_print(form: forms.Form) -> bool:
    if isinstance(form, forms.Made):
        return form.how in _IDENTITIES or (form.how == "last" and bool(form.number))
    return not isinstance(form, forms.Table)


class ResultPrinter:
    """Prints the `return` statements of the wrapper."""

    def __init__(
        self, names: Mapping[str, str], expressions: NumbaExpressions, fresh: Callable[[str], str]
    ) -> None:
        self._names, self._expressions, self._use = names, expressions, expressions.support.use
        self._fresh, self._objects = fresh, ""

    def statements(self, returns: forms.Returns) -> Lines:
        if returns.cases in ((), (forms.Constant(None),)):
            return []
        lines: Lines = []
        if any(isinstance(form, forms.Made) for form in forms.all_forms(returns)):
            self._objects = self._fresh("objects")
            lines.append(f"{self._objects} = {{}}")
        for number, form in enumerate(returns.cases[:-1]):
            lines.append(f"if {self._names[returns.case or '']}[0] == {number}:")
            lines += text.indented(text.statement("return ", self._value(form), "", 2))
        return lines + text.statement("return ", self._value(returns.cases[-1]), "", 1)

    def _value(self, form: forms.Form) -> str:
        names = self._names
        match form:
            case forms.Constant(value):
                return self._constant(value)
            case forms.Number(output, weak, others, str(flags)):
                number, flagged = f"{names[output]}[0]", f"{names[flags]}.argmax()"
                own = f"{number}.item()" if weak else number
                return (
                    f"({self._typed(number, others, flagged)} if {names[flags]}.any() else {own})"
                )
            case forms.Number(output, weak):
                return names[output] + (".item()" if weak else ".flat[0]")
            case forms.Given(name):
                return names[name]
            case forms.Fresh(output, axes, shape, quirk):
                array = names[output]
                if shape:
                    array += f"[: {names[shape]}.prod()].reshape({names[shape]}).copy()"
                array += "" if list(axes) == sorted(axes) else f".transpose{axes}"
                return array + ".view(np.matrix)" * (quirk == "matrix")
            case forms.Window(base, layout, dtype, writeable):
                arguments = self._value(base), type_name(dtype), names[layout], str(writeable)
                return called(self._use("_view"), *arguments)
            case forms.Listed(rows, types=types, tags=forms.Fresh() as tags):
                tagged = called("zip", self._value(rows), self._value(tags))
                return enclosed(
                    f"{self._typed('item', types, 'tag')} for item, tag in {tagged}", "[]"
                )
            case forms.Listed(rows, weak, nesting):
                kinds = text.tuple_of(list(map(text.string, ("list", *nesting))))
                return called(self._use("_listed"), self._value(rows), str(weak), kinds)
            case forms.Made(_, _, (*known_by, copy), number):
                parts = [text.string(number)] if number else list(map(self._value, known_by[1:]))
                identity = text.tuple_of(parts) if len(parts) > 1 else parts[0]
                return called(self._use("_one"), self._objects, identity, self._value(copy))
        assert isinstance(form, forms.Container), "only `jit` lends objects"
        values = list(map(self._value, form.items))
        if form.kind == "tuple":
            return text.tuple_of(values)
        if form.kind == "list":
            return enclosed(listed(*values), "[]")
        pairs = zip(map(self._constant, form.keys), values, strict=True)
        mapping = enclosed(listed(*(f"{key}: {value}" for key, value in pairs)), "{}")
        return mapping if form.kind == "dict" else called(self._use("_record"), mapping)

    def _typed(self, number: str, types: Iterable[tuple[DType, bool]], position: str) -> str:
        """The number as that one of the types which the run chose."""
        classes = (type(x.type(0).item()) if weak else x.type for x, weak in types)
        options = text.tuple_of(list(map(self._constant, classes)))
        return called(self._use("_as_type"), number, indexed(options, position))

    def _constant(self, value: Any) -> str:
        match value:
            case str():
                return text.exact_string(value)
            case tuple():
                return text.tuple_of(list(map(self._constant, value)))
            case np.generic():
                return f"{type_name(value.dtype)}({self._constant(value.item())})"
            case float() | complex():
                dtype = FLOAT if isinstance(value, float) else COMPLEX
                return self._expressions.text(ops.const(value, dtype))
            case np.dtype():
                return f"np.dtype({type_name(value)})"
            case type():
                return f"np.{value.__name__}" if issubclass(value, np.generic) else value.__name__
        return text.verbatim(repr(value))
