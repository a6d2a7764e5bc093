"""An order of elimination that keeps sparse factors small: approximate minimum degree.

An eliminated node becomes an element, which stands for the clique of its neighbours. A node's list
in the pool has its elements first, and then its neighbours that no element covers.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, assume, procedure

_NODE, _ELEMENT, _GONE = 0, 1, 2


def _graph(indptr: Array, indices: Array, start: Array, length: Array) -> Array:
    """The pattern plus its transpose, without the diagonal, in a pool with room to spare."""
    n = length.size
    for i in range(n):
        for k in range(indptr[i], indptr[i + 1]):
            length[i] += 1
            length[indices[k]] += 1
    start[:] = np.cumsum(length) - length
    pool, seen = np.empty(4 * indices.size + 2 * n, np.int64), np.full(n, -1)
    length[:] = 0
    for i in range(n):
        for k in range(indptr[i], indptr[i + 1]):
            for node, other in ((i, int(indices[k])), (int(indices[k]), i)):
                pool[start[node] + length[node]] = other
                length[node] += 1
    for i in range(n):
        seen[i], count = i, 0
        for k in range(start[i], start[i] + length[i]):
            if seen[pool[k]] != i:
                seen[pool[k]], pool[start[i] + count] = i, pool[k]
                count += 1
        length[i] = count
    return pool


def _compact(pool: Array, start: Array, length: Array, state: Array) -> int:
    old, used = pool.copy(), 0
    for i in range(state.size):
        first, start[i] = start[i], used
        for k in range(length[i] if state[i] != _GONE else 0):
            pool[used] = old[first + k]
            used += 1
    return used


@procedure
def minimum_degree(indptr: Array, indices: Array, order: Array) -> None:
    n = order.size
    start, length = np.empty(n, np.int64), np.zeros(n, np.int64)
    pool, used = _graph(indptr, indices, start, length), 2 * indices.size
    state, elements = np.full(n, _NODE), np.zeros(n, np.int64)
    weight, degree = np.ones(n, np.int64), length.copy()  # an element's degree is its weight
    # Nodes of one degree are in a ring, whose head is n + degree.
    after, before = np.arange(2 * n + 1), np.arange(2 * n + 1)
    follower, last = np.full(n, -1), np.arange(n)  # chains of nodes that go together
    in_pivot, touched, outside = np.full(n, -1), np.full(n, -1), np.zeros(n, np.int64)
    bucket, in_bucket, key = np.full(n, -1), np.full(n, -1), np.zeros(n, np.int64)
    marks, mark = np.full(n, -1), 0

    def enter(i: Array) -> None:
        head = n + degree[i]
        after[i], before[i] = after[head], head
        before[after[head]] = i
        after[head] = i

    def leave(i: Array) -> None:
        after[before[i]], before[after[i]] = after[i], before[i]

    def merge(i: Array, into: Array) -> None:
        follower[last[into]], last[into], state[i] = i, last[i], _GONE
        weight[into] += weight[i]

    done, left, least = 0, n, 0
    for i in range(n):  # a node that meets very many others goes last
        if degree[i] > 16 and degree[i] * degree[i] > 100 * n:
            left -= 1
            order[left], state[i] = i, _GONE
        else:
            enter(i)
    while done < left:
        while after[n + least] >= n:
            least += 1
        pivot = after[n + least]
        leave(pivot)
        if used + n > pool.size:
            used = _compact(pool, start, length, state)
        first, size, state[pivot] = used, np.int64(0), _ELEMENT
        for k in range(length[pivot]):
            e = pool[start[pivot] + k]
            is_element = k < elements[pivot]
            if is_element and state[e] != _ELEMENT:
                continue
            begin = start[e] if is_element else start[pivot] + k
            for at in range(begin, begin + (length[e] if is_element else 1)):
                v = pool[at]
                if state[v] == _NODE and in_pivot[v] != pivot:
                    pool[used], in_pivot[v] = v, pivot
                    used += 1
                    size += weight[v]
                    leave(v)
            if is_element:
                state[e] = _GONE
        start[pivot], length[pivot] = first, used - first
        for at in range(first, used):  # the weight of each element outside the pivot's
            v = pool[at]
            for k in range(start[v], start[v] + elements[v]):
                e = pool[k]
                outside[e] = (outside[e] if touched[e] == pivot else degree[e]) - weight[v]
                touched[e] = pivot
        for at in range(first, used):
            v = pool[at]
            free, reach, total = start[v], np.int64(0), np.int64(0)
            for k in range(start[v], start[v] + elements[v]):
                e = pool[k]
                if state[e] == _ELEMENT and outside[e] > 0:
                    pool[free], free, reach, total = e, free + 1, reach + outside[e], total + e
                else:
                    state[e] = _GONE
            split = free
            for k in range(start[v] + elements[v], start[v] + length[v]):
                u = pool[k]
                if state[u] == _NODE and in_pivot[u] != pivot:
                    pool[free], free, reach, total = u, free + 1, reach + weight[u], total + u
            if reach == 0:
                size -= weight[v]
                merge(v, pivot)
                continue
            pool[free] = pool[split]  # the list has lost the pivot, or one of its elements
            pool[split] = pivot
            elements[v], length[v] = split - start[v] + 1, free - start[v] + 1
            degree[v], key[v] = min(degree[v], reach), total % n
            in_bucket[v], bucket[key[v]] = bucket[key[v]], v
        for at in range(first, used):  # nodes with equal lists become one
            v, bucket[key[pool[at]]] = bucket[key[pool[at]]], -1
            while v >= 0 and in_bucket[v] >= 0:
                u, mark = (in_bucket[v] if state[v] == _NODE else np.int64(-1)), mark + 1
                for k in range(start[v], start[v] + length[v]):
                    marks[pool[k]] = mark
                while u >= 0:
                    if state[u] == _NODE and length[u] == length[v]:
                        same = 0
                        while same < length[u] and marks[pool[start[u] + same]] == mark:
                            same += 1
                        if same == length[u]:
                            merge(u, v)
                    u = in_bucket[u]
                v = in_bucket[v]
        node, degree[pivot] = pivot, size
        while node >= 0:
            assume(done >= 0)
            order[done], node = node, follower[node]
            done += 1
        for at in range(first, used):
            v = pool[at]
            if state[v] == _NODE:
                degree[v] = min(degree[v] + size, left - done) - weight[v]
                least = min(least, int(degree[v]))
                enter(v)
