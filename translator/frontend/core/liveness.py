"""Which names a function binds, and which it may still read after each statement."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

Names = frozenset[str]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def bound_names(*nodes: ast.AST) -> list[str]:
    """The names that these statements or targets bind in their own scope, in source order."""
    found: dict[str, None] = {}
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                found[name] = None
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                found[node.name] = None
            case ast.alias():
                found[node.asname or node.name.partition(".")[0]] = None
            case ast.comprehension():
                pending += [node.iter, *node.ifs]
            case ast.Lambda() | ast.Name() | ast.Constant():
                pass
            case _:
                pending.extend(reversed(list(ast.iter_child_nodes(node))))
    return list(found)


def nonlocal_names(body: list[ast.stmt]) -> Names:
    """The names that a function declares `nonlocal`."""
    return frozenset(name for node in body if isinstance(node, ast.Nonlocal) for name in node.names)


def mentioned_names(*nodes: ast.AST | None) -> Names:
    return frozenset(part.id for part in _parts(nodes) if isinstance(part, ast.Name))


def _read_names(*nodes: ast.AST | None) -> Names:
    names = (part for part in _parts(nodes) if isinstance(part, ast.Name))
    return frozenset(name.id for name in names if isinstance(name.ctx, ast.Load))


def _parts(nodes: Iterable[ast.AST | None]) -> Iterator[ast.AST]:
    return (part for node in nodes if node for part in ast.walk(node))


@dataclass(frozen=True)
class _Jumps:
    """What is live where `break`, `continue` and an exception lead."""

    on_break: Names = frozenset()
    on_continue: Names = frozenset()
    always: Names = frozenset()


class Liveness:
    def __init__(self, body: list[ast.stmt], always: Iterable[str] = ()) -> None:
        self.after: dict[ast.stmt, Names] = {}
        self.at_head: dict[ast.stmt, Names] = {}  # of a loop, before its test or its next item
        self.in_handlers: dict[ast.stmt, Names] = {}
        self._reads: dict[ast.stmt, tuple[Names, Names]] = {}
        # A closure may read its free names at any time.
        closures = [part for part in _parts(body) if isinstance(part, _FUNCTIONS)]
        self.changed_by_closures = frozenset().union(
            *(nonlocal_names(each.body) for each in closures if isinstance(each, ast.FunctionDef))
        )
        captured = self.changed_by_closures.union(always, *map(_free_names, closures))
        self._block(body, captured, _Jumps(always=captured), record=True)

    def _block(self, body: list[ast.stmt], live: Names, jumps: _Jumps, record: bool) -> Names:
        for statement in reversed(body):
            if record:
                self.after[statement] = live | jumps.always if jumps.always else live
            live = self._statement(statement, live, jumps, record)
        return live

    def _statement(self, node: ast.stmt, live: Names, jumps: _Jumps, record: bool) -> Names:
        match node:
            case ast.If():
                arms = (self._block(arm, live, jumps, record) for arm in (node.body, node.orelse))
                return _read_names(node.test).union(*arms)
            case ast.For() | ast.While():
                return self._loop(node, live, jumps, record)
            case ast.With():
                return _read_names(*node.items) | self._block(node.body, live, jumps, record)
            case ast.Try():
                live = self._block(node.finalbody, live, jumps, record)
                caught = jumps.always.union(
                    *(self._block(handler.body, live, jumps, record) for handler in node.handlers)
                )
                self.in_handlers[node] = caught
                live = self._block(node.orelse, live, jumps, record)
                return caught | self._block(node.body, live, replace(jumps, always=caught), record)
            case ast.Break():
                return jumps.on_break
            case ast.Continue():
                return jumps.on_continue
            case ast.Return() | ast.Raise():
                return _read_names(node)
        if node not in self._reads:
            reads = mentioned_names(node) if isinstance(node, ast.AugAssign) else _read_names(node)
            targets = node.targets if isinstance(node, ast.Assign) else []
            self._reads[node] = reads, frozenset(bound_names(*targets))
        reads, kills = self._reads[node]
        return (live - kills) | reads

    def _loop(self, node: ast.For | ast.While, live: Names, jumps: _Jumps, record: bool) -> Names:
        empty: Names = frozenset()
        exposed = self._block(node.body, empty, _Jumps(live, empty, jumps.always), record=False)
        finished = self._block(node.orelse, live, jumps, record)
        if isinstance(node, ast.For):
            head = (exposed - frozenset(bound_names(node.target))) | _read_names(node.target)
            head |= finished
        elif isinstance(node.test, ast.Constant) and node.test.value:
            head = exposed
        else:
            head = exposed | finished | _read_names(node.test)
        if record:
            self.at_head[node] = head | jumps.always
            self._block(node.body, head, _Jumps(live, head, jumps.always), record)
        return head | _read_names(node.iter) if isinstance(node, ast.For) else head


def _free_names(function: ast.AST) -> Names:
    if not isinstance(function, ast.FunctionDef | ast.Lambda):
        return _read_names(function)
    body: list[ast.AST] = [*function.body] if isinstance(function.body, list) else [function.body]
    return _read_names(*body) - {*parameter_names(function.args), *bound_names(*body)}


def parameter_names(parameters: ast.arguments) -> list[str]:
    extra = filter(None, (parameters.vararg, parameters.kwarg))
    every = (*parameters.posonlyargs, *parameters.args, *parameters.kwonlyargs, *extra)
    return [parameter.arg for parameter in every]
