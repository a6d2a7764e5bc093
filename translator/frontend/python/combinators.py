"""Products, choices, chains and folds of iterables: `itertools`, `functools` and their kin."""

import functools
import itertools
from collections.abc import Callable

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Partial,
    Range,
    Scalar,
    Value,
    View,
    is_number,
    python_int,
    size_of,
)
from ndport.translator.frontend.python.containers import (
    LENGTH_LIMIT,
    are_alike_numbers,
    opened,
)
from ndport.translator.frontend.python.iteration import (
    Stream,
    iterator,
    known_length,
    make_range,
    stream_of,
    stream_of_items,
)
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.facts import compare


def _frozen(b: Builder, iterable: Value) -> Value:
    """With the items that it has now."""
    iterable = opened(b, iterable)
    if isinstance(iterable, View):
        return b.copy(iterable) if iterable.ndim == 1 else iterable
    return (
        iterable if isinstance(iterable, Range | tuple | str) else b.call("builtins.list", iterable)
    )


@rule("itertools.product")
def product(b: Builder, *iterables: Value, repeat: Value = 1) -> Value:
    streams = [stream_of(b, _frozen(b, x)) for x in iterables] * b.static_int(repeat, "`repeat`")
    lengths = tuple(stream.length for stream in streams)

    def item(at: Expr) -> Value:
        positions = sizes.unflatten(at, lengths)
        for position, length in zip(positions, lengths, strict=True):
            b.assume(compare("ge", position, 0))
            b.assume(compare("lt", position, length))
        return tuple(s.item(position) for s, position in zip(streams, positions, strict=True))

    return iterator(b, Stream(sizes.mul(*lengths), item, all(s.any_position for s in streams)))


@rule("numpy.ndindex")
def ndindex(b: Builder, *shape: Value) -> Value:
    extents = b.items(shape[0]) if len(shape) == 1 and not is_number(shape[0]) else shape
    return product(b, *(make_range(b, extent) for extent in extents))


@rule("numpy.ndenumerate")
def ndenumerate(b: Builder, arr: Value) -> Value:
    array = b.call("numpy.asarray", arr)
    inner = ndindex(b, *map(python_int, array.shape)).stream

    def item(at: Expr) -> Value:
        position = inner.item(at)
        return position, b.snapshot(array.read([size_of(index) for index in position]))

    return iterator(b, Stream(inner.length, item))


def _chooser(name: str) -> Callable[..., Value]:
    def choose(b: Builder, iterable: Value, r: Value = None) -> Value:
        def known() -> Value:
            every = getattr(itertools, name)(b.items(iterable), r and b.static_int(r, "`r`"))
            return iterator(b, stream_of_items(b, tuple(itertools.islice(every, LENGTH_LIMIT + 1))))

        def looped() -> Value:
            pool = b.call("intrinsics.stored", b.call("builtins.list", iterable))
            if name == "combinations" and isinstance(r, Scalar):
                return b.call("lazy.combinations", pool, r)
            count = b.static_int(b.call("builtins.len", pool) if r is None else r, "`r`")
            return b.call("lazy.choices", pool, (), count, name)

        return b.or_else(known, looped)

    return choose


for _name in ("combinations", "combinations_with_replacement", "permutations"):
    rule(f"itertools.{_name}")(_chooser(_name))


@rule("itertools.chain")
def chain(b: Builder, *iterables: Value) -> Value:
    def known() -> Value:
        streams = [stream_of(b, each) for each in iterables]
        places = [(x, sizes.size(at)) for x in streams for at in range(known_length(b, x))]

        def item(at: Expr) -> Value:
            if (position := sizes.literal(at)) is not None:
                return places[position][0].item(places[position][1])
            return stream_of_items(b, [stream.item(place) for stream, place in places]).item(at)

        sources = [x.source for x in streams]
        is_table = None not in sources and are_alike_numbers([y for x in sources for y in x or ()])
        return iterator(b, Stream(sizes.size(len(places)), item, is_table))

    return b.or_else(known, lambda: b.call("itertools.chain.from_iterable", iterables))


@rule("functools.reduce")
def fold(b: Builder, function: Value, iterable: Value, /, *initial: Value) -> Value:
    def known() -> Value:
        stream = stream_of(b, iterable)
        items = [*initial, *(stream.item(sizes.size(at)) for at in range(known_length(b, stream)))]
        if not items:
            raise invalid("TypeError", "reduce of no items has no value", "pass an initial value")
        return functools.reduce(lambda total, item: b.call(function, total, item), items)

    return b.or_else(known, lambda: b.call("iterables.reduce", function, iterable, initial))


@rule("functools.partial")
def partial(b: Builder, function: Value, /, *args: Value, **keywords: Value) -> Value:
    return Partial(function, args, tuple(keywords.items()))
