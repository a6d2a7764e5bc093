"""`ndport profile`. No test here depends on how fast anything is."""

import json
import os
import sys
from collections import Counter

import pytest

from ndport.runtime.measure.profiling.nest_times import Profile, growing_nest
from tests.folders import write_kernel
from tests.support import ndport, results_of

SOURCE = """\
def scale(a, out, alpha):
    # Three steps.
    for step in range(3):
        out += alpha * a
        for i in range(1, a.shape[0]):
            if out[i, 0] > 1e300:
                break
            out[i, 0] += out[i - 1, 0]
"""
# Answers as `perf stat` does, and counts a hundred cycles for each call that it is told of.
FAKE_PERF = """#!%s
import os, signal, sys
given = dict(one[2:].split("=") for one in sys.argv if "=" in one)
calls = 0
try:
    while "control" in given:
        commands, replies = map(int, given["control"][3:].split(","))
        calls += os.read(commands, 64) == b"enable\\n"
        os.write(replies, b"ack\\n")
except KeyboardInterrupt:
    pass
for event in given["event"].split(","):
    count = {"instructions": 250 * calls, "cycles": 100 * calls}.get(event, "<not supported>")
    print(f"{count if %s else '<not supported>'};;{event}:u;1;100.00;;", file=sys.stderr)
"""


def with_perf(folder, has_counters):
    (folder / "perf").write_text(FAKE_PERF % (sys.executable, has_counters))
    (folder / "perf").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def test_time_by_line_and_thread_count_with_a_trace_and_counters(tmp_path):
    manifest, trace = write_kernel(tmp_path, source=SOURCE), tmp_path / "t.json"
    flags = "-t", "c", "--threads", "1,2", "--repeats", 1, "--counters", "--trace", trace, "--json"
    results = results_of(ndport("profile", manifest, *flags, env=with_perf(tmp_path, True)))
    assert [(one["status"], one["threads"]) for one in results] == [("ok", 1), ("ok", 2)]
    for result in results:
        nests = {nest["name"]: nest for nest in result["nests"]}
        assert nests.keys() == {"kernel", "L3", "L4", "L5"}
        assert (nests["L4"]["line"], nests["L4"]["source"]) == (4, "out += alpha * a")
        assert sum(nest["share"] for nest in nests.values()) == pytest.approx(1)
        assert result["counters"] == {"instructions per cycle": 2.5}

    spans = [one for one in json.loads(trace.read_text())["traceEvents"] if one["ph"] == "X"]
    whole, *inner = (one for one in spans if one["pid"] == 2)
    assert Counter(one["name"] for one in inner) == {"L3": 1, "L4": 3, "L5": 3}
    assert all(one["ts"] >= 0 and one["ts"] + one["dur"] <= whole["dur"] + 0.01 for one in inner)


def test_the_table_in_fortran_on_a_machine_without_counters(tmp_path):
    manifest = write_kernel(tmp_path, source=SOURCE)
    flags = "-t", "fortran", "--repeats", 1, "--counters"
    done = ndport("profile", manifest, *flags, env=with_perf(tmp_path, False))
    assert done.returncode == 0 and "this machine has no counters" in done.stdout
    assert "L4   out += alpha * a" in done.stdout


def test_a_trace_never_replaces_another_kind_of_file(tmp_path):
    manifest = write_kernel(tmp_path)
    before = manifest.read_text()
    done = ndport("profile", "--trace", manifest, "softmax")
    assert (done.returncode, manifest.read_text()) == (2, before)


def test_the_nest_whose_share_grows_is_pointed_out():
    def profile(**seconds):
        return Profile("k", None, "c", "fp64", seconds=seconds)

    assert growing_nest(profile(L3=8, L5=2), profile(L3=2, L5=2)) == "L5"
    assert growing_nest(profile(L3=8, L5=2), profile(L3=2, L5=0.5)) is None
    assert growing_nest(profile(L5=10), profile(L3=2, L5=2)) is None
