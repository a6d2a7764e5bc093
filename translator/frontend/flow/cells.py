"""The variables and buffers that carry a value of some form across a join."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ndport.translator.diagnostics import Place
from ndport.translator.frontend.core.builder import Builder, Link
from ndport.translator.frontend.core.forms import (
    Fixed,
    Form,
    Group,
    Number,
    Owned,
    Window,
    parts_of,
)
from ndport.translator.frontend.core.values import (
    AXES,
    Dict,
    List,
    NumberType,
    Scalar,
    Shape,
    Value,
    View,
    condition_for,
    expr_of,
    python_int,
    size_of,
    types_of,
)
from ndport.translator.frontend.numpy.operands.strides import keeps_strides
from ndport.translator.frontend.python.storage import item_types
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import BOOL, Buffer, Expr, Var
from ndport.translator.ir.facts import compare


@dataclass
class Cell:
    form: Form
    parts: list[Cell] = field(default_factory=list)
    var: Var | None = None
    buffer: Buffer | None = None
    flags: dict[NumberType, Var] = field(default_factory=dict)  # whether it has another type
    tags: Cell | None = None

    @classmethod
    def declare(cls, b: Builder, form: Form, name: str, home: Var | None = None) -> Cell:
        match form:
            case Number():
                if home is None or home.dtype != form.dtype:
                    home = Var(name, form.dtype, mutable=True, least=form.at_least)
                    b.body.append(ir.Let(home, None))
                elif home.least is not None:
                    home.least = None if form.at_least is None else min(home.least, form.at_least)
                cell = cls(form, var=home)
                # Joins that share a variable share its flags, which keeps a sum's loop simple.
                shared = b.type_flags.setdefault(home, cell.flags)
                for kind in form.other_types:
                    if (flag := shared.get(kind)) is None:
                        role = "python" if kind.weak else kind.dtype.name
                        flag = Var(f"{name or 'result'}_is_{role}", BOOL, mutable=True)
                        b.body.append(ir.Let(flag, None))
                    cell.flags[kind] = flag
                return cell
            case Group():
                return cls(form, [cls.declare(b, part, name) for part in form.parts])
            case Window():
                roles = ["extent"] * form.rank + ["start", *["step"] * form.rank] * len(
                    form.numbers
                )
                pairs = zip(form.numbers, roles, strict=False)
                return cls(form, [cls.declare(b, part, f"{name}_{role}") for part, role in pairs])
            case Owned():
                extents = [cls.declare(b, extent, f"{name}_extent") for extent in form.extents]
                fixed = [size_of(each.value) for each in form.extents if isinstance(each, Fixed)]
                if len(fixed) == len(extents):
                    shape = tuple(_on_any_path(b, fixed[axis]) for axis in form.order)
                    buffer = Buffer(name, form.dtype, shape)
                else:
                    buffer = Buffer(name, form.dtype, (sizes.ZERO,), growable=True)
                b.body.append(ir.Alloc(buffer))
                cell = cls(form, extents, buffer=buffer)
                if form.is_tagged:
                    tags = Owned(item_types.TAG, form.extents, form.order)
                    cell.tags = cls.declare(b, tags, f"{name}_types")
                    assert cell.tags.buffer
                    b.lists.tags[buffer] = cell.tags.buffer
                return cell
        return cls(form)

    def store(self, b: Builder, value: Value, copies: list[tuple[Cell, View]]) -> None:
        """Assign the numbers now; arrays join `copies`, since they may read each other."""
        parts: list[Value] = []
        match self.form:
            case Number(dtype) if self.var:
                is_big = type(value) is int and value >= 2**63
                expr = ops.const(value, dtype) if is_big else ops.cast(expr_of(value), dtype)
                b.emit(ir.Assign(self.var, expr))
                self.store_type(b, value)
            case Group(has_identity=has_identity) if found := parts_of(value):
                parts = [*found[1], b.identity_of(value)] if has_identity else list(found[1])
                if isinstance(value, List | Dict):
                    value.region = value.serial = 0  # the copy would miss a change
            case Window():
                parts = [python_int(number) for number in value.shape + value.linear_form()]
            case Owned() if self.buffer:
                parts = [python_int(extent) for extent in value.shape]
                copies.append((self, value))
                b.identities.sources[self.buffer].add(value.buffer)
                if self.tags:
                    self.tags.store(b, item_types.tags_of(b, value), copies)
        for cell, part in zip(self.parts, parts, strict=True):
            cell.store(b, part, copies)

    def store_type(self, b: Builder, number: Value) -> None:
        for kind, flag in self.flags.items():
            b.emit(ir.Assign(flag, condition_for(kind, types_of(number))))

    def load(self, b: Builder) -> Value:
        parts = [cell.load(b) for cell in self.parts]
        match self.form:
            case Fixed(value):
                return value
            case Number(_, weak, at_least) if self.var:
                snapshot = Var(self.var.name, self.var.dtype)
                b.body.append(ir.Let(snapshot, self.var))
                if at_least is not None:
                    b.assume(compare("ge", snapshot, at_least))
                types = {kind: Var(flag.name, BOOL) for kind, flag in self.flags.items()}
                b.body.extend(ir.Let(types[kind], flag) for kind, flag in self.flags.items())
                return Scalar(snapshot, weak, tuple(types.items()))
            case Group():
                b.note_copy(group := self.form.rebuild(parts))
                return group
            case Window(buffer, rank, _, example):
                numbers = tuple(map(size_of, parts))
                for extent in numbers[:rank]:
                    b.assume(compare("ge", extent, 0))
                return example.with_linear_form(buffer, numbers[:rank], numbers[rank:])
        return self.view(tuple(map(size_of, parts)))

    def view(self, shape: Shape) -> View:
        assert self.buffer and isinstance(self.form, Owned)
        indices = tuple(AXES[axis] for axis in self.form.order)
        if self.buffer.growable:
            offset = sizes.flat_index([shape[axis] for axis in self.form.order], indices)
            return View(self.buffer, shape, (offset,), quirk=self.form.quirk)
        extents = (size_of(each.value) for each in self.form.extents if isinstance(each, Fixed))
        return View(self.buffer, tuple(extents), indices, quirk=self.form.quirk)


def _on_any_path(b: Builder, extent: Expr) -> Expr:
    """An extent may be negative on the paths that lack the array, and an `Alloc`'s must not be."""
    return extent if b.facts.nonnegative(extent) else sizes.maximum(extent, 0)


