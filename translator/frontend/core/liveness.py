"""Which names a function binds, and which it may still read after each statement."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ndport.translator.syntax import nodes as py

Names = frozenset[str]


def bound_names(*nodes: py.Node) -> list[str]:
    """The names that these statements or targets bind in their own scope, in source order."""
    found: dict[str, None] = {}
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        match node:
            case py.Name(name, is_target=True) | py.OtherStmt(_, str(name)):
                found[name] = None
            case py.FunctionDef(name) | py.ClassDef(name):
                found[name] = None
            case py.Alias():
                found[node.asname or node.name.partition(".")[0]] = None
            case py.Clause():
                pending += [node.iter, *node.ifs]
            case py.Lambda() | py.Name() | py.Constant():
                pass
            case _:
                pending += reversed(py.children(node))
    return list(found)


def nonlocal_names(body: Sequence[py.Stmt]) -> Names:
    """The names that a function declares `nonlocal`."""
    return frozenset(name for node in body if isinstance(node, py.Nonlocal) for name in node.names)


def mentioned_names(*nodes: py.Node | None) -> Names:
    return frozenset(part.id for part in py.walk(*nodes) if isinstance(part, py.Name))


def _read_names(*nodes: py.Node | None) -> Names:
    """Without those that a comprehension or a lambda has for its own."""
    found: set[str] = set()
    pending = [node for node in nodes if node]
    while pending:
        match node := pending.pop():
            case py.Name(name, is_target=False):
                found.add(name)
            case py.Comprehension():
                own = bound_names(*(clause.target for clause in node.clauses), *_namings(node))
                found |= _read_names(*py.children(node)).difference(own)
                pending.append(node.clauses[0].iter)
            case py.Lambda():
                found |= _free_names(node)
                pending += node.parameters
            case _:
                pending += py.children(node)
    return frozenset(found)


def _namings(node: py.Comprehension) -> list[py.NamedExpr]:
    return [part for part in py.walk(node) if isinstance(part, py.NamedExpr)]


def _bound_first(test: py.Expr) -> Names:
    """The names that `:=` binds whatever the outcome of a test."""
    match test:
        case py.NamedExpr(target):
            return frozenset([target.id])
        case py.Compare(first) | py.UnaryOp(_, first) | py.BoolOp(_, [first, *_]):
            return _bound_first(first)
    return frozenset()


@dataclass(frozen=True)
class _Jumps:
    """What is live where `break`, `continue` and an exception lead."""

    on_break: Names = frozenset()
    on_continue: Names = frozenset()
    always: Names = frozenset()


class Liveness:
    def __init__(self, body: Sequence[py.Stmt], always: Iterable[str] = ()) -> None:
        self.after: dict[py.Stmt, Names] = {}
        self.at_head: dict[py.Stmt, Names] = {}  # of a loop, before its test or its next item
        self.in_handlers: dict[py.Stmt, Names] = {}
        self.leaking: set[py.Comprehension] = set()  # whose `:=` shares a value with the outside
        self._reads: dict[py.Stmt, tuple[Names, Names]] = {}
        # A closure may read its free names at any time.
        closures = [part for part in py.walk(*body) if isinstance(part, py.FunctionDef | py.Lambda)]
        self.changed_by_closures = frozenset().union(
            *(nonlocal_names(each.body) for each in closures if isinstance(each, py.FunctionDef))
        )
        kept = (x.value for x in py.walk(*body) if isinstance(x, py.Assign))
        lazy = (x for x in kept if isinstance(x, py.Comprehension) and x.kind == "generator")
        free = (*map(_free_names, closures), *map(_read_names, lazy))
        captured = self.changed_by_closures.union(always, *free)
        self._block(body, captured, _Jumps(always=captured), record=True)

    def _block(self, body: Sequence[py.Stmt], live: Names, jumps: _Jumps, record: bool) -> Names:
        for statement in reversed(body):
            if record:
                self.after[statement] = live | jumps.always if jumps.always else live
            later, live = live, self._statement(statement, live, jumps, record)
            if record:
                self._find_leaks(statement, later | live | jumps.always)
        return live

    def _find_leaks(self, statement: py.Stmt, live: Names) -> None:
        heads = (x for x in py.children(statement) if isinstance(x, py.Expr))
        for node in py.walk(*heads):
            if isinstance(node, py.Comprehension) and (named := _namings(node)):
                is_read = (x.target.id in live | _read_names(x.value) for x in named)
                self.leaking.update([node] * any(is_read))

    def _statement(self, node: py.Stmt, live: Names, jumps: _Jumps, record: bool) -> Names:
        match node:
            case py.If():
                arms = (self._block(arm, live, jumps, record) for arm in (node.body, node.orelse))
                return _read_names(node.test) | (frozenset().union(*arms) - _bound_first(node.test))
            case py.For() | py.While():
                return self._loop(node, live, jumps, record)
            case py.Match():
                arms = (self._block(each.body, live, jumps, record) for each in node.cases)
                tests = (x for each in node.cases for x in (each.pattern, each.guard))
                return live.union(_read_names(node.subject, *tests), *arms)
            case py.With():
                return _read_names(*node.items) | self._block(node.body, live, jumps, record)
            case py.Try():
                live = self._block(node.finalbody, live, jumps, record)
                caught = jumps.always.union(
                    *(self._block(handler.body, live, jumps, record) for handler in node.handlers)
                )
                self.in_handlers[node] = caught
                live = self._block(node.orelse, live, jumps, record)
                return caught | self._block(node.body, live, replace(jumps, always=caught), record)
            case py.Break():
                return jumps.on_break
            case py.Continue():
                return jumps.on_continue
            case py.Return() | py.Raise():
                return _read_names(node)
        if node not in self._reads:
            reads = _read_names(node)
            if isinstance(node, py.AugAssign):
                reads |= mentioned_names(node.target)
            targets = node.targets if isinstance(node, py.Assign) else ()
            defined = [node.name] if isinstance(node, py.FunctionDef) else []
            self._reads[node] = reads, frozenset((*bound_names(*targets), *defined))
        reads, kills = self._reads[node]
        return (live - kills) | reads

    def _loop(self, node: py.For | py.While, live: Names, jumps: _Jumps, record: bool) -> Names:
        empty: Names = frozenset()
        exposed = self._block(node.body, empty, _Jumps(live, empty, jumps.always), record=False)
        finished = self._block(node.orelse, live, jumps, record)
        if isinstance(node, py.For):
            head = (exposed - frozenset(bound_names(node.target))) | _read_names(node.target)
            head |= finished
        elif isinstance(node.test, py.Constant) and node.test.value:
            head = exposed
        else:
            head = ((exposed | finished) - _bound_first(node.test)) | _read_names(node.test)
        if record:
            self.at_head[node] = head | jumps.always
            self._block(node.body, head, _Jumps(live, head, jumps.always), record)
        return head | _read_names(node.iter) if isinstance(node, py.For) else head


def _free_names(function: py.FunctionDef | py.Lambda) -> Names:
    return _read_names(*body_of(function)) - own_names(function)


def body_of(function: py.FunctionDef | py.Lambda) -> Sequence[py.Node]:
    return function.body if isinstance(function, py.FunctionDef) else [function.body]


def own_names(function: py.FunctionDef | py.Lambda) -> Names:
    """A function's parameters, and the names that its body binds."""
    parameters = (each.name for each in function.parameters)
    return frozenset((*parameters, *bound_names(*body_of(function))))
