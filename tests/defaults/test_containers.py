"""Containers that change while they are read, and lists that hold None."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field

import numpy as np
import pytest

import ndport
from tests.defaults.support import assert_like_python

SOME, NONE = np.array([3.0, -1.0, 3.0, 9.0, -5.0]), np.zeros(0)


def test_a_generator_sees_the_container_that_it_fills():
    def fill(a):
        seen, chain, numbers, apart = [], list(a), {}, set()
        seen.extend(x for x in a if x not in seen)
        chain.extend(x - 4 for x in chain if x > 0)
        numbers.update((x, len(numbers)) for x in a)
        apart.update(x for x in a if x + 4 not in apart)
        return seen, chain, list(numbers.values()), sorted(apart)

    assert_like_python(fill, [(SOME,)])


def test_a_deque_or_an_ordered_dict_may_not_change_in_its_loop():
    def rotated(a, leaves):
        queue = deque(a)
        for x in queue:
            if x < 0:
                queue.rotate(1)
                if leaves > 0:
                    break
        return list(queue)

    def moved(a):
        table = OrderedDict((at, x) for at, x in enumerate(a))
        for key, x in table.items():
            if x < 0:
                table.move_to_end(key)
        return len(table)

    assert_like_python(rotated, [(SOME, 1.0)])
    for function, arguments in ((rotated, (SOME, 0.0)), (moved, (SOME,))):
        with pytest.raises(RuntimeError, match="changed in"):
            ndport.jit(function)(*arguments)


def test_none_is_nan_among_floats():
    def missing(a):
        stored = a.copy()
        for at, x in enumerate(a):
            stored[at] = x if x > 0 else None
        some = [x if x > 0 else None for x in a]
        return stored, np.array(some, dtype=float), np.array([None, len(a)], float), a != None  # noqa: E711

    assert_like_python(missing, [(SOME,)])
    with pytest.raises(NotImplementedError, match="array of objects"):
        ndport.jit(lambda a: np.array([x if x > 0 else None for x in a]))(SOME)


def test_an_empty_list_of_mixed_items_is_a_vector_of_float64():
    def convert(a):
        doubled = [None] * len(a)
        for at, x in enumerate(a):
            doubled[at] = x * 2
        return np.array(doubled), np.array([1 if x > 3 else True for x in a])

    assert_like_python(convert, [(SOME,), (NONE,)])


def test_a_bound_append_stays_with_its_list():
    def collect(a):
        first = items = []
        append = items.append
        for x in a:
            append(x)
            if x < 0:
                items = []
        return items, first

    assert_like_python(collect, [(SOME,)])


def test_a_list_is_read_as_it_is_after_the_other_operand():
    def shift(a):
        items = list(a)
        return items + [items.pop()], items[int(items.pop() > 99) :]  # noqa: RUF005

    assert_like_python(shift, [(SOME,)])


def test_a_comprehension_sees_its_list_grow_and_an_iterator_fails():
    def worked(a):
        work = list(a)

        def visit(x):
            if x > 4:
                work.append(x / 2)
            return x

        return [visit(x) for x in work]

    def counted(a):
        items = list(a)
        pairs = enumerate(items)
        if a[0] > 0:
            items.append(1.0)
        return sum(at * x for at, x in pairs)

    assert_like_python(worked, [(SOME,)])
    with pytest.raises((NotImplementedError, ndport.Refusal), match="changing the length"):
        ndport.jit(counted)(SOME)


def test_no_rows_cannot_be_stacked():
    def rows(a):
        return np.vstack([np.array([x, 1]) for x in a if x > 8])

    assert_like_python(rows, [(SOME,), (-SOME,)])


@dataclass
class Bin:
    items: list = field(default_factory=list)


def test_a_list_from_a_default_factory_is_shared():
    def packed(a):
        bins = []
        for x in a:
            if x > 0:
                bins.append(Bin())
            bins[-1].items.append(x)
        return [len(each.items) for each in bins]

    assert_like_python(packed, [(SOME,)])


def test_a_list_is_of_python_or_numpy_numbers_by_its_path():
    def chosen(a):
        items = a.tolist() if a[0] > 0 else list(a)
        return items[1], items[:2] + items[3:]

    assert_like_python(chosen, [(SOME,), (-SOME,)])


def test_a_handler_does_not_catch_what_only_we_raise():
    def guarded(a):
        try:
            if a[0] < 0:
                raise NotImplementedError
            return len(np.array([x if x > 0 else None for x in a]))
        except RuntimeError:
            return -1

    assert_like_python(guarded, [(-SOME,), (abs(SOME),)])
    with pytest.raises(NotImplementedError, match="array of objects"):
        ndport.jit(guarded)(SOME)
