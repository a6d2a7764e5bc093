"""C, C++ and Fortran, which are printed from one program, or in the readable style from two."""

from dataclasses import replace
from functools import partial

from ndport.translator.choices import Choices
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.ir.statements import Check, Program
from ndport.translator.ir.traverse import walk
from ndport.translator.options import Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.arrays.peel_computes import expand_formless
from ndport.translator.passes.checks.poll_interrupts import poll_interrupts
from ndport.translator.passes.driver import run_passes
from ndport.translator.passes.schedule.share_time_loops import share_time_loops
from ndport.translator.signature import Signature
from ndport.translator.targets.common.comments import settle_comments
from ndport.translator.targets.common.constants import named_constants
from ndport.translator.targets.common.legalise import legalise
from ndport.translator.targets.common.output import Lowered, Output
from ndport.translator.targets.native.render import render


def build(signature: Signature, options: Options, choices: Choices) -> Output:
    program, warnings = evaluate_kernel(signature, options)
    legal = lower(program, options, choices)
    beside = {place for each in named_constants(legal) for place in each.comments}
    legal = settle_comments(legal, beside)
    printed = partial(render, options=options)
    return Output(legal.signature, printed(legal), warnings, Lowered(legal, printed))


def lower(program: Program, options: Options, choices: Choices | None = None) -> Program:
    """The program to print."""
    has_arrays, steps = options.is_readable and options.targets == ("fortran",), pipeline.NATIVE
    if options.is_readable:
        program = run_passes(pipeline.READABLE, program, options, choices)
        # The languages part here, but share a binding.
        statements = (x for each in (*program.procedures, program.entry) for x in walk(each.body))
        failures = tuple(each.failure for each in statements if isinstance(each, Check))
        program = replace(program, first_failures=failures)
        steps = pipeline.READABLE_FORTRAN if has_arrays else pipeline.READABLE_C
    program = run_passes(steps, program, options, choices)
    program = poll_interrupts(program) if options.hosted else program
    legal = legalise(program if options.is_readable else share_time_loops(program))
    return expand_formless(legal) if has_arrays else legal
