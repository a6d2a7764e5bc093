"""Each target's passes, in the order that they run. `driver.run_passes` runs them.

Some passes come later, because no other pass knows the nodes that they make: a back end calls
`poll_interrupts` for code that Python will call, `share_time_loops`, and CUDA's `run_on_host` and
`outline`.
"""

from ndport.translator.passes.arithmetic.block_sums import block_sums
from ndport.translator.passes.arithmetic.cheapen_divisions import cheapen_divisions
from ndport.translator.passes.arithmetic.expand_complex import expand_complex
from ndport.translator.passes.arithmetic.expand_powers import expand_powers
from ndport.translator.passes.arithmetic.flatten_branches import flatten_branches
from ndport.translator.passes.arithmetic.gather_terms import gather_terms
from ndport.translator.passes.arithmetic.hide_integer_sums import hide_integer_sums
from ndport.translator.passes.arithmetic.hide_permuted_loads import hide_permuted_loads
from ndport.translator.passes.arithmetic.hoist_invariants import hoist_invariants
from ndport.translator.passes.arithmetic.name_conditions import name_conditions
from ndport.translator.passes.arithmetic.narrow_counts import narrow_counts
from ndport.translator.passes.arithmetic.share_subexpressions import share_subexpressions
from ndport.translator.passes.arithmetic.tame_lanes import tame_lanes
from ndport.translator.passes.arithmetic.unsign_zeros import unsign_zeros
from ndport.translator.passes.arrays.drop_copies import drop_copies
from ndport.translator.passes.arrays.expand_computes import expand_computes
from ndport.translator.passes.arrays.grow_in_place import grow_in_place
from ndport.translator.passes.arrays.hoist_computes import hoist_computes
from ndport.translator.passes.arrays.inline_producers import inline_producers
from ndport.translator.passes.arrays.peel_computes import peel_computes
from ndport.translator.passes.arrays.sink_results import sink_results
from ndport.translator.passes.checks.flag_allocations import flag_allocations
from ndport.translator.passes.checks.fuse_index_checks import fuse_index_checks
from ndport.translator.passes.checks.hoist_checks import hoist_checks, hoist_fixed_checks
from ndport.translator.passes.checks.move_entry_tests import move_entry_tests
from ndport.translator.passes.cleanup.coalesce_variables import coalesce_variables
from ndport.translator.passes.cleanup.count_loops import count_loops
from ndport.translator.passes.cleanup.drop_implied_parameters import drop_implied_parameters
from ndport.translator.passes.cleanup.drop_unused_results import drop_unused_results
from ndport.translator.passes.cleanup.forward_snapshots import (
    forward_all_snapshots,
    forward_elements,
    forward_snapshots,
)
from ndport.translator.passes.cleanup.merge_declarations import merge_declarations
from ndport.translator.passes.cleanup.merge_procedures import merge_procedures
from ndport.translator.passes.cleanup.merge_stores import merge_stores
from ndport.translator.passes.cleanup.remove_dead_code import remove_all_dead_code, remove_dead_code
from ndport.translator.passes.cleanup.restore_updates import restore_updates
from ndport.translator.passes.cleanup.reuse_values import reuse_values
from ndport.translator.passes.cleanup.scalarise import scalarise
from ndport.translator.passes.cleanup.select_values import select_values
from ndport.translator.passes.cleanup.simplify import simplify
from ndport.translator.passes.cleanup.structure_control import (
    merge_branches,
    remove_jumps,
    restore_while_conditions,
    thread_branches,
)
from ndport.translator.passes.cuda.delay_checks import delay_checks
from ndport.translator.passes.cuda.expand_reductions import expand_reductions, expand_small_products
from ndport.translator.passes.cuda.inline_calls import inline_calls
from ndport.translator.passes.cuda.library_calls import batch_products
from ndport.translator.passes.cuda.merge_fills import merge_fills
from ndport.translator.passes.cuda.prepare_loops import fuse_free_loops
from ndport.translator.passes.cuda.recompute_producers import recompute_producers
from ndport.translator.passes.cuda.reserve_selections import reserve_selections
from ndport.translator.passes.cuda.share_scans import share_scans
from ndport.translator.passes.cuda.spread_nests import spread_nests
from ndport.translator.passes.cuda.stage_producers import stage_producers
from ndport.translator.passes.cuda.wavefronts import sweep_diagonals
from ndport.translator.passes.cuda.widen_nests import sink_serial_loops, split_narrow_loops
from ndport.translator.passes.driver import Pass, Pipeline, Step, always, when
from ndport.translator.passes.machine import GPU, NUMBA_CPU, READER
from ndport.translator.passes.memory.keep_allocations import keep_allocations
from ndport.translator.passes.memory.place_memory import place_memory
from ndport.translator.passes.memory.place_on_heap import place_on_heap
from ndport.translator.passes.memory.reuse_buffers import reuse_buffers
from ndport.translator.passes.memory.unthread_allocations import unthread_allocations
from ndport.translator.passes.overflow.check_overflow import check_overflow
from ndport.translator.passes.overflow.drop_memory_tests import drop_memory_tests
from ndport.translator.passes.products.batch_sums import batch_sums
from ndport.translator.passes.products.raise_contractions import raise_contractions
from ndport.translator.passes.products.select_products import select_products
from ndport.translator.passes.products.split_batches import split_batches
from ndport.translator.passes.schedule.arrange_loops import arrange_loops
from ndport.translator.passes.schedule.blend_masked_stores import blend_masked_stores
from ndport.translator.passes.schedule.bound_loops import bound_loops
from ndport.translator.passes.schedule.compact_without_branches import compact_without_branches
from ndport.translator.passes.schedule.forward_copies import forward_copies
from ndport.translator.passes.schedule.fuse_compactions import fuse_compactions
from ndport.translator.passes.schedule.fuse_loops import fuse_loops
from ndport.translator.passes.schedule.inline_nests import inline_nests
from ndport.translator.passes.schedule.interchange_loops import interchange_loops
from ndport.translator.passes.schedule.merge_axes import merge_axes
from ndport.translator.passes.schedule.order_reductions import order_reductions
from ndport.translator.passes.schedule.parallelise import parallelise
from ndport.translator.passes.schedule.privatise_scratch import privatise_scratch
from ndport.translator.passes.schedule.promote_elements import promote_elements
from ndport.translator.passes.schedule.schedule_loops import schedule_loops, stagger_rows
from ndport.translator.passes.schedule.shrink_temporaries import shrink_temporaries
from ndport.translator.passes.schedule.skip_decided_blocks import skip_decided_blocks
from ndport.translator.passes.schedule.spare_regions import spare_regions
from ndport.translator.passes.schedule.split_ranges import split_ranges
from ndport.translator.passes.schedule.thread_together import thread_together
from ndport.translator.passes.siblings.fit_computes import fit_computes
from ndport.translator.passes.siblings.flag_exits import flag_exits, stop_early
from ndport.translator.passes.siblings.inline_helpers import inline_helpers
from ndport.translator.passes.siblings.outline_scops import outline_scops
from ndport.translator.passes.siblings.pad_extents import pad_extents
from ndport.translator.passes.siblings.predicate_branches import predicate_branches
from ndport.translator.passes.siblings.raise_loops import raise_loops
from ndport.translator.passes.spelling.count_from_one import count_from_one
from ndport.translator.passes.spelling.name_neighbours import name_neighbours
from ndport.translator.passes.spelling.name_slice_bounds import name_slice_bounds
from ndport.translator.passes.spelling.name_temporaries import name_temporaries
from ndport.translator.passes.spelling.name_thresholds import name_thresholds
from ndport.translator.passes.spelling.respell_bounds import respell_bounds
from ndport.translator.passes.spelling.restore_names import restore_names
from ndport.translator.passes.spelling.shift_ranges import shift_ranges

