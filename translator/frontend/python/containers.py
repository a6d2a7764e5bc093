"""Tuples, lists, dicts and strings, whose structure is known at translation time."""

import operator
from collections.abc import Sequence

import numpy as np

from ndport.translator.frontend.core import limits
from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.forms import parts_of, same
from ndport.translator.frontend.core.problems import NeedStatic, invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Dict,
    External,
    Instance,
    List,
    Range,
    Record,
    Scalar,
    Value,
    View,
    describe,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
    python_int,
    size_of,
    types_of,
)
from ndport.translator.frontend.numpy.indexing.subscripts import progression
from ndport.translator.frontend.python import item_types
from ndport.translator.frontend.python.stored_lists import (
    WITHOUT_AXES,
    array_list,
    is_array_list,
    is_packed_list,
)
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.facts import compare

LENGTH_LIMIT = 100_000
_COMPARISONS = ("lt", "le", "gt", "ge")


def as_operand(value: Value) -> Value:
    """A value as NumPy takes it, which converts a list to an array first."""
    return value.values[0] if is_array_list(value) else value


def is_static(value: Value) -> bool:
    if isinstance(value, Scalar | View | Instance):
        return False
    found = parts_of(value)
    return not found or all(map(is_static, found[1]))


def static(b: Builder, value: Value, what: str) -> Value:
    """A value that is wholly known at translation time, as a plain Python object."""
    if isinstance(value, Scalar) and value.dtype.kind in "iu":
        return b.static_int(value, what)
    if isinstance(value, Instance):
        raise unsupported(f"{describe(value)} as {what}", "use one of its attributes")
    if isinstance(value, Scalar | View):
        raise NeedStatic(
            f"{what} must be known at translation time",
            "use an array, which may be indexed and filled at run time",
            value.expr if isinstance(value, Scalar) else None,
        )
    found = parts_of(value)
    return found[2]([static(b, part, what) for part in found[1]]) if found else value


def _like(b: Builder, example: Value, items: Sequence[Value]) -> Value:
    return b.new_list(items) if isinstance(example, List) else items


def operate(b: Builder, name: str, left: Value, right: Value, in_place: bool) -> Value | None:
    if name == "mul" and is_number(left):
        left, right, in_place = right, left, False
    if not isinstance(left, tuple | List | str):
        return None
    if in_place and isinstance(left, List) and name == "add":
        extend(b, left, right)
        return left
    if name == "mul" and is_number(right):
        return _repeat(b, left, right, in_place)
    if name == "add" and type(left) is type(right):
        return _like(b, left, left + right)  # type: ignore[operator]
    if name == "mod" and isinstance(left, str):
        return string_method(b, left, "__mod__", right) if is_static(right) else left
    if name in _COMPARISONS and isinstance(left, str) and isinstance(right, str):
        return getattr(operator, name)(left, right)
    return None


def _is_for_the_run(b: Builder, length: Expr) -> bool:
    """Whether no unrolling can make a length known."""
    return sizes.literal(b.facts.simplify(length)) is None and not b.varies(length)


def _repeat(b: Builder, items: Sequence[Value], times: Value, in_place: bool) -> Value:
    length = b.facts.simplify(size_of(times, "the length of a list or tuple"))
    is_one_number = isinstance(items, List) and len(items) == 1 and is_number(items[0])
    if is_one_number and not in_place and _is_for_the_run(b, length):
        filled = b.tabulate([sizes.maximum(length, 0)], lambda _: expr_of(items[0]))
        return array_list(item_types.tag_all(b, filled, items[0]), is_weak(items[0]))
    count = b.static_int(times, "the length of a list or tuple")
    if count * len(items) > LENGTH_LIMIT:
        raise unsupported(f"a list of over {LENGTH_LIMIT} items", "use np.full(n, value)")
    repeated = operator.mul(items, count)
    if in_place and isinstance(items, List):
        b.will_change(items)
        items[:] = repeated
        return items
    return _like(b, items, repeated)


