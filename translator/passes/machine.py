"""Every constant that a pass's decision rests on. None of them decides whether a rewrite is legal.

Costs are in the units of `analyses.costs`, where an addition is 1. The analyses cannot import
this module, so their own few constants are in `analyses.thresholds`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cache:
    size: int  # bytes that one core can count on
    miss_cycles: float  # that each byte from the next level adds
    unprefetched: int = 0  # bytes that take as long as the first miss of a short run
    line: int = 64


@dataclass(frozen=True)
class Machine:
    """What pays on the hardware that runs the loops."""

    # The cost model's processor.
    caches: tuple[Cache, ...] = (
        Cache(32 << 10, 0.008),
        Cache(1 << 20, 0.015, 64),
        Cache(16 << 20, 0.06, 64),
    )
    scattered_run: int = 1024  # bytes of a cache that a short part of a row takes up
    vector_bytes: int = 64
    registers: int = 24
    shuffled_stride: int = 4  # elements; up to this, whole vectors are loaded and shuffled
    loop_cycles: int = 6  # to start and to end one
    overlapped_trips: int = 32  # the results of a shorter loop wait beside those of the next
    call_cycles: int = 25
    unknown_steps: int = 32  # of a `while`

    # The search.
    least_gain: float = 0.12  # of a nest's cycles, for which it is changed at all
    statement_price: float = 0.005  # the same, for each statement that it gains
    least_further_gain: float = 0.03  # for which a move takes a larger value
    least_share: float = 0.02  # the same, of its procedure's
    least_cycles: int = 20_000
    largest_repeated: int = 120  # statements of a step that may be written twice
    largest_jammed: int = 64  # statements
    speculated_bytes: int = 16 << 20  # of grids, from which steps run ahead of a loop's test
    front_points: tuple[int, int] = (2048, 32768)  # of a line, and of a grid, that a step takes

    # Memory.
    cache_line: int = 64  # bytes
    jump_cost: int = 8  # of an access that leaves its cache line, where the next element costs 1
    typical_stride: int = 128  # stands for a size that is not known, when strides are compared

    # Inlining and fusion.
    longest_expression: int = 24  # operands
    recompute_cost: int = 64  # added to one nest, for each point, to save temporaries
    largest_nest: int = 400  # statements
    fusion_window: int = 24  # how many loops back to look for a partner
    longest_unrolled: int = 16  # trips that GCC may ever unroll whole
    short_loop: int = 9  # literal trips that a compiler unrolls; no use as a vector loop

    # Inner loops.
    short_sum: int = 7  # trips at the largest preset, up to which a reduction keeps its order
    sum_block: int = 2048  # terms of a long sum that are added up on their own
    merged_depth: int = 3  # loops or axes from which merging pays even without a reduction
    longest_copy: int = 32  # statements of a loop that is split in two
    worth_splitting: int = 16  # cost of one trip
    test_block: int = 2048  # elements after which `any` and `all` look for their answer
    search_block: int = 64  # the same, for the search of `argmax`
    count_block: int = 8192  # flags that are counted in 16 bits
    mask_block: int = 64  # flags that a compaction skips together if all are false
    blend_block: int = 256  # the same, for masked stores of complex numbers
    speculated_cost: int = 6  # of a value that is computed for elements that a mask leaves out

    # Powers that are computed without `pow`.
    largest_whole_exponent: int = 16
    largest_other_exponent: int = 4

    # Threads.
    region_cycles: int = 40_000  # of the least work that is worth waking the threads
    # Threaded BLAS and OpenMP each keep their threads spinning for a while after a job, so
    # changing from one pool to the other costs milliseconds.
    region_cycles_beside_blas: int = 10_000_000
    thread_cycles: int = 20_000  # of the least part that is worth one more thread
    fewest_for_two_passes: int = 4  # threads, for a scan or a test of indices
    growth_beyond_presets: int = 4  # by which a call's work may exceed theirs
    copy_cycles: int = 5  # to clear one element of a thread's copy, and to add it to the array
    cached_copy: int = 16384  # elements of such a copy that stay in a core's cache
    alike_points: int = 8  # by which factor two nests may differ, and still get threads together
    # Between the memory of two threads. A core prefetches lines up to the end of a page, and takes
    # them from the core that is writing them.
    thread_gap: int = 4096  # bytes
    remote_slowdown: int = 10  # of a cheap loop whose data is in other cores' caches
    most_parts: int = 256  # of a sum
    few_trips: int = 4  # too few to share among threads
    many_trips: int = 16  # enough to share evenly; an unknown extent counts as few
    ample_trips: int = 64  # enough to take the threads from a wide inner loop

    # Matrix products.
    prefers_blas: bool = False  # for every product that it can take; never the packed routine
    splits_epilogues: bool = True  # a product is built where its elementwise epilogue then works
    has_syrk: bool = True  # for the product of a matrix and its own transpose
    narrow_product: int = 4  # a literal side up to this keeps a product as plain loops
    typical_side: int = 64  # stands for a side that is not known
    window_points: int = 512  # output points of a convolution that are packed at once
    small_product: int = 4096  # multiplications below which packing does not pay
    few_sums: int = 32  # elements of such a product, from which a tile pays all the same
    tile_rows: int = 6  # the register tile
    tile_bytes: int = 128
    block_inner: int = 256  # the panel that stays in cache
    block_columns: int = 256

    # Tests for Ctrl-C.
    unpolled_trips: int = 64  # a loop that has at most so many counts as straight code
    trips_between_polls: int = 1 << 16
    threaded_trips_between_polls: int = 1 << 23


CPU = Machine()
# A reader would rather see the source's own expressions.
READER = Machine(longest_expression=48, splits_epilogues=False)
NUMBA_CPU = Machine(has_syrk=False)  # its only product is `np.dot`
# A card wants large products, and has arithmetic to spare for what saves memory traffic.
GPU = Machine(prefers_blas=True, has_syrk=False, window_points=1 << 16, recompute_cost=256)


class Card:
    """How work is spread over an NVIDIA card. Points are counted at the largest preset."""

    warp = 32  # threads

    # Which loops get threads, and which get blocks.
    few_points = 16  # so few that one thread takes them, beside its neighbours
    wide_nest = 1024  # enough points that atomics need not add to them
    points_per_launch = 8192  # one block gets through these in the time of a launch
    enough_threads = 8192
    enough_blocks = 128
    many_blocks = 1024  # more would not fill the card any better
    large_part = 4096  # points; a smaller part of a loop would gain less than its launch costs
    long_scan = 64  # in a loop, shorter ones are not worth their launches
    far_load = 8  # a load from a memory sector of its own, against one shared with neighbours
    most_fetches = 2  # loads in a row by the host; more are cheaper in a kernel
    quiet_trips = 64  # a loop with no more may run in one thread without a warning

    row_scan = 128  # trips from which a block shares the scan of a row
    wide_diagonal = 256  # trips of both loops, from which a table is swept by diagonals
    steepest_diagonal = 4
    inlined_statements = 4000  # in one program
    tallied_points = 16384  # from which atomic sums are first gathered in shared memory
    tally_elements = 4096  # the room there
    tally_grid = 512  # blocks

    # Temporaries that are never stored.
    recomputed_bytes = 1 << 23  # from which one is computed again for each nest that reads it
    recomputed_cost = 24
    staged_points = 6 << 20  # from which one is computed in tiles, in shared memory
    staged_cost = 128  # of computing it again at each shift
    staged_bytes = 8  # of an element; for narrower ones a tile's indices cost more than it saves
    staged_tile = (16, 64)

    # Products that stay loops.
    short_product = 16  # terms for each point, if there are enough points to fill the card
    small_product = 1 << 18  # multiplications, in a loop

    # Grid kernels. Larger nests gain nothing by being phases.
    phase_points = 1 << 22
    phase_blocks = 4096
    phase_searches = 1 << 18  # points with a `while`, which need all the threads that fit
    phase_work = 1 << 24  # runs of the innermost statement
    steps_per_launch = 256
    grid_block = 512  # threads

    # Kernels that get a second copy, with indices of 32 bits.
    narrowed_points = 1 << 10
    narrowed_statements = 1000

    # What moves to the host.
    slowdown = 30  # of one thread, against a core
    resident_threads = 1 << 16
    host_margin = 1.5  # how many times sooner it must seem
    unknown_steps = 1024  # of a loop that no array bounds, at least
    unknown_calls = 64  # of a recursion, or trips of a `while` around loops

    # Sums that are first taken in pieces: (points below which, terms from which) that pays.
    pieces_for_blocks = (256, 32768)
    pieces_for_threads = (32768, 1024)
    few_sums = 9  # along short axes, that one loop takes together
    most_pieces = 128
    shortest_piece = 16

    # Each worker's own copy of a temporary.
    private_bytes = 1 << 28  # for all workers together
    most_private_blocks = 1024
    most_private_warps = 8192

    # The defaults of a launch.
    block = 128  # threads
    block_x = 128  # of those, along the innermost loop
    reducing_block = 256
    team = 256  # threads of a block that shares one point's loops
    large_team = 512  # the same, where there are few blocks
    narrow_bytes = 2  # elements up to this are moved in vectors
    vector_bytes = 16
    packed_block = 512  # threads
    packed_points = 1 << 16  # from which that pays
    light_points = 4  # for a thread whose one point would leave the memory waiting
    long_tile = 8  # the same, in a large nest of several loops
    crossed_tile = 4  # the same, where an array is read across its rows
    crossed_block = 256  # threads
    crossed_block_x = 16
    team_points = 16
    reducing_grid = 1024  # blocks
    shared_bytes = 32768


class Nanoseconds:
    """Rough times, with an H100 as the card."""

    operation = 0.3  # on the host, for each unit of cost
    allocation = 50  # on the host
    copied_byte = 0.1  # between the host and the card
    block_barrier = 200
    grid_barrier = 1500
    phase_row = 10  # lost for each point of a `blocks` nest as a phase, whose blocks are too few
    launch = 3000
    wait = 10_000  # for a value from the card


class Candidates:
    """The values that `tune` tries for each parameter, besides the default."""

    threads = (2, 4, 8, 16, 32, 64)
    steps = (2, 4, 8, 16)
    front = (512, 2048, 8192, 32768, 131072)
    sink = (4, 8, 64, 256)
    tile = (32, 128)
    split = (256,)
    jam = (2, 4)
    fold = (2, 4)

    window_points = (128, 256, 512, 1024, 2048, 4096)
    tile_rows = (4, 6, 8, 12)
    block_inner = (64, 128, 256, 384, 512)
    block_columns = (64, 128, 256, 512, 1024)

    block = (32, 64, 128, 256, 512, 1024)
    block_x = (16, 32, 64, 128, 256, 512)
    points = (1, 2, 4, 8, 16, 32)
    grid = (0, 1024, 4096, 16384)  # 0 is as many blocks as cover the nest
    # Each block leaves a value for the host, which has room for 4096.
    reducing_grid = (256, 512, 1024, 2048, 4096)
    # Every card allows a block 48 KiB, and reductions need a little of that.
    shared = (0, 16384, 32768, 40960)


class Readability:
    """Where a rewrite would start to make the output harder to read. Sizes are in IR nodes."""

    largest_expression = 80  # beyond this a statement is easier to read in parts
    largest_arm = 12  # of a conditional expression
    largest_hoisted_test = 64
    largest_repeated_value = 8  # of a name that a hoisted check spells out
    deepest_nesting = 8  # a longer run of early exits reads better as it is
    worth_a_name = 5  # a repeated value that costs as much as `a[i] - b[i]`
    named_number = 100  # a threshold from here on gets a name
    few_scalars = 6  # parameters that a routine of ours may keep although its calls imply some
    joined_names = 20  # characters of the two arrays after which a slot is named
    sizes_per_slot = 24  # in the maximum that gives a workspace slot its size
    teams_counted = 3  # loops whose trips a launch spells out
    # An access's say in which way a loop is counted. The target settles a tie.
    load_votes, store_votes = 2, 3


class Effort:
    """How far a pass searches, so that translation time stays linear in the kernel's length."""

    remembered_values = 32  # that `reuse_values` may find again
    names_tried = 6  # the latest names that `restore_names` tries for each atom
    fusion_distance = 256  # statements that one search for a partner may step over
    promoted_accesses = 16  # to one buffer in one loop
    compared_nodes = 32  # of two sizes that `place_memory` asks the prover about