# No dead code may go before this, as an unread variable asks for its integer to be tested.
_CHECKS = (*when("optimise", hoist_checks), *always(check_overflow))
# Undoes the frontend's caution, so that what follows sees the program as it was written.
_AS_WRITTEN = (
    *when("optimise", hoist_fixed_checks, simplify),
    *always(remove_dead_code, forward_snapshots, coalesce_variables, select_values),
    *always(merge_declarations, forward_snapshots),
)
_TO_LOOPS = always(
    Step(expand_computes, reaches="loop"), scalarise, merge_declarations, forward_snapshots
)
_TIDY = (
    *always(remove_all_dead_code, forward_all_snapshots, coalesce_variables, select_values),
    *always(merge_declarations, forward_all_snapshots, restore_while_conditions),
    *always(remove_all_dead_code),
)
_PLACE_MEMORY = Step(place_memory, reaches="target")

_WHOLE_ARRAYS = (
    *when("optimise", thread_branches, grow_in_place, sink_results),
    *when("optimise", inline_producers, reuse_values, hoist_computes, drop_copies),
    *when("optimise", raise_contractions, *when("openmp", batch_sums), split_batches),
    *when("optimise", select_products, drop_implied_parameters),
)
# Fusion makes the perfect nests that interchange needs, which may allow more fusion.
_FUSION = when(
    "optimise",
    *(count_loops, remove_dead_code, bound_loops, merge_branches, forward_copies, arrange_loops),
    *(inline_nests, fuse_loops, shrink_temporaries, interchange_loops, fuse_loops),
    *(shrink_temporaries, promote_elements, forward_snapshots, split_ranges, fuse_index_checks),
    fuse_compactions,
)
_SCHEDULE = when(
    "optimise",
    schedule_loops,
    *when("openmp", privatise_scratch),
    parallelise,
    thread_together,
    stagger_rows,
    flatten_branches,
    merge_axes,
    order_reductions,
    spare_regions,
    compact_without_branches,
)
_ARITHMETIC = (
    *when("optimise", remove_dead_code, simplify, expand_powers, merge_branches),
    *when("optimise", blend_masked_stores, expand_complex, merge_stores),
    *when("optimise", hoist_invariants, share_subexpressions, narrow_counts, skip_decided_blocks),
    *always(gather_terms),
)
# Sizes leave their normal form here, so little can be proved from now on.
_SPELLING = (
    *always(hide_permuted_loads, shift_ranges, restore_names, block_sums),
    *when("optimise", cheapen_divisions, respell_bounds),
    *_TIDY,
    *always(unsign_zeros, hide_integer_sums),
    *when("optimise", name_conditions, tame_lanes),
    *always(name_temporaries),
)

