"""Rows of 64-bit words, which the shim reads as arrays of structs."""

from array import array
from collections.abc import Iterable
from itertools import chain
from typing import Any, TypeAlias

Row: TypeAlias = tuple[int, ...]
NULL, NO_INDEX = 0, -1


class Tables:
    """Gives addresses for one plan, and keeps alive what is at them."""

    def __init__(self) -> None:
        self.kept: list[Any] = []

    def object(self, value: Any) -> int:
        self.kept.append(value)
        return id(value)

    def words(self, numbers: Iterable[int]) -> int:
        self.kept.append(words := array("q", [*numbers, 0]))  # an empty array has no address
        return words.buffer_info()[0]

    def rows(self, rows: Iterable[Row]) -> int:
        return self.words(chain.from_iterable(rows))

    def counted(self, rows: Iterable[Row]) -> tuple[int, int]:
        """How many rows there are, and their address."""
        rows = list(rows)
        return len(rows), self.rows(rows)
