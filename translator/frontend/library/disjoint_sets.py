"""Disjoint sets, as a forest in an array of parents."""

from ndport.translator.frontend.library.intrinsics import Array


def root_of(parents: Array, node: Array) -> Array:
    """It halves the path on its way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
