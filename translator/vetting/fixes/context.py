"""What a fix needs to know about the file that it changes."""

from collections import Counter
from functools import cached_property
from itertools import count
from typing import TypeAlias, TypeGuard

from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.values import Value, View
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.edits import Edit

Fix: TypeAlias = tuple[Edit, ...]  # empty if there is none


class File:
    def __init__(self, tree: py.Module) -> None:
        self.tree = tree
        nodes = list(py.walk(tree))
        self.parents = {child: node for node in nodes for child in py.children(node)}
        self._bindings = Counter(
            name for node in nodes if not py.children(node) for name in bound_names(node)
        )
        self._bindings.update(x.name for x in nodes if isinstance(x, py.Parameter | py.FunctionDef))
        self._names = {node.id for node in nodes if isinstance(node, py.Name)} | {*self._bindings}

    @cached_property
    def numpy(self) -> str | None:
        """The name that means NumPy everywhere in the file."""
        imports = (node for node in self.tree.body if isinstance(node, py.Import))
        names = (x.asname or x.name for node in imports for x in node.names if x.name == "numpy")
        return next((name for name in names if self._bindings[name] == 1), None)

    def is_builtin(self, name: str) -> bool:
        return name not in self._bindings

    def fresh(self, stem: str, skip: int = 0) -> str:
        """A name that the file does not use: `stem`, else `stem_2`, `stem_3` and so on."""
        names = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
        unused = (name for name in names if name not in self._names)
        return next(name for at, name in enumerate(unused) if at == skip)

    def function_of(self, node: py.Node) -> py.FunctionDef | py.Lambda | None:
        """The innermost one around the node."""
        parent = self.parents.get(node)
        if parent is None or isinstance(parent, py.FunctionDef | py.Lambda):
            return parent
        return self.function_of(parent)


def is_plain_array(value: Value, kinds: str = "biufc") -> TypeGuard[View]:
    """An `np.ndarray` with at least one axis, in the machine's byte order."""
    return (
        isinstance(value, View) and value.ndim > 0 and not value.quirk and value.dtype.kind in kinds
    )


def is_row_major(array: View) -> bool:
    # One that is broadcast has strides of zero, which NumPy sorts last.
    return array.writeable and array.memory_order() == tuple(range(array.ndim))


def has_no_effect(*nodes: py.Node) -> bool:
    """Whether they may be evaluated twice, or in another order."""
    return not any(isinstance(part, py.Call | py.NamedExpr) for part in py.walk(*nodes))
