"""The passes, in the order that they run."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from ndport.translator.ir.statements import Program
from ndport.translator.options import Options

Pass: TypeAlias = Callable[[Program], Program]


def _passes(options: Options) -> Iterator[Pass]:
    yield from ()


def lower(program: Program, options: Options) -> Program:
    """Take a program from the array stage to the target stage."""
    for rewrite in _passes(options):
        program = rewrite(program)
    return program
