"""The named parameters of a launch, and their defaults."""

from ndport.translator.choices import NestChoices
from ndport.translator.ir.device import Limits

_THREADS = (32, 64, 128, 256, 512, 1024)
_POINTS = (1, 2, 4, 8, 16, 32)
_MANY_BLOCKS = 1024


def for_threads(choose: NestChoices, rank: int, reduces: bool, is_light: bool) -> Limits:
    """A point that is light has no long loop, and alone would leave the memory waiting."""
    block = choose("block", 256 if reduces else 128, _THREADS)
    block_x = choose("block_x", 128, _THREADS[:-1]) if rank > 1 else block
    points = choose("points", 4 if is_light and not reduces else 1, _POINTS)
    return Limits(block, min(block_x, block), points, _grid(choose, reduces), 0)


def for_blocks(choose: NestChoices, blocks: int, reduces: bool, has_temporaries: bool) -> Limits:
    block = choose("block", 256 if blocks >= _MANY_BLOCKS else 512, _THREADS)
    points, grid = choose("points", 16, _POINTS), _grid(choose, reduces)
    return Limits(block, block, points, grid, _shared(choose, has_temporaries))


def for_one_block(choose: NestChoices, has_temporaries: bool) -> Limits:
    block = choose("block", 512, _THREADS)
    return Limits(block, block, 1, 1, _shared(choose, has_temporaries))


def _grid(choose: NestChoices, reduces: bool) -> int:
    if reduces:  # each block leaves a value for the host, which has room for 4096
        return choose("grid", 1024, (256, 512, 1024, 2048, 4096))
    return choose("grid", 0, (0, 1024, 4096, 16384))


def _shared(choose: NestChoices, has_temporaries: bool) -> int:
    """Every card allows a block 48 KiB, and reductions need a little of that."""
    return choose("shared", 32768, (0, 16384, 32768, 40960)) if has_temporaries else 0
