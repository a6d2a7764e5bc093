"""Lists and dicts that change in loops and branches that are decided at run time."""

import numpy as np
import pytest

from tests.support import ALL_TARGETS, TUNED, assert_fails, assert_matches, refusal

A = np.random.default_rng(0).uniform(-1, 1, 40)
OTHERS = [{"n": 0}, {"n": 1}, {"n": 40}]


def test_lists_of_numbers_and_arrays_grow_and_shrink():
    source = """
        def note(log, x):
            if x > 0:
                log.append(x)

        def kernel(a, out, n):
            log, recent, x = [0], [a[:3] * 2], a[:3].copy()
            same = log
            for i in range(n):
                note(log, a[i])
                x = x + recent[0] * a[i]
                recent.append(x)
                if len(recent) > 3:
                    recent.pop(0)
            out[:3] = np.stack(recent).sum(axis=0)
            out[3:6] = len(same), max(log), np.std(same)
            stack = [n]
            while stack:
                top = stack.pop()
                out[6] += top
                if top > 1:
                    stack.append(top // 2)
                    stack.append(top // 3)
            out[7] = sum([x * y for x in a if x > 0 for y in a[:n]])
        """
    assert_matches(
        source, a=A, out=np.zeros(8), n=5, also=OTHERS, targets=ALL_TARGETS, options=TUNED
    )


def test_lists_of_tuples_and_of_arrays_whose_shapes_differ():
    source = """
        from collections import deque

        def kernel(a, out, n):
            parts, queue = [], deque([(0, 0.5)])
            for i in range(n):
                parts.append(a[:i] * i)
                parts[-1] += 1
            for part in parts[::-1]:
                out[0] = out[0] / 2 + part.sum()
            if parts:
                out[1] = np.cumsum(np.concatenate(parts)).sum()
            seen = []
            while queue:
                depth, x = queue.popleft()
                seen.append(x)
                if depth < min(n, 6):
                    queue += [(depth + 1, x * a[depth]), (depth + 1, x + 1)]
            out[2] = np.cumsum([1.0] + seen).sum()
        """
    targets = ("c", "fortran")
    assert_matches(source, a=A, out=np.zeros(3), n=5, also=OTHERS, targets=targets, options=TUNED)


def test_items_are_replaced_in_a_run_time_loop():
    source = """
        def decay(state):
            state["v"] = state["v"] * 0.5

        def kernel(a, out, n):
            state = {"u": a, "v": a * 2, "hits": 0}
            layers = [a[:2] + 1, a[:3] + 2]
            for i in range(n):
                old = state["v"]
                decay(state)
                state["u"] += old
                if a[i] > 0:
                    state["hits"] += 1
                for k, layer in enumerate(layers):
                    layers[k] = layer * 0.5 + layers[k - 1][0]
            out[:5] = np.concatenate(layers)
            out[5:7] = state["hits"], state["v"].sum()
        """
    assert_matches(source, a=A, out=np.zeros(8), n=5, also=OTHERS)


def test_lists_of_run_time_length_are_values_of_their_own():
    source = """
        def kernel(a, out, n):
            sums, order = [0.0] * (n + 1), list(range(n + 1))
            before = sums[:]
            for i in range(n):
                sums[i + 1] = sums[i] + a[order[n - 1 - i]]
            np.asarray(sums)[0] = 9
            copied = a.tolist()
            a[0] = 7
            out[:5] = sums[0], sums[-1], before[-1], copied[0], sorted(a, reverse=True)[1]
            frontier = [n]
            while frontier:
                following = []
                for x in frontier:
                    out[5] += x
                    if x > 3:
                        following.append(x - 3)
                frontier = following
            running = [1.0, 2.0, 3.0]
            for k, x in zip(range(2), running):
                running[k + 1] += x
            out[6] = running[2]
        """
    assert_matches(source, a=A, out=np.zeros(8), n=5, also=OTHERS)


def test_nested_lists_and_tuples_do_not_become_arrays():
    source = """
        def kernel(a, out, n):
            grid = a[:36].reshape(6, 6)
            rows = [[x * 2 for x in a] for _ in range(n + 2)]
            rows[1][0] = 5.0
            places = [(i % 6, 1) for i in range(n + 1)]
            out[:3] = len(rows[0] + rows[1]), rows[1][0] - rows[0][0], grid[places[-1]]
            out[3] = np.concatenate([a[:i] for i in range(n + 1)]).sum()
            positive, negative = [], []
            for x in a:
                (positive if x > 0 else negative).append(x)
            both = (positive, negative)
            positive.append(1.0)
            out[4] = np.cumsum(np.concatenate(both)).sum()
        """
    assert_matches(source, a=A, out=np.zeros(8), n=5, also=OTHERS)


