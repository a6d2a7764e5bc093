"""Storing a returned value so that a caller in Python can rebuild it exactly."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ndport.translator import result_forms as forms
from ndport.translator.frontend.core.builder import Hole, Returned, Traced
from ndport.translator.frontend.core.forms import parts_of
from ndport.translator.frontend.core.problems import Problem, StartOver, unsupported
from ndport.translator.frontend.core.values import (
    AXES,
    Arena,
    Box,
    Dict,
    Instance,
    List,
    Record,
    Scalar,
    Value,
    View,
    describe,
    is_number,
)
from ndport.translator.frontend.evaluator.names import usable
from ndport.translator.frontend.evaluator.quirks import require_known_order
from ndport.translator.frontend.flow import no_axes
from ndport.translator.frontend.flow.cases import resolve
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.numpy.operands.strides import permuted, strides
from ndport.translator.frontend.objects.aliasing import OUTCOME
from ndport.translator.frontend.objects.lending import LENT, NEW
from ndport.translator.frontend.origins import can_trace, given_arrays
from ndport.translator.frontend.python.containers import generator_class
from ndport.translator.frontend.python.storage.item_layouts import Boxed, Layout
from ndport.translator.frontend.python.storage.item_types import avoid_guesses, tags_of
from ndport.translator.frontend.python.storage.stored_lists import (
    WITHOUT_AXES,
    array_list,
    is_array_list,
    is_packed_list,
    is_run_time_list,
    storage_of,
)
from ndport.translator.frontend.python.storage.subtrees import is_subtree
from ndport.translator.frontend.results import as_extent
from ndport.translator.frontend.returning_tables import OBJECTS, Tabulation, template_of
from ndport.translator.ir import sizes
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import FALSE, INT, Buffer, DType, Expr, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.ops import any_of, negate
from ndport.translator.signature import Argument, Extent

_SPARSE_ARRAYS = {
    **dict.fromkeys(("csr", "csc"), ("indices", "indptr")),
    "coo": ("row", "col"),
    "dia": ("offsets",),
}
_MEMORY = forms.Made("memory", ())


class Returning:
    """`store` is called once for each case in which the function ends."""

    def __init__(
        self,
        ev: State,
        scalars: dict[str, Var],
        buffers: Mapping[str, Buffer],
        add_output: Callable[[Argument], Buffer],
    ) -> None:
        self.ev, self.scalars, self.buffers, self.add_output = ev, scalars, buffers, add_output
        self.given = {buffer: name for name, buffer in buffers.items()}
        self.arguments: list[Argument] = []
        self.cases: list[forms.Form] = []
        self._capacity = Var(self._unused("ret_capacity"), INT)
        self._ends: list[tuple[Hole, int]] = []
        self._arrays: dict[View, forms.Form] = {}
        self._objects: dict[str, forms.Form] = {}
        self._shared: dict[Buffer, list[View]] = {}  # of which several views are returned
        self._containers: dict[int, tuple[Value, Value]] = {}  # each as it was and as it is now
        self._repeated: set[int] = set()  # the ids of those that are returned several times
        self._origins: list[forms.Form] = []
        self._arenas: set[Arena] = set()  # from which something is returned

    def store(self, result: Value) -> None:
        self._containers, self._repeated, self._arenas = {}, set(), set()
        result = self._resolved(result)
        views = dict.fromkeys(_views(result))
        buffers = [view.buffer for view in views]
        self._arrays, self._objects, self._origins = {}, {}, []
        shared = (buffer for buffer in buffers if buffers.count(buffer) > 1)
        self._shared = {buffer: [x for x in views if x.buffer is buffer] for buffer in shared}
        lists = list(_listed_arrays(result))
        caches = self.ev.session.caches.kept.values()
        for buffer in dict.fromkeys((*buffers, *lists)):
            # A list may hold one array twice.
            for other in {*self.given, *caches, *buffers, *lists} - ({buffer} - {*lists}):
                self.ev.emit(Returned(buffer, other, self.ev.place))
        if any(each in (*self.given, *buffers) or lists.count(each) > 1 for each in lists):
            self._trace_origins()
        stacks = self.ev.session.module_arrays & self.given.keys()
        if stacks and not stacks.isdisjoint(buffers) and can_trace(self.ev.options):
            self._trace_origins()
        form = self._form(result)
        if known := self._callers_own():
            form = forms.Made("last", (), (*known, form))
        if self._origins:
            given = map(forms.Given, given_arrays(self.ev.session.signature))
            both = (forms.Container("tuple", (), tuple(each)) for each in (given, self._origins))
            form = forms.Made("last", (), (forms.Made("origins", (), (_MEMORY, *both)), form))
        self.ev.emit(hole := Hole())
        self._ends.append((hole, len(self.cases)))
        self.cases.append(form)

    def finish(self) -> forms.Returns:
        ev, case = self.ev, None
        if len(set(map(repr, self.cases))) > 1:
            case = self._output("ret_case", INT, (1,))
            for hole, number in self._ends:
                with ev.scope(hole.body, ev.known):
                    ev.store(View.whole(case), [sizes.ZERO], sizes.size(number))
        return forms.Returns(
            tuple(self.cases if case else self.cases[:1]),
            case.name if case else None,
            self._capacity.name if self._capacity.name in self.scalars else None,
            tuple(each.name for each in self.arguments if each.is_pointer),
            tuple(ev.session.sources),
        )

    def _callers_own(self) -> list[forms.Form]:
        """Tells the caller which of its own containers each identity or row of an arena means."""
        ev = self.ev
        lent = (
            (label, getattr(x, "identity", None)) for label, (x, _) in ev.mutations.lent.items()
        )
        known = {label: List([x]) for label, x in lent if x in ev.identities.used}
        known |= {label: found for label, (_, found) in ev.mutations.records.items() if found}
        own: list[tuple[str, Arena | None, Value]] = [
            (label, None, identities) for label, identities in known.items()
        ]
        own += ((x, arena, rows) for x, (arena, rows) in ev.mutations.rows.items())
        shared = (x for x in ev.identities.globals if x in ev.identities.used)
        return [self._identified(self._global(x), x) for x in shared] + [
            forms.Made("own", (label,), (OBJECTS, self._arena(arena), self._new_form(numbers)))
            for label, arena, numbers in own
            if arena is None or arena in self._arenas
        ]

    def _global(self, identity: Value) -> forms.Made:
        return forms.Made("global", (self.ev.identities.globals[identity][0],))

    def _arena(self, arena: Arena | None) -> forms.Constant:
        return forms.Constant(arena and self.ev.plans.number_of(arena))

    def _table(self, columns: Sequence[Record], layout: Layout) -> forms.Table:
        tabulation = Tabulation(self.ev, self._form, self._traced)
        table = tabulation.table(columns, layout)
        self._arenas.update(tabulation.arenas)
        return table

    def _trace_origins(self) -> None:
        """For rows of an array that the caller also has, or that joins many of the caller's."""
        if not can_trace(self.ev.options):
            raise unsupported("returning a list of views, for this target,", "return copies")
        if not self.ev.session.traces_origins:
            self.ev.session.traces_origins = True
            raise StartOver

    def _resolved(self, value: Value) -> Value:
        """Asks for its cases before any output is made."""
        if is_subtree(value := resolve(self.ev, value)):
            return value
        if not (isinstance(value, List | Dict) or storage_of(value) or is_run_time_list(value)):
            return self._with_resolved_parts(value)
        if (key := id(storage_of(value) or value)) in self._containers:
            self._repeated.add(id(self._containers[key][1]))
        else:
            self._containers[key] = value, self._with_resolved_parts(value)
        return self._containers[key][1]

    def _with_resolved_parts(self, value: Value) -> Value:
        value = usable(self.ev, value)
        found = None if is_array_list(value) or is_packed_list(value) else parts_of(value)
        return found[2]([self._resolved(part) for part in found[1]]) if found else value

    def _form(self, value: Value) -> forms.Form:
        if isinstance(box := storage_of(value), Box):
            self._arenas.add(box.arena)
            parts = self._arena(box.arena), self._new_form(box.row), self._new_form(value)
            return forms.Made("boxed", (), (OBJECTS, *parts))
        if id(value) not in self._repeated:
            return self._new_form(value)
        number = f"container {[id(now) for _, now in self._containers.values()].index(id(value))}"
        if number not in self._objects:
            self._objects[number] = forms.Made("last", (), (self._new_form(value),), number)
        return self._objects[number]

    def _new_form(self, value: Value) -> forms.Form:
        if isinstance(value, View):
            if value not in self._arrays:
                self._arrays[value] = self._array(value)
            return self._arrays[value]
        if isinstance(value, Scalar):
            return self._number(value)
        if isinstance(value, List | Dict) and value.identity in self.ev.identities.globals:
            return self._global(value.identity)
        if value is None or is_number(value) or isinstance(value, str | np.dtype | type):
            return forms.Constant(value)
        if is_array_list(value) and {*value.values[3]} <= {"list", "tuple", WITHOUT_AXES}:
            rows, weak, _, nesting = value.values
            if tags := tags_of(self.ev, rows):
                kinds = self.ev.lists.mixed[rows.dtype]
                no_axes.require_numbers(self.ev, kinds, tags)
                types = tuple((kind.dtype, kind.weak) for kind in kinds)
                return forms.Listed(self._fresh(rows), weak, nesting, types, self._fresh(tags))
            if _holds_arrays(value):
                return forms.Listed(self._traced(rows), weak, nesting)
            if rows.dtype in self.ev.lists.mixed:
                self._need_types()
            return forms.Listed(self._fresh(rows), weak, nesting)
        if is_packed_list(value):
            return self._table(*value.values[:2])
        if is_subtree(box := value) or isinstance(box := getattr(value, "fields", None), Box):
            row = array_list(self.ev.tabulate([sizes.ONE], lambda _: box.row.expr), True)
            table = self._table([row], Boxed(box.arena))
            return replace(table, is_single=True)
        if isinstance(value, Record) and (made := self._made(value)):
            return made
        is_structured = getattr(value, "kind", None) == "structured"
        shared = self._shared.keys() - self.given
        if is_structured and any(x.buffer in shared for x in value.values[2]):
            raise unsupported("returning a structured array and a view of it", "return a .copy()")
        if (template := template_of(value)) and (found := parts_of(value)):
            made = replace(template, items=tuple(map(self._form, found[1])))
            if getattr(made, "how", None) == "collection":
                return replace(made, items=(OBJECTS, *made.items))
            own = value.fields if isinstance(value, Instance) else value
            return self._identified(made, getattr(own, "identity", None))
        if generator_class(value) and value.values[0].buffer in self.given:
            return forms.Given(self.given[value.values[0].buffer])
        rewrite = "return arrays and numbers, or tuples, lists and dicts of them"
        raise unsupported(f"returning {describe(value)}", rewrite)

    def _identified(self, form: forms.Form, identity: Value) -> forms.Form:
        if not (self.ev.carries_identities and identity in self.ev.identities.used):
            return form
        return forms.Made("identified", (), (OBJECTS, self._new_form(identity), form))

    def _made(self, record: Record) -> forms.Form | None:
        def each(values: Iterable[Value]) -> tuple[forms.Form, ...]:
            return tuple(map(self._form, values))

        if record.kind == "sparse":
            return self._sparse(dict(zip(record.names, record.values, strict=True)))
        if record.kind == LENT:
            return forms.Made("lent", record.values)
        if record.kind == OUTCOME:
            result, changes = record.values[0], dict(record.values[1])
            return forms.Made("outcome", tuple(changes), each([*changes.values(), result]))
        if not (record.cls and forms.LIVE in record.cls.members):
            return None
        name, (first, *others) = record.cls.name, record.values or (None,)
        if record.kind == NEW:
            if first not in self._objects:
                made = forms.Made("object", (name, *record.names[2:]), each(others[1:]), first)
                self._objects[first] = self._identified(made, others[0])
            return self._objects[first]
        return None if record.is_tuple else forms.Made("enum member", (name, first))

    def _sparse(self, fields: dict[str, Value]) -> forms.Made:
        layout, family = fields["format"], fields["_family"]
        if "numba" in self.ev.options.targets:
            raise unsupported("returning a sparse matrix, for this target,", "return its arrays")
        parts: tuple[Value, ...] = (original := fields["_original"],)
        if isinstance(original, Scalar) or original == 0:
            if layout not in _SPARSE_ARRAYS or fields["_hidden"] not in ("", "order"):
                raise unsupported("returning this sparse matrix", "convert it with .tocsr() first")
            parts += (*fields["shape"], fields["data"], *map(fields.get, _SPARSE_ARRAYS[layout]))
        return forms.Made("sparse", (f"{layout}_{family}",), tuple(map(self._form, parts)))

    def _number(self, number: Scalar) -> forms.Number:
        ev = self.ev
        is_guided = forms.GUIDE in ev.hopes.presets  # so that a hope costs nothing
        others: dict[tuple[DType, bool], Expr] = {}
        for kind, condition in number.other_types:
            if kind.is_guess:
                self._need_types()
            elif kind.is_array:
                no_axes.require_number(ev, condition)
            elif not (ev.hope if is_guided else ev.facts.prove)(negate(condition)):
                others[kind[:2]] = any_of(others.get(kind[:2], FALSE), condition)
        output = self._numbers("ret", [number.expr])
        flags = self._numbers("ret_type", list(others.values())) if others else None
        return forms.Number(output, number.weak, tuple(others), flags)

    def _need_types(self) -> None:
        for dtype in self.ev.lists.mixed:
            avoid_guesses(self.ev, dtype)
        raise unsupported(
            "returning items of a run-time list whose types are not known",
            "convert the items with float(...) or int(...) as they are stored",
        )

    def _traced(self, view: View) -> forms.Fresh | forms.Made:
        """For an output that holds arrays."""
        if not self.ev.session.traces_origins:
            return self._fresh(view)
        if view.quirk:
            raise unsupported(f"returning a {view.quirk} array that may be shared", "copy it")
        self._origins.append(origins := self._fresh(view, of_origins=True))
        return forms.Made("traced", (), (_MEMORY, self._fresh(view), origins))

    def _array(self, view: View) -> forms.Form:
        require_known_order(view)
        buffer, whole = view.buffer, replace(View.whole(view.buffer), quirk=view.quirk)
        base: forms.Given | forms.Fresh
        is_callers = buffer in self.given and buffer not in self.ev.session.module_arrays
        if self.ev.session.traces_origins and not is_callers:
            return forms.Made("whole", (), (self._traced(view),))
        if buffer in self.given:
            base = forms.Given(self.given[buffer])
        elif buffer not in self._shared:
            return self._fresh(view)
        else:
            whole = _front(self._shared[buffer]) if buffer.growable else whole
            known = self._arrays.get(whole)
            base = known if isinstance(known, forms.Fresh) else self._fresh(whole)
            self._arrays[whole] = base
        if view == whole:
            return base
        first = view.element([sizes.ZERO] * view.ndim).indices
        offset = sizes.mul(sizes.flat_index(buffer.shape, first), buffer.dtype.itemsize)
        offset = sizes.add(offset, view.dtype.itemsize * (view.part == "imag"))
        steps = (sizes.mul(stride, view.dtype.itemsize) for stride in strides(view))
        layout = self._numbers("ret_layout", [offset, *view.shape, *steps])
        dtype = view.dtype.newbyteorder() if view.quirk == "swapped" else view.dtype
        return forms.Window(base, layout, dtype, view.writeable)

    def _fresh(self, view: View, of_origins: bool = False) -> forms.Fresh:
        ev, order = self.ev, view.memory_order()
        view, axes = permuted(view, order), tuple(map(order.index, range(view.ndim)))
        hint, dtype = view.buffer.name or "ret", forms.ADDRESS if of_origins else view.dtype

        def fill(target: View) -> None:
            if of_origins:
                ev.emit(Traced(target.buffer, view.buffer, ev.place, views=(target, view)))
            else:
                ev.fill(target, view.read)

        if (shape := self._extents(view)) is not None:
            output = self._output(hint, dtype, shape)
            fill(replace(View.whole(output), shape=view.shape))
            return forms.Fresh(output.name, axes, None, view.quirk)
        if self._capacity.name not in self.scalars:
            self.scalars[self._capacity.name] = self._capacity
            self.arguments.append(Argument(self._capacity.name, INT, symbol=True))
        output = self._output(hint, dtype, (self._capacity.name,))
        lengths = self._numbers("ret_shape", view.shape)
        with ev.when(compare("le", view.size, self._capacity)):
            front = View(output, view.shape, (sizes.flat_index(view.shape, AXES[: view.ndim]),))
            fill(front)
        return forms.Fresh(output.name, axes, lengths, view.quirk)

    def _extents(self, view: View) -> tuple[Extent, ...] | None:
        """The shape in terms of the arguments, if they decide it.

        The code takes it for granted that no argument has a negative extent. So one is left bare
        only if it cannot be, or if it suits the guiding call of a caller that translates again for
        a call that it does not.
        """
        symbols = {var: name for name, var in self.scalars.items() if var.dtype == INT}
        can_translate = self.ev.options.hosted or forms.GUIDE in self.ev.hopes.presets
        on_entry = Facts()
        for length in (length for buffer in self.given for length in buffer.shape):
            on_entry = on_entry.assume(compare("ge", length, 0))
        shape: list[Extent] = []
        for size in map(self.ev.facts.simplify, view.shape):
            try:
                extent = as_extent(size, symbols)
            except Problem:
                return None
            lengths = [evaluate(size, values) for values in self.ev.hopes.presets.values()]
            is_safe = lengths and all(each is not None and each >= 0 for each in lengths)
            is_safe = is_safe if can_translate else lengths and on_entry.nonnegative(size)
            shape.append(extent if is_safe else ("max", extent, 0))
        return tuple(shape)

    def _numbers(self, hint: str, numbers: Sequence[Expr]) -> str:
        output = self._output(hint, numbers[0].dtype, (len(numbers),))
        for position, number in enumerate(numbers):
            self.ev.store(View.whole(output), [sizes.size(position)], number)
        return output.name

    def _output(self, hint: str, dtype: DType, shape: tuple[Extent, ...]) -> Buffer:
        self.arguments.append(Argument(self._unused(hint), dtype, shape, output=True))
        return self.add_output(self.arguments[-1])

    def _unused(self, hint: str) -> str:
        name, number = hint, 1
        taken = {*self.scalars, *self.buffers, "workspace", "workspace_size"}
        while name in taken:
            name = f"{hint}_{(number := number + 1)}"
        return name


