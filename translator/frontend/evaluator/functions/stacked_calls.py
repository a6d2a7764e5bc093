"""Evaluates a recursive function as the loop that `stacked/` makes of it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ndport.translator.frontend.core.forms import same
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.liveness import mentioned_names, nonlocal_names
from ndport.translator.frontend.core.problems import Replan, unsupported
from ndport.translator.frontend.core.values import Value
from ndport.translator.frontend.evaluator.functions.inlining import inline
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.storage.stored_lists import storage_of
from ndport.translator.frontend.stacked.machine import as_loop, callee_name
from ndport.translator.syntax import nodes as py


def plan(ev: State, function: Function) -> bool:
    """For the call at hand, if it is one of the function by itself."""
    node, call = function.node, ev.inlining.call
    is_inside = call and any(each.span == call.span for each in py.walk(*node.body))
    name = node.name if _maps_itself(node) else is_inside and callee_name(call)
    if not name or _shares_a_nonlocal(function):
        return False
    callees, varying = ev.plans.stacked.setdefault(node, (set(), set()))
    is_new = name not in callees
    callees.add(name)
    varying.update(_computed_parameters(node, name))
    return is_new


def _computed_parameters(node: py.FunctionDef, name: str) -> Iterator[str]:
    """Those for which a plain call passes a sum or the like. Evaluation finds any others."""
    for call in py.walk(*node.body):
        if isinstance(call, py.Call) and getattr(call.func, "id", None) == name:
            for parameter, given in zip(node.parameters, call.args, strict=False):
                if isinstance(given, py.Starred) or parameter.is_variadic:
                    break
                if isinstance(given, py.BinOp):
                    yield parameter.name


def _maps_itself(node: py.FunctionDef) -> bool:
    maps = (x for x in py.walk(*node.body) if isinstance(x, py.Call) and callee_name(x) == "map")
    return any(
        len(each.args) == 2 and getattr(each.args[0], "id", "") == node.name for each in maps
    )


def _shares_a_nonlocal(function: Function) -> bool:
    """With another closure, which would not see the loop's copy of it."""
    shared, parent = nonlocal_names(function.node.body), function.parent
    others = (each.value for each in parent.names.values()) if parent and shared else ()
    nodes = (x.node for x in others if isinstance(x, Function) and x.node is not function.node)
    return any(shared & mentioned_names(node) for node in nodes)


def call(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    node = function.node
    if any(each.node.span == node.span for each, _ in ev.inlining.active):
        what = f"a recursion of `{node.name}` to a run-time depth, through another function,"
        problem = unsupported(what, "let it call itself directly, or write it as a loop")
        raise problem.unless(lambda: plan(ev, function))
    callees, varying = map(frozenset, ev.plans.stacked[node])
    loop = as_loop(node, callees, varying, function.cache is not None)
    return inline(ev, replace(function, node=loop), arguments)


def changed_arguments(
    ev: State,
    node: py.FunctionDef,
    varying: tuple[str, ...],
    old: tuple[Value, ...],
    new: Mapping[str, Value],
) -> tuple[Value, ...]:
    """Those of a recursive call that the loop binds anew."""
    pairs = zip((each.name for each in node.parameters), old, strict=True)
    changed = {name for name, x in pairs if not same(_held(x), _held(new[name]))}
    if changed - {*varying}:
        ev.plans.stacked[node][1].update(changed)
        if not ev.can_replan:
            raise unsupported("this recursion", "write it as a loop")
        raise Replan
    return tuple(new[name] for name in varying)


def _held(value: Value) -> Value:
    return storage_of(value) or value
