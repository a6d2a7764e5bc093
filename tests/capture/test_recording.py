"""What a capture file holds, recorded in this process."""

import functools
import json
import sys
import threading
import tracemalloc

import h5py
import numpy as np
import pytest

from ndport import capture
from ndport.runtime.verify.capture_file.archive import read_call


def scale(a, factor):
    a *= factor
    return a


def anything(*values, **named):
    return values


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)


def pick(a, index):
    a[0] = 7
    return a[index]


def wrapped(function):
    return functools.wraps(function)(lambda *args: function(*args))


def bare(function):
    return lambda *args: function(*args)


@wrapped
def once(x):
    return x + 1


@bare
def twice(x):
    return x + 2


@bare
def thrice(x):
    return x + 3


def opened(folder):
    return h5py.File(folder / "capture.h5")


def test_the_chosen_call_is_kept_before_and_after(tmp_path):
    a = np.arange(6.0).reshape(2, 3, order="F")
    start = a.copy()
    with capture(scale, tmp_path, invocation=2) as recording:
        for factor in (2, 3, 5):
            assert scale(a, factor) is a
    assert recording.recorded and sys.getprofile() is None and threading.getprofile() is None
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        *("capture.h5", "scale.yaml", "scale_numpy.py")
    ]
    with opened(tmp_path) as file:
        assert np.array_equal(file["before/a"], 2 * start)
        assert np.array_equal(file["after/a"], 6 * start)
        assert file["before/factor"][()] == 3
        assert file["result"] == file["after/a"]
        assert tuple(file["before/a"].attrs["strides"]) == a.strides
        assert file["environment"].attrs["numpy"] == np.__version__


def test_values_of_every_kind_are_stored_without_pickle(tmp_path):
    a, cycle = np.arange(10), []
    cycle.append(cycle)
    named = {"text": "a/\0\udc80é", "none": None, "keys": {"a/b": 1j, 2: np.float32(3)}}
    named |= {"cycle": cycle, "huge": 2**70, "long": [0.5] * 99, "empty": np.zeros((0, 3))}
    with pytest.warns(RuntimeWarning, match="no kernel"), capture(anything, tmp_path):
        anything(a[::2], a[1::2], a[4:], sys.stdout, **named)
    with opened(tmp_path) as file:
        pairs = json.loads(file["before"].attrs["overlaps"])
        assert sorted(sorted(route[1] for route in pair) for pair in pairs) == [[0, 2], [1, 2]]
    with read_call(tmp_path) as call:
        stored = call.inputs["named"].before.items
        assert stored["text"].value == named["text"]
        assert {key: one.value for key, one in stored["keys"].items.items()} == named["keys"]
        assert stored["cycle"].items[0].kind == stored["huge"].kind == "opaque"
        assert list(stored["long"].value) == named["long"] and stored["none"].kind == "none"
        assert stored["empty"].value.shape == (0, 3)
        assert list(call.inputs["values"].before.items[1].value) == [1, 3, 5, 7, 9]


def test_a_large_array_is_held_once_in_memory_and_in_the_file(tmp_path):
    a = np.arange(2.0**23).reshape(2, -1)[:, ::2]
    with capture(anything, tmp_path / "imports"):
        anything(a[:, :2])
    tracemalloc.start()
    try:
        with capture(anything, tmp_path):
            anything(a, a)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < a.nbytes / 2
    assert (tmp_path / "capture.h5").stat().st_size < 1.1 * a.nbytes
    with opened(tmp_path) as file:
        assert np.array_equal(file["after/values/1"], a)


def test_recursive_calls_are_not_counted(tmp_path):
    with capture(depth, tmp_path, invocation=2):
        assert depth(3) + depth(5) == 8
    with opened(tmp_path) as file:
        assert file["before/n"][()] == file["result"][()] == 5


def test_decorated_functions_in_threads_and_at_once(tmp_path):
    with capture(once, tmp_path / "1"), capture(thrice, tmp_path / "3"):
        thread = threading.Thread(target=lambda: thrice(twice(once(0))))
        thread.start()
        thread.join()
    with opened(tmp_path / "1") as first, opened(tmp_path / "3") as third:
        assert (first["result"][()], third["before/x"][()], third["result"][()]) == (1, 3, 6)


def test_a_call_that_raises_is_recorded_and_still_raises(tmp_path):
    with pytest.raises(IndexError), capture(pick, tmp_path):
        pick(np.zeros(3), 5)
    with opened(tmp_path) as file:
        assert file["after/a"][0] == 7
        assert file.attrs["exception"].startswith("an exc" if sys.gettrace() else "IndexError: ")


def test_a_call_that_never_comes_leaves_nothing(tmp_path):
    with (
        pytest.warns(RuntimeWarning, match="called once, so invocation 2 never came"),
        capture(f"{__name__}:depth", tmp_path / "new" / "folder", invocation=2) as recording,
    ):
        depth(4)
    assert not recording.recorded and not list(tmp_path.iterdir())


def test_wrong_usage_raises_before_the_block(tmp_path):
    (tmp_path / "scale.yaml").write_text("mine")
    with pytest.raises(FileExistsError, match=r"scale\.yaml"), capture(scale, tmp_path):
        pytest.fail("the block ran")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with pytest.raises(TypeError, match="not a function written in Python"):
        capture(np.add, tmp_path)
    with pytest.raises(ValueError, match="count from 1"):
        capture(scale, tmp_path, invocation=0)
