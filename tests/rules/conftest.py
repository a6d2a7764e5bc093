import os

import pytest

from ndport.runtime.native.toolchains import LANGUAGES
from tests.support import ALL_TARGETS


@pytest.fixture(autouse=True)
def quick_builds(monkeypatch):
    """These long kernels test what a rule means. Those of the passes and targets get -O3."""
    for target in ALL_TARGETS:
        name = LANGUAGES[target].flags_variable
        monkeypatch.setenv(name, f"-O1 {os.environ.get(name, '')}")
