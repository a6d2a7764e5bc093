"""Readable C++ in which each loop that could have OpenMP's threads is a parallel algorithm."""

from dataclasses import replace

from ndport.translator.analyses.regions import asks_team
from ndport.translator.choices import Choices
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.ir import sizes
from ndport.translator.ir.statements import Assign, For, If, Let, Statement, Store
from ndport.translator.ir.traverse import read_expressions, walk
from ndport.translator.options import Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.driver import run_passes
from ndport.translator.signature import Signature
from ndport.translator.targets.c.readable import ReadableCppFiles, ReadableCppPrinter
from ndport.translator.targets.common.breaks import listed
from ndport.translator.targets.common.comments import settle_comments
from ndport.translator.targets.common.constants import named_constants
from ndport.translator.targets.common.interface import binding
from ndport.translator.targets.common.legalise import legalise
from ndport.translator.targets.common.output import Output
from ndport.translator.targets.common.statements import Lines, Tail
from ndport.translator.targets.common.survey import Survey


def build(signature: Signature, options: Options, choices: Choices) -> Output:
    options = replace(options, targets=("cpp",), style="readable", openmp=False)
    program, warnings = evaluate_kernel(signature, options)
    steps = (*pipeline.READABLE, *pipeline.READABLE_C)
    program = legalise(run_passes(steps, program, replace(options, openmp=True), choices))
    beside = {place for each in named_constants(program) for place in each.comments}
    survey = Survey(settle_comments(program, beside))
    survey.threaded = False  # so nothing asks for OpenMP
    files = _Files(survey, options).render()
    files[f"{signature.base}_binding.json"] = binding(survey, options)
    return Output(program.signature, files, warnings)


def _fits_lambda(statement: Statement) -> bool:
    """Nothing may jump out of one, or ask which thread runs it."""
    asks = any(map(asks_team, read_expressions(statement)))
    return isinstance(statement, For | If | Let | Assign | Store) and not asks


class _Printer(ReadableCppPrinter):
    def directive(self, loop: For, word: str, private: list[str]) -> str | None:
        return None

    def _for(self, loop: For, tail: Tail) -> Lines:
        is_free = loop.schedule.threaded is not None and not loop.schedule.reductions
        if not (is_free and loop.step == sizes.ONE and all(map(_fits_lambda, walk(loop.body)))):
            return super()._for(loop, tail)
        body = self.loop_body(loop, tail)
        self.expressions.headers |= {"algorithm", "execution", "numeric", "vector"}
        bounds = listed(self.text(loop.start), self.text(loop.stop))
        head = f"{self.use('for_each_index')}({bounds}, [&](int64_t {self.names[loop.var]}) {{"
        return self.line(head) + body + self.line("});")


class _Files(ReadableCppFiles):
    printer_class = _Printer
