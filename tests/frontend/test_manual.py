"""The manual says what the translator does."""

import re

from ndport.translator.frontend.catalogue import page
from tests.support import ROOT, ndport


def test_the_table_of_functions_is_current():
    assert (ROOT / "docs/functions.md").read_text("utf-8") == page()


def test_the_first_kernel_verifies(tmp_path):
    manual = (ROOT / "docs/kernels.md").read_text("utf-8")
    files = re.findall(r"`smooth/([\w.]+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL)
    assert [name for name, _ in files] == ["smooth_numpy.py", "smooth.yaml"]
    for name, text in files:
        (tmp_path / name).write_text(text)
    assert ndport("verify", tmp_path, "-t", "c").returncode == 0
