import copy
import os
import subprocess
import sys
from collections import deque
from pathlib import Path

import numpy as np

import ndport
from ndport.runtime.python.calling import kernel
from ndport.runtime.python.live.objects import attributes_of, is_object


def assert_same(ours, theirs):
    """In type, structure, dtype and shape, and in value up to rounding."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, tuple | list | deque):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, np.ndarray) and theirs.dtype.names:
        assert_same(*({name: each[name] for name in each.dtype.names} for each in (ours, theirs)))
    elif hasattr(theirs, "toarray"):
        assert_same(ours.toarray(), theirs.toarray())
    elif isinstance(theirs, np.ndarray | np.generic | float | complex):
        is_narrow = np.asarray(theirs).dtype.char in "fF"
        np.testing.assert_allclose(ours, theirs, rtol=1e-5 if is_narrow else 1e-12, strict=True)
    elif is_object(theirs):
        assert_same(*(sorted(attributes_of(each).items()) for each in (ours, theirs)))
    else:
        assert ours == theirs


def assert_like_numpy(jitted, *args, **kwargs):
    """Twice, as the first call takes the general path and the second may take the quick one."""
    for _ in range(2):
        ours, theirs = copy.deepcopy([args, kwargs]), copy.deepcopy([args, kwargs])
        assert_same(jitted(*ours[0], **ours[1]), jitted.py_func(*theirs[0], **theirs[1]))
        assert_same(ours, theirs)


def count_kernels(monkeypatch):
    """A list that grows by one for each piece of code that is loaded."""
    loaded, variant = [], kernel.Variant

    def counting(translated, *rest):
        loaded.append(translated)
        return variant(translated, *rest)

    monkeypatch.setattr(kernel, "Variant", counting)
    return loaded


def start_python(script, env):
    root = str(Path(ndport.__file__).parents[1])
    return subprocess.Popen(
        [sys.executable, "-B", script.name],
        cwd=script.parent,
        env={**os.environ, "PYTHONPATH": root, **env},
        stdout=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    try:
        printed = process.communicate(timeout=300)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return printed
