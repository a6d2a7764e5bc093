"""A call's arguments with their sizes replaced by fresh symbols, so that calls can share a body."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from ndport.translator.frontend.core.forms import parts_of
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.values import (
    External,
    Partial,
    Scalar,
    Value,
    View,
    class_of,
    expr_of,
    is_number,
    is_weak,
)
from ndport.translator.frontend.python.storage.stored_lists import is_array_list, storage_of
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import INT, Buffer, Expr, Var
from ndport.translator.ir.facts import Facts, compare

_EXTENTS = {1: ("size",), 2: ("rows", "columns")}
_SMALL_EXTENT = 4  # such an extent is worth a procedure of its own, as its loops unroll


class CannotOutline(Exception):
    pass


class Abstraction:
    """`key` is equal for two calls exactly when one procedure serves both."""

    def __init__(
        self, facts: Facts | None, is_recursive: bool, tags: Mapping[Buffer, Buffer]
    ) -> None:
        """With facts, calls share a procedure only if the same signs are proved for them."""
        self.facts, self.is_recursive = facts, is_recursive
        self.is_for_people = False  # floats stay parameters, and the helper may name its extents
        self.counts: set[str] = set()  # parameters whose integers stay parameters too
        self.extents: set[Var] = set()  # whose names give way to the helper's own
        self.key: list[Hashable] = []
        self.scalars: dict[Var, Expr] = {}  # each parameter's value in this call
        self.buffers: dict[Buffer, Buffer] = {}  # each buffer's parameter
        self._given_tags = tags  # see `item_types`
        self.tags: dict[Buffer, Buffer] = {}  # the same for the parameters
        self.containers: list[Value] = []  # the parameters' copies of the call's own
        self.assumes: list[Expr] = []
        self._symbols: dict[Expr, Var] = {}

    def value(self, value: Value, name: str) -> Value:
        if isinstance(value, View):
            return self._view(value, name)
        is_parameter = self.is_recursive or (self.is_for_people and type(value) is float)
        is_parameter |= name in self.counts and type(value) is int and 0 < value < 2**31
        if isinstance(value, Scalar) or (is_number(value) and is_parameter):
            self.key.append(is_weak(value))
            number = self._symbol(expr_of(value), name, share=False)
            others = value.other_types if isinstance(value, Scalar) else ()
            self.key += (kind for kind, _ in others)
            flags = ((kind, self._symbol(flag, f"{name}_type", False)) for kind, flag in others)
            return Scalar(number, is_weak(value), tuple(flags))
        if is_array_list(value) and not storage_of(value):
            items, *traits = value.values
            self.key += traits
            self.containers.append(replace(value, values=(self._view(items, name), *traits)))
            return self.containers[-1]
        if class_of(value) or storage_of(value):
            raise CannotOutline  # a procedure evaluates the modules anew, with other classes
        if found := parts_of(value):
            self.key.append(found[0])
            self.containers.append(found[2]([self.value(part, name) for part in found[1]]))
            return self.containers[-1]
        if isinstance(value, Function) and value.parent is None:
            self.key.append((value.node, value.cache, value.numba, *value.attributes.items()))
        elif isinstance(value, Function | Partial) or not _is_plain(value):
            raise CannotOutline
        else:
            self.key.append((type(value).__name__, repr(value)))
        return value

    def _symbol(self, value: Expr, name: str, share: bool = True, is_extent: bool = False) -> Var:
        is_new = value not in self._symbols or (
            not share and (self.is_recursive or (self.is_for_people and value.dtype != INT))
        )
        if is_new:
            symbol = Var(name, value.dtype)
            if self.is_for_people and is_extent:
                symbol.name = (value.name if isinstance(value, Var) else "") or name
                self.extents.add(symbol)
            self._symbols.setdefault(value, symbol)
            self.scalars[symbol] = value
            self._note_sign(symbol, value, is_extent)
        else:
            symbol = self._symbols[value]
        self.key.append((list(self.scalars).index(symbol), value.dtype))
        return symbol

    def _note_sign(self, symbol: Var, value: Expr, is_extent: bool) -> None:
        bound = 0 if is_extent else None
        if value.dtype == INT and self.facts:
            bound = next((n for n in (1, 0) if self.facts.at_most(n, value)), bound)
        self.key.append(bound)
        if bound is not None:
            self.assumes.append(compare("ge", symbol, bound))

    def _number(self, value: Expr, name: str, is_extent: bool) -> Expr:
        number = sizes.literal(value)
        if number is not None and abs(number) <= (1 if self.is_recursive else _SMALL_EXTENT):
            self.key.append(value)
            return value
        return self._symbol(value, name, is_extent=is_extent)

    def _view(self, view: View, name: str) -> View:
        form, buffer = view.linear_form(), view.buffer
        if form is None or buffer.growable:
            raise CannotOutline
        # Equal literals in different arrays are a coincidence, which would only split procedures.
        self._symbols = {v: s for v, s in self._symbols.items() if sizes.literal(v) is None}

        def extents(shape: tuple[Expr, ...]) -> tuple[Expr, ...]:
            self.key.append(len(shape))
            roles = _EXTENTS.get(len(shape)) or [f"n{n}" for n in range(len(shape))]
            pairs = zip(shape, roles, strict=True)
            return tuple(self._number(each, f"{name}_{role}", True) for each, role in pairs)

        if buffer not in self.buffers:
            self.buffers[buffer] = Buffer(name, buffer.dtype, extents(buffer.shape))
            if tags := self._given_tags.get(buffer):
                own = self.buffers[buffer]
                self.buffers[tags] = self.tags[own] = Buffer(f"{name}_types", tags.dtype, own.shape)
        self.key.append((list(self.buffers).index(buffer), buffer.dtype, view.part, view.writeable))
        self.key += view.quirk, buffer in self._given_tags
        shape = extents(view.shape)
        roles = ["start", *["step"] * view.ndim] * len(buffer.shape)
        numbers = [
            self._number(each, f"{name}_{role}", False)
            for each, role in zip(form, roles, strict=True)
        ]
        return view.with_linear_form(self.buffers[buffer], shape, numbers)


def _is_plain(value: Value) -> bool:
    plain = str | type | np.dtype | External
    return value is None or value is ... or is_number(value) or isinstance(value, plain)
