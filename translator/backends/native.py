"""C, C++ and Fortran, which are printed from one program."""

from ndport.translator.backends.output import Output
from ndport.translator.choices import Choices
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.options import Options
from ndport.translator.passes.pipeline import lower
from ndport.translator.signature import Signature
from ndport.translator.targets.render import render


def build(signature: Signature, options: Options, choices: Choices) -> Output:
    program, warnings = evaluate_kernel(signature, options)
    return Output(program.signature, render(lower(program, options, choices), options), warnings)
