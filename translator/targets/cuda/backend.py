"""CUDA, which has passes and a printer of its own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ndport.translator.choices import Choices
from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.ir.statements import LibraryCall, Program
from ndport.translator.ir.traverse import walk
from ndport.translator.options import Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.checks.poll_interrupts import poll_interrupts
from ndport.translator.passes.cuda.hoist_host_work import hoist_host_work
from ndport.translator.passes.cuda.library_calls import ROUTINES
from ndport.translator.passes.cuda.narrow_indices import narrow_indices
from ndport.translator.passes.cuda.outline import outline
from ndport.translator.passes.cuda.run_on_host import run_on_host
from ndport.translator.passes.cuda.serial_parts import serial_parts
from ndport.translator.passes.driver import run_passes
from ndport.translator.signature import Signature
from ndport.translator.targets.common.comments import settle_comments
from ndport.translator.targets.common.legalise import legalise
from ndport.translator.targets.common.output import Lowered, Output
from ndport.translator.targets.cuda.files import render


def build(signature: Signature, options: Options, choices: Choices) -> Output:
    program, warnings = _evaluated(signature, options)
    program = legalise(run_passes(pipeline.CUDA, program, options, choices))
    program = outline(hoist_host_work(run_on_host(program, choices)), choices)
    program = settle_comments(narrow_indices(program) if options.optimise else program)
    printed = partial(render, options=options)
    warnings += serial_parts(program)
    program = poll_interrupts(program) if options.hosted else program
    return Output(program.signature, printed(program), warnings, Lowered(program, printed))


def _evaluated(signature: Signature, options: Options) -> tuple[Program, tuple[Diagnostic, ...]]:
    """A kernel that needs a routine which cuSOLVER lacks gets loops for all its factorisations."""
    program, warnings = evaluate_kernel(signature, options)
    if all(routine[1:] in ROUTINES for routine in _routines(program)):
        return program, warnings
    return evaluate_kernel(signature, replace(options, blas=False))


def _routines(program: Program) -> Iterator[str]:
    statements = (each for procedure in program.procedures for each in walk(procedure.body))
    return (s.routine for s in statements if isinstance(s, LibraryCall) and s.provider == "blas")
