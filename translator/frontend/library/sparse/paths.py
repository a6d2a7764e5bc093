"""Shortest paths of `scipy.sparse.csgraph`. Each method breaks ties as SciPy's does."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
)
from ndport.translator.frontend.library.sparse.formats import by_columns
from ndport.translator.frontend.library.sparse.graphs import NO_NODE, graph_of


def _precedes(key: Array, node: Array, other_key: Array, other_node: Array) -> Array:
    return (key < other_key) | ((key == other_key) & (node > other_node))


def _push(keys: Array, nodes: Array, at: int, key: Array, node: Array) -> None:
    while at > 0 and _precedes(key, node, keys[(at - 1) >> 1], nodes[(at - 1) >> 1]):
        keys[at], nodes[at] = keys[(at - 1) >> 1], nodes[(at - 1) >> 1]
        at = (at - 1) >> 1
    keys[at], nodes[at] = key, node


def _pop(keys: Array, nodes: Array, last: int) -> None:
    at = 0
    while 2 * at + 1 < last:
        left, right = 2 * at + 1, 2 * at + 2
        child = left + int(
            right < last and _precedes(keys[right], nodes[right], keys[left], nodes[left])
        )
        keys[at], nodes[at], at = keys[child], nodes[child], child
    _push(keys, nodes, at, keys[last], nodes[last])


@procedure
def spread(edges: Array, limit: Array, sources: Array, distances: Array, before: Array) -> None:
    """Dijkstra's search along each triple of arrays. The heap keeps outdated entries."""
    room = 1 + sum([values.size for _, _, values in edges])
    keys, nodes = np.empty(room), np.empty(room, np.int64)
    for row in range(sources.size):
        keys[0], nodes[0], distances[row, sources[row]], size = 0.0, sources[row], 0.0, 1
        while size > 0:
            reached, node, size = keys[0], nodes[0], size - 1
            _pop(keys, nodes, size)
            if reached > distances[row, node]:
                continue
            for indptr, indices, values in edges:
                for k in range(indptr[node], indptr[node + 1]):
                    further = reached + values[k]
                    if further < distances[row, indices[k]] and further <= limit:
                        distances[row, indices[k]] = further
                        if before is not None:
                            before[row, indices[k]] = node
                        _push(keys, nodes, size, further, indices[k])
                        size += 1


def _edges(a: Array, unweighted: bool) -> tuple[Array, Array, Array]:
    return a.indptr, a.indices, np.ones(a.data.size) if unweighted else a.data


def _sources(indices: Array, n: int) -> Array:
    sources = np.arange(n) if indices is None else np.asarray(indices, np.int64)
    require(np.all((sources >= -n) & (sources < n)), "ValueError", "an index is out of range")
    return np.asarray(sources + n * (sources < 0))


@implements("scipy.sparse.csgraph.dijkstra")
def dijkstra(
    csgraph: Array,
    directed: bool = True,
    indices: Array = None,
    return_predecessors: bool = False,
    unweighted: bool = False,
    limit: Array = np.inf,
) -> Array:
    a, n = graph_of(csgraph), csgraph.shape[0]
    require(
        np.all(a.data >= 0), "NotImplementedError", "paths are compiled for weights of at least 0"
    )
    require(limit >= 0, "ValueError", "the limit must not be negative")
    sources = _sources(indices, n)
    edges = [_edges(x, unweighted) for x in ([a] if directed else [a, by_columns(a)])]
    distances, shape = np.full((sources.size, n), np.inf), (*sources.shape, n)
    before: Array = np.full(distances.shape, NO_NODE, np.int32) if return_predecessors else None
    spread(tuple(edges), np.float64(limit), sources.ravel(), distances, before)
    if return_predecessors:
        return distances.reshape(shape), before.reshape(shape)
    return distances.reshape(shape)