def _views(value: Value) -> Iterator[View]:
    if isinstance(value, View):
        yield value
    elif not is_array_list(value) and (found := parts_of(value)):
        for part in found[1]:
            yield from _views(part)


def _front(views: Sequence[View]) -> View:
    """As much of their growable buffer as these views reach. It has no extent of its own."""
    ends = []
    for view in views:
        if (form := view.linear_form()) is None or view.quirk:
            raise unsupported("returning these views of an array that grows", "return a .copy()")
        pairs = zip(form[1:], view.shape, strict=True)
        spans = (sizes.mul(sizes.maximum(step, 0), sizes.sub(length, 1)) for step, length in pairs)
        ends.append(sizes.mul(sizes.add(form[0], 1, *spans), sizes.minimum(view.size, 1)))
    return View(views[0].buffer, (sizes.maximum(*ends),), AXES[:1])


def _holds_arrays(items: Record) -> bool:
    rows, _, _, nesting = items.values
    return bool(rows.ndim - 1 > len(nesting) or WITHOUT_AXES in nesting)


def _listed_arrays(value: Value) -> Iterator[Buffer]:
    """The memory of each list of run-time length whose items are arrays."""
    if is_array_list(value):
        yield from [value.values[0].buffer] * _holds_arrays(value)
    elif is_packed_list(value):
        yield from (pool.buffer for pool in value.values[1].pools)
    elif found := parts_of(value):
        for part in found[1]:
            yield from _listed_arrays(part)
