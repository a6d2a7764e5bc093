"""Components, trees and searches of `scipy.sparse.csgraph`. Each stored entry is an edge."""

import numpy as np

from ndport.translator.frontend.library.disjoint_sets import root_of
from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
)
from ndport.translator.frontend.library.sparse.formats import (
    by_columns,
    by_rows,
    coordinates,
    entries,
    from_dense,
    grouped,
    is_sparse,
    transposed,
)
from ndport.translator.frontend.library.sparse.matrices import astype

NO_NODE = -9999


def graph_of(csgraph: Array, directed: bool = True) -> Array:
    """In CSR, with the edges in the order in which SciPy meets them."""
    if isinstance(csgraph, np.ndarray):  # SciPy takes what is within 1e-8 of 0 for no edge
        weights = csgraph.astype(np.float64)
        is_edge = np.isfinite(weights) & (np.abs(weights) > 1e-8)
        csgraph = from_dense(np.where(is_edge, weights, 0.0), "array")
    if not is_sparse(csgraph) or csgraph._hidden not in ("", "dia") or csgraph.dtype.kind == "c":
        refuse("this graph", "pass a real matrix from scipy.sparse.csr_array")
    require(csgraph.shape[0] == csgraph.shape[1], "ValueError", "the graph must be square")
    a = by_rows(transposed(csgraph) if csgraph.format == "csc" and not directed else csgraph)
    return a if a.dtype == np.float64 else astype(a, np.dtype(np.float64))


@implements("scipy.sparse.csgraph.connected_components")
def connected_components(
    csgraph: Array, directed: bool = True, connection: str = "weak", return_labels: bool = True
) -> Array:
    if connection != "weak":
        refuse("strong components", "find them outside the kernel")
    a = graph_of(csgraph)
    labels, count = np.arange(a.shape[0], dtype=np.int32), 0  # at first, each node's parent

    for i in range(a.shape[0]):
        for k in range(a.indptr[i], a.indptr[i + 1]):
            first, second = root_of(labels, np.int32(i)), root_of(labels, np.int32(a.indices[k]))
            labels[np.maximum(first, second)] = np.minimum(first, second)
    for i in range(a.shape[0]):
        is_root = labels[i] == i
        labels[i] = count if is_root else labels[labels[i]]
        count += int(is_root)
    return (count, labels) if return_labels else count


@implements("scipy.sparse.csgraph.minimum_spanning_tree")
def minimum_spanning_tree(csgraph: Array) -> Array:
    """Kruskal's algorithm. Of equal edges, the one that is stored first wins."""
    a = graph_of(csgraph)
    require(not np.any(np.isnan(a.data)), "NotImplementedError", "a weight is NaN")
    (row, col, _), weights = entries(a), a.data
    row, col = row.astype(np.int32), col.astype(np.int32)
    parents, is_kept = np.arange(a.shape[0], dtype=np.int32), np.zeros(len(weights), bool)
    for k in np.argsort(weights, kind="stable"):
        first, second = root_of(parents, row[k]), root_of(parents, col[k])
        parents[first], is_kept[k] = second, first != second and weights[k] != 0
    return grouped(coordinates(a, a.shape, row[is_kept], col[is_kept], weights[is_kept]), False)


def _start(csgraph: Array, i_start: int, directed: bool) -> Array:
    a, n = graph_of(csgraph, directed), csgraph.shape[0]
    require(0 <= i_start < n, "NotImplementedError", "the start must be a node of the graph")
    order, before = np.full(n, i_start, np.int32), np.full(n, NO_NODE, np.int32)
    return [a] if directed else [a, by_columns(a)], order, before


@implements("scipy.sparse.csgraph.breadth_first_order")
def breadth_first_order(
    csgraph: Array, i_start: int, directed: bool = True, return_predecessors: bool = True
) -> Array:
    (sides, order, before), done, count = _start(csgraph, i_start, directed), 0, 1
    while done < count:
        node, done = order[done], done + 1
        for a in sides:
            for other in a.indices[a.indptr[node] : a.indptr[node + 1]]:
                if other != i_start and before[other] == NO_NODE:
                    order[count], before[other] = other, node
                    count += 1
    return (order[:count], before) if return_predecessors else order[:count]


@implements("scipy.sparse.csgraph.depth_first_order")
def depth_first_order(
    csgraph: Array, i_start: int, directed: bool = True, return_predecessors: bool = True
) -> Array:
    (sides, order, before), count = _start(csgraph, i_start, directed), 1
    node, cursors = order[0], [a.indptr.copy() for a in sides]
    while node != NO_NODE:
        child = np.int32(NO_NODE)
        for a, cursor in zip(sides, cursors, strict=True):
            while child == NO_NODE and cursor[node] < a.indptr[node + 1]:
                other = np.int32(a.indices[cursor[node]])
                cursor[node] += 1
                if other != i_start and before[other] == NO_NODE:
                    child = other
        if child == NO_NODE:
            node = before[node]
        else:
            order[count], before[child] = child, node
            node, count = child, count + 1
    return (order[:count], before) if return_predecessors else order[:count]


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
