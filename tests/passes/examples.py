"""The examples in the passes' docstrings. Run this module to refresh what each turns into.

    Given `a[n], x`, `some_pass` turns

        IR, as `ndport explain --ir` prints it

    into

        what the pass makes of it

Before the comma, "with `threads, blas, n = 1000`" turns those options on and gives a preset. A
`name = f` there names the procedure, and `jam2 = 4` makes that choice and no other move.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from ndport.translator import passes
from ndport.translator.choices import Choices
from ndport.translator.ir.dump import dump_procedure
from ndport.translator.options import Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.checks.poll_interrupts import poll_interrupts
from ndport.translator.passes.cuda.outline import outline
from ndport.translator.passes.driver import Step, run_step
from ndport.translator.passes.schedule.share_time_loops import share_time_loops
from tests.passes import ir_text

FILES = sorted(Path(passes.__file__).parent.rglob("*.py"))
_READABLE = (*pipeline.READABLE, *pipeline.READABLE_C, *pipeline.READABLE_FORTRAN)
_STEPS = (
    *pipeline.NATIVE,
    *pipeline.NUMBA,
    *pipeline.CUDA,
    *_READABLE,
    *(*pipeline.ARRAYS, *pipeline.JITTED, *pipeline.DACE, *pipeline.PLUTO),
    Step(poll_interrupts),
    Step(share_time_loops),
    Step(outline),
)
PASSES = {step.rewrite.__name__: step.rewrite for step in _STEPS}
_MOVES = (
    "fold",
    "jam",
    "peel",
    "rotate",
    "shift",
    "sink",
    "split",
    "stagger",
    "steps",
    "swap",
    "tile",
    "trail",
    "trim",
    "unroll",
)
_MOVE = re.compile(rf"({'|'.join(_MOVES)})\d?")
_EXAMPLE = re.compile(
    r"Given `(?P<parameters>[^`]*)`(?:\swith\s`(?P<settings>[^`]*)`)?,\s`(?P<name>\w+)`\sturns\n\n"
    r"(?P<before>(?: {4}.*\n)+)\ninto\n\n(?P<after>(?: {4}.*\n)+)"
)


@dataclass(frozen=True)
class Example:
    name: str
    parameters: str
    settings: str
    before: str
    after: str

    def _values(self):
        return dict(re.findall(r"(\w+) = (\w+)", self.settings))

    def program(self):
        values = self._values()
        name = values.pop("name", "kernel")
        preset = {size: int(value) for size, value in values.items()}
        return ir_text.program(self.parameters, self.before, name, preset)

    def result(self):
        options = Options(openmp="threads" in self.settings, blas="blas" in self.settings)
        wanted = {name: int(x) for name, x in self._values().items() if _MOVE.fullmatch(name)}
        moves = [f"{move}{height}" for move in _MOVES for height in ("", 1, 2, 3)]
        settings = [(f"L1.{name}", wanted.get(name, 0)) for name in moves if wanted]
        step, choices = Step(PASSES[self.name]), Choices(ir_text.PLACE.path, settings)
        return run_step(step, self.program(), options, choices)


def text_of(program):
    """Any procedures that a pass has added, and then the example's body."""
    *added, main = program.procedures
    body = textwrap.dedent(dump_procedure(main).partition("\n")[2])
    return "\n".join([*map(dump_procedure, added), body]) + "\n"


def examples_in(path):
    return list(map(_example, _EXAMPLE.finditer(path.read_text("utf-8"))))


def _example(match):
    return Example(**{name: textwrap.dedent(text) for name, text in match.groupdict("").items()})


def _refreshed(match):
    head = match.string[match.start() : match.start("after")]
    return head + textwrap.indent(text_of(_example(match).result()), "    ")


if __name__ == "__main__":
    for path in FILES:
        old = path.read_text("utf-8")
        if (new := _EXAMPLE.sub(_refreshed, old)) != old:
            path.write_text(new, "utf-8")
