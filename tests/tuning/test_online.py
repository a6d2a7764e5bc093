"""Tuning on a program's own calls."""

import numpy as np
import pytest

import ndport
from ndport.runtime.measure.tuning.checkpoint import Checkpoint
from ndport.runtime.measure.tuning.online import OnlineSearch
from ndport.runtime.native.tuned.store import Key, read_entries
from ndport.runtime.python.calling import self_tuning as tuned
from ndport.translator.choices import Choices
from tests.folders import write_kernel

KEY = Key("count", "c", "fp64", None, (), "a machine", 2, {"N": 3})
SECONDS = {1: 4.0, 2: 2.0, 3: 0.5, 4: 0.25, 5: 3.0}


class Counting:
    """Adds one in place, and moves a clock by its tile's cost. Tile 3 is wrong, and 4 raises."""

    def __init__(self):
        self.written, self.now, self.tiles = [np.zeros(3)], 0.0, []
        self.on_run = lambda tile: None

    def parameters(self, settings):
        (choices := Choices(None, settings)).choose("L1", "tile", 1, SECONDS)
        return choices.parameters

    def with_settings(self, settings):
        tile = dict(settings).get("L1.tile", 1)

        def run():
            self.on_run(tile)
            self.tiles.append(tile)
            self.written[0] += 1.001 if tile == 3 else 1
            self.now += SECONDS[tile] * (1 + self.written[0][0])  # later calls take longer
            if tile == 4:
                raise MemoryError
            return self.written[0].sum()

        return run


def started(path, call):
    return OnlineSearch(Checkpoint(path, KEY, "digest"), lambda: call.now)


def finish(search, call):
    for _ in range(100):
        expected = call.written[0] + 1
        assert search.step(call) == expected.sum() and (call.written[0] == expected).all()
        if search.checkpoint.is_finished:
            return
    pytest.fail("the search does not end")


def test_every_call_is_right_and_the_fastest_right_candidate_wins(tmp_path):
    call = Counting()
    finish(search := started(tmp_path / "t.yaml", call), call)
    reasons = [
        one.partition(":")[0] for one in search.checkpoint.trials.values() if type(one) is str
    ]
    assert reasons == ["mismatch", "failed"]
    (entry,) = read_entries(tmp_path / "t.yaml")
    assert entry.settings == (("L1.tile", 2),)
    assert entry.seconds["default"] / entry.seconds["tuned"] == pytest.approx(2, 1e-3)


def test_the_next_process_resumes_without_a_candidate_that_crashed(tmp_path):
    path, left_behind = tmp_path / "t.yaml", tmp_path / "crashed.yaml"
    call = Counting()
    call.on_run = lambda tile: tile == 3 and left_behind.write_bytes(path.read_bytes())
    finish(started(path, call), call)

    call = Counting()
    finish(search := started(left_behind, call), call)
    assert 3 not in call.tiles and call.tiles.index(5) < call.tiles.index(2)
    assert search.checkpoint.settings == (("L1.tile", 2),)


def test_an_error_of_the_call_itself_reaches_the_caller_and_drops_nothing(tmp_path):
    call = Counting()
    search = started(tmp_path / "t.yaml", call)
    while not search.candidate:
        search.step(call)
    for _ in range(2):  # with the default first, and with the candidate first
        call.on_run = lambda tile: 1 / 0
        with pytest.raises(ZeroDivisionError):
            search.step(call)
        call.on_run = lambda tile: None
        search.step(call)
    finish(search, call)
    assert search.checkpoint.settings == (("L1.tile", 2),)


@pytest.fixture
def serial_wins(monkeypatch):
    """A clock on which the serial candidate is twice as fast. Gives the settings that ran."""
    ran, now = [], [0.0]
    with_settings = tuned._Call.with_settings

    def spied(call, settings):
        run = with_settings(call, settings)

        def timed():
            ran.append(settings)
            now[0] += 1 if "never" in dict(settings).values() else 2
            return run()

        return timed

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(tuned._Call, "with_settings", spied)
    monkeypatch.setattr(
        tuned, "OnlineSearch", lambda checkpoint: OnlineSearch(checkpoint, lambda: now[0])
    )
    return ran


def test_load_converges_and_starts_from_the_stored_result(tmp_path, serial_wins):
    manifest = write_kernel(tmp_path, source="def scale(a, out, alpha):\n    out += alpha * a\n")
    scale, a, out = ndport.load(manifest, tune=True), np.ones((13, 5)), np.zeros((13, 5))
    for count in range(1, 31):
        scale(a, out, 2.0)
        assert (out == 2 * count).all()
    (entry,) = read_entries(manifest.with_name("_scale.tuning.yaml"))
    assert (entry.settings, entry.key.sizes) == ((("L2.threaded", "never"),), {"N": 13, "M": 5})
    assert entry.unfinished is None and "omp parallel" not in scale.source()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuned.TunedKernel, "call", None)  # settled shapes take the quick path
        scale(a, other := np.zeros((13, 5)), 2.0)
    assert (other == 2).all()

    serial_wins.clear()
    ndport.load(manifest, tune=True)(a[:10], out[:10], 2.0)
    assert serial_wins == [entry.settings] and (out[:10] == 62).all()


def test_jit_gives_the_right_answer_while_it_searches(tmp_path, monkeypatch, serial_wins):
    monkeypatch.setattr(tuned, "cache_folder", lambda: tmp_path)

    @ndport.jit(tune=True)
    def shift(source, target):
        target += source[::-1]
        return target[1:], source * 2

    ours, theirs = np.arange(6.0), np.arange(6.0)
    for _ in range(10):
        (view, doubled), expected = shift(ours[:3], ours[3:]), shift.py_func(theirs[:3], theirs[3:])
        assert (ours == theirs).all() and view.base is ours and (doubled == expected[1]).all()
    (entry,) = read_entries(next(tmp_path.glob("tuning/*")))
    assert len(entry.unfinished) > 1 and any(serial_wins)