def copy_all(b: Builder, copies: list[tuple[Cell, View]], site: Place) -> None:
    """Copy arrays into their cells as if all at once."""

    def holds(cell: Cell, view: View) -> bool:
        return replace(view, writeable=True) == cell.view(view.shape)

    # A growable buffer that keeps its layout keeps its elements, whatever its new length.
    pending = [(cell, view) for cell, view in copies if not holds(cell, view)]
    while pending:
        sources = {view.buffer for _, view in pending}
        ready = next((n for n, (cell, _) in enumerate(pending) if cell.buffer not in sources), None)
        if ready is None:
            written = {cell.buffer for cell, _ in pending}
            at = next(n for n, (_, view) in enumerate(pending) if view.buffer in written)
            cell, view = pending[at]
            spare = b.copy(view)
            b.emit(Link(spare.buffer, view.buffer, site, keeps_strides(view), (spare, view)))
            pending[at] = cell, spare
            continue
        cell, view = pending.pop(ready)
        target = cell.view(view.shape)
        b.emit(Link(target.buffer, None, site))
        if target.buffer.growable:
            b.emit(ir.Resize(target.buffer, view.size))
        b.fill(target, view.read)
        b.emit(Link(target.buffer, view.buffer, site, keeps_strides(view), (target, view)))
