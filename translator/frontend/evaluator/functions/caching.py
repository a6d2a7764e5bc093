"""Helpers under `functools.lru_cache`. Each call is evaluated anew, unless that could show."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from inspect import Parameter

from ndport.translator.frontend.core.builder import Cache, Link
from ndport.translator.frontend.core.forms import parts_of
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.values import (
    Choice,
    Dict,
    List,
    Scalar,
    Site,
    Value,
    View,
    describe,
    dtype_of,
    is_number,
    is_weak,
)
from ndport.translator.frontend.evaluator.functions.procedures import seal
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.storage.list_memory import buffers_of
from ndport.translator.frontend.python.string_values import is_run_time_string
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import BOOL, Buffer, next_serial
from ndport.translator.ir.traverse import loads, read_expressions, walk
from ndport.translator.result_forms import UNKNOWN_IDENTITY
from ndport.translator.syntax import nodes as py


def cached_call(
    ev: State, function: Function, arguments: Mapping[str, Value], call: Callable[[], Value]
) -> Value:
    name = function.node.name
    defaults = dict(function.defaults)
    given = [x for key, x in arguments.items() if key not in defaults or x is not defaults[key]]
    for each in function.node.parameters:
        if each.kind == Parameter.VAR_KEYWORD:
            given = [x for x in given if x is not arguments[each.name]]
            given += arguments[each.name].values()
    leaves = list(_parts(tuple(given)))
    for value in leaves:
        if isinstance(value, View | List | Dict):
            text = f"`{name}` is cached, and {describe(value)} is not hashable"
            raise invalid("TypeError", text, "remove the decorator")
    if function.cache == "untyped":
        _require_one_type(ev, function, [each for each in leaves if is_number(each)])
    if any(map(_has_effect, py.walk(function.node))):
        raise unsupported(f"a side effect in the cached `{name}`", "remove the decorator")

    cache = ev.session.caches.kept.setdefault(function.node, Cache(name, BOOL, ()))
    is_static = function.parent is None and _is_constant(tuple(arguments.values()))
    key = repr(arguments) if is_static else ""
    if key in cache.constants:
        return cache.constants[key]

    start, first = next_serial(), len(ev.body)
    result = call()
    emitted = list(walk(seal(ev.body[first:])))
    own = set(_own_memory(ev, function))
    if any(buffer.serial < start and buffer not in own for buffer in _stored(ev, emitted)):
        raise unsupported(f"a side effect in the cached `{name}`", "remove the decorator")
    # A later change to what it read or returned would not reach, or would stay in, the cache.
    read = (x.buffer for each in emitted for value in read_expressions(each) for x in loads(value))
    held: list[Buffer] = [x for x in read if x.serial < start and x not in own]
    for value in _parts(result):
        ev.note_copy(value)
        if isinstance(value, List | Dict):
            value.region = value.serial = 0
            if not (key and _is_constant(result)):  # another call may give the same one
                value.identity = UNKNOWN_IDENTITY
        elif isinstance(value, View):
            held.append(value.buffer)
    if key and _is_constant(result) and not any(isinstance(x, ir.Check | ir.Call) for x in emitted):
        cache.constants[key] = result
    cache.calls.update(each.origins[0] for each in emitted if isinstance(each, ir.Call))
    for buffer in dict.fromkeys(held):
        ev.emit(Link(buffer, cache, ev.place))
    return result


def _own_memory(ev: State, function: Function) -> Iterator[Buffer]:
    """That of the arenas which hold only containers that the function makes."""
    node, path = function.node, function.source.path

    def is_inside(site: Site) -> bool:
        places = (site[1], *site[2]) if isinstance(site, tuple) else ()
        return any(x.path == path and node.line <= x.line <= node.end_line for x in places)

    foreign = {arena.root for site, arena in ev.plans.arenas.items() if not is_inside(site)}
    for arena in (each for each in ev.plans.every_arena() if each not in foreign):
        for storage in (arena.rows, *arena.stores.values()):
            for part in (storage, *(storage.layout.pools if storage.layout else ())):
                yield from buffers_of(ev, part)


def _stored(
    ev: State, statements: Iterable[ir.Statement], callers: tuple[str, ...] = ()
) -> Iterator[Buffer]:
    """The buffers that are written, by routines and procedures too, as a random draw's state is."""
    for statement in statements:
        match statement:
            case ir.Store(target) | ir.Compute(target):
                yield target.buffer
            case ir.LibraryCall(_, args):
                addresses = (each for each in args if isinstance(each, ir.Address))
                yield from (each.start.buffer for each in addresses if each.access == "write")
            case ir.Call(name, given) if name not in callers:
                known = (x.procedure for x in ev.session.procedures.summaries.values() if x)
                for callee in (each for each in known if each.name == name):
                    own = set(_stored(ev, walk(callee.body), (*callers, name)))
                    yield from (x for at, x in zip(callee.buffers, given, strict=True) if at in own)


def _parts(value: Value) -> Iterator[Value]:
    yield value
    is_immutable = is_run_time_string(value) or getattr(value, "kind", None) == "long tuple"
    found = None if is_immutable else parts_of(value)
    inner = [option for _, option in value.options] if isinstance(value, Choice) else ()
    for part in found[1] if found else inner:
        yield from _parts(part)


def _is_constant(value: Value) -> bool:
    return all(
        type(part) is tuple or (is_number(part) and not isinstance(part, Scalar))
        for part in _parts(value)
    )


def _has_effect(node: py.Node) -> bool:
    match node:
        case py.Call(py.Name("print")) | py.Nonlocal() | py.Global():
            return True
    return False


def _require_one_type(ev: State, function: Function, numbers: list[Value]) -> None:
    """`f(1, 2)` and `f(1.0, 2)` share an entry, so the first of them decides the result of both."""
    if len(numbers) == 1 and is_weak(numbers[0]) and dtype_of(numbers[0]).kind == "i":
        return  # a lone int is its own key, and equals no other
    earlier = ev.session.caches.keys.setdefault(function.node, [])
    for other in earlier:
        pairs = list(zip(numbers, other, strict=False))
        may_be_equal = len(other) == len(numbers) and all(
            isinstance(x, Scalar) or isinstance(y, Scalar) or x == y for x, y in pairs
        )
        if may_be_equal and any(dtype_of(x) != dtype_of(y) for x, y in pairs):
            what = f"calling the cached `{function.node.name}` with equal numbers of two types"
            raise unsupported(what, "write lru_cache(typed=True), or convert the arguments")
    earlier.append(numbers)
    ev.undo.append(earlier.pop)
