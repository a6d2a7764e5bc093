"""Comprehensions and generator expressions, over static and run-time lengths."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cache
from inspect import Parameter
from typing import Any, TypeGuard

from ndport.translator.frontend.core.builder import Hole
from ndport.translator.frontend.core.frames import Frame, Function
from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.problems import NeedCases, NeedMemory, NeedStatic, unsupported
from ndport.translator.frontend.core.values import AXES, External, List, Scalar, Value
from ndport.translator.frontend.evaluator import protocols
from ndport.translator.frontend.evaluator.calls import call
from ndport.translator.frontend.flow.cases import resolve, unit
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python import containers, item_types, iteration, stored_lists
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import next_serial
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.parsing import parse_statements

_UNROLL_LIMIT = 256  # a longer comprehension of numbers or arrays becomes a loop

# Each built-in that folds a generator, as the loop that it is; ITEM is the generator's element.
_FOLDS = {
    "list": ("total = []", "total.append(ITEM)", "return total"),
    "builtins.sum": ("total = start", "total = total + ITEM", "return total"),
    "math.prod": ("total = start", "total = total * ITEM", "return total"),
    "builtins.any": ("pass", "if ITEM: return True", "return False"),
    "builtins.all": ("pass", "if not ITEM: return False", "return True"),
    **{
        f"builtins.{name}": (
            "best = None",
            f"item = ITEM\nif best is None or item {beats} best: best = item",
            f"if best is None: raise ValueError('{name}() of no items')\nreturn best",
        )
        for name, beats in (("min", "<"), ("max", ">"))
    },
}
_FOLD_LOCALS = ("start", "total", "best", "item")


def is_generator(node: py.Expr) -> TypeGuard[py.Comprehension]:
    return isinstance(node, py.Comprehension) and node.kind == "generator"


def evaluate_iterable(ev: State, node: py.Expr) -> Value:
    """An iterable that is used up at once, so a generator may be evaluated at once too."""
    if not is_generator(node):
        return ev.evaluate(node)
    if node not in ev.unit.replayed:
        ev.unit.finished[node] = build(ev, node)
    return ev.unit.finished[node]


def build(ev: State, node: py.Comprehension) -> Value:
    mark = ev.checkpoint()
    try:
        return _build(ev, node)
    except NeedStatic as need:
        is_handled = isinstance(need, NeedCases | NeedMemory) or ev.can_unroll_for(need)
        if is_handled or node.kind == "dict":
            raise
        ev.rollback(mark)
        loop = Function(_fold_as_function("list", node), ev.frame.source, ev.frame)
    return call(ev, loop, [None], {})


def _build(ev: State, node: py.Comprehension) -> Value:
    first = iteration.stream_of(ev, evaluate_iterable(ev, node.clauses[0].iter))
    targets = frozenset(bound_names(*(clause.target for clause in node.clauses)))
    frame = Frame(ev.frame.source, targets, ev.frame.liveness, ev.frame)
    if any(isinstance(part, py.NamedExpr) for part in py.walk(node)):
        raise unsupported("`:=` in a comprehension", "use a `for` loop")
    count = iteration.static_length(ev, first)
    is_plain = len(node.clauses) == 1 and not node.clauses[0].ifs and first.any_position
    with ev.entering(frame):
        if node.kind == "dict":
            assert isinstance(node.elt, py.Tuple)
            key, value = node.elt.elts
            pairs = [(_item(ev, key), _item(ev, value)) for _ in _trips(ev, node, first)]
            return containers.make_dict(ev, tuple(pairs))
        if is_plain and (count is None or count > _UNROLL_LIMIT):
            return _as_array(ev, node, first)
        items = [_item(ev, node.elt) for _ in _trips(ev, node, first)]
    frame.has_returned = True
    return ev.new_list(items)


def _item(ev: State, node: py.Expr) -> Value:
    value = unit(ev, lambda: ev.evaluate(node))
    try:
        return resolve(ev, value)
    except NeedCases:
        what = "an item whose type is decided at run time"
        raise unsupported(what, "convert it with float(...) or int(...)") from None


def _trips(
    ev: State, node: py.Comprehension, stream: iteration.Stream, depth: int = 0
) -> Iterator[None]:
    """Bind the targets for each item in turn."""
    clause = node.clauses[depth]
    for position in range(iteration.known_length(ev, stream)):
        ev.assign(clause.target, stream.item(sizes.size(position)))
        if not all(_passes(ev, test) for test in clause.ifs):
            continue
        if depth + 1 == len(node.clauses):
            yield
        else:
            inner = iteration.stream_of(ev, _item(ev, node.clauses[depth + 1].iter))
            yield from _trips(ev, node, inner, depth + 1)


def _passes(ev: State, test: py.Expr) -> bool:
    condition = protocols.truth(ev, _item(ev, test))
    if (holds := ev.facts.decide(condition)) is None:
        raise NeedStatic(
            "the `if` of a comprehension must be known at translation time",
            "select with a mask: `a[a > 0]`",
            condition,
        )
    return holds


def _as_array(ev: State, node: py.Comprehension, stream: iteration.Stream) -> Value:
    """A list of run-time length, kept as an array with one row for each item."""
    start, ahead, outer = next_serial(), Hole(), ev.known
    ev.emit(ahead)
    result = None
    with ev.loops([stream.length]) as (position,):
        ev.assign(node.clauses[0].target, stream.item(position))
        item = _item(ev, node.elt)
        if isinstance(item, List) and item.serial < start:
            raise unsupported("repeating one list a run-time number of times", "use np.tile")
        nesting, weak = stored_lists.nesting_of(ev, item)
        plain = Scalar(item.expr, item.weak) if isinstance(item, Scalar) else item
        row = ev.call("numpy.asarray", containers.as_operand(plain))
        if any(sizes.age(extent) > start for extent in row.shape):
            raise NeedStatic("the shapes of these arrays differ", "pad them to one shape")
        with ev.scope(ahead.body, outer):
            rows = ev.empty((stream.length, *row.shape), row.dtype)
            if stored_lists.has_types(ev, item, row.dtype):
                item_types.allocate_tags(ev, rows.buffer)
        target = rows.remap(row.shape, (position, *AXES[: row.ndim]))
        stored_lists.store_types(ev, target, item)
        with ev.arranging(rows.buffer):
            ev.fill(target, row.read)
        ev.stands_for(target, row)
        result = stored_lists.array_list(rows, weak, nesting=nesting)
    if result is None:
        raise unsupported("a comprehension whose items always raise", "correct the item")
    return result


def is_fold(function: Value, node: py.Call) -> bool:
    if not (isinstance(function, External) and function.path in _FOLDS and node.args):
        return False
    most = 2 if function.path == "builtins.sum" else 1
    return is_generator(node.args[0]) and not node.keywords and len(node.args) <= most


def fold(ev: State, function: External, node: py.Call) -> Value:
    """`sum(x for ...)` and its kin run as loops, so they may have any length and any `if`."""
    generator = node.args[0]
    assert is_generator(generator)
    if function.path not in ("builtins.any", "builtins.all"):
        # Unrolled, a short one keeps sizes provable: `sum(a.shape[0] for a in arrays)`.
        mark = ev.checkpoint()
        try:
            items = _build(ev, generator)
            if not stored_lists.is_array_list(items):
                return call(ev, function, [items, *map(ev.evaluate, node.args[1:])], {})
        except NeedStatic as need:
            if isinstance(need, NeedCases):
                raise
        ev.rollback(mark)
    start = ev.evaluate(node.args[1]) if node.args[1:] else int(function.path == "math.prod")
    loop = Function(_fold_as_function(function.path, generator), ev.frame.source, ev.frame)
    return call(ev, loop, [start], {})


@cache
def _fold_as_function(path: str, generator: py.Comprehension) -> py.FunctionDef:
    span = generator.span

    def filled(part: Any) -> Any:
        match part:
            case py.Name("ITEM"):
                return generator.elt
            case py.Name(name) if name in _FOLD_LOCALS:
                return replace(part, id=f"{name} ", span=span)  # no user's name ends in a space
            case py.Node():
                parts = {each.name: filled(getattr(part, each.name)) for each in fields(part)}
                return replace(part, **(parts | {"span": span}))
        return tuple(map(filled, part)) if type(part) is tuple else part

    before, body, after = (filled(parse_statements(text)) for text in _FOLDS[path])
    for clause in reversed(generator.clauses):
        for test in reversed(clause.ifs):
            body = (py.If(test, body, (), span=span),)
        body = (py.For(clause.target, clause.iter, body, (), span=span),)
    start = py.Parameter("start ", Parameter.POSITIONAL_OR_KEYWORD, span=span)
    return py.FunctionDef(path.rpartition(".")[2], (start,), (*before, *body, *after), span=span)
