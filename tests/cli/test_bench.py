"""`ndport bench`. No test here depends on how fast anything is."""

import json
import re
from importlib.util import find_spec

import pytest

from tests.folders import MANIFEST, write_kernel
from tests.support import ndport, results_of

QUICK = ("-t", "c", "--repeats", 3)
ACCUMULATE = "def scale(a, out, alpha):\n    out += alpha * a\n"
C_PEER = """\
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
%s
void scale_fp64(const double *a, double *out, int64_t M, int64_t N, double alpha,
                uint8_t *workspace, int64_t size) {
    %s
    for (int64_t i = 0; i < M * N; i++) out[i] += alpha * a[i];
}
"""
# Writes down what each call finds: its threads, its input, its workspace and its heap.
SPY = C_PEER % (
    """
    #include "scale_fp64.h"
    int omp_get_max_threads(void), openblas_get_num_threads(void);
    int64_t scale_fp64_workspace_size(int64_t M, int64_t N, double alpha) { return 64 * N; }
    """,
    r"""
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    volatile char *temporary = malloc(40 << 20);
    for (int i = 0; i < 40 << 20; i += 1 << 20) temporary[i] = 1;
    free((void *)temporary);
    getrusage(RUSAGE_SELF, &after);
    FILE *log = fopen(getenv("SPY_LOG"), "a");
    fprintf(log, "%d %d %a %p:%ld %ld\n", omp_get_max_threads(), openblas_get_num_threads(),
            out[0], (void *)workspace, size, after.ru_minflt - before.ru_minflt);
    fclose(log);
    """,
)
FORTRAN_PEER = """\
subroutine scale_fp64(a, out, m, n, alpha, workspace, size) bind(C)
  use iso_c_binding
  integer(c_int64_t), value :: m, n, size
  real(c_double), value :: alpha
  real(c_double) :: a(m * n), out(m * n)
  type(c_ptr), value :: workspace
  out = out + alpha * a
end subroutine
"""
PEERS = {
    "good one.c": ("\ufeff" + C_PEER.replace("\n", "\r\n") % ("", ""), "ok", "^$"),
    "good.f90": (FORTRAN_PEER, "ok", "^$"),
    "good.py": (ACCUMULATE + "    print('chatter')\n", "ok", "^$"),
    "wrong.c": (C_PEER % ("", "out[7] += 1;"), "mismatch", r"^out\[1, 2\] is"),
    "stale.c": (C_PEER % ("static int calls;", "if (calls++) return;"), "mismatch", r"^out\["),
    "overrun.c": (C_PEER % ("", "out[M * N] = 0;"), "mismatch", "past the end of out"),
    "crash.c": (C_PEER % ("", "*(volatile int *)16 = 1;"), "crashed", "signal 11"),
    "broken.c": ("not C", "build-failed", "error"),
    "other.c": ("void other(void) {}", "build-failed", "no function `scale_fp64`"),
    "input.py": (ACCUMULATE + "    a[0] = 0\n", "mismatch", r"^a\[0, 0\]"),
    "raises.py": (ACCUMULATE + "    1 / 0\n", "crashed", "ZeroDivisionError"),
    "empty.py": ("", "refused", "defines no function `scale`"),
}


def by_target(done):
    return {one["target"]: one for one in results_of(done)}


def shadow(folder, **modules):
    """An environment in which these texts stand for the optional packages."""
    (folder / "site").mkdir()
    for name, text in modules.items():
        (folder / "site" / f"{name}.py").write_text(text)
    return {"PYTHONPATH": folder / "site"}


def test_whatever_a_peer_does_is_a_result(tmp_path):
    for name, (text, _, _) in PEERS.items():
        (tmp_path / name).write_text(text, "utf-8")
    env = shadow(
        tmp_path,
        numba="raise ImportError('absent')",
        pythran="import types\n"
        "errors = types.SimpleNamespace(PythranCompileError=OSError)\n"
        "def compile_pythrancode(name, code, **options): raise SyntaxError(code.splitlines()[-1])",
    )
    kernel = write_kernel(tmp_path, source=ACCUMULATE)
    peers = ",".join(["NumPy", "numba", "pythran", *PEERS])
    done = ndport("bench", kernel, *QUICK, "--vs", peers, "--json", cwd=tmp_path, env=env)
    results = by_target(done)
    assert done.returncode == 0
    expected = {name: peer[1:] for name, peer in PEERS.items()} | {
        "c": ("ok", "^$"),
        "numpy": ("ok", "^$"),
        "numba": ("skipped", "pip install numba"),
        "pythran": ("refused", r"export scale\((float64\[:,:\] order\(C\), ){2}float\)"),
    }
    for name, (status, message) in expected.items():
        assert results[name]["status"] == status, results[name]
        assert re.search(message, results[name]["message"]), results[name]
        assert len(results[name]["samples"]) == (3 if status == "ok" else 0)

    ours = results["c"]
    times = {name: one["seconds"] for name, one in results.items() if one["peer"]}
    best = min(filter(times.get, times), key=times.get)
    assert ours["vs_best_peer"]["against"] == best
    assert ours["vs_numpy"]["ratio"] == times["numpy"] / ours["seconds"]
    assert (ours["reference"], ours["threads"], ours["workspace_bytes"]) == ("numpy", 1, 0)
    assert ours["build_seconds"] > 0 and ours["compiler"] and "-O3" in ours["flags"]
    means = {
        m["against"]: m["ratio"] for m in json.loads(done.stdout)["means"] if m["target"] == "c"
    }
    assert means["best peer"] == pytest.approx(times[best] / ours["seconds"])


