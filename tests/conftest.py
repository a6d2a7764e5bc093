import gc
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

# The tests leave the user's own cache alone, and still build each source only once.
os.environ.setdefault("NDPORT_CACHE_DIR", str(Path(__file__).parents[1] / ".cache"))
# Tests run side by side, so BLAS gets one thread; OpenMP needs several to show a race.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "3")
# A collection in a forked child copies every page of the worker's heap.
gc.set_threshold(100_000)
