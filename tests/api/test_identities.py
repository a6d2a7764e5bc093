"""The lists, dicts, sets and objects of a result are one where Python's are."""

import copy
from collections import deque
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pytest

import ndport
from ndport.runtime.python.live.objects import attributes_of, is_object
from tests.api.support import assert_same


@dataclass
class Point:
    x: float


def sharing(value, seen):
    """For each place that holds something mutable, the number of the first that holds it."""
    if not isinstance(value, tuple | list | dict | set | deque) and not is_object(value):
        return []
    found = [] if isinstance(value, tuple) else [seen.setdefault(id(value), len(seen))]
    value = attributes_of(value) if is_object(value) else value
    parts = value.values() if isinstance(value, dict) else value
    return found + [number for part in parts for number in sharing(part, seen)]


def assert_shares_like_python(function, *calls):
    jitted = ndport.jit(function)
    for call in calls:
        ours, theirs = copy.deepcopy(call), copy.deepcopy(call)
        ours, theirs = (ours, jitted(*ours)), (theirs, function(*theirs))
        assert_same(ours, theirs)
        assert sharing(ours, {}) == sharing(theirs, {})


def held_twice(a):
    first = best = {"x": -1.0}
    rows, pairs, points, point = [], [], [], Point(0.0)
    for x in a.tolist():
        row = {"x": x}
        rows.append(row)
        if x > best["x"]:
            best, point = row, Point(x)
            rows.append(row)
        points.append(point)
        pairs += [[x, 1.0]] * 2
    return first, best, rows, pairs, points, point, np.array(pairs).sum()


def in_arenas(a):
    points, counts, queue = [], {}, deque()
    tables = []
    for at, x in enumerate(a.tolist()):
        points.append(Point(x))
        points[at // 2].x += 1.0
        counts[at] = x
        queue.append(at)
        tables.append((counts, queue))
    return points, points[0], tables, counts, queue


def made_whole(a):
    row = a.tolist()
    best = last = row
    for x in a:
        last = (a * x).tolist()
        if x > 2.5:
            best = last
    return row, row, best, last, [row for _ in range(len(a))]


def passed_in(options, pair, n):
    return options, [options for _ in range(n)], [(pair, i) for i in range(n)]


def selected(rows, limit):
    best = max(rows, key=lambda row: row["x"])
    return [row for row in rows if row["x"] > limit], best


def moved(point, n):
    for _ in range(n):
        point = Point(point.x + 1.0)
    return point


def chosen(sets, lists, counts):
    return [each for each in sets if 1 in each], lists[len(sets) // 2], [counts for _ in sets]


def halves(n):
    if n < 2:
        both = [n, n]
        return both, both
    left, right = halves(n - 2)
    return (left, right) if n < 4 else (left, [n, n])


def recursive(n):
    return halves(n)


ARRAYS = [(np.array(each),) for each in ([1.0, 1.0, 3.0], [3.0, 2.0], [-2.0])]
ROWS = [{"x": float(at % 5), "n": at // 5 % 2} for at in range(20)]


@pytest.mark.parametrize(
    ("function", "calls"),
    [
        (held_twice, ARRAYS),
        (in_arenas, ARRAYS),
        (made_whole, ARRAYS),
        (passed_in, [({"x": 1.0}, [1, 2], n) for n in (3, 2)]),
        (selected, [(ROWS, 2.5), (ROWS, 9.0)]),
        (chosen, [([{x % 3, 7} for x in range(12)], [[x] * x for x in range(12)], {1, 2})]),
        (moved, [(Point(1.0), 0), (Point(1.0), 2)]),
        (recursive, [(3,), (7,)]),
    ],
)
def test_a_result_shares_what_python_shares(function, calls):
    assert_shares_like_python(function, *calls)


LEVELS = {"low": [0.0, 1.0], "high": [2.0, 3.0]}
MODEL = {"weights": np.ones(300)}


def test_the_list_or_dict_of_a_global_is_returned_itself():
    @ndport.jit
    def levels(a):
        return LEVELS, MODEL, [LEVELS["high"] if x > 2 else LEVELS["low"] for x in a]

    for _ in range(2):
        whole, model, (low, high) = levels(np.array([1.0, 3.0]))
        assert whole is LEVELS and model is MODEL
        assert low is LEVELS["low"] and high is LEVELS["high"]


@lru_cache
def remembered(n):
    return [n, n + 1]


def test_equal_lists_from_a_cache_raise():
    @ndport.jit
    def both(n, m):
        return remembered(n), remembered(m)

    assert both(1, 2) == ([1, 2], [2, 3])
    with pytest.raises(NotImplementedError, match="may be one"):
        both(1, 1)
