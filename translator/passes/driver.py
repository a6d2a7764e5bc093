"""Runs a pipeline: gives each pass what it asks for, and verifies what it makes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from inspect import signature
from typing import Literal, TypeAlias

from ndport.translator.choices import Choices
from ndport.translator.ir.statements import Program
from ndport.translator.ir.verify import InvalidProgram, Stage, verify
from ndport.translator.options import Options

# Takes a program. It may also have parameters named `choices`, `checked`, `blas` and `threads`.
Pass: TypeAlias = Callable[..., Program]
Flag: TypeAlias = Literal["optimise", "blas", "openmp"]


@dataclass(frozen=True)
class Step:
    """A pass at one place in a pipeline."""

    rewrite: Pass
    needs: tuple[Flag, ...] = ()  # the options that must be on for it to run
    arguments: Mapping[str, object] = field(default_factory=dict)  # whatever the options say
    reaches: Stage | None = None  # the stage of the IR that begins with it


Pipeline: TypeAlias = tuple[Step, ...]


def always(*steps: Step | Pass) -> Pipeline:
    return tuple(step if isinstance(step, Step) else Step(step) for step in steps)


def when(flag: Flag, *steps: Step | Pass) -> Pipeline:
    return tuple(replace(step, needs=(*step.needs, flag)) for step in always(*steps))


def run_passes(
    pipeline: Iterable[Step], program: Program, options: Options, choices: Choices | None = None
) -> Program:
    """Lower a program that the frontend made."""
    choices = choices or Choices(program.signature.source, options.settings)
    stage: Stage = "array"
    _inspect(program, stage, "the frontend", options, is_new=True)
    for step in pipeline:
        if all(getattr(options, flag) for flag in step.needs):
            before, program = program, run_step(step, program, options, choices)
            stage = step.reaches or stage
            # Most passes find nothing to do, and comparing is much cheaper than verifying.
            is_new = options.verify_ir and (step.reaches is not None or program != before)
            _inspect(program, stage, step.rewrite.__name__, options, is_new)
    return program


def run_step(step: Step, program: Program, options: Options, choices: Choices) -> Program:
    offered = {
        "choices": choices,
        "checked": options.checked,
        "blas": options.blas,
        "threads": options.openmp,
    }
    asked = {name: offered[name] for name in _parameters(step.rewrite) if name in offered}
    return step.rewrite(program, **{**asked, **step.arguments})


@cache
def _parameters(rewrite: Pass) -> tuple[str, ...]:
    return tuple(signature(rewrite).parameters)


def _inspect(program: Program, stage: Stage, author: str, options: Options, is_new: bool) -> None:
    if options.verify_ir and is_new:
        try:
            verify(program, stage)
        except InvalidProgram as fault:
            raise InvalidProgram(f"after {author}: {fault}") from None
    if options.after_pass:
        options.after_pass(author, program)
