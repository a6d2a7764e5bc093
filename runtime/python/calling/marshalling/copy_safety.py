"""Whether a kernel could tell an array from a copy of it. It errs on the side of yes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ndport.runtime.python.live.scopes import compares_objects
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile

_OBSERVING = {"strides", "flags", "as_strided", "isfortran", "nditer", "'K'", "'A'", "'k'", "'a'"}
# Whether these give a view or a copy depends on the layout.
_RESHAPING = {"reshape", "ravel", "view", "order", "ascontiguousarray", "asfortranarray", "require"}
_COMPARING = {"shares_memory", "may_share_memory", "id", "is"}


@dataclass(frozen=True)
class LayoutUse:
    """Each field is a word of the source that shows such a use, or is empty."""

    observes: str
    reshapes: str
    compares: str


def layout_use(sources: Iterable[Path]) -> LayoutUse:
    words = {word for path in sources for word in _words(SourceFile(path).tree)}
    if not words & _RESHAPING:  # the letters are no orders then
        words = {word for word in words if not word.startswith("'")}
    groups = _OBSERVING, _RESHAPING, _COMPARING
    return LayoutUse(*(min(words & group, default="") for group in groups))


def _words(tree: py.Module) -> Iterable[str]:
    keys = {node.slice for node in py.walk(tree) if isinstance(node, py.Subscript)}
    fields = {node.value for node in keys if isinstance(node, py.Constant)}
    # A letter that names a field is an order only where it is passed as one.
    calls = [node for node in py.walk(tree) if isinstance(node, py.Call)]
    calls = [call for call in calls if not call.func.text.endswith("sort")]
    orders = {x for call in calls for x in (*call.args, *(each.value for each in call.keywords))}
    for node in py.walk(tree):
        match node:
            case py.Attribute(_, "shape", is_target=True):
                yield "reshape"
            case py.Attribute(_, word) | py.Alias(word) | py.Call(py.Name(word)):
                yield word
            case py.Keyword("order", value) if value in orders:
                yield "order"
            case py.Constant(str(text)) if text not in fields or node in orders:
                yield repr(text)
            case py.Compare() if compares_objects(node):
                yield "is"
