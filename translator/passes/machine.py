"""The optimiser's thresholds and tile sizes. Costs are in the units of `analyses.costs`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Inlining and fusion.
    longest_expression: int = 24  # operands
    recompute_cost: int = 64  # added to one nest, for each point, to save temporaries
    largest_nest: int = 400  # statements
    fusion_window: int = 24  # how many loops back to look for a partner
    short_loop: int = 9  # literal trips that a compiler unrolls; no use as a vector loop

    # Inner loops.
    short_sum: int = 7  # trips at the largest preset, up to which a reduction keeps its order
    longest_copy: int = 32  # statements of a loop that is split in two
    worth_splitting: int = 16  # cost of one trip
    transposed_tile: int = 32  # elements along each side
    recurrences: int = 4  # that run side by side

    # Sweeps that run together.
    longest_chain: int = 4
    longest_lag: int = 4  # rows
    longest_sweep: int = 6  # statements
    longest_step: int = 12  # sweeps and updates of edges
    skewed_points: int = 200_000  # a smaller grid stays in cache from step to step
    skewed_steps: int = 4
    skewed_rows: int = 8  # that a step of a two-dimensional grid takes at a time

    # Threads.
    thread_work: int = 200_000
    # Threaded BLAS and OpenMP each keep their threads spinning for a while after a job, so
    # changing from one pool to the other costs milliseconds.
    thread_work_beside_blas: int = 50_000_000
    few_trips: int = 4  # too few to share among threads
    many_trips: int = 16  # enough to share evenly; an unknown extent counts as few

    # Matrix products.
    narrow_product: int = 4  # a literal side up to this keeps a product as plain loops
    window_points: int = 512  # output points of a convolution that are packed at once
    small_product: int = 4096  # multiplications below which packing does not pay
    tile_rows: int = 6  # the register tile
    tile_bytes: int = 128
    block_inner: int = 256  # the panel that stays in cache
    block_columns: int = 256


DEFAULT = Tuning()
