"""Chooses the parameters of a launch: threads in a block, points for a thread, and so on."""

from ndport.translator.choices import NestChoices
from ndport.translator.ir.device import Limits
from ndport.translator.passes.machine import Candidates, Card


def for_threads(
    choose: NestChoices, rank: int, reduces: bool, light_points: int, tallies: bool, packs: bool
) -> Limits:
    """`light_points` is the size of a nest with no long loop inside, and 0 for any other.

    One such point would leave the memory waiting.
    """
    usual = Card.large_team if tallies else Card.reducing_block if reduces else Card.block
    block = choose("block", Card.packed_block if packs and not reduces else usual, Candidates.block)
    block_x = choose("block_x", Card.block_x, Candidates.block_x) if rank > 1 else block
    is_long = rank > 1 and light_points >= Card.phase_points
    usual = 1 if reduces or not light_points else Card.long_tile if is_long else Card.light_points
    points = choose("points", usual, Candidates.points)
    grid = (
        choose("grid", Card.tally_grid, Candidates.reducing_grid)
        if tallies
        else _grid(choose, reduces)
    )
    return Limits(block, min(block_x, block), points, grid, 0)


def for_transposes(choose: NestChoices) -> Limits:
    """A block takes a square, and the cache turns it."""
    block = choose("block", Card.crossed_block, Candidates.block)
    block_x = choose("block_x", Card.crossed_block_x, Candidates.block_x)
    points = choose("points", Card.crossed_tile, Candidates.points)
    return Limits(block, min(block_x, block), points, _grid(choose, False), 0)


def for_blocks(choose: NestChoices, blocks: int, reduces: bool, has_temporaries: bool) -> Limits:
    usual = Card.team if blocks >= Card.many_blocks else Card.large_team
    block = choose("block", usual, Candidates.block)
    points, grid = choose("points", Card.team_points, Candidates.points), _grid(choose, reduces)
    return Limits(block, block, points, grid, _shared(choose, has_temporaries))


def for_one_block(choose: NestChoices, has_temporaries: bool) -> Limits:
    block = choose("block", Card.large_team, Candidates.block)
    return Limits(block, block, 1, 1, _shared(choose, has_temporaries))


def for_grid() -> Limits:
    return Limits(Card.grid_block, Card.grid_block, Card.light_points, Card.reducing_grid, 0)


def _grid(choose: NestChoices, reduces: bool) -> int:
    if reduces:
        return choose("grid", Card.reducing_grid, Candidates.reducing_grid)
    return choose("grid", 0, Candidates.grid)


def _shared(choose: NestChoices, has_temporaries: bool) -> int:
    return choose("shared", Card.shared_bytes, Candidates.shared) if has_temporaries else 0
