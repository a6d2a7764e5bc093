"""C, C++ and Fortran, which are printed from one program."""

from functools import partial

from ndport.translator.choices import Choices
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.options import Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.checks.poll_interrupts import poll_interrupts
from ndport.translator.passes.driver import run_passes
from ndport.translator.signature import Signature
from ndport.translator.targets.common.comments import settle_comments
from ndport.translator.targets.common.legalise import legalise
from ndport.translator.targets.common.output import Lowered, Output
from ndport.translator.targets.native.render import render


def build(signature: Signature, options: Options, choices: Choices) -> Output:
    program, warnings = evaluate_kernel(signature, options)
    program = run_passes(pipeline.NATIVE, program, options, choices)
    legal = settle_comments(legalise(poll_interrupts(program) if options.hosted else program))
    printed = partial(render, options=options)
    return Output(legal.signature, printed(legal), warnings, Lowered(legal, printed))
