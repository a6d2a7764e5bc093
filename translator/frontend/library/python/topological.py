"""`graphlib.TopologicalSorter`, by Kahn's algorithm. Ready nodes keep Python's order."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, procedure, require


@procedure
def peel(tails: Array, heads: Array, order: Array) -> int:
    """Orders the nodes that no cycle holds back, and counts them."""
    waiting, first = np.zeros(len(order), np.int64), np.full(len(order), -1)
    following, done, count = np.empty(len(tails), np.int64), 0, 0
    for k in range(len(tails) - 1, -1, -1):
        following[k], first[tails[k]] = first[tails[k]], k
        waiting[heads[k]] += 1
    for node in range(len(order)):
        if waiting[node] == 0:
            order[count] = node
            count += 1
    while done < count:
        edge, done = first[order[done]], done + 1
        while edge >= 0:
            waiting[heads[edge]] -= 1
            if waiting[heads[edge]] == 0:
                order[count] = heads[edge]
                count += 1
            edge = following[edge]
    return count


class Sorter:
    def __init__(self, graph: dict[Any, Any]) -> None:
        numbers: dict[Any, int] = {}
        tails, heads = [], []
        for node, predecessors in graph.items():
            head = numbers.setdefault(node, len(numbers))
            for each in predecessors:
                tails.append(numbers.setdefault(each, len(numbers)))
                heads.append(head)
        self._nodes, self._order = list(numbers), np.empty(len(numbers), np.int64)
        self._count = peel(np.array(tails, np.int64), np.array(heads, np.int64), self._order)
        self._is_used = np.zeros(1, bool)

    def static_order(self) -> Iterator[Any]:
        require(not self._is_used[0], "NotImplementedError", "a sorter is compiled for one use")
        self._is_used[0] = True
        require(self._count == len(self._order), "ValueError", "nodes are in a cycle")
        for number in self._order:
            yield self._nodes[number]


@implements("graphlib.TopologicalSorter")
def sorter(graph: dict[Any, Any]) -> Sorter:
    return Sorter(graph)
