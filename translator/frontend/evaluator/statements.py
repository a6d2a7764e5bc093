"""Evaluating statements."""

from collections.abc import Callable, Sequence
from functools import partial

from ndport.translator.frontend.core import constant_names
from ndport.translator.frontend.core.comments import comments_of, module_level_comments
from ndport.translator.frontend.core.forms import holds
from ndport.translator.frontend.core.frames import Broken
from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.problems import NeedCases, Problem, invalid, unsupported
from ndport.translator.frontend.core.values import Choice, Record, Value, View
from ndport.translator.frontend.evaluator import access, loops, names, protocols
from ndport.translator.frontend.evaluator.calls import define
from ndport.translator.frontend.evaluator.class_statement import define_class
from ndport.translator.frontend.evaluator.exceptions import run_assert, run_raise, run_try
from ndport.translator.frontend.evaluator.expressions import evaluate_for_unpacking, owner_and_key
from ndport.translator.frontend.evaluator.functions import numba_inference
from ndport.translator.frontend.evaluator.matching import run_match
from ndport.translator.frontend.evaluator.modules import run_import
from ndport.translator.frontend.evaluator.observer import watching
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.branches import Action, branch
from ndport.translator.frontend.flow.cases import resolve, unit
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.dict_views import PARTS
from ndport.translator.frontend.python.effects import ERROR_STATE
from ndport.translator.frontend.python.iteration import items_of
from ndport.translator.syntax import nodes as py

_NO_STATE = "pass the value as an argument, and return it or keep it in a one-element array"


def run(ev: State, statements: Sequence[py.Stmt]) -> None:
    for position, node in enumerate(statements):
        if _run_one(ev, node, lambda start=position: statements[start:]):  # type: ignore[misc]
            return


def _run_one(ev: State, node: py.Stmt, from_here: Callable[[], Sequence[py.Stmt]]) -> bool:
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
        if node.comments or node.comments_below:
            read = module_level_comments if ev.frame.is_module else comments_of
            ev.comments.add(read(ev.frame.source, node), ev.undo)
    ev.session.budget.spend(node, ev.place)
    try:
        live = ev.frame.liveness.after.get(node)
        mutation.statement(
            ev, lambda: unit(ev, lambda: _attempt(ev, node), live, with_the_rest), node
        )
    except Problem as problem:
        ev.located(problem)
        raise
    finally:
        ev.place = outer
    return ran_rest


def _attempt(ev: State, node: py.Stmt) -> None:
    if not isinstance(ev.recovering(lambda: _execute(ev, node)), Broken):
        return
    for name in bound_names(node):
        names.bind(ev, name, Broken())
    if isinstance(node, py.Return) and ev.frame.on_return:
        ev.leave(ev.frame.on_return, Broken())


