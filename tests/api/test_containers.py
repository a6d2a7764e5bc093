"""Generators, sets, dicts, heaps and lists of anything, where the run decides their contents."""

import bisect
import copy
import enum
import functools
import heapq
import itertools
import math
import operator
from collections import Counter, defaultdict, deque
from dataclasses import asdict, dataclass, field

import numpy as np
import pytest
import scipy.sparse

import ndport
from tests.api.support import assert_like_numpy

RANDOM = np.random.default_rng(0)
FLOATS, INTEGERS = RANDOM.normal(size=300), RANDOM.integers(-20, 50, 300)
EDGES = RANDOM.integers(0, 40, (70, 2))
ALLOWED = {1, 2, 40}


def evens(numbers):
    for number in numbers:
        if number % 2 == 0:
            yield number


def fibonacci():
    a, b = 0, 1
    while True:
        yield a
        a, b = b, a + b


def decaying(u, count):
    yield from [(-1, u)]
    for step in range(count):
        u *= 0.5
        yield step, u


def generators(i, x):
    total = 0
    for number in evens(i):
        if number > 46:
            break
        total += number
    else:
        total = -total
    for position, large in enumerate(fibonacci()):  # noqa: B007
        if large > len(i):
            break
    squares = (v * v for v in x)
    try:
        total += int(next(v for v in x if v > 9))
    except StopIteration:
        total -= 1
    return (
        (total, position, large, max(squares), next((v for v in i if v > 48), None)),
        list(itertools.islice(fibonacci(), 2, len(i) % 30, 3)),
        [u.sum() + step for step, u in decaying(x, len(x) % 7)],
        [a + b for a, b in zip(range(len(i) % 9), evens(i), strict=False)],
    )


def iterators(i, x):
    return (
        functools.reduce(operator.add, i),
        sum(a * b for a, b in itertools.combinations(x[:9], 2)),
        [(key, len(list(run))) for key, run in itertools.groupby(i > 0)],
        sorted(zip(i, x, strict=True), reverse=True),
        [len(row) * v for row, v in zip(([1], [1, 2]), x, strict=False)],
        [float(v) for v in np.nditer(np.outer(x[:2], x[:3]).T)],
    )


def order_of_a_set(i, x):
    seen, pairs = set(), {(int(a), float(b)) for a, b in zip(i, x, strict=True)}
    for number in i:
        if number in seen:
            seen.discard(number - 1)
        seen.add(int(number) * 2**40 if number > 45 else int(number))
    return list(seen), list(pairs), seen.pop(), [v for v in i if v in ALLOWED]


def tallies(i, x):
    sums, groups = {}, defaultdict(list)
    for at, (key, value) in enumerate(zip(i, x, strict=True)):
        sums[key] = sums.get(key, 0.0) + value
        groups[key % 5].append(at)
        if value > 1.5:
            del sums[key]
    return sums, groups, Counter(i.tolist()).most_common(3)


def events(i, x):
    heap, ticket, log = [], itertools.count(), []
    for time in x:
        heapq.heappush(heap, (abs(time), next(ticket), "arrive"))
    while heap:
        time, _, kind = heapq.heappop(heap)
        match kind, i[len(log) % len(i)] % 3:
            case "arrive", 0 | 1 as wait if wait < 2:
                heapq.heappush(heap, (time + 0.5, next(ticket), "leave"))
            case _:
                log.append({"kind": kind, "at": time * np.ones(2)})
    return log


@dataclass(order=True)
class Job:
    due: int
    size: float = field(compare=False)
    is_done: bool = field(default=False, compare=False)


