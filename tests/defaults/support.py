"""Compare calls through `jit`, under default settings, with the same calls in Python."""

import copy
import warnings

import ndport
from tests.api.support import assert_same


def outcome(function, arguments):
    arguments = copy.deepcopy(arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return function(*arguments), arguments
        except (ArithmeticError, IndexError, ValueError) as error:
            return type(error)


def assert_like_python(function, calls, too_large=(), targets=("c",)):
    """The same result, or the same exception. `too_large` are calls whose integers outgrow us."""
    for target in targets:
        jitted = ndport.jit(function, target=target)
        for call in calls:
            ours, theirs = outcome(jitted, call), outcome(function, call)
            try:
                assert_same(ours, theirs)
            except AssertionError as error:
                raise AssertionError(f"{target} {call}: {ours} for {theirs}") from error
        for call in too_large:
            assert outcome(jitted, call) is OverflowError, (target, call)
