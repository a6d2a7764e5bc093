"""Finds code that fits its declared shapes only because two sizes have the same value."""

from collections.abc import Collection, Mapping

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.values import Scalar, Value, View
from ndport.translator.frontend.evaluator.observer import Observer
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir.expressions import INT, Buffer, Expr, Op, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.traverse import variables
from ndport.translator.manifest.shapes import names_in, shape_text
from ndport.translator.syntax import nodes as py


class EqualSizes(Observer):
    """A condition that has no proof, and gets one from `N == M`, holds by that coincidence."""

    def __init__(self) -> None:
        self._findings: dict[frozenset[str], Diagnostic] = {}
        self._kernel: State | None = None  # a procedure has an evaluator and sizes of its own
        self._arguments: set[Buffer] = set()
        self._declared: set[str] = set()  # the sizes that a shape names
        self._twins: dict[Var, list[Var]] = {}

    @property
    def findings(self) -> list[Diagnostic]:
        return list(self._findings.values())

    def enters(self, ev: State, function: Function, arguments: Mapping[str, Value]) -> None:
        signature = ev.session.signature
        if function.node.name != signature.function or len(ev.inlining.active) > 1:
            return
        chosen = ev.session.options.presets or ev.hopes.presets
        presets = [values for name, values in ev.hopes.presets.items() if name in chosen]
        values = {
            var: [preset.get(var) for preset in presets]
            for var in sorted({var for preset in presets for var in preset}, key=lambda v: v.name)
            if var.dtype == INT
        }
        self._kernel = ev
        self._arguments = {one.buffer for one in arguments.values() if isinstance(one, View)}
        self._declared = {name for one in signature.arguments for name in names_in(one.shape or ())}
        self._twins = {
            var: same
            for var, own in values.items()
            # A stride of 1 or a padding of 0 is assumed anyway, and would prove too much.
            if any(value not in (0, 1, None) for value in own)
            and (same := [other for other in values if other is not var and values[other] == own])
        }

    def indexes(self, ev: State, node: py.Subscript, owner: Value, key: Value) -> None:
        """An index is not tested at run time, so nothing else says that it must fit."""
        if not isinstance(owner, View) or owner.buffer not in self._arguments:
            return
        parts = key if isinstance(key, tuple) else (key,)
        for part, extent in zip(parts, owner.shape, strict=False):
            if not isinstance(part, Scalar | slice | int):
                return  # the axes no longer line up with the parts
            if isinstance(part, Scalar) and part.dtype == INT:
                # The other size is not in the index, but in the bounds of its loop.
                self._examine(ev, compare("lt", part.expr, extent), variables(extent), self._twins)

    def relies_on(self, ev: State, condition: Expr) -> None:
        if not self._twins:
            return
        named = variables(condition)
        if isinstance(condition, Op) and condition.name == "eq":
            self._examine(ev, condition, named, named)
        elif len(named) == 2:  # as for `a[:M]`; longer ones bound windows and strides
            lengths = {extent for buffer in self._arguments for extent in buffer.shape}
            self._examine(ev, condition, [one for one in named if one in lengths], named)

    def _examine(
        self, ev: State, condition: Expr, sizes: Collection[Var], twins: Collection[Var]
    ) -> None:
        pairs = [
            (size, twin)
            for size, same in self._twins.items()
            if size in sizes and size.name in self._declared
            for twin in same
            if twin in twins and frozenset((size.name, twin.name)) not in self._findings
        ]
        if ev is not self._kernel or not pairs or ev.facts.prove(condition):
            return
        for size, twin in pairs:
            equal = compare("eq", size, twin)
            if ev.facts.decide(equal) is None and ev.facts.assume(equal).prove(condition):
                self._findings[frozenset((size.name, twin.name))] = _finding(ev, size, twin)
                return


def _finding(ev: State, size: Var, twin: Var) -> Diagnostic:
    first, second = sorted((size.name, twin.name))
    chosen = ev.session.options.presets
    where = f"preset {', '.join(chosen)}" if chosen else "every preset"
    text = f"this fits only because `{first}` and `{second}` are equal at {where}"
    shapes = [
        f"{argument.name}: {shape_text(argument.shape)}"
        for argument in ev.session.signature.arguments
        if argument.shape and {first, second}.intersection(names_in(argument.shape))
    ]
    listed = ", ".join(shapes[:6]) + ", ..." * (len(shapes) > 6)
    rewrite = (
        f"the manifest declares {listed}\n"
        "correct the shape that has the wrong size, or use one name for both sizes"
    )
    return Diagnostic(ev.place, "equal-sizes", text, rewrite, "warning", ev.calls)