def _execute(ev: State, node: py.Stmt) -> None:
    frame = ev.frame
    for observer in watching(ev):
        observer.runs(ev, node)
    match node:
        case py.Assign(targets, source):
            if all(isinstance(target, py.Name) for target in targets):
                value = ev.evaluate(source, keep_choice=True)
                _refuse_empty_view(source, value)
            elif len(targets) == 1 and isinstance(targets[0], py.Tuple | py.List):
                value = evaluate_for_unpacking(ev, source)
            else:
                value = ev.evaluate(source)
            for target in targets:
                assign(ev, target, value)
            if (
                ev.options.is_readable
                and type(value) is float
                and (name := _local_constant(ev, node))
            ):
                constant_names.define(name, value)
        case py.AugAssign():
            _update(ev, node)
        case py.AnnAssign(target, source):
            if source:
                assign(ev, target, ev.evaluate(source))
        case py.ExprStmt(py.Yield(source, is_from=True)) if source:
            loops.run_yield_from(ev, source)
        case py.ExprStmt(py.Yield(source)) if frame.on_yield:
            frame.on_yield(ev.evaluate(source, keep_choice=True) if source else None)
        case py.ExprStmt(source):
            if not isinstance(source, py.Constant):
                ev.evaluate(source, keep_choice=True)
        case py.If(test, then, otherwise):
            condition, live = loops.condition_of(ev, test), frame.liveness.after[node]
            condition = numba_inference.condition(ev, test, condition)
            branch(ev, condition, lambda: run(ev, then), lambda: run(ev, otherwise), live)
            numba_inference.names_meet(ev, node, live)
        case py.For():
            loops.run_for(ev, node)
        case py.While():
            loops.run_while(ev, node)
        case py.Break() if frame.on_break:
            ev.leave(frame.on_break)
        case py.Continue() if frame.on_continue:
            ev.leave(frame.on_continue)
        case py.Return(source) if frame.on_return:
            ev.leave(frame.on_return, ev.evaluate(source, keep_choice=True) if source else None)
        case py.FunctionDef():
            names.bind(ev, node.name, define(ev, node))
        case py.ClassDef():
            names.bind(ev, node.name, define_class(ev, node))
        case py.Import() | py.ImportFrom():
            run_import(ev, node)
        case py.Raise():
            run_raise(ev, node)
        case py.Assert():
            run_assert(ev, node)
        case py.Try():
            run_try(ev, node)
        case py.With():
            _run_with(ev, node)
        case py.Delete(target):
            _delete(ev, target)
        case py.Global(declared) if not frame.local_names.isdisjoint(declared):
            raise unsupported("`global`", _NO_STATE)
        case py.Nonlocal(declared) if not frame.local_names.isdisjoint(declared):
            raise unsupported("`nonlocal` inside a block", "move it to the top of the function")
        case py.Match():
            run_match(ev, node)
        case py.Pass() | py.Global() | py.Nonlocal():
            pass
        case _:
            raise unsupported("this statement", "use plain functions")


def _delete(ev: State, target: py.Expr) -> None:
    match target:
        case py.Name(name):
            ev.frame.names.pop(name, None)
        case py.Tuple(parts) | py.List(parts):
            for part in parts:
                _delete(ev, part)
        case py.Subscript():
            owner, key = owner_and_key(ev, target)
            access.delete_item(ev, owner, key)
        case _:
            raise unsupported("`del` of an attribute", "remove the statement")


def _run_with(ev: State, node: py.With) -> None:
    def enter() -> None:
        for item in node.items:
            manager = ev.evaluate(item.context_expr)
            if not (isinstance(manager, Record) and manager.kind == ERROR_STATE):
                raise unsupported("`with`, other than for np.errstate", "remove the `with`")

    ev.recovering(enter)
    for name in bound_names(*node.items):
        names.bind(ev, name, Broken())
    run(ev, node.body)


def _local_constant(ev: State, node: py.Assign) -> str | None:
    """The name that one of the user's functions binds here alone, to mere arithmetic."""
    if ev.in_library or ev.frame.is_module or not ev.inlining.active:
        return None
    match node.targets:
        case (py.Name(name),) if not any(isinstance(x, py.Call) for x in py.walk(node.value)):
            names = py.walk(*ev.inlining.active[-1][0].node.body)
            bindings = sum(isinstance(x, py.Name) and x.is_target and x.id == name for x in names)
            return name if bindings == 1 else None
    return None


def assign(ev: State, target: py.Expr, value: Value) -> None:
    if isinstance(value, Broken):
        for name in bound_names(target):
            names.bind(ev, name, value)
        return
    for observer in watching(ev):
        observer.assigns(ev, target, value)
    match target:
        case py.Name(name):
            names.bind(ev, name, value)
        case py.Subscript():
            access.set_item(ev, *owner_and_key(ev, target), value)
        case py.Attribute(py.Name(name), "shape") if isinstance(names.read(ev, name), View):
            _reshape_in_place(ev, name, value)
        case py.Attribute(py.Name(name), "data") if _is_own_sparse(ev, name, value):
            names.bind(ev, name, ev.call("sparse.with_entries", names.read(ev, name), value))
        case py.Attribute(owner, attribute):
            access.set_attribute(ev, ev.evaluate(owner), attribute, value)
        case py.Tuple(parts) | py.List(parts):
            for part, item in zip(
                parts, _unpacked(ev, parts, names.in_this_case(ev, value)), strict=True
            ):
                assign(ev, part.value if isinstance(part, py.Starred) else part, item)


