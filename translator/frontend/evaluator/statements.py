"""Evaluating statements."""

import ast
from collections.abc import Callable

from ndport.translator.frontend.core.forms import parts_of
from ndport.translator.frontend.core.frames import Broken
from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.problems import NeedCases, Problem, invalid, unsupported
from ndport.translator.frontend.core.values import Dict, List, Record, Value, View, describe
from ndport.translator.frontend.evaluator import loops, names, protocols
from ndport.translator.frontend.evaluator.calls import define
from ndport.translator.frontend.evaluator.comprehensions import evaluate_iterable
from ndport.translator.frontend.evaluator.exceptions import run_assert, run_raise, run_try
from ndport.translator.frontend.evaluator.expressions import owner_and_key
from ndport.translator.frontend.evaluator.modules import run_import
from ndport.translator.frontend.evaluator.observer import watching
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.branches import Action, branch
from ndport.translator.frontend.flow.cases import resolve, unit
from ndport.translator.frontend.flow.state import FREE_STEPS, STEP_LIMIT, State, TooLarge
from ndport.translator.frontend.python.effects import ERROR_STATE
from ndport.translator.frontend.python.iteration import items_of

_NO_STATE = "pass the value as an argument, and return it or keep it in a one-element array"
_REWRITES: dict[type[ast.stmt], tuple[str, str]] = {
    ast.ClassDef: ("a class", "use functions, and pass the fields as arguments or in a tuple"),
    ast.Global: ("`global`", _NO_STATE),
    ast.Nonlocal: ("`nonlocal` inside a block", "move it to the top of the function"),
    ast.Match: ("`match`", "use `if` and `elif`"),
}


def run(ev: State, statements: list[ast.stmt]) -> None:
    for position, node in enumerate(statements):
        if _run_one(ev, node, lambda start=position: statements[start:]):  # type: ignore[misc]
            return


def _run_one(ev: State, node: ast.stmt, from_here: Callable[[], list[ast.stmt]]) -> bool:
    """Gives whether the statements after this one have been run too."""
    ran_rest = False

    def with_the_rest(need: NeedCases) -> tuple[Action, frozenset[str]] | None:
        # The statements that follow are likely to ask for the same axis, and to depend on it.
        nonlocal ran_rest
        if need.exhaustive or ev.frame.is_module:
            return None
        ran_rest, rest = True, from_here()
        return lambda: run(ev, rest), ev.frame.liveness.after[rest[-1]]

    outer = ev.place
    if not ev.in_library:
        ev.place = ev.frame.source.place(node)
        if node not in ev.commented and not ev.frame.is_module:
            ev.commented.add(node)
            ev.undo.append(lambda: ev.commented.discard(node))
            ev.comments += ev.frame.source.comments(node)
    ev.session.evaluations[node] += 1
    ev.session.steps += ev.session.evaluations[node] > FREE_STEPS
    if ev.session.steps > STEP_LIMIT:
        raise TooLarge(ev.place)
    try:
        live = ev.frame.liveness.after.get(node)
        mutation.statement(ev, lambda: unit(ev, lambda: _attempt(ev, node), live, with_the_rest))
    except Problem as problem:
        ev.located(problem)
        raise
    finally:
        ev.place = outer
    return ran_rest


def _attempt(ev: State, node: ast.stmt) -> None:
    if not isinstance(ev.recovering(lambda: _execute(ev, node)), Broken):
        return
    for name in bound_names(node):
        names.bind(ev, name, Broken())
    if isinstance(node, ast.Return) and ev.frame.on_return:
        ev.leave(ev.frame.on_return, Broken())


def _execute(ev: State, node: ast.stmt) -> None:
    frame = ev.frame
    match node:
        case ast.Assign(targets, source):
            if all(isinstance(target, ast.Name) for target in targets):
                value = ev.evaluate(source, keep_choice=True)
            elif len(targets) == 1 and isinstance(targets[0], ast.Tuple | ast.List):
                value = evaluate_iterable(ev, source)
            else:
                value = ev.evaluate(source)
            for target in targets:
                assign(ev, target, value)
        case ast.AugAssign():
            _update(ev, node)
        case ast.AnnAssign(target, _, source):
            if source:
                assign(ev, target, ev.evaluate(source))
        case ast.Expr(source):
            if not isinstance(source, ast.Constant):
                ev.evaluate(source, keep_choice=True)
        case ast.If(test, then, otherwise):
            condition, live = loops.condition_of(ev, test), frame.liveness.after[node]
            branch(ev, condition, lambda: run(ev, then), lambda: run(ev, otherwise), live)
        case ast.For():
            loops.run_for(ev, node)
        case ast.While():
            loops.run_while(ev, node)
        case ast.Break() if frame.on_break:
            ev.leave(frame.on_break)
        case ast.Continue() if frame.on_continue:
            ev.leave(frame.on_continue)
        case ast.Return(source) if frame.on_return:
            ev.leave(frame.on_return, ev.evaluate(source, keep_choice=True) if source else None)
        case ast.FunctionDef():
            names.bind(ev, node.name, define(ev, node))
        case ast.Import() | ast.ImportFrom():
            run_import(ev, node)
        case ast.Raise():
            run_raise(ev, node)
        case ast.Assert():
            run_assert(ev, node)
        case ast.Try():
            run_try(ev, node)
        case ast.With():
            _run_with(ev, node)
        case ast.Delete(targets):
            for target in targets:
                _delete(ev, target)
        case ast.Global(declared) if frame.local_names.isdisjoint(declared):
            pass
        case ast.Nonlocal(declared) if frame.local_names.isdisjoint(declared):
            pass
        case ast.Pass():
            pass
        case _:
            what, rewrite = _REWRITES.get(type(node), ("this statement", "use plain functions"))
            raise unsupported(what, rewrite)


