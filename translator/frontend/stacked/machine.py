"""A function's body as a loop whose `state` says which part runs next.

A recursive call pushes the names that are still needed and the state to come back to, binds the
parameters anew and starts from the top. A `return` pops them. Parameters that every call passes on
unchanged, such as the arrays that it works on, stay where they are.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ndport.translator.frontend.core.liveness import (
    Liveness,
    bound_names,
    nonlocal_names,
    own_names,
)
from ndport.translator.frontend.stacked.hoisting import Hoisting, cannot
from ndport.translator.frontend.stacked.snippets import holds, rebuilt, snippet
from ndport.translator.syntax import nodes as py

DEPTH_LIMIT = 1_000_000
_START, _RETURN = 0, 1
_CALL = """
passed = ARGUMENTS(plan, parameters, call)
if LENGTH(returns) >= limit: TOO_DEEP()
saved.append(kept)
returns.append(resume)
varying = passed
"""


def callee_name(node: py.Node | None) -> str | None:
    function = node.func if isinstance(node, py.Call) else None
    return getattr(function, "id", None) or getattr(function, "attr", None)


@cache
def as_loop(
    node: py.FunctionDef, callees: frozenset[str], varying: frozenset[str], is_cached: bool
) -> py.FunctionDef:
    """`callees` are the names by which it calls itself."""
    shared = sorted(nonlocal_names(node.body))

    def own(part: py.Node) -> py.Node | None:
        match part:
            case py.Call(py.Name("map"), [py.Name(name) as function, source]) if name in callees:
                given = {"function": function, "source": rebuilt(source, own)}
                (made,) = snippet("(function(each) for each in source)", part, **given)
                return next(iter(py.children(made)))
        is_shared = isinstance(part, py.Name) and part.id in shared
        return replace(part, id=f"{part.id} ") if isinstance(part, py.Name) and is_shared else None

    declarations = tuple(each for each in node.body if isinstance(each, py.Nonlocal))
    body = rebuilt(tuple(each for each in node.body if each not in declarations), own)
    body += snippet("return", node)
    changing = [
        x.name for x in node.parameters if x.name in varying or x.name in bound_names(*body)
    ]
    if is_cached := is_cached and _may_branch(body, callees):
        body = _remembering(node, body, changing)
    machine = _Machine(node, callees, changing, frozenset(f"{name} " for name in shared))
    # A closure's joins cannot carry the names around it, so it works on copies.
    before = snippet("copies = shared", node, copies=[f"{x} " for x in shared], shared=shared)
    after = snippet("shared = copies", node, copies=[f"{x} " for x in shared], shared=shared)
    loop = snippet("memo = TABLE()", node) * is_cached + machine.loop(body)
    return replace(
        node, body=(*declarations, *before, *loop, *after, *snippet("return value", node))
    )


def _may_branch(body: py.Body, callees: frozenset[str]) -> bool:
    """A chain of calls meets no argument twice, and so needs no memory of its results."""
    calls = [each for each in py.walk(*body) if callee_name(each) in callees]
    loops = (x for x in py.walk(*body) if isinstance(x, py.For | py.While | py.Comprehension))
    return len(calls) > 1 or any(call in py.walk(loop) for loop in loops for call in calls)


def _remembering(node: py.FunctionDef, body: py.Body, key: list[str]) -> py.Body:
    returns = set(py.returns(py.If(py.Constant(True, span=node.span), body, (), span=node.span)))

    def storing(part: py.Node) -> py.Node | None:
        if not (isinstance(part, py.Return) and part in returns):
            return None
        text = "if True:\n    found = given\n    memo[key] = found\n    return found"
        return snippet(text, part, given=part.value)[0]

    first = snippet("key = parameters\nif key in memo: return memo[key]", node, parameters=key)
    return *first, *rebuilt(body, storing)


class _Machine:
    def __init__(
        self,
        node: py.FunctionDef,
        callees: frozenset[str],
        varying: list[str],
        shared: frozenset[str],
    ) -> None:
        self.node, self.callees, self.varying, self.shared = node, callees, varying, shared
        self.states: dict[int, py.Body] = {_START: (), _RETURN: ()}
        self.stacks: list[str] = []
        self.labels: dict[py.Node, int] = {}  # the constants that name a state

    def _is_recursive(self, node: py.Node) -> bool:
        return callee_name(node) in self.callees

    def loop(self, body: py.Body) -> py.Body:
        node, names = self.node, own_names(self.node) - nonlocal_names(self.node.body)
        named = {each.target.id for each in py.walk(*body) if isinstance(each, py.NamedExpr)}
        body = Hoisting(self._is_recursive, names, self.shared | named).body(body)
        self.liveness = Liveness(body)
        self.own = {*self.varying, *bound_names(*body)} - self.shared
        self.states[_START] = self._lowered(body, (), None)
        self.states[_RETURN] = snippet("if not returns: break\nstate = returns.pop()", node)
        chain: py.Body = ()
        for number in sorted(self._reached(), reverse=True):
            (test,) = snippet("if state == number: pass", node, number=number)
            arm = self.states[number]
            chain = (replace(test, body=arm, orelse=chain),) if chain else arm  # type: ignore[call-arg]
        start = [x for name in self.stacks for x in snippet("saved = []", node, saved=name)]
        *first, loop = snippet("state = 0; returns = []\nwhile True: pass", node)
        return *start, *first, replace(loop, body=chain)  # type: ignore[call-arg]

    def _reached(self) -> set[int]:
        found, waiting = {_RETURN}, [_START]
        while waiting:
            found.add(number := waiting.pop())
            named = (self.labels.get(each) for each in py.walk(*self.states[number]))
            waiting += (each for each in named if each and each not in found)
        return found

    def _label(self, number: int) -> py.Constant:
        self.labels[label := py.Constant(number, span=self.node.span)] = number
        return label

    def _go_to(self, number: int) -> py.Body:
        return snippet("state = number; continue", self.node, number=self._label(number))

    def _new_state(self, body: py.Body = ()) -> int:
        self.states[number := len(self.states)] = body
        return number

    def _is_lowered(self, node: py.Stmt) -> bool:
        return holds([node], self._is_recursive) or any(py.returns(node))

    def _lowered(
        self, body: Sequence[py.Stmt], then: py.Body, loop: tuple[int, int] | None
    ) -> py.Body:
        """`loop` has the states to which `continue` and `break` lead."""
        if not body:
            return then
        node, rest = body[0], body[1:]
        match node:
            case py.Return(value):
                return *snippet("value = given", node, given=value), *self._go_to(_RETURN)
            case py.Continue() | py.Break() if loop:
                return self._go_to(loop[isinstance(node, py.Break)])
            case py.If(_, first, second):
                pauses = any(
                    self._is_recursive(x) or isinstance(x, py.While) for x in py.walk(node)
                )
                after = self._lowered(rest, then, loop)
                join = (
                    self._go_to(self._new_state(after))
                    if pauses and rest
                    else then
                    if pauses
                    else ()
                )
                arms = self._lowered(first, join, loop), self._lowered(second, join, loop)
                return replace(node, body=arms[0], orelse=arms[1]), *(() if pauses else after)
            case py.While(test, trip, otherwise) if self._is_lowered(node):
                head, end = self._new_state(), self._new_state(self._lowered(rest, then, loop))
                going = self._lowered(trip, self._go_to(head), (head, end))
                leaving = self._lowered(otherwise, self._go_to(end), loop)
                self.states[head] = (py.If(test, going, leaving, span=node.span),)
                return self._go_to(head)
            case py.Assign([py.Name(name)], py.Call() as call) if self._is_recursive(call):
                return self._call(node, name, call, self._lowered(rest, then, loop))
        if self._is_lowered(node) or (loop and _jumps_out(node)):
            raise cannot(node)
        return node, *self._lowered(rest, then, loop)

    def _call(self, node: py.Stmt, result: str, call: py.Call, rest: py.Body) -> py.Body:
        kept = sorted(self.liveness.after[node] & self.own - {result})
        self.stacks.append(saved := "saved" + " " * (len(self.stacks) + 1))
        back = snippet(
            "kept = saved.pop(); result = value", node, kept=kept, saved=saved, result=result
        )
        (packing,) = snippet("PACK()", node)
        assert isinstance(packing, py.ExprStmt) and isinstance(packing.value, py.Call)
        given = {
            "plan": py.Constant((self.node, tuple(self.varying)), span=node.span),
            "parameters": [each.name for each in self.node.parameters],
            "call": replace(call, func=packing.value.func, args=(call.func, *call.args)),
            "resume": self._label(self._new_state((*back, *rest))),
        }
        pushing = snippet(
            _CALL, node, limit=DEPTH_LIMIT, saved=saved, kept=kept, varying=self.varying, **given
        )
        return *pushing, *self._go_to(_START)


def _jumps_out(node: py.Node) -> bool:
    """Whether it has a `break` or `continue` of a loop around it."""
    if isinstance(node, py.For | py.While):
        return any(map(_jumps_out, node.orelse))
    return isinstance(node, py.Break | py.Continue) or any(map(_jumps_out, py.children(node)))
