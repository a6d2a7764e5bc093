"""The passes, in the order that they run."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import TypeAlias

from ndport.translator.choices import Choices
from ndport.translator.ir.statements import Program
from ndport.translator.ir.verify import InvalidProgram, Stage, verify
from ndport.translator.options import Options
from ndport.translator.passes.arithmetic.block_sums import block_sums
from ndport.translator.passes.arithmetic.cheapen_divisions import cheapen_divisions
from ndport.translator.passes.arithmetic.expand_complex import expand_complex
from ndport.translator.passes.arithmetic.expand_powers import expand_powers
from ndport.translator.passes.arithmetic.hoist_invariants import hoist_invariants
from ndport.translator.passes.arithmetic.share_subexpressions import share_subexpressions
from ndport.translator.passes.arrays.drop_copies import drop_copies
from ndport.translator.passes.arrays.expand_computes import expand_computes
from ndport.translator.passes.arrays.hoist_computes import hoist_computes
from ndport.translator.passes.arrays.inline_producers import inline_producers
from ndport.translator.passes.checks.fuse_index_checks import fuse_index_checks
from ndport.translator.passes.checks.hoist_checks import hoist_checks, hoist_fixed_checks
from ndport.translator.passes.cleanup.coalesce_variables import coalesce_variables
from ndport.translator.passes.cleanup.forward_snapshots import (
    forward_all_snapshots,
    forward_snapshots,
)
from ndport.translator.passes.cleanup.merge_declarations import merge_declarations
from ndport.translator.passes.cleanup.merge_stores import merge_stores
from ndport.translator.passes.cleanup.remove_dead_code import remove_all_dead_code, remove_dead_code
from ndport.translator.passes.cleanup.reuse_values import reuse_values
from ndport.translator.passes.cleanup.scalarise import scalarise
from ndport.translator.passes.cleanup.select_values import select_values
from ndport.translator.passes.cleanup.simplify import simplify
from ndport.translator.passes.cleanup.structure_control import (
    merge_branches,
    remove_jumps,
    restore_while_conditions,
)
from ndport.translator.passes.memory.place_memory import place_memory
from ndport.translator.passes.memory.unthread_allocations import unthread_allocations
from ndport.translator.passes.overflow.check_overflow import check_overflow
from ndport.translator.passes.products.raise_contractions import raise_contractions
from ndport.translator.passes.products.select_products import select_products
from ndport.translator.passes.products.split_batches import split_batches
from ndport.translator.passes.schedule.bound_loops import bound_loops
from ndport.translator.passes.schedule.chain_sweeps import chain_sweeps
from ndport.translator.passes.schedule.fuse_loops import fuse_loops
from ndport.translator.passes.schedule.inline_nests import inline_nests
from ndport.translator.passes.schedule.interchange_loops import interchange_loops
from ndport.translator.passes.schedule.interleave_recurrences import interleave_recurrences
from ndport.translator.passes.schedule.merge_axes import merge_axes
from ndport.translator.passes.schedule.pair_terms import pair_terms
from ndport.translator.passes.schedule.parallelise import parallelise
from ndport.translator.passes.schedule.promote_elements import promote_elements
from ndport.translator.passes.schedule.shrink_temporaries import shrink_temporaries
from ndport.translator.passes.schedule.split_ranges import split_ranges
from ndport.translator.passes.schedule.tile_transposes import tile_transposes
from ndport.translator.passes.spelling.respell_bounds import respell_bounds
from ndport.translator.passes.spelling.restore_names import restore_names
from ndport.translator.passes.spelling.shift_ranges import shift_ranges

Pass: TypeAlias = Callable[[Program], Program]

_STAGE_AFTER: dict[Pass, Stage] = {expand_computes: "loop", place_memory: "target"}


def _passes(options: Options, choices: Choices) -> Iterator[Pass]:
    # Undo the frontend's caution, so that what follows sees the program as it was written.
    yield remove_jumps
    if options.optimise:
        yield from (reuse_values, hoist_checks)
    yield partial(check_overflow, checked=options.checked)
    if options.optimise:
        yield from (hoist_fixed_checks, simplify)
    yield from (remove_dead_code, forward_snapshots, coalesce_variables, select_values)
    yield from (merge_declarations, forward_snapshots)

    # Whole-array statements.
    if options.optimise:
        yield from (inline_producers, reuse_values, hoist_computes, drop_copies, raise_contractions)
        yield split_batches
        yield partial(select_products, choices=choices, blas=options.blas, threads=options.openmp)

    yield from (expand_computes, scalarise, merge_declarations, forward_snapshots)

    # Loops. Fusion makes the perfect nests that interchange needs, which may allow more fusion.
    if options.optimise:
        fuse = partial(fuse_loops, threads=options.openmp)
        yield from (remove_dead_code, bound_loops, inline_nests, fuse, shrink_temporaries)
        yield from (interchange_loops, fuse, shrink_temporaries, promote_elements)
        yield forward_snapshots
        yield partial(chain_sweeps, choices=choices, threads=options.openmp)
        yield from (split_ranges, partial(interleave_recurrences, choices=choices))
        yield from (partial(tile_transposes, choices=choices), fuse_index_checks)
        yield partial(parallelise, choices=choices, threads=options.openmp)
        yield from (merge_axes, partial(pair_terms, choices=choices))

    # Arithmetic.
    if options.optimise:
        yield from (remove_dead_code, simplify, expand_powers, expand_complex, merge_branches)
        yield from (merge_stores, hoist_invariants, share_subexpressions)

    # Spelling. Sizes leave their normal form here, so little can be proved from now on.
    yield from (shift_ranges, restore_names, block_sums)
    if options.optimise:
        yield from (cheapen_divisions, respell_bounds)
    yield from (remove_all_dead_code, forward_all_snapshots, coalesce_variables, select_values)
    yield from (merge_declarations, forward_all_snapshots, restore_while_conditions)

    yield from (remove_all_dead_code, place_memory, unthread_allocations, remove_all_dead_code)


def lower(
    program: Program,
    options: Options,
    choices: Choices | None = None,
    without: Container[object] = (),
) -> Program:
    """Take a program from the array stage to the target stage, leaving out some passes."""
    choices = choices or Choices(program.signature.source, options.settings)
    stage: Stage = "array"
    _inspect(program, stage, "the frontend", options, before=None)
    for rewrite in _passes(options, choices):
        function = getattr(rewrite, "func", rewrite)
        if function not in without:
            before = stage, program
            program = rewrite(program)
            stage = _STAGE_AFTER.get(function, stage)
            _inspect(program, stage, function.__name__, options, before)
    return program


def _inspect(
    program: Program,
    stage: Stage,
    author: str,
    options: Options,
    before: tuple[Stage, Program] | None,
) -> None:
    # Most passes find nothing to do, and comparing is much cheaper than verifying.
    if options.verify_ir and before != (stage, program):
        try:
            verify(program, stage)
        except InvalidProgram as fault:
            raise InvalidProgram(f"after {author}: {fault}") from None
    if options.after_pass:
        options.after_pass(author, program)
