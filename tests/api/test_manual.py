"""The examples of the manual's page, run as one session."""

import doctest
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_examples_print_what_the_page_shows():
    text = PAGE.read_text().replace("```", "\n")
    session = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, "python", None, 0)
    failed, attempted = doctest.DocTestRunner().run(session)
    assert not failed
    assert attempted == text.count(">>> ")