def are_alike_numbers(items: Sequence[Value]) -> bool:
    if not items or not all(map(is_number, items)):
        return False
    fits = all(type(item) is not int or -(2**63) <= item < 2**63 for item in items)
    return fits and len({kind[:2] for item in items for kind in types_of(item)}) == 1


def as_view(b: Builder, numbers: Sequence[Value]) -> View:
    """Numbers of one type, where a run-time index can reach them."""
    dtype = dtype_of(numbers[0])
    if is_static(tuple(numbers)):
        return b.table(np.array(numbers, dtype))
    view = b.empty([sizes.size(len(numbers))], dtype)
    for position, number in enumerate(numbers):
        b.store(view, [sizes.size(position)], expr_of(number))
    return view


def _position(b: Builder, items: Sequence[Value], key: Value) -> int:
    count = len(items)
    position = b.static_int(key, f"an index into {describe(items)}", range(-count, count))
    if not -count <= position < count:
        text = f"index {position} is out of range for {describe(items)} of {count} items"
        raise invalid("IndexError", text, "correct the index")
    return position


def _hashable(b: Builder, key: Value) -> Value:
    if isinstance(key, List | Dict | View | slice):
        raise invalid("TypeError", f"{describe(key)} cannot be a dict's key", "use a tuple")
    if isinstance(key, tuple):
        return tuple(_hashable(b, part) for part in key)
    return static(b, key, "a dict's key")


def _slice(b: Builder, owner: Sequence[Value], key: slice) -> slice:
    known: slice = static(b, key, f"a slice of {describe(owner)}")
    try:
        known.indices(len(owner))
    except (TypeError, ValueError) as error:
        raise invalid(type(error).__name__, str(error), "correct the slice") from None
    return known


def _key(b: Builder, mapping: Dict, key: Value) -> Value:
    if isinstance(key, Scalar) and all(type(each) is int for each in mapping):
        return b.static_int(key, "a dict's key", mapping)
    return _hashable(b, key)


def get_item(b: Builder, owner: Value, key: Value) -> Value:
    if isinstance(owner, Dict):
        if (key := _key(b, owner, key)) not in owner:
            raise invalid("KeyError", f"the dict has no key {key!r}", "correct the key")
        return owner[key]
    if isinstance(owner, Range) and isinstance(key, slice):
        picked = progression(b, key, sizes.size(range_length(b, owner)), ())
        start = sizes.add(size_of(owner.start), sizes.mul(picked.start, size_of(owner.step)))
        step = sizes.mul(picked.step, size_of(owner.step))
        stop = sizes.add(start, sizes.mul(picked.length, step))
        return Range(*(python_int(b.facts.simplify(each)) for each in (start, stop, step)))
    if isinstance(owner, Range):
        owner = tuple(b.items(owner))
    if isinstance(key, slice):
        return _like(b, owner, owner[_slice(b, owner, key)])
    index = b.facts.simplify(size_of(key, f"an index into {describe(owner)}"))
    # A shape is taken case by case instead, so that its extents stay provable.
    is_table = are_alike_numbers(owner) and (is_static(owner) or dtype_of(owner[0]).kind != "i")
    if sizes.literal(index) is None and is_table:
        count = len(owner)
        in_range = ops.all_of(compare("ge", index, -count), compare("lt", index, count))
        b.require(in_range, "IndexError", "the index is out of range", "correct the index")
        wrapped = b.facts.simplify(ops.op("wrap", index, sizes.size(count)))
        return b.snapshot(as_view(b, owner).read([wrapped]), is_weak(owner[0]))
    return owner[_position(b, owner, key)]


def set_item(b: Builder, owner: List | Dict, key: Value, value: Value) -> None:
    if isinstance(owner, Dict):
        key = _hashable(b, key)
    elif isinstance(key, slice):
        key, value = _slice(b, owner, key), b.items(value)
        if key.step not in (None, 1) and len(value) != len(owner[key]):
            text = f"{len(value)} items cannot fill a stepped slice of {len(owner[key])}"
            raise invalid("ValueError", text, "give one item for each place")
    else:
        if isinstance(key, Scalar) and owner.serial and all(map(is_number, [*owner, value])):
            b.will_change(owner, [value])
        key = _position(b, owner, key) % len(owner)
    if isinstance(key, slice) or (isinstance(owner, Dict) and key not in owner):
        b.will_change(owner, moves=isinstance(key, slice))
        owner[key] = value
    elif not same(owner[key], value):  # as after `arrays[i] += x`
        b.replace_item(owner, key, value)