def test_what_a_timed_call_finds(tmp_path):
    (tmp_path / "spy.c").write_text(SPY)
    env = {"SPY_LOG": tmp_path / "log", "OMP_NUM_THREADS": 5, "OPENBLAS_NUM_THREADS": 1}
    kernel = write_kernel(tmp_path, source=ACCUMULATE)
    flags = "--vs", "spy.c", "--threads", "2,1", "--size", "N=3"
    done = ndport("bench", kernel, *QUICK, *flags, cwd=tmp_path, env=env)
    assert done.returncode == 0
    calls = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    openmp, blas, inputs, workspaces, faults = zip(*calls, strict=True)
    assert re.fullmatch("(1+2+){4}", "".join(openmp))  # the check, then three turns of each
    assert blas == openmp
    assert len(set(inputs)) == len(set(workspaces)) == 1
    assert workspaces[0].endswith(":192")
    assert int(faults[0]) >= 20 > max(map(int, faults[2:]))
    assert "N=3 M=5" in done.stdout
    assert re.search(r"spy\.c .* 192 B\n", done.stdout)
    assert re.search(r"scaling +1 thread +2 threads\n +c +\S+ .?s +(tie|\S+x)\n", done.stdout)


def test_a_peer_that_hangs_ends_at_the_time_limit(tmp_path):
    (tmp_path / "hang.py").write_text(ACCUMULATE + "    import time; time.sleep(1000)\n")
    flags = "--vs", "hang.py", "--timeout", 5, "--json"
    results = by_target(ndport("bench", write_kernel(tmp_path), *QUICK, *flags, cwd=tmp_path))
    assert results["hang.py"]["status"] == "timeout"
    assert (results["c"]["status"], results["c"]["vs_best_peer"]) == ("ok", None)


def test_a_slow_reference_gives_way_to_the_unoptimised_build(tmp_path):
    source = """
        def scale(a, out, alpha, N):
            for step in range(N * 1000000):
                out[0, 0] = alpha * a[0, 0]
    """
    (tmp_path / "wrong.py").write_text("def scale(a, out, alpha, N): pass")
    flags = "--vs", "numpy,wrong.py", "--numpy-limit", 0.05, "--json"
    done = ndport("bench", write_kernel(tmp_path, source=source), *QUICK, *flags, cwd=tmp_path)
    results = by_target(done)
    assert done.returncode == 0
    assert [one["status"] for one in results.values()] == ["ok", "timeout", "mismatch"]
    assert results["c"]["reference"] == "O0"
    assert "checked against the -O0 build" in results["c"]["warnings"][0]
    assert "the -O0 build gives" in results["wrong.py"]["message"]


def test_a_tree_goes_on_past_our_own_failures(tmp_path):
    returning = "def total(a):\n    return a.sum(), a + 1\n"
    write_kernel(
        tmp_path, "total", returning, "parameters: {S: {K: 9}}\ninit: {arrays: {a: '(K,)'}}"
    )
    write_kernel(tmp_path, "scale", manifest=MANIFEST.replace("L:", "M:"))
    write_kernel(tmp_path, "refused", "def refused(a, out, alpha):\n    eval('a')\n")
    done = ndport("bench", tmp_path, *QUICK, "--size", "N=2e1, alpha=3")
    assert done.returncode == 1
    assert re.search(r"^refused +\S+refused", done.stdout) and "error[" in done.stderr
    assert re.search(r"scale  fp64  M  .*N=20 M=7", done.stdout) and "alpha=3.0" in done.stdout
    assert re.search(r"c vs numpy +1 +\S+x +2 ", done.stdout)


def test_a_wrong_target_is_not_timed_and_fails_the_command(tmp_path):
    kernel = write_kernel(
        tmp_path, source="import numpy as np\ndef scale(a, out, alpha):\n    out[:] = np.sin(a)\n"
    )
    (tmp_path / "fault.h").write_text("#include <math.h>\n#define sin cos\n")
    done = ndport("bench", kernel, *QUICK, "--json", env={"CFLAGS": f"-include {tmp_path}/fault.h"})
    ours = by_target(done)["c"]
    assert (done.returncode, ours["status"], ours["seconds"]) == (1, "mismatch", None)


def test_the_chart_is_drawn_or_its_extra_is_named(tmp_path):
    done = ndport("bench", "gemm", "-p", "S", *QUICK, "--chart", tmp_path / "chart.svg")
    if find_spec("matplotlib"):
        assert "gemm  fp64  S" in (tmp_path / "chart.svg").read_text("utf-8")
    else:
        assert (done.returncode, done.stdout) == (2, "")
        assert "pip install matplotlib" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vs nunba", "choose from numpy, numba"),
        ("--vs absent.c", "cannot read absent.c"),
        ("--size N=5", "no size or scalar N; choose from NI, NJ, NK, alpha, beta"),
        ("--size NI", "as in N=2000"),
        ("--size NI=1.5", "whole number"),
        ("--size NI=-1", "negative"),
        ("--threads 0", "as in 1,2,4"),
        ("--chart absent/chart.svg", "cannot write"),
    ],
)
def test_wrong_usage_is_told_before_anything_runs(flags, message):
    done = ndport("bench", "gemm", *flags.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