@implements("scipy.sparse.csgraph.bellman_ford")
def bellman_ford(
    csgraph: Array,
    directed: bool = True,
    indices: Array = None,
    return_predecessors: bool = False,
    unweighted: bool = False,
) -> Array:
    (indptr, heads, weights), n = _edges(graph_of(csgraph, directed), unweighted), csgraph.shape[0]
    sources = _sources(indices, n)
    distances, shape = np.full((sources.size, n), np.inf), (*sources.shape, n)
    before = np.full(distances.shape, NO_NODE, np.int32)
    for row, source in enumerate(sources.ravel()):
        d, rounds, has_changed = distances[row], 0, True
        d[source] = 0.0
        while has_changed:
            require(rounds < n, "NotImplementedError", "the graph has a negative cycle")
            rounds, has_changed = rounds + 1, False
            for i in range(n):
                for k in range(indptr[i], indptr[i + 1]):
                    j = heads[k]
                    if d[i] + weights[k] < d[j]:
                        d[j], before[row, j], has_changed = d[i] + weights[k], i, True
                    if not directed and d[j] + weights[k] < d[i]:
                        d[i], before[row, i], has_changed = d[j] + weights[k], j, True
    if return_predecessors:
        return distances.reshape(shape), before.reshape(shape)
    return distances.reshape(shape)


def _through_each_node(a: Array, directed: bool, unweighted: bool) -> tuple[Array, Array]:
    """Floyd and Warshall's algorithm. Only its predecessors differ from Dijkstra's."""
    (indptr, heads, weights), n = _edges(a, unweighted), a.shape[0]
    is_served = np.all(np.isfinite(a.data) & (a.data > 0))
    require(is_served, "NotImplementedError", "it is compiled for finite weights above 0")
    d, before = np.full((n, n), np.inf), np.full((n, n), NO_NODE, np.int32)
    np.fill_diagonal(d, 0.0)
    for i in range(n):
        for k in range(indptr[i], indptr[i + 1]):
            if weights[k] < d[i, heads[k]]:
                d[i, heads[k]], before[i, heads[k]] = weights[k], i
                if not directed:
                    d[heads[k], i], before[heads[k], i] = weights[k], heads[k]
    for k in range(n):
        for i in range(n):
            for j in range(n if d[i, k] < np.inf else 0):
                if d[i, k] + d[k, j] < d[i, j]:
                    d[i, j], before[i, j] = d[i, k] + d[k, j], before[k, j]
    return d, before


@implements("scipy.sparse.csgraph.shortest_path")
def shortest_path(
    csgraph: Array,
    method: str = "auto",
    directed: bool = True,
    return_predecessors: bool = False,
    unweighted: bool = False,
    *,
    indices: Array = None,
) -> Array:
    if method == "BF":
        return bellman_ford(csgraph, directed, indices, return_predecessors, unweighted)
    if method not in ("auto", "D", "FW"):
        refuse("this `method` of shortest_path", 'pass method="D"')
    require(method != "FW" or indices is None, "ValueError", "this method takes no indices")
    a, n = graph_of(csgraph), csgraph.shape[0]
    require(np.all(a.data != 0), "NotImplementedError", "it is compiled for weights above 0")
    if indices is None and method != "D":
        is_dense = isinstance(csgraph, np.ndarray)
        count = np.sum(csgraph > 0) if is_dense else csgraph.nnz
        if method == "FW" or 4 * count >= n * n:
            if not is_dense:
                text = "Floyd and Warshall's method takes a graph in CSR or CSC"
                require(csgraph.format in ("csr", "csc"), "ValueError", text)
                text = "repeated edges are compiled for weights of float64"
                require(a.nnz == count, "NotImplementedError", text)
            if return_predecessors:
                return _through_each_node(a, directed, unweighted)
    return dijkstra(a, directed, indices, return_predecessors, unweighted)


@implements("scipy.sparse.csgraph.floyd_warshall")
def floyd_warshall(
    csgraph: Array,
    directed: bool = True,
    return_predecessors: bool = False,
    unweighted: bool = False,
) -> Array:
    return shortest_path(csgraph, "FW", directed, return_predecessors, unweighted)