def objects_in_two_lists(i, x):
    jobs = [Job(int(due), float(size)) for due, size in zip(i, x, strict=True)]
    heap = list(jobs)
    heapq.heapify(heap)
    for _ in range(len(jobs) // 2):
        heapq.heappop(heap).is_done = True
    return jobs


def list_methods(i, x):
    items, ordered, window = i.tolist(), [], deque(maxlen=4)
    items.insert(3, 99)
    items.remove(99)
    items.reverse()
    items.append(7)
    for item in items:
        bisect.insort(ordered, item)
    items.sort(key=abs, reverse=True)
    del items[1:3]
    window.extend(x)
    window.rotate(1)
    window.appendleft(5.0)
    return items, ordered.pop(len(i) // 2), ordered, items.index(items[-1]), window, np.mean(window)


class Parity(enum.IntEnum):
    EVEN = 0
    ODD = 1


def small_means(i, x):
    chosen, odd = (), 0
    for number in i[:30]:
        match Parity.ODD if bin(number).count("1") % 2 else Parity.EVEN:
            case Parity.ODD as parity:
                odd += parity
            case _:
                chosen = chosen + (int(number),)  # noqa: RUF005
    job = copy.copy(first := Job(3, 1.0))
    job.due = range(3, 99, 2)[i[0]]
    return len(chosen), sum(chosen), odd, asdict(job), first.due, math.hypot(*x[:2])


class Forest:
    def __init__(self, count):
        self.parent = list(range(count))

    def root(self, node):
        if self.parent[node] != node:
            self.parent[node] = self.root(self.parent[node])
        return self.parent[node]


def recursive_method(i, x):
    forest = Forest(70)
    for a, b in itertools.pairwise(i[:40].tolist()):
        forest.parent[forest.root(a + 20)] = forest.root(b + 20)
    return forest.parent


@pytest.mark.parametrize(
    "function",
    [
        *(generators, iterators, order_of_a_set, tallies, events, objects_in_two_lists),
        *(list_methods, small_means, recursive_method),
    ],
)
def test_pythons_answer(function):
    fast = ndport.jit(function, target="fortran" if function is events else "c")
    for count in (300, 23):
        assert_like_numpy(fast, INTEGERS[:count], FLOATS[:count])


def test_lists_of_lists_and_of_none():
    @ndport.jit
    def distances(edges, count):
        neighbours, found, todo = [[] for _ in range(count)], [None] * count, deque([0])
        for u, v in edges:
            neighbours[u].append((v, 0.5))
        found[0] = 0
        while todo:
            for v, length in neighbours[u := todo.popleft()]:
                if found[v] is None:
                    found[v] = found[u] + length
                    todo.append(v)
        return found, neighbours

    assert_like_numpy(distances, [*map(tuple, EDGES.tolist())], 40)


def test_an_endless_loop_around_a_growing_list_stays_a_loop():
    @ndport.jit
    def reach(graph, start):
        parent = np.full(len(graph), -1)
        while True:
            todo = [start]
            while todo:
                node = todo.pop(0)
                new = np.array([v for v in graph[node] if parent[v] < 0], int)
                parent[new] = node
                todo += new.tolist()
            if parent.min() >= 0 or (start := start + 1) == len(graph):
                return parent

    assert_like_numpy(reach, {u: EDGES[EDGES[:, 0] == u, 1].tolist() for u in range(40)}, 0)


def test_arrays_are_split_and_joined_in_numbers_that_the_run_decides():
    @ndport.jit
    def regroup(i, x):
        runs = np.split(x, np.flatnonzero(i > 40))
        lagged = np.column_stack([np.ones(9)] + [x[k : k + 9] for k in range(len(x) % 7)])
        order = sorted([len(run), k] for k, run in enumerate(runs))
        return np.concatenate([i[: len(runs)], *runs[::2]]), lagged, order

    assert_like_numpy(regroup, INTEGERS, FLOATS)


def test_many_objects_travel_in_columns_unless_that_would_show():
    @ndport.jit
    def total(jobs, rows, written):
        written[0] = 9.0
        return sum(job.size * row[0] for job, row in zip(jobs, rows, strict=True))

    @ndport.jit
    def finish(jobs):
        for job in sorted(jobs, reverse=True)[::3]:
            job.size, job.is_done = job.size * job.due, True

    @ndport.jit
    def largest(jobs):
        return max(jobs, key=lambda job: job.size)

    jobs, rows = [Job(k, FLOATS[k]) for k in range(17)], [np.ones(2) for _ in range(17)]
    assert_like_numpy(total, jobs, rows, np.ones(1))
    assert_like_numpy(total, jobs, rows, rows[3])
    assert_like_numpy(finish, [Job(k, 0.5) for k in range(300)])
    assert largest(jobs) is largest.py_func(jobs)


@dataclass
class Link:
    value: float
    before: "Link | None" = None


def test_objects_that_hold_each_other():
    @ndport.jit
    def chain(x):
        links, found = [Link(0.0)], []
        for value in x:
            links.append(Link(float(value), links[len(links) // 2]))
        link, loop = links[-1], Link(1.0)
        loop.before = Link(2.0, loop)
        while link is not None:
            found.append(link.value)
            link = link.before
        return found, max(0.5, *found), loop.before.before.value

    assert_like_numpy(chain, FLOATS)


def test_a_list_grows_while_its_neighbour_is_looped_over():
    @ndport.jit
    def copy_row(count, source, target):
        rows = [[] for _ in range(count)]
        for k in range(count):
            rows[k % 2].append(k)
        for position, item in enumerate(rows[source]):
            if position < 3:
                rows[target].append(item + position)
        return rows

    assert_like_numpy(copy_row, 9, 0, 1)
    with pytest.raises(NotImplementedError):
        copy_row(9, 0, 0)


def test_the_callers_containers_change():
    @ndport.jit
    def work(queue, readings, seen):
        readings[0] = queue.popleft()
        seen.add(len(queue))

    assert_like_numpy(work, deque([1.5, 2.5], 9), FLOATS.tolist(), {4})


def test_errors_are_pythons():
    @ndport.jit
    def look_up(keys, wanted, grows):
        table = {key: 1.0 for key in keys}  # noqa: C420
        for key in table:
            if key == grows:
                table[-1] = 0.0
        return table[wanted]

    assert look_up(np.arange(9), 3, 99) == 1.0
    with pytest.raises(KeyError):
        look_up(np.arange(9), 30, 99)
    with pytest.raises(RuntimeError):
        look_up(np.arange(9), 3, 2)


def test_structured_arrays_and_sparse_matrices():
    @ndport.jit
    def weigh(points, matrix):
        points["k"] += 1
        for point in points:
            point["at"][0] = point["k"]
        made = np.zeros(len(points), [("a", float), ("k", int)])
        made["a"], made["k"] = matrix @ points["at"][:, 1], points["k"]
        made[0] = 0.5, 3
        return np.sort(made[made["k"] > 0], order="k")["a"]

    points = np.zeros(40, [("k", "i4"), ("at", "f8", 2)])
    points["k"], points["at"] = INTEGERS[:40], FLOATS[:80].reshape(40, 2)
    assert_like_numpy(weigh, points, scipy.sparse.csr_array((FLOATS[:70], EDGES.T), (40, 40)))


def reads_what_its_loop_assigns(x):
    limit = 0.0
    for value in itertools.takewhile(lambda v: v < limit + 3, x):  # noqa: B023
        limit = value
    return limit


def is_used_twice(x):
    positive = (v for v in x if v > 0)
    return sum(positive), sum(positive)


@pytest.mark.parametrize(
    ("function", "words"),
    [(reads_what_its_loop_assigns, "reads a name that the loop"), (is_used_twice, "twice")],
)
def test_a_generator_that_could_differ_is_refused(function, words):
    with pytest.raises(ndport.Refusal, match=words):
        ndport.jit(function)(FLOATS)