@rule("builtins.tuple")
def make_tuple(b: Builder, iterable: Value = (), /) -> Value:
    return tuple(b.items(iterable))


@rule("builtins.list", "list.copy", "collections.deque")
def make_list(b: Builder, iterable: Value = (), /) -> Value:
    if is_packed_list(iterable) or (
        is_array_list(iterable) and sizes.literal(iterable.values[0].shape[0]) is None
    ):
        return b.call(f"{iterable.kind}.copy", iterable)
    if isinstance(iterable, Range) and _is_for_the_run(b, sizes.size(range_length(b, iterable))):
        return _list_of(
            b, b.call("numpy.arange", iterable.start, iterable.stop, iterable.step), True
        )
    if isinstance(iterable, View) and iterable.ndim and _is_for_the_run(b, iterable.shape[0]):
        if iterable.ndim == 1:
            return _list_of(b, b.copy(iterable), False)
        return make_list(b, array_list(iterable, False))
    return b.new_list(b.items(iterable))


@rule("ndarray.tolist")
def to_list(b: Builder, array: Value, /) -> Value:
    if is_number(array) or not array.ndim:
        return b.call("ndarray.item", array)
    if sizes.literal(b.facts.simplify(array.shape[0])) is not None:
        return b.new_list(to_list(b, item) for item in b.items(array))
    if array.ndim > 1:
        raise unsupported("a list of lists whose length is decided at run time", "keep the array")
    dtype = dtype_of(array.dtype.type(0).item())
    if array.dtype == np.uint64:  # the greatest fails if any does not fit
        b.call("ndarray.item", b.call("numpy.max", array, initial=0))
    return _list_of(b, b.tabulate(array.shape, lambda at: ops.cast(array.read(at), dtype)), True)


def _list_of(b: Builder, numbers: View, weak: bool) -> Value:
    """The list that a new 1-D array holds."""
    return array_list(item_types.tag_all(b, numbers, Scalar(Var("", numbers.dtype), weak)), weak)


@rule("builtins.dict", "dict.copy")
def make_dict(b: Builder, source: Value = (), /, **keywords: Value) -> Value:
    pairs = source.items() if isinstance(source, Dict) else map(b.items, b.items(source))
    return b.new_dict([*((_hashable(b, k), v) for k, v in pairs), *keywords.items()])


@rule("builtins.slice")
def make_slice(b: Builder, first: Value, /, *rest: Value) -> Value:
    return slice(first, *rest[:2])


@rule("builtins.sorted")
def sorted_list(b: Builder, iterable: Value, /, key: Value = None, reverse: Value = False) -> Value:
    if key is None and not is_static(iterable) and not isinstance(iterable, Range | Dict):
        return _sorted_numbers(b, iterable, static(b, reverse, "reverse"))
    items = b.items(iterable)
    ranks = [static(b, b.call(key, x) if key else x, "what `sorted` compares") for x in items]
    order = sorted(range(len(items)), key=ranks.__getitem__, reverse=static(b, reverse, "reverse"))
    return b.new_list(items[position] for position in order)


