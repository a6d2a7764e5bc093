"""The examples of the manual's pages, each run as one session."""

import doctest
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["python.md", "random.md"])
def test_the_examples_print_what_the_page_shows(page):
    text = (DOCS / page).read_text().replace("```", "\n")
    session = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, "python", None, 0)
    failed, attempted = doctest.DocTestRunner().run(session)
    assert not failed
    assert attempted == text.count(">>> ")
