"""Watches a kernel's evaluation, and proposes the fixes that suit every evaluation of a node."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ndport.translator.frontend.core.values import External, Partial, Value
from ndport.translator.frontend.evaluator.observer import Observer
from ndport.translator.frontend.flow.state import State
from ndport.translator.syntax import nodes as py
from ndport.translator.vetting.fixes import statements, subscripts
from ndport.translator.vetting.fixes.calls import Call, fix_call
from ndport.translator.vetting.fixes.context import File, Fix

_TAKE_SHAPES = ("zeros", "empty", "ones", "full")


class Proposals(Observer):
    def __init__(self, file: File) -> None:
        self._file = file
        self.evaluated: set[py.Node] = set()
        self._fixes: dict[py.Node, set[Fix]] = defaultdict(set)
        self._parts: dict[py.Expr, tuple[Value, ...] | None] = {}  # of each subscript, last time
        self._stored: dict[py.Expr, Value] = {}

    def agreed(self) -> dict[py.Node, Fix]:
        return {
            node: next(iter(seen))
            for node, seen in self._fixes.items()
            if len(seen) == 1 and any(seen)
        }

    def runs(self, ev: State, node: py.Stmt) -> None:
        self.evaluated.add(node)
        if isinstance(node, py.For) and node in self._file.parents:
            names = ev.frame.names
            self._fixes[node].add(
                statements.counted_loop(self._file, node, lambda x: x in names and names[x].value)
            )

    def assigns(self, ev: State, target: py.Expr, value: Value) -> None:
        self._stored[target] = value

    def indexes(self, ev: State, node: py.Subscript, owner: Value, key: Value) -> None:
        if node not in self._file.parents:
            return
        parts = self._parts[node] = subscripts.basic_parts(node, owner, key)
        if parts is None:
            value = self._stored.get(node)
            fix = subscripts.masked_store(self._file, ev.facts, node, owner, key, value)
        elif inner := self._parts.get(node.value):
            fix = subscripts.unchained(node, parts, inner)
        else:
            fix = subscripts.with_every_axis(node, owner, parts)
        self._fixes[node].add(fix)

    def calls(
        self,
        ev: State,
        node: py.Call,
        function: Value,
        args: Sequence[Value],
        keywords: Mapping[str, Value],
    ) -> None:
        self.evaluated.add(node)
        if node not in self._file.parents:
            return
        call = self._call(node, function, args, keywords)
        self._fixes[node].add(fix_call(call) if call else ())
        if node.args and isinstance(shape := node.args[0], py.List):
            is_shape = call and call.name in _TAKE_SHAPES
            self._fixes[shape].add(statements.shape_as_tuple(shape) if is_shape else ())

    def _call(
        self, node: py.Call, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Call | None:
        """None unless the call names a function of NumPy directly, and writes out its arguments."""
        operands = node.args
        if any(isinstance(x, py.Starred) for x in operands) or not all(
            x.arg for x in node.keywords
        ):
            return None
        match function, node.func:
            case Partial(External(path), [array]), py.Attribute(owner, method):
                if path != f"ndarray.{method}":
                    return None
                return Call(self._file, node, method, (owner, *operands), (array, *args), keywords)
            case External(path), py.Name() | py.Attribute(py.Name()) if path.startswith("numpy."):
                name = path.removeprefix("numpy.")
            case type(), py.Attribute(py.Name()) if function is np.ndarray:
                name = "ndarray"
            case _:
                return None
        return Call(self._file, node, name, operands, args, keywords)
