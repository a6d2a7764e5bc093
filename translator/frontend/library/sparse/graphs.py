"""Components and shortest paths of `scipy.sparse.csgraph`. Each stored entry is an edge."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
)
from ndport.translator.frontend.library.sparse.formats import (
    by_columns,
    by_rows,
    from_dense,
    is_sparse,
)


def _graph(csgraph: Array) -> Array:
    if isinstance(csgraph, np.ndarray):  # SciPy takes what is within 1e-8 of 0 for no edge
        weights = csgraph.astype(np.float64)
        is_edge = np.isfinite(weights) & (np.abs(weights) > 1e-8)
        csgraph = from_dense(np.where(is_edge, weights, 0.0), "array")
    if not is_sparse(csgraph) or csgraph._hidden not in ("", "dia") or csgraph.dtype.kind == "c":
        refuse("this graph", "pass a real matrix from scipy.sparse.csr_array")
    require(csgraph.shape[0] == csgraph.shape[1], "ValueError", "the graph must be square")
    return by_rows(csgraph)


@implements("scipy.sparse.csgraph.connected_components")
def connected_components(
    csgraph: Array, directed: bool = True, connection: str = "weak", return_labels: bool = True
) -> Array:
    if connection != "weak":
        refuse("strong components", "find them outside the kernel")
    a = _graph(csgraph)
    labels, count = np.arange(a.shape[0], dtype=np.int32), 0  # at first, each node's parent

    def root(node: Array) -> Array:
        while labels[node] != node:
            labels[node] = labels[labels[node]]
            node = labels[node]
        return node

    for i in range(a.shape[0]):
        for k in range(a.indptr[i], a.indptr[i + 1]):
            first, second = root(np.int32(i)), root(np.int32(a.indices[k]))
            labels[np.maximum(first, second)] = np.minimum(first, second)
    for i in range(a.shape[0]):
        is_root = labels[i] == i
        labels[i] = count if is_root else labels[labels[i]]
        count += int(is_root)
    return (count, labels) if return_labels else count


def _push(keys: Array, nodes: Array, at: int, key: Array, node: Array) -> None:
    while at > 0 and keys[(at - 1) >> 1] > key:
        keys[at], nodes[at] = keys[(at - 1) >> 1], nodes[(at - 1) >> 1]
        at = (at - 1) >> 1
    keys[at], nodes[at] = key, node


def _pop(keys: Array, nodes: Array, last: int) -> None:
    at = 0
    while 2 * at + 1 < last:
        child = 2 * at + 1 + int(2 * at + 2 < last and keys[2 * at + 2] < keys[2 * at + 1])
        keys[at], nodes[at], at = keys[child], nodes[child], child
    _push(keys, nodes, at, keys[last], nodes[last])


@procedure
def spread(edges: Array, limit: Array, sources: Array, distances: Array) -> None:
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
                        _push(keys, nodes, size, further, indices[k])
                        size += 1


@implements("scipy.sparse.csgraph.dijkstra")
def dijkstra(
    csgraph: Array,
    directed: bool = True,
    indices: Array = None,
    *,
    unweighted: bool = False,
    limit: Array = np.inf,
) -> Array:
    a, n = _graph(csgraph), csgraph.shape[0]
    require(
        np.all(a.data >= 0), "NotImplementedError", "paths are compiled for weights of at least 0"
    )
    require(limit >= 0, "ValueError", "the limit must not be negative")
    sources = np.arange(n) if indices is None else np.asarray(indices, np.int64)
    require(np.all((sources >= -n) & (sources < n)), "ValueError", "an index is out of range")
    edges = [
        (x.indptr, x.indices, np.ones(x.data.size) if unweighted else x.data.astype(np.float64))
        for x in ([a] if directed else [a, by_columns(a)])
    ]
    distances, starts = np.full((sources.size, n), np.inf), sources.ravel()
    spread(tuple(edges), np.float64(limit), starts + n * (starts < 0), distances)
    return distances.reshape(*sources.shape, n)


@implements("scipy.sparse.csgraph.shortest_path")
def shortest_path(
    csgraph: Array,
    method: str = "auto",
    directed: bool = True,
    *,
    unweighted: bool = False,
    indices: Array = None,
) -> Array:
    if method not in ("auto", "D", "FW"):
        refuse("this `method` of shortest_path", 'pass method="D"')
    require(method != "FW" or indices is None, "ValueError", "this method takes no indices")
    require(
        np.all(_graph(csgraph).data != 0),
        "NotImplementedError",
        "it is compiled for weights above 0",
    )
    return dijkstra(csgraph, directed, indices, unweighted=unweighted)


@implements("scipy.sparse.csgraph.floyd_warshall")
def floyd_warshall(csgraph: Array, directed: bool = True, *, unweighted: bool = False) -> Array:
    return shortest_path(csgraph, "D", directed, unweighted=unweighted)


@implements("scipy.sparse.csgraph.laplacian")
def laplacian(csgraph: Array, normed: bool = False, *, use_out_degree: bool = False) -> Array:
    if not isinstance(csgraph, np.ndarray) or csgraph.dtype.kind != "f":
        refuse("this Laplacian", "write scipy.sparse.diags_array(A.sum(0)) - A, or pass floats")
    is_square = csgraph.ndim == 2 and csgraph.shape[0] == csgraph.shape[1]
    require(is_square, "ValueError", "the graph must be square")
    weights = csgraph.copy()
    np.fill_diagonal(weights, 0)
    degrees = np.sum(weights, int(use_out_degree))
    if normed:
        scale = np.where(degrees == 0, 1, np.sqrt(degrees))
        weights = weights / scale / scale[:, None]
    result = -weights
    np.fill_diagonal(result, degrees != 0 if normed else degrees)
    return result