def _delete(ev: State, target: ast.expr) -> None:
    match target:
        case ast.Name(name):
            ev.frame.names.pop(name, None)
        case ast.Tuple(parts) | ast.List(parts):
            for part in parts:
                _delete(ev, part)
        case ast.Subscript():
            owner, key = owner_and_key(ev, target)
            if not isinstance(owner, List | Dict):
                raise unsupported(f"`del` of an item of {describe(owner)}", "use np.delete")
            if isinstance(key, slice) and key.step is not None:
                raise unsupported("`del` of a slice with a step", "keep the others in a new list")
            if isinstance(key, slice):
                protocols.set_item(ev, owner, key, ())
            else:
                ev.call("list.pop" if isinstance(owner, List) else "dict.pop", owner, key)
        case _:
            raise unsupported("`del` of an attribute", "remove the statement")


def _run_with(ev: State, node: ast.With) -> None:
    def enter() -> None:
        for item in node.items:
            manager = ev.evaluate(item.context_expr)
            if not (isinstance(manager, Record) and manager.kind == ERROR_STATE):
                raise unsupported("`with`, other than for np.errstate", "remove the `with`")

    ev.recovering(enter)
    for name in bound_names(*node.items):
        names.bind(ev, name, Broken())
    run(ev, node.body)


def assign(ev: State, target: ast.expr, value: Value) -> None:
    if isinstance(value, Broken):
        for name in bound_names(target):
            names.bind(ev, name, value)
        return
    for observer in watching(ev):
        observer.assigns(ev, target, value)
    match target:
        case ast.Name(name):
            names.bind(ev, name, value)
        case ast.Subscript():
            protocols.set_item(ev, *owner_and_key(ev, target), value)
        case ast.Attribute(ast.Name(name), "shape") if isinstance(names.read(ev, name), View):
            _reshape_in_place(ev, name, value)
        case ast.Attribute(owner, attribute):
            protocols.set_attribute(ev, ev.evaluate(owner), attribute, value)
        case ast.Tuple(parts) | ast.List(parts):
            for part, item in zip(parts, _unpacked(ev, parts, resolve(ev, value)), strict=True):
                assign(ev, part.value if isinstance(part, ast.Starred) else part, item)


def _reshape_in_place(ev: State, name: str, shape: Value) -> None:
    """`a.shape = ...` changes the array object, so it passes for a rebinding only if unshared."""
    array = names.read(ev, name)
    holders = sum(_holds(each.value, array) for each in ev.frame.names.values())
    if holders > 1 or array.buffer.serial < ev.frame.serial or name not in ev.frame.local_names:
        raise unsupported("setting the shape of a shared array", f"{name} = {name}.reshape(...)")
    names.bind(ev, name, ev.call("numpy.reshape", array, shape))


def _holds(value: Value, array: View) -> bool:
    found = parts_of(value)
    return any(_holds(part, array) for part in found[1]) if found else value is array


def _unpacked(ev: State, parts: list[ast.expr], value: Value) -> list[Value]:
    star = next((n for n, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
    items = items_of(ev, value, expected=len(parts) if star is None else None)
    if star is not None and len(items) >= len(parts) - 1:
        end = len(items) - (len(parts) - 1 - star)
        return [*items[:star], ev.new_list(items[star:end]), *items[end:]]
    if len(items) != len(parts):
        text = f"{len(items)} values cannot be unpacked into {len(parts)} names"
        raise invalid("ValueError", text, "write one name for each value")
    return items


def _update(ev: State, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        operator = protocols.OPERATORS[type(node.op)]
        return protocols.binary(ev, operator, old, ev.evaluate(node.value), in_place=True)

    match node.target:
        case ast.Name(name):
            names.bind(ev, name, updated(ev.evaluate(node.target)))
        case ast.Subscript():
            owner, key = owner_and_key(ev, node.target)
            value = resolve(ev, updated(protocols.get_item(ev, owner, key)))
            protocols.set_item(ev, owner, key, value)
        case ast.Attribute(_, attribute):
            owner = ev.evaluate(node.target.value)
            value = resolve(ev, updated(protocols.get_attribute(ev, owner, attribute)))
            protocols.set_attribute(ev, owner, attribute, value)
