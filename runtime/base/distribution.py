"""Divides a command's kernels among machines."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Distribution:
    """The values of `--scheduler` and `--shard`."""

    scheduler: str | None = None  # the address of a Dask scheduler; None for local processes
    shard: tuple[int, int] = (1, 1)  # (I, N), with I from 1 to N

    def share_of(self, paths: Sequence[Path]) -> list[Path]:
        """Every Nth manifest. Neighbours tend to cost alike, so they go to different shards."""
        index, count = self.shard
        ours = set(sorted(paths, key=lambda path: path.parts)[index - 1 :: count])
        return [path for path in paths if path in ours]
