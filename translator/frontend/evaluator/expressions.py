"""Evaluating expressions."""

from collections.abc import Sequence
from functools import partial, reduce

from ndport.translator.frontend.core.frames import Generator
from ndport.translator.frontend.core.problems import NeedStatic, Problem, invalid, unsupported
from ndport.translator.frontend.core.values import (
    Choice,
    Dict,
    External,
    List,
    Partial,
    Record,
    Value,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
    scalar,
    size_of,
)
from ndport.translator.frontend.evaluator import access, comprehensions, names, planning, protocols
from ndport.translator.frontend.evaluator.calls import call, define_lambda
from ndport.translator.frontend.evaluator.functions import numba_inference
from ndport.translator.frontend.evaluator.loops import condition_of
from ndport.translator.frontend.evaluator.observer import watching
from ndport.translator.frontend.flow.branches import Action, branch
from ndport.translator.frontend.flow.cases import unit
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.containers import opened, static
from ndport.translator.frontend.python.formatting import formatted
from ndport.translator.frontend.python.iteration import Iterator
from ndport.translator.frontend.python.storage.stored_lists import storage_of
from ndport.translator.frontend.python.string_values import is_run_time_string
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import next_serial
from ndport.translator.ir.facts import compare
from ndport.translator.syntax import nodes as py

_EXTREMES = ("builtins.min", "builtins.max")
_CONVERSIONS = {"r": repr, "s": str, "a": ascii}


def evaluate(ev: State, node: py.Expr, keep_choice: bool = False) -> Value:
    if isinstance(node, py.Constant):
        return node.value
    outer = ev.place
    if not ev.in_library:
        ev.place = ev.frame.source.place(node)
    try:
        if node in ev.unit.replayed:
            value = ev.unit.replayed[node]
        else:
            start, value = next_serial(), _evaluate(ev, node)
            if type(value) in (List, Dict, Record, tuple):
                value = planning.as_planned(ev, node, value, start)
            value = ev.unit.finished[node] = names.usable(ev, value)
        if keep_choice or not isinstance(value, Choice):
            return value
        return names.in_this_case(ev, value)
    except Problem as problem:
        ev.located(problem)
        raise
    finally:
        ev.place = outer


def _evaluate(ev: State, node: py.Expr) -> Value:
    match node:
        case py.Name(name):
            return names.read(ev, name)
        case py.Subscript():
            return access.get_item(ev, *owner_and_key(ev, node))
        case py.BinOp(left, how, right):
            first, second = evaluate(ev, left), evaluate(ev, right)
            return protocols.binary(ev, protocols.OPERATORS[how], _again(ev, first), second)
        case py.Call():
            return _call(ev, node)
        case py.Attribute():
            owner = evaluate(ev, node.value)
            for observer in watching(ev):
                observer.reads_attribute(ev, node, owner)
            return access.get_attribute(ev, owner, node.attr)
        case py.Tuple(parts):
            is_tree = ev.plans.trees and ev.place in ev.plans.trees and not ev.in_library
            return tuple(_spread(ev, parts, keep_choice=bool(is_tree)))
        case py.List(parts):
            return _list(ev, parts)
        case py.Slice(start, stop, step):
            return slice(*(part and evaluate(ev, part) for part in (start, stop, step)))
        case py.UnaryOp("not", operand):
            return scalar(ops.negate(condition_of(ev, operand)), weak=True)
        case py.UnaryOp(how, operand):
            return protocols.unary(ev, protocols.UNARY_OPERATORS[how], evaluate(ev, operand))
        case py.Compare(left, hows, rights):
            return _compare(ev, evaluate(ev, left), hows, rights)
        case py.BoolOp(how, operands):
            return _connect(ev, how == "and", operands)
        case py.IfExp(test, then, otherwise):
            arms = (lambda: _arm(ev, then), lambda: _arm(ev, otherwise))
            condition = numba_inference.condition(ev, test, condition_of(ev, test))
            return numba_inference.values_meet(ev, node, branch(ev, condition, *arms))
        case py.NamedExpr(target, source):
            ev.assign(target, evaluate(ev, source))
            return names.read(ev, target.id)
        case py.Lambda():
            return define_lambda(ev, node)
        case py.Comprehension("generator"):
            return comprehensions.generator(ev, node)
        case py.Comprehension():
            return comprehensions.build(ev, node)
        case py.Set(parts):
            return ev.call("builtins.set", tuple(_spread(ev, parts)))
        case py.Dict(keys, values):
            return _dict(ev, keys, values)
        case py.JoinedStr(parts):
            pieces = (evaluate(ev, part) for part in parts)
            return reduce(partial(protocols.binary, ev, "add"), pieces) if parts else ""
        case py.FormattedValue():
            return _formatted(ev, node)
        case py.Yield():
            raise unsupported("using the value of `yield`", "write `yield` as a statement")
    raise unsupported("this expression", "use plain functions")


