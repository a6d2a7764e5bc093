"""Each pass does what its docstring shows. If a change is meant, run `make golden`."""

import inspect
from pathlib import Path

import pytest

from ndport.translator.ir.verify import verify
from tests.passes.examples import FILES, PASSES, examples_in, text_of

EXAMPLES = [
    pytest.param(example, id=f"{path.stem}-{example.name}")
    for path in FILES
    for example in examples_in(path)
]
# The verifier does not know the nodes that these make.
UNVERIFIED = ("poll_interrupts", "outline")
# An example has one procedure and no named constant. These show in the goldens.
WITHOUT_EXAMPLE = {"drop_implied_parameters", "drop_unused_results", "inline_calls"}
WITHOUT_EXAMPLE |= {"merge_procedures", "move_entry_tests", "name_thresholds", "inline_helpers"}
WITHOUT_EXAMPLE |= {"stagger_rows"}  # which its transform has
WITHOUT_EXAMPLE |= {"spare_regions", "unthread_allocations"}


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_example_is_what_the_pass_does(example):
    before, after = example.program(), example.result()
    assert text_of(before) == example.before, "spell the example as the dump does"
    assert text_of(after) == example.after
    assert example.after != example.before
    verify(before, "array")
    if example.name not in UNVERIFIED:
        verify(after, "array")


@pytest.mark.parametrize("name", [name for name in PASSES if name not in WITHOUT_EXAMPLE])
def test_every_pass_has_an_example_in_its_own_file(name):
    assert name in [each.name for each in examples_in(Path(inspect.getfile(PASSES[name])))]


def test_no_example_is_passed_over_for_its_layout():
    for path in FILES:
        assert path.read_text("utf-8").count("\ninto\n") == len(examples_in(path)), path
