import ctypes
import os
from contextlib import suppress

import pytest

_HARD_PAUSE = 2


@pytest.fixture(autouse=True)
def no_undefined_behaviour(capfd):
    """The sanitizer reports on standard error and carries on."""
    yield
    assert "runtime error" not in capfd.readouterr().err


@pytest.fixture(autouse=True)
def without_openmp_threads():
    """These tests run OpenMP in this process. A later fork would hang waiting for its threads."""
    yield
    with suppress(OSError):  # it is not loaded
        ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD).omp_pause_resource_all(_HARD_PAUSE)
