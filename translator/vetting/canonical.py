"""Canonical form: one shape for each name, every axis indexed, declare then fill, few words."""

from collections.abc import Mapping, Sequence

import numpy as np

from ndport.translator.diagnostics import Diagnostic, Place
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.liveness import bound_names, mentioned_names
from ndport.translator.frontend.core.values import (
    External,
    Partial,
    Scalar,
    Shape,
    Value,
    View,
    is_number,
)
from ndport.translator.frontend.evaluator.observer import Observer
from ndport.translator.frontend.flow.session import Session
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir.dump import show
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.traverse import loads, variables
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile
from ndport.translator.vetting import constructs, indexing, vocabulary
from ndport.translator.vetting.finding import DECLARE, ONE_SHAPE, VOCABULARY, Finding, brief


class CanonicalForm(Observer):
    def __init__(self) -> None:
        self._found: dict[tuple[Place, str], Diagnostic] = {}
        self._ends: dict[tuple[Place, str], int] = {}
        self._module_level: list[Finding] = []
        self._functions: dict[py.FunctionDef, SourceFile] = {}
        self._fills: set[py.Expr] = set()  # the whole right-hand sides of stores into arrays
        self._subscripts: set[py.Expr] = set()  # of arrays
        self._shapes: dict[tuple[int, str], tuple[Shape, int]] = {}  # the first, and its line
        self._definitions: dict[Var, Expr] = {}
        self._past: Session | None = None  # one that has gone on to its general version
        self.reshaped: set[Place] = set()  # targets that give their name a second shape

    @property
    def findings(self) -> list[Diagnostic]:
        self._add_module_level()
        return list(self._found.values())

    def _add_module_level(self) -> None:
        """Only the module's statements that the kernel uses count."""
        used = mentioned_names(*self._functions)
        for source in dict.fromkeys(self._functions.values()):
            for statement in source.tree.body:
                if isinstance(statement, py.Assign) and used.intersection(bound_names(statement)):
                    inside = set(py.walk(statement))
                    seen = [one for one in self._module_level if one.node in inside]
                    for finding in (*seen, *constructs.findings(statement)):
                        self._add(source, finding)

    def _add(self, source: SourceFile, finding: Finding, calls: tuple[Place, ...] = ()) -> None:
        place = source.place(finding.node)
        text = f"{finding.rule.title}: {finding.text}"
        diagnostic = Diagnostic(place, finding.rule.code, text, finding.rewrite, calls=calls)
        key = place, finding.rule.code
        # `a[i]` and `a[i][j]` start at one place, and the outer one has the whole rewrite.
        if key not in self._found or finding.node.span.end > self._ends[key]:
            self._found[key], self._ends[key] = diagnostic, finding.node.span.end

    def _report(self, ev: State, finding: Finding | None) -> None:
        if finding and ev.frame.is_module:
            self._module_level.append(finding)
        elif finding and ev.session is not self._past:
            self._add(ev.frame.source, finding, ev.calls)

    def enters(self, ev: State, function: Function, arguments: Mapping[str, Value]) -> None:
        node = function.node
        if node.name == ev.session.signature.function and not ev.hopes.presets:
            self._past = ev.session  # there, nothing is known of shapes
        if node not in self._functions:
            self._functions[node] = function.source
            self._fills.update(constructs.stored_values(node))
            for finding in constructs.findings(node):
                self._add(function.source, finding)
        for name, value in arguments.items():
            if (shape := _shape_of(value)) is not None:
                self._shapes[ev.frame.serial, name] = shape, node.line

    def defines(self, var: Var, value: Expr) -> None:
        self._definitions[var] = value

    def indexes(self, ev: State, node: py.Subscript, owner: Value, key: Value) -> None:
        if isinstance(owner, View):
            self._subscripts.add(node)
            self._report(ev, indexing.finding(node, owner, key, node.value in self._subscripts))

    def reads_attribute(self, ev: State, node: py.Attribute, owner: Value) -> None:
        if isinstance(owner, View):
            self._report(ev, vocabulary.array_attribute(node, node in self._fills))
        elif isinstance(owner, External) and owner.path == "numpy":
            self._report(ev, vocabulary.numpy_attribute(node))

    def calls(
        self,
        ev: State,
        node: py.Call,
        function: Value,
        args: Sequence[Value],
        keywords: Mapping[str, Value],
    ) -> None:
        while isinstance(function, Partial):
            function = function.function
        if isinstance(function, Function):
            if any(function.node is caller.node for caller, _ in ev.inlining.active):
                rewrite = "write a `while` loop, with a declared array as its stack"
                text = f"`{function.node.name}` calls itself"
                self._report(ev, Finding(node, VOCABULARY, text, rewrite))
            return
        if function is np.ndarray:
            function = External("numpy.ndarray")
        if isinstance(function, External) and function.path in vocabulary.DECLARATIONS:
            self._report(ev, self._declaration(ev, node, args, keywords))
        elif isinstance(function, External):
            self._report(ev, vocabulary.call(node, function.path, args, node in self._fills))

    def _declaration(
        self, ev: State, node: py.Call, args: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Finding | None:
        shape = args[0] if args else keywords.get("shape")
        extents = shape if isinstance(shape, tuple | list) else [shape]
        if not all(self._is_fixed(ev, one.expr) for one in extents if isinstance(one, Scalar)):
            text = f"the shape of `{brief(node)}` does not follow from the kernel's sizes"
            rewrite = "declare the largest shape once, `t = np.empty((N,), ...)`, and use `t[:n]`"
            return Finding(node, DECLARE, text, rewrite)
        if len(args) < 2 and "dtype" not in keywords:
            rewrite = f"write `{node.text[:-1]}, dtype=np.float64)`"
            return Finding(node, DECLARE, f"`{brief(node)}` does not say its dtype", rewrite)
        return None

    def assigns(self, ev: State, target: py.Expr, value: Value) -> None:
        match target:
            case py.Attribute(owner, "shape"):
                rewrite = _new_buffer("reshaped", "(...)", f"np.reshape({brief(owner)}, (...))")
                text = f"this gives `{brief(owner)}` another shape"
                self._report(ev, Finding(target, ONE_SHAPE, text, rewrite))
            case py.Name(name) if (shape := _shape_of(value)) is not None:
                self._report(ev, self._named_shape(ev, target, shape))
            case py.Name(name) if isinstance(value, tuple) and ev.known.loops:
                if any(isinstance(part, View) for part in value):
                    text = f"`{name}` holds other arrays on each trip of the loop"
                    rewrite = f"declare `{name}_0`, `{name}_1` before the loop, and fill them in it"
                    self._report(ev, Finding(target, ONE_SHAPE, text, rewrite))

    def _named_shape(self, ev: State, target: py.Name, shape: Shape) -> Finding | None:
        name, key = target.id, (ev.frame.serial, target.id)
        if not all(self._is_fixed(ev, extent) for extent in shape):
            text = f"the shape of `{name}` does not follow from the kernel's sizes"
            rewrite = (
                f"loop over the elements instead, or declare `{name}` once with its largest shape"
                f" and fill `{name}[:n]`"
            )
            return Finding(target, ONE_SHAPE, text, rewrite)
        if key not in self._shapes:
            self._shapes[key] = shape, target.line
            ev.undo.append(lambda: self._shapes.pop(key, None))
        first, line = self._shapes[key]
        if len(first) == len(shape) and all(map(ev.facts.equal, first, shape)):
            return None
        self.reshaped.add(ev.frame.source.place(target))
        text = f"`{name}` is {_described(first)} on line {line}, and {_described(shape)} here"
        rewrite = f"use a new name for the number, such as `{name}_value`"
        if shape:
            rewrite = _new_buffer(f"{name}_2", _shape_text(shape), "...")
        return Finding(target, ONE_SHAPE, text, rewrite)

    def _is_fixed(self, ev: State, size: Expr) -> bool:
        """Whether it is a function of the scalar arguments alone."""
        pending, seen = [size], set[Var]()
        while pending:
            value = pending.pop()
            if any(loads(value)):
                return False
            for var in variables(value) - seen:
                seen.add(var)
                if var in self._definitions:
                    pending.append(self._definitions[var])
                elif var.mutable or ev.varies(var):
                    return False
        return True


def _shape_of(value: Value) -> Shape | None:
    if isinstance(value, View):
        return value.shape
    return () if is_number(value) else None


def _shape_text(shape: Shape) -> str:
    return f"({', '.join(map(show, shape))}{',' * (len(shape) == 1)})"


def _described(shape: Shape) -> str:
    return f"an array of shape {_shape_text(shape)}" if shape else "a number"


def _new_buffer(name: str, shape: str, value: str) -> str:
    return (
        "give the new shape an array of its own:\n"
        f"{name} = np.empty({shape}, dtype=...)\n{name}[:] = {value}"
    )
