"""Look at what the passes make of a kernel."""

from dataclasses import replace

from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.ir.dump import dump_body
from ndport.translator.ir.traverse import walk
from ndport.translator.passes import pipeline
from ndport.translator.passes.driver import run_passes
from tests.support import PLAIN, kernel_signature


def lowered(source, /, options=PLAIN, **inputs):
    options = replace(options, verify_ir=True)
    with kernel_signature(source, **inputs) as signature:
        return run_passes(pipeline.NATIVE, evaluate_kernel(signature, options)[0], options)


def main_procedure(program):
    """The version of the kernel that the entry prefers."""
    name = next(each.procedure for each in walk(program.entry.body) if hasattr(each, "procedure"))
    return next(each for each in program.procedures if each.name == name)


def statements(program, kind):
    return [each for each in walk(main_procedure(program).body) if isinstance(each, kind)]


def listing(source, /, options=PLAIN, **inputs):
    return dump_body(main_procedure(lowered(source, options, **inputs)).body)
