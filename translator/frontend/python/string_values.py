"""The record that stands for a string which the run decides."""

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import RUN_TIME_STRING, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import Record, Value, View, describe
from ndport.translator.ir import sizes

CODE = np.dtype(np.int32)
MOST_STRINGS = 4  # or characters, among which the run chooses case by case


def is_run_time_string(value: Value) -> bool:
    return isinstance(value, Record) and value.kind == RUN_TIME_STRING


@rule("intrinsics.string")
def string(b: Builder, codes: View, /) -> Record:
    return Record(RUN_TIME_STRING, ("_class", "_codes"), ("str", codes))


@rule("intrinsics.code_points")
def code_points(b: Builder, text: Value, /) -> Value:
    if is_run_time_string(text):
        return text.values[1]
    if not isinstance(text, str):
        raise unsupported(f"{describe(text)} beside a {RUN_TIME_STRING}", "use a string")
    return b.table(np.array([*map(ord, text)], CODE)) if text else b.empty([sizes.ZERO], CODE)


def for_the_run(b: Builder, text: Value) -> Record:
    return string(b, code_points(b, text))


def is_long(b: Builder, text: Value) -> bool:
    """Whether a run-time index into it gives a run-time string."""
    return isinstance(text, str) and len(text) > MOST_STRINGS and b.plans.makes_strings