# C, C++ and Fortran.
NATIVE: Pipeline = (
    *always(remove_jumps),
    *when("optimise", reuse_values),
    *_CHECKS,
    *_AS_WRITTEN,
    *_WHOLE_ARRAYS,
    *_TO_LOOPS,
    *_FUSION,
    *_SCHEDULE,
    *_ARITHMETIC,
    *_SPELLING,
    *always(_PLACE_MEMORY, unthread_allocations, remove_all_dead_code, name_thresholds),
    *when("optimise", keep_allocations),
    *when("openmp", flag_allocations),
)

_COPIES = (inline_producers, drop_copies)
# The readable style keeps the user's statements, loops and arrays. All languages start alike.
READABLE: Pipeline = (
    *always(remove_jumps),
    *when("optimise", reuse_values),
    *_CHECKS,
    *always(remove_dead_code, drop_unused_results),
    *_AS_WRITTEN,
    *when("optimise", *(Step(each, arguments={"machine": READER}) for each in _COPIES)),
    *when("optimise", *when("blas", split_batches, select_products, drop_implied_parameters)),
    *when("optimise", remove_dead_code, simplify, reuse_buffers),
    *always(name_temporaries, name_slice_bounds, drop_memory_tests),
)
_READABLE_LOOPS = (
    *when("optimise", remove_dead_code, bound_loops),
    *when("optimise", *when("openmp", Step(parallelise, arguments={"reorders": False}))),
)
_READABLE_SPELLING = (
    *when("optimise", remove_dead_code, simplify, merge_branches),
    *always(gather_terms, hide_permuted_loads, shift_ranges, restore_names),
    *when("optimise", cheapen_divisions),
    *_TIDY,
    *always(unsign_zeros, hide_integer_sums),
)
READABLE_C: Pipeline = (
    *when("optimise", reuse_buffers),
    *_TO_LOOPS,
    *_READABLE_LOOPS,
    *when("optimise", Step(merge_axes, arguments={"for_brevity": True}), expand_powers),
    *_READABLE_SPELLING,
    *always(Step(place_on_heap, reaches="target"), remove_all_dead_code),
    *always(move_entry_tests, merge_procedures, name_neighbours, name_thresholds),
)
READABLE_FORTRAN: Pipeline = (
    *always(peel_computes, scalarise, merge_declarations, forward_snapshots),
    *_READABLE_LOOPS,
    *_READABLE_SPELLING,
    *always(forward_elements, place_on_heap, remove_all_dead_code),
    *always(move_entry_tests, merge_procedures, count_from_one, name_thresholds),
)