def evaluate_for_unpacking(ev: State, node: py.Expr) -> Value:
    """A tuple that is taken apart at once needs no plan."""
    if isinstance(node, py.Tuple):
        return tuple(_spread(ev, node.elts))
    return comprehensions.evaluate_iterable(ev, node)


def _again(ev: State, operand: Value) -> Value:
    """A list as it is now, since a later operand may have changed it."""
    return names.usable(ev, operand) if storage_of(operand) and not ev.in_library else operand


def owner_and_key(ev: State, node: py.Subscript) -> tuple[Value, Value]:
    owner, key = evaluate(ev, node.value), evaluate(ev, node.slice)
    owner = _again(ev, owner)
    if isinstance(owner, Dict) and isinstance(node.slice, py.JoinedStr) and is_run_time_string(key):
        _prefer_known_name(ev)
    for observer in watching(ev):
        observer.indexes(ev, node, owner, key)
    return owner, key


def _prefer_known_name(ev: State) -> None:
    """For `weights[f"W{layer}"]`, `jit` had better compile for the number of layers."""
    numbers = (x for x in ev.session.signature.arguments if not (x.symbol or x.is_pointer))
    if ev.options.hosted and any(each.dtype.kind == "i" for each in numbers):
        raise NeedStatic("this name must be known at translation time", "use a list")


def _arm(ev: State, node: py.Expr) -> Value:
    return unit(ev, lambda: evaluate(ev, node, keep_choice=True))


def _spread(ev: State, parts: Sequence[py.Expr], keep_choice: bool = False) -> list[Value]:
    values = []
    for part in parts:
        if isinstance(part, py.Starred):
            values += ev.items(comprehensions.evaluate_iterable(ev, part.value))
        else:
            values.append(evaluate(ev, part, keep_choice))
    return values


def _list(ev: State, parts: Sequence[py.Expr]) -> Value:
    if not any(isinstance(part, py.Starred) for part in parts):
        return ev.new_list(_spread(ev, parts))
    groups = [
        _unpacked(ev, "list", comprehensions.evaluate_iterable(ev, part.value), parts[at + 1 :])
        if isinstance(part, py.Starred)
        else (evaluate(ev, part),)
        for at, part in enumerate(parts)
    ]
    return ev.or_else(
        lambda: ev.new_list([item for group in groups for item in ev.items(group)]),
        lambda: ev.call("lists.join", *groups),
    )


def _unpacked(ev: State, kind: str, source: Value, later: Sequence[py.Expr]) -> Value:
    """What `*` or `**` takes: a copy, if a later part of the display may change it."""
    may_change = not ev.in_library and any(isinstance(x, py.Call) for x in py.walk(*later))
    return ev.call(f"builtins.{kind}", source) if may_change else source


def _dict(ev: State, keys: Sequence[py.Expr | None], values: Sequence[py.Expr]) -> Value:
    entries = [
        ((evaluate(ev, key), evaluate(ev, value)),)
        if key
        else _unpacked(ev, "dict", evaluate(ev, value), values[at + 1 :])
        for at, (key, value) in enumerate(zip(keys, values, strict=True))
    ]
    return ev.call("dicts.merged", *entries)


def _formatted(ev: State, node: py.FormattedValue) -> Value:
    value = evaluate(ev, node.value)
    if node.conversion:
        value = _CONVERSIONS[node.conversion](static(ev, value, "a value in an f-string"))
    return formatted(ev, value, evaluate(ev, node.format_spec) if node.format_spec else "")