def _reshape_in_place(ev: State, name: str, shape: Value) -> None:
    """`a.shape = ...` changes the array object, so it passes for a rebinding only if unshared."""
    array = names.read(ev, name)
    holders = sum(holds(each.value, array) for each in ev.frame.names.values())
    if holders > 1 or array.buffer.serial < ev.frame.serial or name not in ev.frame.local_names:
        raise unsupported("setting the shape of a shared array", f"{name} = {name}.reshape(...)")
    names.bind(ev, name, ev.call("numpy.reshape", array, shape))


def _is_own_sparse(ev: State, name: str, data: Value) -> bool:
    """`A.data = ...` passes for a rebinding too, if nothing else holds the matrix."""
    matrix = names.read(ev, name)
    if getattr(matrix, "kind", None) != "sparse" or name not in ev.frame.local_names:
        return False
    old = matrix.values[matrix.names.index("data")]
    holders = sum(holds(each.value, old) for each in ev.frame.names.values())
    is_new = old.buffer.serial > max(ev.frame.serial, ev.known.region)
    return is_new and holders == 1 and data is not old


def _unpacked(ev: State, parts: Sequence[py.Expr], value: Value) -> list[Value]:
    star = next((n for n, part in enumerate(parts) if isinstance(part, py.Starred)), None)
    if star is None:
        return _listed(ev, parts, value, None)
    looped = partial(ev.call, "lists.unpacked", value, star, len(parts) - 1 - star)
    return list(ev.or_else(partial(_listed, ev, parts, value, star), looped))


def _listed(ev: State, parts: Sequence[py.Expr], value: Value, star: int | None) -> list[Value]:
    items = items_of(ev, value, expected=len(parts) if star is None else None)
    if star is not None and len(items) >= len(parts) - 1:
        end = len(items) - (len(parts) - 1 - star)
        return [*items[:star], ev.new_list(items[star:end]), *items[end:]]
    if len(items) != len(parts):
        text = f"{len(items)} values cannot be unpacked into {len(parts)} names"
        raise invalid("ValueError", text, "write one name for each value")
    return items


def _refuse_empty_view(source: py.Expr, value: Value) -> None:
    match source:
        case py.Call(py.Attribute(_, part), ()) if (
            part in PARTS and type(value) is tuple and not value
        ):
            raise unsupported("keeping a view of an empty dict", f"call .{part}() where it is used")


def _update(ev: State, node: py.AugAssign) -> None:
    def updated(old: Value) -> Value:
        operator = protocols.OPERATORS[node.op]
        return protocols.binary(ev, operator, old, ev.evaluate(node.value), in_place=True)

    def store(old: Value, put: Callable[[Value], None]) -> None:
        if isinstance(old, Choice):
            unit(ev, lambda: store(resolve(ev, old), put))
        else:
            put(resolve(ev, updated(names.usable(ev, old))))

    match node.target:
        case py.Name(name):
            names.bind(ev, name, updated(ev.evaluate(node.target)))
        case py.Subscript():
            owner, key = owner_and_key(ev, node.target)
            # The right side may change the length of a list.
            store(
                access.get_item(ev, owner, key),
                lambda new: access.set_item(ev, names.usable(ev, owner), key, new),
            )
        case py.Attribute(_, attribute):
            owner = ev.evaluate(node.target.value)
            old = access.get_attribute(ev, owner, attribute)
            store(old, partial(access.set_attribute, ev, owner, attribute))