# The other siblings go on from READABLE.
ARRAYS: Pipeline = (  # CuPy and JAX
    *when("optimise", remove_dead_code, bound_loops, raise_loops),
    *when("optimise", Step(inline_producers, arguments={"machine": READER})),
    *always(fit_computes, scalarise, merge_declarations, forward_snapshots),
    *always(remove_dead_code, name_temporaries),
)
INLINED: Pipeline = always(inline_helpers, forward_snapshots, merge_declarations)
NAMED: Pipeline = always(restore_names, remove_all_dead_code)
JITTED: Pipeline = (
    *always(flag_exits, pad_extents, remove_dead_code, stop_early, predicate_branches),
)
_SCALAR_LOOPS = (*_TO_LOOPS, *when("optimise", remove_dead_code, bound_loops, interchange_loops))
PYTHRAN: Pipeline = (
    *_SCALAR_LOOPS,
    *when("optimise", expand_powers),
    *always(shift_ranges, restore_names),
    *when("optimise", cheapen_divisions),
    *_TIDY,
)
DACE: Pipeline = (
    *INLINED,
    *_SCALAR_LOOPS,
    *when("optimise", expand_powers),
    *always(shift_ranges),
    *when("optimise", cheapen_divisions),
    *_TIDY,
)
PLUTO: Pipeline = (
    *(*_TO_LOOPS, *when("optimise", remove_dead_code, bound_loops, expand_powers), *_TIDY),
    *always(outline_scops, unsign_zeros, Step(place_on_heap, reaches="target"), move_entry_tests),
)

# Numba cannot vectorise the tiles of the packed product, and its threads take only plain loops.
_FOR_NUMBA: dict[Pass, Step] = {
    select_products: Step(select_products, ("optimise", "blas"), {"machine": NUMBA_CPU}),
    schedule_loops: Step(schedule_loops, ("optimise",), {"in_bands": False}),
    parallelise: Step(parallelise, ("optimise",), {"reorders": False}),
}
# It frees its own arrays.
NUMBA: Pipeline = tuple(
    _FOR_NUMBA.get(step.rewrite, step)
    for step in NATIVE
    if step.rewrite
    not in (
        place_memory,
        grow_in_place,
        unsign_zeros,
        gather_terms,
        hide_integer_sums,
        hide_permuted_loads,
        order_reductions,
        keep_allocations,
        flag_allocations,
        spare_regions,
        batch_sums,
        blend_masked_stores,
        flatten_branches,
        name_conditions,
        tame_lanes,
        narrow_counts,
        skip_decided_blocks,
    )
)

_CUBLAS = Step(select_products, arguments={"machine": GPU, "threads": False})
# Loops are split before their temporaries shrink, which would tie them together.
_FUSE_FOR_CUDA = (fuse_free_loops, split_narrow_loops, shrink_temporaries)

CUDA: Pipeline = (
    *always(remove_jumps),
    *when("optimise", reuse_values),
    *_CHECKS,
    *_AS_WRITTEN,
    # Whole-array statements.
    *when("optimise", delay_checks, inline_producers, reuse_values, hoist_computes, drop_copies),
    *when("optimise", *when("blas", raise_contractions, expand_small_products)),
    *when("optimise", *when("blas", _CUBLAS, batch_products)),
    *always(expand_reductions),
    *_TO_LOOPS,
    # Loops.
    *when("optimise", inline_calls, remove_dead_code, bound_loops),
    *when("optimise", stage_producers, Step(inline_nests, arguments={"machine": GPU})),
    *when("optimise", recompute_producers, *_FUSE_FOR_CUDA),
    *when("optimise", interchange_loops, sink_serial_loops, *_FUSE_FOR_CUDA, promote_elements),
    # Arithmetic.
    *when("optimise", forward_snapshots, remove_dead_code, simplify, expand_powers),
    *when("optimise", merge_branches, merge_stores, share_subexpressions),
    # Kernels.
    *when("optimise", merge_fills, sweep_diagonals),
    *always(restore_updates, remove_dead_code, spread_nests),
    *when("optimise", share_scans, reserve_selections),
    # Spelling.
    *always(shift_ranges, restore_names),
    *when("optimise", cheapen_divisions),
    *_TIDY,
    *always(_PLACE_MEMORY, remove_all_dead_code),
)
