"""The part of a plan that makes outputs and builds the result: the `Output` and `Form` structs.

The shim builds the usual values itself, and for the others calls functions of `return_values.py`.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from ndport.runtime.python.calling.marshalling import return_values
from ndport.runtime.python.calling.marshalling.argument_layout import ArgumentLayout
from ndport.runtime.python.calling.plans.sizes import SizeSteps
from ndport.runtime.python.calling.plans.tables import NO_INDEX, NULL, Row, Tables
from ndport.translator import result_forms as forms
from ndport.translator.signature import Argument

_NUMBERS, _FRESH, _SIZED_BY_DATA = range(3)
_CONSTANT, _GIVEN, _OUTPUT, _NUMPY_NUMBER, _PYTHON_NUMBER, _VIEW, _READ_ONLY_VIEW = range(7)
_TUPLE, _LIST, _KEYED, _APPLY, _CASES, _FIRST_FLAGGED = range(7, 13)
_PYTHON_DTYPES = tuple(map(np.dtype, (bool, int, float, complex)))


class ResultRows:
    """The outputs and the form of the result, for one variant."""

    def __init__(
        self,
        tables: Tables,
        layout: ArgumentLayout,
        returns: forms.Returns,
        sizes: SizeSteps,
        tuple_types: return_values.TupleTypes,
    ) -> None:
        self._tables, self._layout, self._sizes = tables, layout, sizes
        self._tuple_types = tuple_types
        self._outputs = {each.name: index for index, each in enumerate(layout.outputs)}
        objects = forms.Fresh | forms.Window | forms.Given | forms.Made | forms.Table
        uses = Counter(each for each in forms.all_forms(returns) if isinstance(each, objects))
        self._fresh = {each.output: each for each in uses if isinstance(each, forms.Fresh)}
        self.memos = {form: n for n, form in enumerate(each for each in uses if uses[each] > 1)}
        self.outputs = list(map(self._output, layout.outputs))
        cases = list(map(self._form, returns.cases)) or [self._row(_CONSTANT)]  # it always raises
        self.result = self._row(_CASES, returns.case, items=cases) if returns.case else cases[0]

    def _output(self, output: Argument) -> Row:
        tables, fresh = self._tables, self._fresh.get(output.name)
        extents = tables.words(map(self._sizes.position, output.shape or ()))
        head = self._layout.cells[output.name], tables.object(output.dtype)
        if fresh is None:
            return _NUMBERS, *head, len(output.shape or ()), extents, NULL, NO_INDEX
        axes = NULL if list(fresh.axes) == sorted(fresh.axes) else tables.words(fresh.axes)
        kind, shape = (_SIZED_BY_DATA, self._outputs[fresh.shape]) if fresh.shape else (_FRESH, 0)
        return kind, *head, len(fresh.axes), extents, axes, shape

    def _form(self, form: forms.Form) -> Row:
        match form:
            case forms.Constant(value):
                return self._row(_CONSTANT, value=value)
            case forms.Number():
                return self._number(form)
            case forms.Listed(rows, _, nesting, types, forms.Fresh() as tags):
                rebuild = partial(return_values.tagged_list, types, ("list", *nesting))
                return self._apply(rebuild, rows, tags)
            case forms.Listed(rows, weak, nesting):
                return self._apply(partial(return_values.listed, weak, ("list", *nesting)), rows)
            case forms.Container("named tuple", keys, items):
                return self._apply(return_values.tuple_type(self._tuple_types, keys), *items)
            case forms.Container(kind, keys, items):
                container = {"tuple": _TUPLE, "list": _LIST, "dict": _KEYED}[kind]
                return self._row(container, value=keys, items=map(self._form, items))
        if isinstance(form, forms.Made | forms.Table):
            row = self._apply(return_values.builder(self._tuple_types, form), *form.items)
        else:
            row = self._array(form)
        how, index, value, _, *parts = row
        return how, index, value, self.memos.get(form, NO_INDEX), *parts

    def _array(self, form: forms.Given | forms.Fresh | forms.Window) -> Row:
        match form:
            case forms.Given(name):
                index = [each.name for each in self._layout.given].index(name)
                return _GIVEN, index, NULL, NO_INDEX, 0, NULL
            case forms.Window(base, numbers, dtype, writeable):
                kind = _VIEW if writeable else _READ_ONLY_VIEW
                return self._row(kind, numbers, dtype, [self._form(base)])
        plain = self._row(_OUTPUT, form.output)
        if not form.quirk:
            return plain
        return self._row(_APPLY, value=partial(return_values.with_quirk, form.quirk), items=[plain])

    def _number(self, form: forms.Number) -> Row:
        own = self._layout.outputs[self._outputs[form.output]].dtype

        def as_type(dtype: np.dtype[Any], weak: bool) -> Row:
            if dtype == own and (own in _PYTHON_DTYPES or not weak):
                return self._row(_PYTHON_NUMBER if weak else _NUMPY_NUMBER, form.output)
            convert = partial(return_values.as_type, (dtype, weak))
            return self._row(_APPLY, value=convert, items=[as_type(own, False)])

        types = [as_type(*each) for each in (*form.other_types, (own, form.weak))]
        return self._row(_FIRST_FLAGGED, form.flags, items=types) if form.flags else types[-1]

    def _apply(self, function: Callable[..., Any], *items: forms.Form) -> Row:
        return self._row(_APPLY, value=function, items=map(self._form, items))

    def _row(
        self, kind: int, output: str | None = None, value: Any = None, items: Iterable[Row] = ()
    ) -> Row:
        index = self._outputs[output] if output else NO_INDEX
        return kind, index, self._tables.object(value), NO_INDEX, *self._tables.counted(items)
