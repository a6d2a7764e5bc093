"""The passes, in the order that they run."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import TypeAlias

from ndport.translator.choices import Choices
from ndport.translator.ir.statements import Program
from ndport.translator.ir.verify import InvalidProgram, Stage, verify
from ndport.translator.options import Options
from ndport.translator.passes.block_sums import block_sums
from ndport.translator.passes.bound_loops import bound_loops
from ndport.translator.passes.chain_sweeps import chain_sweeps
from ndport.translator.passes.cheapen_divisions import cheapen_divisions
from ndport.translator.passes.coalesce_variables import coalesce_variables
from ndport.translator.passes.drop_copies import drop_copies
from ndport.translator.passes.expand_complex import expand_complex
from ndport.translator.passes.expand_computes import expand_computes
from ndport.translator.passes.expand_powers import expand_powers
from ndport.translator.passes.forward_snapshots import forward_all_snapshots, forward_snapshots
from ndport.translator.passes.fuse_index_checks import fuse_index_checks
from ndport.translator.passes.fuse_loops import fuse_loops
from ndport.translator.passes.hoist_checks import hoist_checks, hoist_fixed_checks
from ndport.translator.passes.hoist_computes import hoist_computes
from ndport.translator.passes.hoist_invariants import hoist_invariants
from ndport.translator.passes.inline_nests import inline_nests
from ndport.translator.passes.inline_producers import inline_producers
from ndport.translator.passes.interchange_loops import interchange_loops
from ndport.translator.passes.interleave_recurrences import interleave_recurrences
from ndport.translator.passes.merge_axes import merge_axes
from ndport.translator.passes.merge_declarations import merge_declarations
from ndport.translator.passes.merge_stores import merge_stores
from ndport.translator.passes.overflow.check_overflow import check_overflow
from ndport.translator.passes.pair_terms import pair_terms
from ndport.translator.passes.parallelise import parallelise
from ndport.translator.passes.place_memory import place_memory
from ndport.translator.passes.promote_elements import promote_elements
from ndport.translator.passes.raise_contractions import raise_contractions
from ndport.translator.passes.remove_dead_code import remove_all_dead_code, remove_dead_code
from ndport.translator.passes.respell_bounds import respell_bounds
from ndport.translator.passes.restore_names import restore_names
from ndport.translator.passes.reuse_values import reuse_values
from ndport.translator.passes.scalarise import scalarise
from ndport.translator.passes.select_products import select_products
from ndport.translator.passes.select_values import select_values
from ndport.translator.passes.share_subexpressions import share_subexpressions
from ndport.translator.passes.shift_ranges import shift_ranges
from ndport.translator.passes.shrink_temporaries import shrink_temporaries
from ndport.translator.passes.simplify import simplify
from ndport.translator.passes.split_batches import split_batches
from ndport.translator.passes.split_ranges import split_ranges
from ndport.translator.passes.structure_control import (
    merge_branches,
    remove_jumps,
    restore_while_conditions,
)
from ndport.translator.passes.tile_transposes import tile_transposes
from ndport.translator.passes.unthread_allocations import unthread_allocations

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
