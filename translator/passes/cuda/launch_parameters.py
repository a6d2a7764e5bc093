"""Chooses the parameters of a launch: threads in a block, points for a thread, and so on."""

from ndport.translator.choices import NestChoices
from ndport.translator.ir.device import Limits
from ndport.translator.passes.machine import Candidates, Card


def for_threads(choose: NestChoices, rank: int, reduces: bool, is_light: bool) -> Limits:
    """A point that is light has no long loop, and alone would leave the memory waiting."""
    block = choose("block", Card.reducing_block if reduces else Card.block, Candidates.block)
    block_x = choose("block_x", Card.block_x, Candidates.block_x) if rank > 1 else block
    usual = Card.light_points if is_light and not reduces else 1
    points = choose("points", usual, Candidates.points)
    return Limits(block, min(block_x, block), points, _grid(choose, reduces), 0)


def for_blocks(choose: NestChoices, blocks: int, reduces: bool, has_temporaries: bool) -> Limits:
    usual = Card.team if blocks >= Card.many_blocks else Card.large_team
    block = choose("block", usual, Candidates.block)
    points, grid = choose("points", Card.team_points, Candidates.points), _grid(choose, reduces)
    return Limits(block, block, points, grid, _shared(choose, has_temporaries))


def for_one_block(choose: NestChoices, has_temporaries: bool) -> Limits:
    block = choose("block", Card.large_team, Candidates.block)
    return Limits(block, block, 1, 1, _shared(choose, has_temporaries))


def _grid(choose: NestChoices, reduces: bool) -> int:
    if reduces:
        return choose("grid", Card.reducing_grid, Candidates.reducing_grid)
    return choose("grid", 0, Candidates.grid)


def _shared(choose: NestChoices, has_temporaries: bool) -> int:
    return choose("shared", Card.shared_bytes, Candidates.shared) if has_temporaries else 0