def _sorted_numbers(b: Builder, iterable: Value, reverse: bool) -> Value:
    numbers, weak = as_operand(iterable), is_array_list(iterable) and iterable.values[1]
    if not isinstance(numbers, View):
        items = b.items(iterable)
        if not all(map(is_number, items)) or len(set(map(dtype_of, items))) > 1:
            raise unsupported("sorting these at run time", "use np.sort or np.argsort")
        weak = all(map(is_weak, items))
        item_types.note(b, items, dtype_of(items[0]), weak)
        item_types.tag_each(b, numbers := as_view(b, items), items)
    if is_array_list(iterable) and iterable.values[3] == (WITHOUT_AXES,):
        raise unsupported("sorting 0-D arrays", "use np.sort")
    if numbers.ndim != 1 or numbers.dtype.kind == "c":
        raise invalid("TypeError", "these items have no order", "use np.sort")
    has_nan = expr_of(b.call("numpy.any", b.call("numpy.isnan", numbers)))
    text = "`sorted` of a NaN, whose place depends on the comparisons that Python makes"
    b.require(ops.negate(has_nan), "ValueError", text, "use np.sort")
    # Equal items keep their order in either direction.
    direction = slice(None, None, -1 if reverse else 1)
    if not (tags := item_types.tags_of(b, numbers)):
        ordered = b.call("numpy.sort", b.call("operator.getitem", numbers, direction))
        listed = array_list(b.call("operator.getitem", ordered, direction), weak)
        if is_array_list(iterable) or sizes.literal(numbers.shape[0]) is not None:
            return make_list(b, listed)
        return _list_of(b, b.copy(as_operand(listed)), weak)
    given = [b.call("operator.getitem", each, direction) for each in (numbers, tags)]
    order = b.call("operator.getitem", b.call("numpy.argsort", given[0]), direction)
    ordered, moved = (b.call("operator.getitem", each, order) for each in given)
    b.lists.tags[ordered.buffer] = moved.buffer
    return make_list(b, array_list(ordered, weak))


@rule("list.append")
def append(b: Builder, items: List, item: Value, /) -> None:
    b.will_change(items, [item])
    items.append(item)


@rule("list.extend")
def extend(b: Builder, items: List, iterable: Value, /) -> None:
    more = b.items(iterable)
    b.will_change(items, more or [None])
    items.extend(more)
    limits.check_size(items)


@rule("list.insert")
def insert(b: Builder, items: List, index: Value, item: Value, /) -> None:
    position = b.static_int(index, "a position in a list", range(-len(items), len(items) + 1))
    b.will_change(items)
    items.insert(position, item)


@rule("list.pop")
def pop(b: Builder, items: List, index: Value = -1, /) -> Value:
    if items:
        b.will_change(items, items[:1])
    position = _position(b, items, index)
    return items.pop(position)


@rule("list.reverse")
def reverse(b: Builder, items: List, /) -> None:
    b.will_change(items)
    items.reverse()


@rule("list.index", "tuple.index")
def index_of(b: Builder, items: Sequence[Value], item: Value, /) -> Value:
    known, wanted = static(b, (items, item), "a sequence that is searched")
    if wanted not in known:
        raise invalid("ValueError", f"{wanted!r} is not in the sequence", "test with `in` first")
    return known.index(wanted)


@rule("list.remove")
def remove(b: Builder, items: List, item: Value, /) -> None:
    pop(b, items, index_of(b, items, item))


@rule("list.count", "tuple.count")
def count_of(b: Builder, items: Sequence[Value], item: Value, /) -> Value:
    known, wanted = static(b, (items, item), "a sequence that is searched")
    return known.count(wanted)


@rule("dict.get")
def get(b: Builder, mapping: Dict, key: Value, default: Value = None, /) -> Value:
    return mapping.get(_hashable(b, key), default)


@rule("dict.pop")
def pop_key(b: Builder, mapping: Dict, key: Value, /, *default: Value) -> Value:
    if len(default) > 1:
        raise invalid("TypeError", "`pop` takes a key and one default", "correct the call")
    key = _key(b, mapping, key)
    if default and key not in mapping:
        return default[0]
    found = get_item(b, mapping, key)
    b.will_change(mapping)
    del mapping[key]
    return found


@rule("dict.keys")
def keys(b: Builder, mapping: Dict, /) -> Value:
    return tuple(mapping)


@rule("dict.values")
def values(b: Builder, mapping: Dict, /) -> Value:
    return tuple(mapping.values())


@rule("dict.items")
def pairs_of(b: Builder, mapping: Dict, /) -> Value:
    return tuple(mapping.items())


@rule("dict.update")
def update(b: Builder, mapping: Dict, source: Value = (), /, **keywords: Value) -> None:
    more = make_dict(b, source, **keywords)
    b.will_change(mapping)
    mapping.update(more)


