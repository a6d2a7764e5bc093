"""Iterables: those whose items are known one by one, and those that only have a length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ndport.translator.frontend.core import registry
from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.frames import Generator
from ndport.translator.frontend.core.problems import NeedStatic, invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    AXES,
    Dict,
    External,
    List,
    Partial,
    Range,
    Record,
    Site,
    Value,
    View,
    describe,
    is_number,
    is_weak,
    python_int,
    size_of,
)
from ndport.translator.frontend.python import dict_views
from ndport.translator.frontend.python.containers import (
    LENGTH_LIMIT,
    are_alike_numbers,
    as_view,
    opened,
    range_length,
    special,
    static,
)
from ndport.translator.frontend.python.list_watches import Watch
from ndport.translator.frontend.python.storage.item_types import tags_of
from ndport.translator.frontend.python.storage.list_memory import memory_of
from ndport.translator.frontend.python.storage.stored_lists import (
    WITHOUT_AXES,
    as_item,
    is_array_list,
    is_packed_list,
    storage_of,
)
from ndport.translator.frontend.python.string_values import (
    code_points,
    for_the_run,
    is_long,
    is_run_time_string,
    string,
)
from ndport.translator.ir import sizes
from ndport.translator.ir.dump import show
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.facts import compare
from ndport.translator.syntax import nodes as py


@dataclass(frozen=True)
class Stream:
    """An iterable as its length and a way to make the item at each position."""

    length: Expr
    item: Callable[[Expr], Value]
    any_position: bool = True  # else `item` takes only literal positions
    source: Sequence[Value] | None = None  # if the items are just those of a sequence
    finish: Callable[[], None] = lambda: None  # what asking beyond the last item does


@dataclass(eq=False)
class Iterator:
    """What `zip` and its kin return. It can be used once, as a second pass would find it empty."""

    stream: Stream
    region: int
    is_spent: bool = False
    site: Site = None  # of the call of `iter`, if that was given a sequence
    watches: Sequence[Watch] = ()  # of the lists that it was given


def spend(b: Builder, once: Iterator | Generator) -> None:
    if once.is_spent or any(loop > once.region for loop in b.known.loops):
        problem = unsupported(
            "using this iterator twice",
            "write `iter(list(...))` around it, or if it is endless, loop over it once",
        )
        site = getattr(once, "site", None)
        raise problem.unless(lambda: b.plans.resume(site))
    once.is_spent = True
    b.undo.append(lambda: setattr(once, "is_spent", False))


def _watched(b: Builder, iterator: Iterator) -> Stream:
    def require_unchanged() -> None:
        for each in iterator.watches:
            each.require_unchanged(b)

    def item(at: Expr) -> Value:
        require_unchanged()
        value = iterator.stream.item(at)
        require_unchanged()  # by the function of `map`
        return value

    require_unchanged()
    b.lists.streamed += (x.items for x in iterator.watches if not isinstance(x.items, List))
    return replace(iterator.stream, item=item) if iterator.watches else iterator.stream


def stream_of(b: Builder, iterable: Value) -> Stream:
    iterable = opened(b, iterable)
    if (holder := storage_of(iterable)) and memory_of(holder):
        b.lists.streamed.append(holder)
    match iterable:
        case Iterator():
            spend(b, iterable)
            return _watched(b, iterable)
        case Generator():
            raise NeedStatic("only the run can tell how much this yields", "make a `list` of it")
        case Range(start, _, step):
            length = sizes.size(range_length(b, iterable))
            first, stride = size_of(start), size_of(step)
            return Stream(length, lambda at: python_int(sizes.add(first, sizes.mul(at, stride))))
        case View() if "matrix" in str(iterable.quirk):
            raise unsupported("iterating over an np.matrix", "convert it with np.asarray(...)")
        case View() if iterable.ndim:
            return _rows(b, iterable)
        case Record() if is_array_list(iterable):
            rows, weak, _, nesting = iterable.values
            plain = _rows(b, rows)
            tags = tags_of(b, rows)

            def item(at: Expr) -> Value:
                if nesting == (WITHOUT_AXES,):
                    return rows.remap((), (at,))
                return as_item(b, plain.item(at), weak, nesting, tags and _rows(b, tags).item(at))

            return Stream(plain.length, item)
        case Record(kind) if is_packed_list(iterable):
            return Stream(
                size_of(b.call("builtins.len", iterable)),
                lambda at: b.call(f"{kind}.__getitem__", iterable, python_int(at)),
            )
        case Record() if is_run_time_string(iterable):
            codes = code_points(b, iterable)
            return Stream(codes.shape[0], lambda at: string(b, codes.remap((sizes.ONE,), (at,))))
        case str() if is_long(b, iterable):
            known, run = stream_of_items(b, tuple(iterable)), stream_of(b, for_the_run(b, iterable))

            def character(at: Expr) -> Value:
                return (run if sizes.literal(at) is None else known).item(at)

            return Stream(run.length, character)
        case Record("flatiter", _, (elements,)):
            return stream_of(b, elements)
        case Record() if iterable.is_tuple:
            return stream_of(b, iterable.values)
        case List():
            return stream_of_items(b, iterable)  # whose items may be replaced meanwhile
        case Dict() if iterable:
            return _of_view(b, dict_views.view(b, iterable, "keys"))
        case tuple() if dict_views.dict_of(b, iterable) is not None:
            return _of_view(b, iterable)
        case tuple() | Dict() | str():
            return stream_of_items(b, tuple(iterable))
    if iterable is None or is_number(iterable) or isinstance(iterable, View):
        text = f"{describe(iterable)} is not iterable"
        raise invalid("TypeError", text, "loop over range(n), an array or a tuple")
    raise unsupported(f"iterating over {describe(iterable)}", "loop over range(n) or an array")


def _rows(b: Builder, array: View) -> Stream:
    def row(at: Expr) -> Value:
        if array.ndim == 1:
            return b.snapshot(array.read([at]))
        return array.remap(array.shape[1:], (at, *AXES[: array.ndim - 1]))

    return Stream(array.shape[0], row)


def stream_of_items(b: Builder, items: Sequence[Value]) -> Stream:
    def item(at: Expr) -> Value:
        if (position := sizes.literal(at)) is not None:
            return items[position]
        if not are_alike_numbers(items):
            raise NeedStatic("a position among these items is decided at run time", "use an array")
        return b.snapshot(as_view(b, items).read([at]), is_weak(items[0]))

    return Stream(sizes.size(len(items)), item, are_alike_numbers(items), items)


def _of_view(b: Builder, view: tuple[Value, ...]) -> Stream:
    """Each item is read when its turn comes."""
    mapping = dict_views.dict_of(b, view)
    assert mapping is not None
    keys = list(mapping)

    def require_same_keys() -> None:
        if list(mapping) != keys:
            raise invalid("RuntimeError", "the dict's keys changed in a loop over it", "copy it")

    def item(at: Expr) -> Value:
        require_same_keys()
        return stream_of_items(b, dict_views.refreshed(b, view)).item(at)

    return replace(stream_of_items(b, view), item=item, finish=require_same_keys)


def static_length(b: Builder, stream: Stream) -> int | None:
    return sizes.literal(b.facts.simplify(stream.length))


def items_of(b: Builder, iterable: Value, expected: int | None = None) -> list[Value]:
    """All items. `expected` is how many an unpacking wants, which may settle a run-time length."""
    if type(iterable) in (tuple, List):
        return list(iterable)
    stream = stream_of(b, _collected(b, iterable))
    if expected is not None and static_length(b, stream) is None:
        text = f"{show(stream.length)} values cannot be unpacked into {expected} names"
        b.require(compare("eq", stream.length, expected), "ValueError", text, "index it instead")
        stream = Stream(sizes.size(expected), stream.item)
    return [stream.item(sizes.size(position)) for position in range(known_length(b, stream))]


def _collected(b: Builder, iterable: Value) -> Value:
    """With a generator run to its end."""
    iterable = opened(b, iterable)
    return b.call("lists.listed", iterable) if isinstance(iterable, Generator) else iterable


def known_length(b: Builder, stream: Stream) -> int:
    count = static_length(b, stream)
    if count is None:
        raise NeedStatic(
            f"the number of items, {show(stream.length)}, must be known at translation time",
            "loop over them with `for`, or keep them in an array",
            stream.length,
        )
    if count > LENGTH_LIMIT:
        raise unsupported(f"a sequence of over {LENGTH_LIMIT} items", "keep them in an array")
    return count


def iterator(b: Builder, stream: Stream) -> Iterator:
    return Iterator(stream, max((b.known.region, *b.known.loops)))


@rule("builtins.range", "numba.prange")
def make_range(b: Builder, first: Value, stop: Value = None, step: Value = 1, /) -> Value:
    bounds = (0, first, 1) if stop is None else (first, stop, step)
    start, stop, step = (size_of(bound, "an argument of range") for bound in bounds)
    b.require(compare("ne", step, 0), "ValueError", "the step of range is zero", "correct the step")
    return Range(*map(python_int, (start, stop, step)))


@rule("builtins.enumerate")
def enumerate_items(b: Builder, iterable: Value, start: Value = 0) -> Value:
    if isinstance(iterable := _opened_stream(b, iterable), Generator):
        return b.call("lazy.enumerate", iterable, start)
    inner, first = stream_of(b, iterable), size_of(start, "the start of enumerate")

    def item(at: Expr) -> Value:
        return python_int(sizes.add(first, at)), inner.item(at)

    return iterator(b, Stream(inner.length, item, inner.any_position))


@rule("builtins.zip")
def zip_items(b: Builder, *iterables: Value, strict: Value = False) -> Value:
    if iterables and all(getattr(x, "kind", None) == "cursor" for x in iterables) and not strict:
        return b.call("lazy.zip_cursors", iterables)
    given, iterables = iterables, _with_fewer_generators(b, iterables)
    if any(isinstance(each, Generator) for each in iterables):
        path = "zipping.strict_zip" if static(b, strict, "`strict`") else "zipping.zip"
        return b.call(path, *_around_generator(b, iterables))
    streams = [stream_of(b, each) for each in iterables]
    if strict is False:
        _require_no_spare_item(b, given, [each.length for each in streams])
    if all(static_length(b, stream) is not None for stream in streams):
        return _zipped(b, streams, strict)
    return _zipped(b, [x if x.any_position else in_memory(b, x) for x in streams], strict)


def _require_no_spare_item(b: Builder, given: Sequence[Value], lengths: Sequence[Expr]) -> None:
    """Python makes an item of each iterable before the one that ends, and a stream does not."""
    for at, each in enumerate(given[:-1]):
        if isinstance(each, Generator) and _may_act(each):
            ends_first = compare(
                "le", sizes.minimum(*lengths[: at + 1]), sizes.minimum(*lengths[at + 1 :])
            )
            text = "`zip` would make a spare item of this generator, as a later one is shorter"
            b.require(ends_first, "NotImplementedError", text, "put the shortest first")


def in_memory(b: Builder, stream: Stream) -> Stream:
    """With its items where a run-time position reaches them, if it is a plain sequence."""
    if (items := stream.source) is None:
        return stream
    if isinstance(items, List):
        items.region = items.serial = 0  # the copy would miss a change
    return stream_of(b, b.keep_in_memory(b.new_list(items)))


def _zipped(b: Builder, streams: Sequence[Stream], strict: Value) -> Value:
    lengths = [stream.length for stream in streams] or [sizes.ZERO]
    if static(b, strict, "`strict`"):
        for length in lengths[1:]:
            text = "the arguments of zip differ in length"
            b.require(compare("eq", lengths[0], length), "ValueError", text, "drop strict=True")
    zipped = Stream(
        b.facts.simplify(sizes.minimum(*lengths)),
        lambda at: tuple(stream.item(at) for stream in streams),
        all(stream.any_position for stream in streams),
    )
    return iterator(b, zipped)


@rule("itertools.zip_longest")
def zip_longest(b: Builder, *iterables: Value, fillvalue: Value = None) -> Value:
    kinds = [getattr(each, "kind", None) for each in iterables]
    if kinds.count("cursor") > 1 or "count" in kinds or "cycle" in kinds:
        raise unsupported("`zip_longest` of endless or shared iterators", "make a `list` of each")
    parts = _around_generator(b, _with_fewer_generators(b, iterables))
    return b.call("zipping.zip_longest", *parts, fillvalue)


def _with_fewer_generators(b: Builder, iterables: Sequence[Value]) -> tuple[Value, ...]:
    every = tuple(opened(b, each) for each in iterables)
    generators = [each for each in every if isinstance(each, Generator)]
    if len(generators) == 1 and generators[0] is not every[-1] and _may_act(generators[0]):
        return every  # `zip` takes one item too many from it if another is shorter
    every = tuple(_opened_stream(b, each) for each in every)
    if sum(isinstance(each, Generator) for each in every) < 2:
        return every
    return tuple(_mapped(b, each) if _is_a_map(each) else each for each in every)


def _may_act(generator: Generator) -> bool:
    """Whether making an item may call something, as a property does too."""
    function = generator.function
    calls = (isinstance(x, py.Call | py.Attribute) for x in py.walk(*function.node.body))
    return not function.source.is_library and any(calls)


def _opened_stream(b: Builder, iterable: Value) -> Value:
    """A generator expression over an array or a range is better as a stream, which has a length."""
    iterable = opened(b, iterable)
    if _is_a_map(iterable) and isinstance(iterable.mapping[1], View | Range):
        return _mapped(b, iterable)
    return iterable


def _is_a_map(iterable: Value) -> bool:
    """Whether it is a generator expression that makes one item of each in a stream."""
    if not (isinstance(iterable, Generator) and iterable.mapping):
        return False
    source = iterable.mapping[1]
    return _is_a_map(source) or not (isinstance(source, Generator) or special(source, "__iter__"))


def _mapped(b: Builder, generator: Generator) -> Iterator:
    assert generator.mapping
    spend(b, generator)
    function, source = generator.mapping
    inner = stream_of(b, _mapped(b, source) if isinstance(source, Generator) else source)

    def item(at: Expr) -> Value:
        return b.call(function, None, (inner.item(at),))

    return iterator(b, Stream(inner.length, item, inner.any_position))


def _around_generator(b: Builder, iterables: Sequence[Value]) -> tuple[Value, Value, Value]:
    """The generator that drives the loop, if any, between readers of what is before and after."""
    generators = [each for each in iterables if isinstance(each, Generator)]
    active = [each for each in generators if not _reader_of(each)] or generators[:1]
    if len(active) > 1:
        raise unsupported("`zip` of two generators", "make a `list` of one")
    if not active:
        return tuple(_reader(b, each) for each in iterables), None, ()
    at = next(n for n, each in enumerate(iterables) if each is active[0])
    before, after = (
        tuple(_reader(b, each) for each in side) for side in (iterables[:at], iterables[at + 1 :])
    )
    return before, active[0], after


def _reader_of(generator: Generator) -> str | None:
    """The function that reads what one of our own generators would yield."""
    function = generator.function
    path = f"zipping.reader.{function.node.name}"
    return path if function.source.is_library and registry.find(path) else None


def _reader(b: Builder, iterable: Value) -> Value:
    if isinstance(iterable, Generator) and (path := _reader_of(iterable)):
        spend(b, iterable)
        return b.call(path, *iterable.arguments.values())
    if isinstance(iterable, Iterator):
        stream = stream_of(b, iterable)
        stream = stream if stream.any_position else in_memory(b, stream)
        get = Partial(External("iterator.item"), (iterator(b, stream),), ())
        return b.call("zipping.counted", python_int(stream.length), get)
    return b.call("zipping.reader", iterable)


@rule("iterator.item")
def item_at(b: Builder, source: Iterator, at: Value, /) -> Value:
    position = size_of(at)
    b.assume(compare("ge", position, 0))
    b.assume(compare("lt", position, source.stream.length))
    return source.stream.item(position)


@rule("builtins.iter")
def make_iterator(b: Builder, iterable: Value, /) -> Value:
    if special(iterable, "__next__"):
        return iterable
    if isinstance(iterable := opened(b, iterable), Generator | Iterator):
        return iterable
    if b.place in b.plans.resumable and not isinstance(iterable, Dict):
        return b.call("lazy.cursor", iterable)
    return replace(iterator(b, stream_of(b, iterable)), site=b.place)


@rule("builtins.next")
def next_item(b: Builder, source: Value, /, *default: Value) -> Value:
    if method := special(source, "__next__"):
        return b.call(method, source, *default)
    if not isinstance(source, Generator | Iterator):
        raise unsupported(f"`next` of {describe(source)}", "loop over it with `for`")
    if isinstance(source, Generator) or default or source.region != b.known.region:
        return b.call("lazy.first", source, default)
    whole = stream_of(b, source)
    b.require(compare("ge", whole.length, 1), "StopIteration", "there is no item", "pass a default")
    rest = sizes.sub(whole.length, 1)
    source.stream = Stream(rest, lambda at: whole.item(sizes.add(at, 1)), whole.any_position)
    source.is_spent = False
    b.undo.append(lambda: setattr(source, "stream", whole))
    return whole.item(sizes.ZERO)


@rule("builtins.reversed")
def reverse_items(b: Builder, sequence: Value, /) -> Value:
    if isinstance(sequence, Range) and sequence.step == 1:
        start, stop = (sizes.sub(size_of(bound), 1) for bound in (sequence.stop, sequence.start))
        return Range(python_int(start), python_int(stop), -1)
    inner = stream_of(b, _collected(b, sequence))
    last = sizes.sub(inner.length, 1)
    flipped = Stream(inner.length, lambda at: inner.item(sizes.sub(last, at)), inner.any_position)
    return iterator(b, flipped)


@rule("builtins.map")
def map_items(b: Builder, function: Value, /, *iterables: Value) -> Value:
    if isinstance(zipped := zip_items(b, *iterables), Generator):
        return b.call("itertools.starmap", function, zipped)
    inner = zipped.stream
    mapped = Stream(inner.length, lambda at: b.call(function, *inner.item(at)), inner.any_position)
    return iterator(b, mapped)
