"""Which functions only ever get the arguments that the evaluator has seen them get."""

from collections.abc import Collection
from pathlib import Path

from ndport.translator.diagnostics import Refusal
from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.imports import imports_of
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile
from ndport.translator.vetting.fixes.context import File


def partly_known(
    path: Path, file: File, entries: Collection[str], evaluated: Collection[py.Node]
) -> set[py.Node]:
    """The functions in which a name may hold other kinds of value than were seen.

    The manifests say what the entries get. `evaluated` has the statements and calls that were.
    """
    nodes = list(py.walk(file.tree))
    functions = [each for each in nodes if isinstance(each, py.FunctionDef)]
    outside = _used_next_door(path)
    found: set[py.Node | None] = {each for each in nodes if isinstance(each, py.Lambda)}
    found |= {x for x in functions if x.name in outside and x.name not in entries}
    for node in nodes:
        is_simple = isinstance(node, py.Stmt) and not hasattr(node, "body")
        is_skipped = is_simple and node not in evaluated and bound_names(node)
        if is_skipped or isinstance(node, py.Nonlocal | py.Global):
            found.add(file.function_of(node))
    found.discard(None)
    helpers = [each for each in functions if each.name not in entries]
    uses = [each for each in nodes if isinstance(each, py.Name)]
    while True:
        unseen = {
            use.id
            for use in uses
            if not (isinstance(call := file.parents[use], py.Call) and call.func is use)
            or call not in evaluated
            or file.function_of(use) in found
        }
        more = {x for x in helpers if x.name in unseen or file.function_of(x) in found} - found
        if not more:
            return set(filter(None, found))
        found |= more


def _used_next_door(path: Path) -> set[str]:
    """Every word of the files in the folder that import this one."""
    words = set()
    for other in path.parent.glob("*.py"):
        if other != path and any(path.stem in name.split(".") for name, _ in imports_of(other)):
            try:
                nodes = py.walk(SourceFile(other).tree)
            except Refusal:
                continue
            words |= {getattr(x, key, "") for x in nodes for key in ("id", "attr", "name")}
    return words