def _short_circuit(ev: State, first: Value, is_and: bool, rest: Action) -> Value:
    """`first and rest()`, or `first or rest()`."""
    condition = protocols.truth(ev, first)
    if is_number(first) and dtype_of(first).kind == "b":
        first = scalar(expr_of(not is_and), is_weak(first))
    arms = (lambda: unit(ev, rest), lambda: first)
    return branch(ev, condition, *(arms if is_and else reversed(arms)))


def _connect(ev: State, is_and: bool, operands: Sequence[py.Expr]) -> Value:
    first = evaluate(ev, operands[0])
    if len(operands) == 1:
        return first
    return _short_circuit(ev, first, is_and, lambda: _connect(ev, is_and, operands[1:]))


def _compare(ev: State, left: Value, hows: Sequence[str], rights: Sequence[py.Expr]) -> Value:
    node = rights[0]
    if hows[0] in ("in", "not in") and isinstance(node, py.Set):
        right = tuple(_spread(ev, node.elts))
    else:
        right = evaluate(ev, node)
    result = protocols.compare(ev, hows[0], _again(ev, left), right)
    if len(hows) == 1:
        return result
    return _short_circuit(ev, result, True, lambda: _compare(ev, right, hows[1:], rights[1:]))


def _call(ev: State, node: py.Call) -> Value:
    function = evaluate(ev, node.func)
    if comprehensions.is_fold(function, node):
        return comprehensions.fold(ev, function, node)
    if isinstance(function, External) and function.path == "builtins.print":
        return _print(ev, node)
    match node.args:
        case [py.Starred(source)] if looped := _for_any_number(function, node):
            rows = comprehensions.evaluate_iterable(ev, source)
            if isinstance(rows := opened(ev, rows), Generator | Iterator):
                rows = ev.call("builtins.list", rows)
            options = {str(each.arg): evaluate(ev, each.value) for each in node.keywords}
            return ev.or_else(
                lambda: call(ev, function, ev.items(rows), options),
                lambda: call(ev, looped, [rows], {}),
            )
    args = _arguments(ev, function, node.args)
    keywords: dict[str, Value] = {}
    for keyword in node.keywords:
        value = evaluate(ev, keyword.value)
        given = {keyword.arg: value} if keyword.arg else ev.call("builtins.dict", value)
        if repeated := keywords.keys() & given.keys():
            raise invalid("TypeError", f"`{min(repeated)}` is given twice", "give it once")
        keywords.update(given)
    for observer in watching(ev):
        observer.calls(ev, node, function, args, keywords)
    ev.inlining.call = node
    return call(ev, function, args, keywords)


def _arguments(ev: State, function: Value, nodes: Sequence[py.Expr]) -> list[Value]:
    is_extreme = isinstance(function, External) and function.path in _EXTREMES
    if is_extreme and any(isinstance(each, py.Starred) for each in nodes):
        if isinstance(items := _list(ev, nodes), List):
            return list(items)
        is_several = compare("ge", size_of(ev.call("builtins.len", items)), 2)
        ev.require(is_several, "NotImplementedError", "`*` gave too few items", "pass a list")
        return [items]
    args: list[Value] = []
    for node in nodes:
        if comprehensions.is_generator(node) and not comprehensions.is_lazy(function, node):
            args.append(comprehensions.evaluate_iterable(ev, node))
        else:
            args += _spread(ev, [node])
    return args


def _for_any_number(function: Value, node: py.Call) -> Value:
    """What stands for `function(*items)` where the run decides how many they are, if anything."""
    if function is zip and all(each.arg == "strict" for each in node.keywords):
        return External("tuples.transposed")
    match None if node.keywords else function:
        case External("itertools.chain"):
            return External("itertools.chain.from_iterable")
        case Partial(External("set.union")):
            return Partial(External("sets.union_of"), function.args)
    return None


def _print(ev: State, node: py.Call) -> Value:
    """Its f-strings are never made, so they draw no diagnostic of their own."""
    pending: list[py.Node] = [*reversed(node.args)]
    while pending:
        part = pending.pop()
        if isinstance(part, py.JoinedStr | py.FormattedValue):
            pending += reversed(py.children(part))
        elif isinstance(part, py.Expr):
            _spread(ev, [part])
    return ev.call("builtins.print")
