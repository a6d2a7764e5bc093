"""Comprehensions and generator expressions, over static and run-time lengths."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cache, partial
from inspect import Parameter
from typing import Any, TypeGuard

from ndport.translator.frontend.core.builder import Hole
from ndport.translator.frontend.core.frames import Frame, Function, Generator
from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.problems import NeedCases, NeedStatic, unsupported
from ndport.translator.frontend.core.values import (
    AXES,
    External,
    List,
    Partial,
    Record,
    Scalar,
    Value,
    View,
    is_number,
)
from ndport.translator.frontend.evaluator import planning, protocols
from ndport.translator.frontend.evaluator.calls import call
from ndport.translator.frontend.flow.cases import resolve, unit
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python import containers, iteration
from ndport.translator.frontend.python.list_watches import watches
from ndport.translator.frontend.python.storage import item_types, stored_lists
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import next_serial
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.parsing import parse_statements

_UNROLL_LIMIT = 256  # a longer comprehension of numbers or arrays becomes a loop
_FEW_ITEMS = 2

# Each built-in that folds a generator, as the loop that it is; ITEM is the generator's element.
_FOLDS = {
    "list": ("total = []", "total.append(ITEM)", "return total"),
    "set": ("total = start", "total.add(ITEM)", "return total"),
    "dict": ("total = {}", "item = ITEM\ntotal[item[0]] = item[1]", "return total"),
    "table": ("total = start", "item = ITEM\ntotal[item[0]] = item[1]", "return total"),
    "generator": ("pass", "yield ITEM", "pass"),
    "item": ("pass", "return ITEM", "pass"),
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
_FOLD_LOCALS = ("start", "total", "best", "item", "source")
# These take every item before they use any, so a generator of known length may stay unrolled.
_COLLECTING = (
    *(f"builtins.{name}" for name in ("list", "tuple", "sorted", "set", "frozenset")),
    *(f"itertools.{name}" for name in ("product", "permutations", "combinations")),
    *("itertools.combinations_with_replacement", "math.dist", "math.fsum", "str.join"),
)


def is_generator(node: py.Expr) -> TypeGuard[py.Comprehension]:
    return isinstance(node, py.Comprehension) and node.kind == "generator"


def evaluate_iterable(ev: State, node: py.Expr) -> Value:
    """An iterable that is used up at once, so a generator may be evaluated at once too."""
    if not is_generator(node):
        return ev.evaluate(node)
    if node not in ev.unit.replayed:
        start = next_serial()
        ev.unit.finished[node] = planning.as_planned(ev, node, build(ev, node), start)
    return ev.unit.finished[node]


def is_lazy(function: Value, node: py.Comprehension) -> bool:
    """Whether the function takes this generator as such."""
    if function is dict:  # it takes a pair apart before a call may refill that
        return isinstance(node.elt, py.Call)
    if isinstance(function, type):
        return f"{function.__module__}.{function.__name__}" not in _COLLECTING
    if isinstance(function, Partial):
        return is_lazy(function.function, node)
    return not (isinstance(function, External) and function.path in _COLLECTING)


def generator(ev: State, node: py.Comprehension) -> Value:
    return _as_loop(ev, "generator", node)


def _require_own_names(ev: State, node: py.Comprehension) -> None:
    has_naming = any(isinstance(part, py.NamedExpr) for part in py.walk(node))
    if node in ev.frame.liveness.leaking or (has_naming and ev.frame.is_module):
        what = "`:=` in a comprehension, for a name that is also used outside it,"
        raise unsupported(what, "use a `for` loop")


def _as_loop(ev: State, path: str, node: py.Comprehension, start: Value = None) -> Value:
    """As in Python, the first iterable is evaluated at once and in the enclosing scope."""
    _require_own_names(ev, node)
    first = node.clauses[0]
    source = ev.evaluate(first.iter)
    if path == "list" and _picks_labels(ev, node, source):
        source = ev.keep_in_memory(ev.new_list(source))
    if path == "dict" and isinstance(source, Record | Generator):  # which saves an attempt
        path, start = "table", ev.call("dicts.hashed", ())
    loop = Function(_fold_as_function(path, node), ev.frame.source, ev.frame)
    result = call(ev, loop, [start, source], {})
    if isinstance(result, Generator) and len(node.clauses) == 1 and not first.ifs:
        result.mapping = replace(loop, node=_fold_as_function("item", node)), source
    return result


def build(ev: State, node: py.Comprehension) -> Value:
    if node.kind == "set":
        if ev.is_importing:
            return ev.call("builtins.set", _build(ev, node))
        return _as_loop(ev, "set", node, ev.call("builtins.set"))
    looped = partial(_as_loop, ev, "dict" if node.kind == "dict" else "list", node)
    is_kept = ev.session.keeps_loops and not ev.in_library and not ev.is_importing
    if is_generator(node.clauses[0].iter) and not ev.is_importing:
        return looped()  # which takes each item only when it needs it
    if node.kind != "dict" and (is_kept or planning.site_of(ev, node) in ev.plans.growable):
        return looped()
    return ev.or_else(partial(_build, ev, node), looped)


def _build(ev: State, node: py.Comprehension) -> Value:
    source = evaluate_iterable(ev, node.clauses[0].iter)
    if _picks_labels(ev, node, source):
        raise NeedStatic("the run decides these labels", "append them in a loop")
    watched = () if ev.in_library else watches(ev, [source])
    made = _from_stream(ev, node, iteration.stream_of(ev, source))
    if any(each.may_have_changed for each in watched):
        raise NeedStatic("this list changes its length meanwhile", "loop over a copy")
    return made


def _picks_labels(ev: State, node: py.Comprehension, source: Value) -> bool:
    """As `[names[k] for k in path]` does. Unrolled, the cases of its items would multiply."""
    match node.elt, node.clauses[0].target:
        case py.Subscript(py.Name() as owner, py.Name(index)), py.Name(target) if index == target:
            is_open = type(source) in (tuple, List) and all(isinstance(x, Scalar) for x in source)
            if is_open and len(source) > _FEW_ITEMS and len(node.clauses) == 1:
                labels = ev.evaluate(owner, keep_choice=True)
                return type(labels) in (tuple, List) and all(isinstance(x, str) for x in labels)
    return False


def _from_stream(ev: State, node: py.Comprehension, first: iteration.Stream) -> Value:
    named = (part for part in py.walk(node) if isinstance(part, py.NamedExpr))
    targets = frozenset(bound_names(*(clause.target for clause in node.clauses), *named))
    frame = Frame(ev.frame.source, targets, ev.frame.liveness, ev.frame)
    _require_own_names(ev, node)
    count = iteration.static_length(ev, first)
    is_plain = len(node.clauses) == 1 and not node.clauses[0].ifs and first.any_position
    with ev.entering(frame):
        if node.kind == "dict":
            assert isinstance(node.elt, py.Tuple)
            key, value = node.elt.elts
            pairs = [(_item(ev, key), _item(ev, value)) for _ in _trips(ev, node, first)]
            return ev.call("builtins.dict", tuple(pairs))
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
        text = "the type of this item is decided at run time"
        raise NeedStatic(text, "convert it with float(...) or int(...)") from None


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
            raise NeedStatic("one list is repeated a run-time number of times", "use np.tile")
        if not _is_rectangular(item):
            raise NeedStatic("these items make no array", "use numbers or arrays")
        nesting, weak = stored_lists.nesting_of(ev, item)
        if stored_lists.MIXED in nesting and ev.session.signature.returns:
            raise NeedStatic("a caller could not get these items back", "convert them: np.array")
        plain = Scalar(item.expr, item.weak) if isinstance(item, Scalar) else item
        row = ev.call("numpy.asarray", containers.as_operand(plain))
        if any(sizes.age(extent) > start for extent in row.shape):
            raise NeedStatic("the shapes of these arrays differ", "pad them to one shape")
        with ev.scope(ahead.body, outer):
            rows = ev.empty((stream.length, *row.shape), row.dtype)
            if stored_lists.has_types(ev, item, row.dtype):
                item_types.allocate_tags(ev, rows.buffer)
            elif row.ndim == len(nesting) and not isinstance(item, View):
                item_types.guess(ev, row.dtype)
        target = rows.remap(row.shape, (position, *AXES[: row.ndim]))
        stored_lists.store_types(ev, target, item)
        with ev.arranging(rows.buffer):
            ev.fill(target, row.read)
        ev.stands_for(target, row)
        if stored_lists.is_array_list(item):
            origins = ev.identities.origins(item.values[0].buffer)
            if any(each.serial < start for each in origins):
                ev.identities.repeating.add(rows.buffer)
        result = stored_lists.array_list(rows, weak, nesting=nesting)
    if result is None:
        # As it does from a dict that is still empty, which only a later trial knows to fill.
        raise NeedStatic("each of these items raises", "correct the item")
    return result


def _is_rectangular(item: Value) -> bool:
    """Whether it is a number, an array, or a sequence of those of one kind."""
    if stored_lists.storage_of(item):
        return False
    if type(item) not in (tuple, List):
        return is_number(item) or isinstance(item, View) or stored_lists.is_array_list(item)
    kinds = {
        "number" if is_number(x) else x.shape if isinstance(x, View) else (type(x), len(x))
        for x in item
        if _is_rectangular(x) and not stored_lists.is_array_list(x)
    }
    is_nested = all(map(stored_lists.is_array_list, item))
    return bool(item) and all(map(_is_rectangular, item)) and (is_nested or len(kinds) == 1)


def is_fold(function: Value, node: py.Call) -> bool:
    if not (isinstance(function, External) and function.path in _FOLDS and node.args):
        return False
    most = 2 if function.path == "builtins.sum" else 1
    return is_generator(node.args[0]) and not node.keywords and len(node.args) <= most


def fold(ev: State, function: External, node: py.Call) -> Value:
    """`sum(x for ...)` and its kin run as loops, so they may have any length and any `if`."""
    generator = node.args[0]
    assert is_generator(generator)
    is_nested = is_generator(generator.clauses[0].iter)
    if function.path not in ("builtins.any", "builtins.all") and not is_nested:
        # Unrolled, a short one keeps sizes provable: `sum(a.shape[0] for a in arrays)`.
        mark = ev.checkpoint()
        try:
            items = _build(ev, generator)
            # A later call may change an array or a list that an earlier one has returned.
            has_calls = any(isinstance(part, py.Call) for part in py.walk(generator.elt))
            is_listed = not stored_lists.is_run_time_list(items)
            if is_listed and not (has_calls and any(isinstance(x, View | List) for x in items)):
                return call(ev, function, [items, *map(ev.evaluate, node.args[1:])], {})
        except NeedStatic as need:
            if isinstance(need, NeedCases):
                raise
        ev.rollback(mark)
    start = ev.evaluate(node.args[1]) if node.args[1:] else int(function.path == "math.prod")
    return _as_loop(ev, function.path, generator, start)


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
        is_first = clause is generator.clauses[0]
        iterable = py.Name("source ", span=clause.iter.span) if is_first else clause.iter
        body = (py.For(clause.target, iterable, body, (), span=span),)
    kind = Parameter.POSITIONAL_OR_KEYWORD
    parameters = tuple(py.Parameter(name, kind, span=span) for name in ("start ", "source "))
    return py.FunctionDef(path.rpartition(".")[2], parameters, (*before, *body, *after), span=span)
