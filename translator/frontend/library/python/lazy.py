"""The iterators of `itertools` and the built-ins, as generators."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    are_numbers,
    implements,
    in_c_order,
    record,
    refuse,
    require,
    static_int,
    stored,
)
from ndport.translator.frontend.library.python.tuples import long


@implements("lazy.each")
def each(iterable: Iterable[Any]) -> Iterator[Any]:
    for item in iterable:  # noqa: UP028
        yield item


@implements("lazy.first")
def first(iterator: Iterator[Any], default: tuple[Any, ...]) -> Any:
    for item in iterator:
        return item
    if not default:
        raise StopIteration("there is no item")
    return default[0]


@implements("lazy.enumerate")
def enumerate_(iterator: Iterator[Any], start: int) -> Iterator[Any]:
    position = int(start)
    for item in iterator:
        yield position, item
        position += 1


@implements("itertools.pairwise")
def pairwise(iterable: Iterable[Any], /) -> Iterator[Any]:
    if isinstance(iterable, np.ndarray) and iterable.ndim > 1:  # whose rows are views
        for at in range(1, len(iterable)):
            yield iterable[at - 1], iterable[at]
    elif isinstance(iterable, np.ndarray):
        if len(iterable) > 0:
            last = iterable[0]
            for item in iterable[1:]:
                yield last, item
                last = item
    else:
        held = None  # the last item in a tuple, as it may itself be None
        for item in iterable:
            if held is not None:
                yield held[0], item
            held = (item,)


@implements("itertools.accumulate")
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = initial
    if initial is not None:
        yield initial
    for item in iterable:
        total = item if total is None else total + item if func is None else func(total, item)
        yield total


@implements("builtins.filter")
def filter_(function: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    for item in iterable:
        if item if function is None else function(item):
            yield item


@implements("itertools.filterfalse")
def filter_false(function: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    for item in iterable:
        if not (item if function is None else function(item)):
            yield item


@implements("itertools.starmap")
def starmap(function: Callable[..., Any], iterable: Iterable[Any], /) -> Iterator[Any]:
    for arguments in iterable:
        yield function(*arguments)


@implements("itertools.compress")
def compress(data: Iterable[Any], selectors: Iterable[Any]) -> Iterator[Any]:
    for item, is_chosen in zip(data, selectors, strict=False):
        if is_chosen:
            yield item


@implements("itertools.chain.from_iterable")
def chain(iterables: Iterable[Iterable[Any]], /) -> Iterator[Any]:
    for iterable in iterables:
        for item in iterable:  # noqa: UP028
            yield item


@implements("itertools.takewhile")
def take_while(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    for item in iterable:
        if not predicate(item):
            break
        yield item


@implements("itertools.dropwhile")
def drop_while(predicate: Any, iterable: Iterable[Any], /) -> Iterator[Any]:
    is_dropping = True
    for item in iterable:
        is_dropping = is_dropping and bool(predicate(item))
        if not is_dropping:
            yield item


@implements("itertools.islice")
def islice(iterable: Iterable[Any], /, *bounds: Any) -> Iterator[Any]:
    where = slice(*bounds)
    start = 0 if where.start is None else int(where.start)
    step = 1 if where.step is None else int(where.step)
    is_valid = start >= 0 and step > 0 and (where.stop is None or where.stop >= 0)
    require(is_valid, "ValueError", "the bounds of islice must not be negative")
    return _sliced(
        iterable, start, None if where.stop is None else max(start, int(where.stop)), step
    )


def _sliced(iterable: Iterable[Any], start: int, stop: int | None, step: int) -> Iterator[Any]:
    position = 0
    if stop is None or stop > 0:
        for item in iterable:
            if position >= start and (position - start) % step == 0:
                yield item
            position += 1
            if stop is not None and position >= stop:
                break


@implements("itertools.repeat")
def repeat(object: Any, times: int | None = None) -> Iterator[Any]:
    count = 0
    while times is None or count < times:
        yield object
        count += 1


@implements("lazy.cursor")
def cursor(items: Any) -> Any:
    """An iterator of a sequence that may be used in several places."""
    is_long = isinstance(items, tuple) and len(items) > 8
    return record("cursor", _items=stored(list(items)) if is_long else items, _at=[0])


def _has_next(source: Any) -> bool:
    """One that has ended stays so, even if its list grows."""
    if not 0 <= source._at[0] < len(source._items):
        source._at[0] = -1
    return bool(source._at[0] >= 0)


def _advance(source: Any) -> Any:
    source._at[0] += 1
    return source._items[source._at[0] - 1]


@implements("cursor.__next__")
def next_item(source: Any, *default: Any) -> Any:
    if _has_next(source):
        return _advance(source)
    if not default:
        raise StopIteration("there is no item")
    return default[0]


@implements("cursor.__iter__")
def remaining(source: Any) -> Iterator[Any]:
    while _has_next(source):
        yield _advance(source)


@implements("lazy.zip_cursors")
def zip_cursors(sources: tuple[Any, ...]) -> Iterator[Any]:
    while True:
        row = []
        for source in sources:
            if not _has_next(source):
                return
            row += [_advance(source)]
        yield tuple(row)


@implements("itertools.tee")
def tee(iterable: Any, n: int = 2, /) -> Any:
    if not isinstance(iterable, (list, tuple, range, str, np.ndarray)):
        refuse("`tee` of anything but a sequence", "make a `list` of it first")
    return tuple([cursor(iterable) for _ in range(static_int(n, "`n`"))])


@implements("itertools.cycle")
def cycle(iterable: Iterable[Any], /) -> Any:
    items = stored(list(iterable))
    source = iterable if _can_change(iterable) else None
    return record("cycle", _items=items, _at=[0], _source=source, _is_first_round=[True])


def _can_change(iterable: Any) -> bool:
    """Whether a later read of an item can give another object. A row is always the same view."""
    return isinstance(iterable, list) or (isinstance(iterable, np.ndarray) and iterable.ndim == 1)


@implements("cycle.__next__")
def next_in_turn(source: Any, *default: Any) -> Any:
    if source._source is not None and source._is_first_round[0]:
        _require_unchanged(len(source._source) == len(source._items))
        if 0 <= source._at[0] < len(source._items):
            source._items[source._at[0]] = source._source[source._at[0]]
    if source._at[0] >= len(source._items):
        source._at[0], source._is_first_round[0] = 0, False
    return next_item(source, *default)


def _require_unchanged(is_same: Any) -> None:
    text = "a sequence changed ahead of its iterator"
    require(is_same, "NotImplementedError", text, "iterate over a copy")


@implements("cycle.__iter__")
def in_turn(source: Any) -> Iterator[Any]:
    while source._items:
        yield next_in_turn(source)


@implements("itertools.count")
def count(start: Any = 0, step: Any = 1) -> Any:
    return record("count", _next=[start], _step=step)


@implements("count.__next__")
def next_number(counter: Any, *default: Any) -> Any:
    number = counter._next[0]
    counter._next[0] = number + counter._step
    return number


@implements("count.__iter__")
def numbers(counter: Any) -> Iterator[Any]:
    while True:
        yield next_number(counter)


@implements("lazy.choices")
def choices(pool: list[Any], taken: tuple[int, ...], count: int, how: str) -> Iterator[Any]:
    """Combinations or permutations of `count` items that start with these positions."""
    if len(taken) == count:
        yield tuple([pool[at] for at in taken])
    else:
        first = taken[-1] + (how == "combinations") if taken and how != "permutations" else 0
        for at in range(first, len(pool)):
            if how != "permutations" or at not in taken:
                yield from choices(pool, (*taken, at), count, how)


@implements("lazy.combinations")
def combinations(pool: list[Any], count: int) -> Iterator[Any]:
    """Of a number of items that the run decides."""
    require(count >= 0, "ValueError", "`r` must not be negative")
    places = np.arange(count)
    while count <= len(pool):
        yield long([pool[at] for at in places])
        last = count - 1
        while last >= 0 and places[last] == len(pool) - count + last:
            last -= 1
        if last < 0:
            break
        places[last:] = places[last] + 1 + np.arange(count - last)


@implements("itertools.groupby")
def group_by(iterable: Any, key: Any = None) -> Iterator[Any]:
    """A group is gathered before it is handed on, with the first item of the next."""
    if isinstance(iterable, (list, tuple, range, str, np.ndarray)):
        items = iterable if isinstance(iterable, (list, np.ndarray)) else stored(list(iterable))
        return _runs(items, key)
    return _groups(iterable, key)


def _runs(items: Any, key: Any) -> Iterator[Any]:
    if len(items) > 0:
        start, label = 0, items[0] if key is None else key(items[0])
        end = 1
        while end < len(items):
            following = items[end] if key is None else key(items[end])
            if (following,) != (label,):
                yield from _run(items, start, end, label)
                start, label = end, following
            end += 1
        yield from _run(items, start, end, label)


def _run(items: Any, start: int, end: int, label: Any) -> Iterator[Any]:
    """What the loop leaves of a group, Python reads only afterwards: it must still be the same."""
    if isinstance(items, np.ndarray) or are_numbers(items):
        early, group = np.array(items[start : end + 1]), cursor(items[start:end])
        yield label, group
        if group._at[0] >= 0:
            unread = max(group._at[0], 1)
            late = np.asarray(items[start : end + 1])
            _require_unchanged(np.array_equal(early[unread:], late[unread:], equal_nan=True))
    else:
        yield label, iter(items[start:end])


def _groups(iterable: Any, key: Any) -> Iterator[Any]:
    items, labels = stored([]), stored([])
    start = 0
    for item in iterable:
        items.append(item)
        labels.append(item if key is None else key(item))
        if (labels[-1],) != (labels[start],):
            yield labels[start], iter(items[start:-1])
            start = len(items) - 1
    if len(items) > 0:
        yield labels[start], iter(items[start:])


@implements("numpy.nditer")
def nditer(op: Any, flags: Any = (), op_flags: Any = ()) -> Iterator[Any]:
    if flags:
        refuse("`np.nditer` with flags", "loop over np.ndindex(a.shape), or np.ndenumerate(a)")
    is_one = isinstance(op, np.ndarray)
    arrays: Any = (op,) if is_one else np.broadcast_arrays(*op)
    require(arrays[0].size > 0, "ValueError", "iteration of zero-sized operands is not enabled")
    if not op_flags or "readonly" in op_flags:
        arrays = [np.broadcast_to(array, array.shape) for array in arrays]
    return _elements(arrays, is_one)


def _elements(arrays: Any, is_one: bool) -> Iterator[Any]:
    """NumPy goes in the order of memory, and so backwards through a reversed view."""
    is_c_order = all(map(in_c_order, arrays))
    if not (is_c_order or all(in_c_order(array.T) for array in arrays)):
        refuse("`np.nditer` of arrays that are not contiguous alike", "loop over np.ndindex")
    for index in np.ndindex(arrays[0].shape if is_c_order else arrays[0].shape[::-1]):
        elements = [array[(*(index if is_c_order else index[::-1]), ...)] for array in arrays]
        yield elements[0] if is_one else tuple(elements)