def test_identity_nonlocal_and_tuples():
    source = """
        from collections import namedtuple
        Pair = namedtuple("Pair", "first second", defaults=[2.0])

        def kernel(a, b, out, n):
            calls = 0
            def count():
                nonlocal calls
                calls += 1
            u, v, w, pair = a, b, a, Pair(a[0])
            for i in range(n):
                count()
                u, v, w = v, u, w + 1
                pair = pair._replace(second=pair.first * pair[1])
            out[:5] = u is a, w is a, a[1:] is a, calls, pair.second
            out[5:7] = min((abs(a[i]), i) for i in range(len(a)))
            points, weights = np.polynomial.legendre.leggauss(3)
            out[7] = weights @ points**4
        """
    assert_matches(source, a=A, b=-A, out=np.zeros(8), n=2, also=OTHERS[:2])


@pytest.mark.parametrize(
    "body",
    [
        "p = []\n    for i in range(n): p.append(a); a += 1\n    a[:] = p[0]",
        "p, x = [], a * 2\n    for i in range(n): p.append(x)\n    p[0] += 1; a[:] = p[1]",
        "del a[0]",
    ],
)
def test_what_memory_cannot_hold_is_refused(body):
    source = f"""
def kernel(a, n):
    {body}
"""
    assert all(problem.rewrite for problem in refusal(source, a=A, n=2))


def test_every_holder_of_a_container_sees_its_changes():
    source = """
        def kernel(a, out, n):
            p = [1.0]
            q = p if n > 1 else [a[1]]
            p[0] = 9.0
            r = [1.0]
            s = [r for _ in range(n + 2)]
            s[0][0] = a[2]
            todo = [n]
            for x in todo:
                if x > 0:
                    todo.append(x - 1)
            zeros = [0] * (n + 1)
            zeros[0] = a[0]
            d = {"old": 1}
            for i in range(n):
                d["new"] = i
            if n > 1:
                del d["old"]
            out[:] = q[0], s[1][0], r[0], sum(todo), sum(zeros), len(d), d.get("new", -1)
        """
    assert_matches(source, a=A, out=np.zeros(7), n=2, also=OTHERS)


def test_pop_from_an_empty_list_fails():
    source = """
        def kernel(a, n):
            items = [1.0]
            for i in range(n):
                a[i] = items.pop()
        """
    assert_fails(source, "pop from an empty list", a=A, n=2)


def test_ranges_are_sliced_and_items_are_deleted():
    source = """
        import sys
        def kernel(a, n):
            order = 0.0
            for i in range(n)[::-1]:
                order = 0.5 * order + a[i]
            for i in range(n - 1, 2, -3)[1:-1:2]:
                order = 0.5 * order + a[i]
            sizes, options = [1, 2, 3, 4, 5], {"scale": 2.0, "shift": 1.0, "tag": 7.0}
            del sizes[1], sizes[2:3], options["tag"]
            scale = options.pop("scale") * options.pop("gain", 3.0) + len(options)
            ones = bin(13).count("1") + len(range(9)[2::3])
            return order, scale, np.array(sizes), ones, 1 / sys.float_info.epsilon
    """
    assert_matches(source, a=A, n=17, also=OTHERS)


def test_a_kernel_that_unrolls_too_far_keeps_its_loops(monkeypatch):
    source = """
        def kernel(a, out):
            halves = [a[0]]
            for _ in range(300):
                halves.append(halves[-1] / 2 + 1)
            out[0] = halves[-1]
        """
    monkeypatch.setattr("ndport.translator.frontend.flow.session.STEP_LIMIT", 100)
    assert_matches(source, a=A, out=np.zeros(1))


def test_a_long_nest_over_a_table_of_lists_stays_a_nest():
    source = """
        def kernel(a, out):
            table = [[0.0] * 15 for _ in range(15)]
            for i in range(1, 15):
                for j in range(1, 15):
                    table[i][j] = max(table[i - 1][j], table[i][j - 1]) + a[i + j]
            out[0] = table[-1][-1]
        """
    c = assert_matches(source, a=A, out=np.zeros(1)).files["kernel_fp64.c"]
    assert c.count(" a[") < 14