@rule("str.method")
def string_method(b: Builder, text: str, name: str, /, *args: Value, **keywords: Value) -> Value:
    if name == "format" and not is_static((*args, *keywords.values())):
        return text
    if name == "join":
        args = tuple(tuple(b.items(arg)) for arg in args)
    args = static(b, args, "a string")
    if name in ("format", "__mod__"):
        limits.check_format(text)
    elif any(type(arg) is int and arg > limits.MOST_ITEMS for arg in args):
        raise limits.too_many_items()
    try:
        result = getattr(text, name)(*args, **keywords)
    except (TypeError, ValueError, LookupError, OverflowError) as error:
        raise invalid(type(error).__name__, str(error), "correct the call") from None
    return b.new_list(result) if isinstance(result, list) else result


@rule("builtins.str", "builtins.repr")
def to_string(b: Builder, value: Value = "", /) -> Value:
    return str(static(b, value, "the text of a value"))


@rule("builtins.bin")
def binary_digits(b: Builder, number: Value, /) -> Value:
    size_of(number, "the argument of `bin`")
    return bin(static(b, number, "the argument of `bin`"))


@rule("builtins.ord")
def code_point(b: Builder, character: Value, /) -> Value:
    if not isinstance(character, str) or len(character) != 1:
        raise invalid("TypeError", "`ord` takes one character", "pass a string such as 'A'")
    return ord(character)


def generator_class(value: Value) -> type | None:
    """If the value is one of `library/random`'s generators."""
    is_one = isinstance(value, Record) and value.kind in ("Generator", "RandomState")
    return getattr(np.random, value.kind) if is_one and "_engine" in value.names else None


def type_of(value: Value) -> type:
    """The class that Python would give the value."""
    if kind := generator_class(value):
        return kind
    if isinstance(value, Scalar):
        example = value.dtype.type(0)
        return type(example.item() if value.weak else example)
    if isinstance(value, Record) and (
        value.is_tuple or is_array_list(value) or is_packed_list(value)
    ):
        return tuple if value.is_tuple else list
    return {View: np.ndarray, List: list, Dict: dict, Range: range}.get(type(value), type(value))


@rule("builtins.type")
def class_of(b: Builder, value: Value, /) -> Value:
    return type_of(value)


@rule("builtins.isinstance")
def is_instance(b: Builder, value: Value, classes: Value, /) -> Value:
    if isinstance(classes, tuple):
        return any(is_instance(b, value, each) for each in classes)
    if not isinstance(classes, type):
        raise unsupported(f"`isinstance` with {describe(classes)}", "test for a built-in type")
    return issubclass(type_of(value), classes)


@rule("builtins.hasattr")
def has_attribute(b: Builder, value: Value, name: Value, /) -> Value:
    if isinstance(value, Record | External) or not isinstance(name, str):
        raise unsupported(f"`hasattr` of {describe(value)}", "use isinstance")
    return hasattr(type_of(value), name)


@rule("builtins.len")
def length(b: Builder, value: Value, /) -> Value:
    value = as_operand(value.values[0][0] if is_packed_list(value) else value)
    if isinstance(value, View) and value.ndim:
        return python_int(value.shape[0])
    if isinstance(value, Range):
        return python_int(range_length(b, value))
    if isinstance(value, Record) and value.is_tuple:
        value = value.values
    if not isinstance(value, tuple | List | Dict | str):
        raise invalid("TypeError", f"{describe(value)} has no len()", "use an array or a tuple")
    return len(value)


def range_length(b: Builder, span: Range) -> sizes.Int:
    start, stop, step = map(size_of, (span.start, span.stop, span.step))

    def count(distance: sizes.Int, stride: sizes.Int) -> sizes.Int:
        return sizes.maximum(sizes.floordiv(sizes.add(distance, stride, -1), stride), 0)

    up = sizes.size(count(sizes.sub(stop, start), step))
    down = sizes.size(count(sizes.sub(start, stop), sizes.neg(step)))
    return b.facts.simplify(ops.select(compare("gt", step, 0), up, down))
