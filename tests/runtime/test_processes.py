import os
import signal

import pytest

from ndport.runtime.base.pool import run_jobs
from ndport.runtime.base.processes import Child, Died, isolated, time_limit
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.toolchains import find_toolchain


def test_a_child_gives_its_result_and_its_output():
    assert isolated(lambda: print("hello") or 7) == (7, "hello\n")
    with pytest.raises(ZeroDivisionError):
        isolated(lambda: 1 / 0)


def test_a_child_that_exits_quietly_has_died():
    with pytest.raises(Died, match="exit status 0"):
        isolated(lambda: os._exit(0))


def test_a_child_of_a_child_can_print():
    assert isolated(lambda: isolated(lambda: print("inner")))[0] == (None, "inner\n")


def test_a_large_answer_arrives_whole():
    assert isolated(lambda: bytes(range(256)) * 2**15)[0] == bytes(range(256)) * 2**15


def test_a_death_is_seen_while_a_process_that_the_child_forked_lives_on():
    reader, writer = os.pipe()

    def fork_and_exit():
        if not os.fork():
            os.close(writer)
            os.read(reader, 1)  # until this test closes its end
        os._exit(3)

    with pytest.raises(Died, match="exit status 3"):
        isolated(fork_and_exit)
    os.close(reader)
    os.close(writer)


def test_a_child_keeps_its_state_between_requests_and_outlives_an_exception():
    child = Child([10, 20].pop)

    def ask(index):
        child.send(index)
        return child.receive()

    try:
        assert ask(0) == 10
        with pytest.raises(IndexError):
            ask(5)
        assert ask(0) == 20
    finally:
        child.stop()


def test_the_pool_goes_on_after_a_worker_dies_or_hangs():
    def work(job):
        if job == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if job == 3:
            with time_limit(0.01):
                signal.pause()
        return job * job

    answers = dict(run_jobs(work, range(6), workers=2))
    assert [answers[job] for job in (0, 2, 4, 5)] == [0, 4, 16, 25]
    assert (answers[1].timed_out, answers[3].timed_out) == (False, True)


def test_builds_are_cached_by_content_and_safe_side_by_side(tmp_path, monkeypatch):
    monkeypatch.setenv("NDPORT_CACHE_DIR", str(tmp_path))

    def build(value, flags=()):
        source = f"int f(void) {{ return {value}; }}"
        return build_library("f.c", source, find_toolchain("c"), (), flags)

    (library,) = {path for _, path in run_jobs(build, [1, 1, 1], workers=3)}
    made = library.stat().st_ino
    assert build(1).stat().st_ino == made
    assert {library, build(2), build(1, ["-g"])} == set(library.parent.glob("*.so"))
    assert len(list(library.parent.glob("*.so"))) == 3
    assert {each.suffix for each in library.parent.iterdir()} <= {".so", ".sum", ".probe"}
