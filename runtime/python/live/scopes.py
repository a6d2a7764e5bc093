"""The names that a function binds, and those that it takes from outside."""

from collections.abc import Iterator

from ndport.translator.frontend.core.liveness import body_of, bound_names, own_names
from ndport.translator.syntax import nodes as py


def outside_names(function: py.FunctionDef | py.Lambda) -> Iterator[list[py.Expr]]:
    """Each use of a global or enclosing name: its node, then those of the attributes after it."""
    body = body_of(function)
    shared = {name for node in py.walk(*body) if isinstance(node, py.Global) for name in node.names}
    for part in body:
        yield from _unbound(part, own_names(function) - shared)


def _unbound(node: py.Node, own: frozenset[str]) -> Iterator[list[py.Expr]]:
    chain: list[py.Expr] = []
    while isinstance(node, py.Attribute) and not node.is_target:
        chain.insert(0, node)
        node = node.value
    children = py.children(node)
    match node:
        case py.Name(name, is_target=False) if name not in own:
            yield [node, *chain]
        case py.FunctionDef() | py.Lambda():
            yield from (use for use in outside_names(node) if first_name(use) not in own)
            children = [*node.parameters, *getattr(node, "decorators", ())]
        case py.Comprehension(clauses=(first, *_)):
            yield from _unbound(first.iter, own)
            children = [*(each for each in children if each is not first), *first.ifs]
            own = own.union(bound_names(*(each.target for each in node.clauses)))
    for child in children:
        yield from _unbound(child, own)


def first_name(chain: list[py.Expr]) -> str:
    assert isinstance(chain[0], py.Name)
    return chain[0].id


def compares_objects(node: py.Node) -> bool:
    """Whether it is an `is` between things other than constants such as None."""
    if not (isinstance(node, py.Compare) and {"is", "is not"}.intersection(node.ops)):
        return False
    return sum(not isinstance(each, py.Constant) for each in (node.left, *node.comparators)) > 1


def local_names(function: py.FunctionDef | py.Lambda) -> set[str]:
    """What is bound anywhere inside, and so could hide a name that we bring in."""
    inside = list(py.walk(*py.children(function)))
    return {
        *(each.id for each in inside if isinstance(each, py.Name) and each.is_target),
        *(each.name for each in inside if isinstance(each, py.Parameter | py.FunctionDef)),
        *bound_names(*(each for each in inside if isinstance(each, py.Alias))),
    }
