"""The passes of the CUDA target, in the order that they run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from ndport.translator.choices import Choices, Chosen
from ndport.translator.ir.statements import Program
from ndport.translator.ir.verify import Stage, verify
from ndport.translator.options import Options
from ndport.translator.passes.arithmetic.cheapen_divisions import cheapen_divisions
from ndport.translator.passes.arithmetic.expand_powers import expand_powers
from ndport.translator.passes.arithmetic.share_subexpressions import share_subexpressions
from ndport.translator.passes.arrays.drop_copies import drop_copies
from ndport.translator.passes.arrays.expand_computes import expand_computes
from ndport.translator.passes.arrays.hoist_computes import hoist_computes
from ndport.translator.passes.arrays.inline_producers import inline_producers
from ndport.translator.passes.checks.hoist_checks import hoist_checks, hoist_fixed_checks
from ndport.translator.passes.cleanup.coalesce_variables import coalesce_variables
from ndport.translator.passes.cleanup.forward_snapshots import (
    forward_all_snapshots,
    forward_snapshots,
)
from ndport.translator.passes.cleanup.merge_declarations import merge_declarations
from ndport.translator.passes.cleanup.merge_stores import merge_stores
from ndport.translator.passes.cleanup.remove_dead_code import remove_all_dead_code, remove_dead_code
from ndport.translator.passes.cleanup.scalarise import scalarise
from ndport.translator.passes.cleanup.select_values import select_values
from ndport.translator.passes.cleanup.simplify import simplify
from ndport.translator.passes.cleanup.structure_control import (
    merge_branches,
    remove_jumps,
    restore_while_conditions,
)
from ndport.translator.passes.cuda.expand_reductions import expand_reductions
from ndport.translator.passes.cuda.library_calls import batch_products
from ndport.translator.passes.cuda.prepare_loops import fuse_free_loops, restore_updates
from ndport.translator.passes.cuda.spread_nests import spread_nests
from ndport.translator.passes.cuda.widen_nests import sink_serial_loops, split_narrow_loops
from ndport.translator.passes.machine import DEFAULT
from ndport.translator.passes.memory.place_memory import place_memory
from ndport.translator.passes.overflow.check_overflow import check_overflow
from ndport.translator.passes.pipeline import Pass
from ndport.translator.passes.products.raise_contractions import raise_contractions
from ndport.translator.passes.products.select_products import select_products
from ndport.translator.passes.schedule.bound_loops import bound_loops
from ndport.translator.passes.schedule.inline_nests import inline_nests
from ndport.translator.passes.schedule.interchange_loops import interchange_loops
from ndport.translator.passes.schedule.promote_elements import promote_elements
from ndport.translator.passes.schedule.shrink_temporaries import shrink_temporaries
from ndport.translator.passes.spelling.restore_names import restore_names
from ndport.translator.passes.spelling.shift_ranges import shift_ranges

# A card wants large products, and has arithmetic to spare for what saves memory traffic.
_TUNING = replace(DEFAULT, window_points=1 << 16, recompute_cost=256)


def lower(program: Program, options: Options, choices: Choices) -> Program:
    """Take a program from the array stage to the target stage, with its kernels marked."""
    stage: Stage = "array"
    for rewrite in _passes(options, choices):
        program, name = rewrite(program), getattr(rewrite, "func", rewrite).__name__
        stage = {"expand_computes": "loop", "place_memory": "target"}.get(name, stage)  # type: ignore[assignment]
        if options.verify_ir:
            verify(program, stage)
        if options.after_pass:
            options.after_pass(name, program)
    return program


def _passes(options: Options, choices: Choices) -> Iterator[Pass]:
    yield remove_jumps
    if options.optimise:
        yield hoist_checks
    yield partial(check_overflow, checked=options.checked)
    if options.optimise:
        yield from (hoist_fixed_checks, simplify)
    yield from (remove_dead_code, forward_snapshots, coalesce_variables, select_values)
    yield from (merge_declarations, forward_snapshots)

    if options.optimise:
        yield from (inline_producers, hoist_computes, drop_copies)
    if options.optimise and options.blas:
        products = partial(select_products, choices=_Products(choices), blas=True, tuning=_TUNING)
        yield from (raise_contractions, products, batch_products)

    yield from (expand_reductions, expand_computes, scalarise, merge_declarations)
    yield forward_snapshots

    # Loops are split before their temporaries shrink, which would tie them together.
    if options.optimise:
        fuse = (fuse_free_loops, split_narrow_loops, shrink_temporaries)
        yield from (remove_dead_code, bound_loops, partial(inline_nests, tuning=_TUNING), *fuse)
        yield from (interchange_loops, sink_serial_loops, *fuse, promote_elements)
        yield from (forward_snapshots, remove_dead_code, simplify, expand_powers, merge_branches)
        yield from (merge_stores, share_subexpressions)

    yield from (restore_updates, remove_dead_code, partial(spread_nests, choices=choices))

    yield from (shift_ranges, restore_names)
    if options.optimise:
        yield cheapen_divisions
    yield from (remove_all_dead_code, forward_all_snapshots, coalesce_variables, select_values)
    yield from (merge_declarations, forward_all_snapshots, restore_while_conditions)
    yield from (remove_all_dead_code, place_memory, remove_all_dead_code)


class _Products(Choices):
    """The packed routine is made for a processor's caches, so cuBLAS takes all that it can."""

    def __init__(self, choices: Choices) -> None:
        self.__dict__.update(vars(choices))

    def choose(
        self, nest: str, name: str, default: Chosen, values: Iterable[Chosen], variant: bool = False
    ) -> Chosen:
        if name == "product":
            values = [each for each in values if each != "packed"]
            default = values[0]
        return super().choose(nest, name, default, values, variant)
