"""Wrong files that a weaker `verify` would pass, and right ones that a stricter one would fail."""

import re

import pytest

from tests.folders import write_kernel
from tests.support import ndport, results_of

VECTORS = "x: (N,), y: (N,)"
SINGLE = "x: (N,), y: {shape: (N,), dtype: float32}"
INTEGERS = "x: {shape: (N,), dtype: int64}, y: {shape: (N,), dtype: int64}"
FIRST = r"elements differ(, all [^()]*)?\)$"  # on the first inputs
SECOND = r"negative values and ties\)$"


def case(reference, mine, status, message="", arrays=VECTORS, sizes="N: 64", more=""):
    manifest = f"parameters: {{S: {{{sizes}}}}}\ninit: {{arrays: {{{arrays}}}}}\noutput_args: [y]\n"
    return reference, mine, manifest + more, status, message


ROOT = "y[:] = np.where(x > {}, {}, {})"
CASES = {
    "fill": case(
        ROOT.format(500, "np.sqrt(x)", 1e20), ROOT.format(500, -7, 1e20), "mismatch", FIRST
    ),
    "huge_neighbours": case(
        ROOT.format(500, "np.sqrt(x)", "1e20 * x"),
        ROOT.format(500, "np.sqrt(x) + 1e-6", "1e20 * x"),
        "mismatch",
        FIRST,
    ),
    "tiny_beside_fill": case(
        ROOT.format(0, "1e-20 * x", 1), ROOT.format(0, "2e-20 * x", 1), "mismatch", FIRST
    ),
    "single": case("y[:] = x / 3", "y[:] = x / 3.00003", "mismatch", FIRST, SINGLE),
    "single_rounded": case("y[:] = x / 3", "y[:] = np.float32(x) / 3", "ok", arrays=SINGLE),
    "single_inside": case(
        "s = x.astype(np.float32); y[:] = s * s / 7 - s * s / np.float32(7.01)",
        "s = x.astype(np.float32); y[:] = s / 7 * s - s / np.float32(7.01) * s",
        "ok",
        arrays=SINGLE,
    ),
    "cancels": case(
        "y[:] = np.cumsum(x - x.mean())",
        "y[:] = np.cumsum(x) - np.arange(1, x.size + 1) * x.mean()",
        "ok",
    ),
    "cancels_inside": case("y[:] = 1 - np.tanh(x / 50)", "y[:] = 2 / (1 + np.exp(x / 25))", "ok"),
    "no_floats": case(
        "y[:] = np.sin(np.pi * x / 4)",
        "y[:] = np.sin(np.pi * (x % 8) / 4).round(15)",
        "ok",
        arrays="x: {shape: (N,), dtype: int64}, y: (N,)",
        sizes="N: 16",
    ),
    "ill_conditioned": case(
        "y[:] = x / 3 - x / 3.000000001", "y[:] = x * (1 / 3 - 1 / 3.000000001)", "ok"
    ),
    "mostly_noise": case(
        "y[:] = x / 49 * 49 - x + 1e-14 * x; y[:9] = x[:9]",
        "y[:] = 1e-14 * x; y[:9] = x[:9]",
        "ok",
    ),
    "wrong_beside_noise": case(
        "y[:] = x / 49 * 49 - x + 1e-14 * x; y[:9] = x[:9]",
        "y[:] = 1e-14 * x; y[:9] = 1.000001 * x[:9]",
        "mismatch",
        FIRST,
    ),
    "only_noise": case("y[:] = x / 49 * 49 - x", "y[:] = 0", "inconclusive", "decided by rounding"),
    "square": case(
        "y[:] = x + 1",
        "y.flat = [x.flat[i * len(x) % x.size + j] + 1 for i, j in np.ndindex(x.shape)]",
        "mismatch",
        r"M=11, N=13|M=13, N=11",
        "x: (N, M), y: (N, M)",
        "N: 8, M: 8",
    ),
    "remainder": case("y[:] = 2 * x", "n = x.size // 4 * 4; y[:n] = 2 * x[:n]", "mismatch", "N=67"),
    "even_by_constraint": case(
        "y[:] = 2 * x",
        "n = x.size // 4 * 4; y[:n] = 2 * x[:n]",
        "ok",
        more="constraints: [N % 4 == 0]",
    ),
    "needs_a_multiple": case(
        "y[:] = x.reshape(len(x), -1, 4).sum(axis=(1, 2))",
        "n = len(x) // 2 * 2; y[:n] = x[:n].sum(axis=1)",
        "mismatch",
        r"\(N=\d+\)$",
        "x: (N, M), y: (N,)",
        "N: 6, M: 8",
    ),
    "needs_pairs": case(
        "y[:] = x.reshape(-1, 2)[:, ::-1].ravel()",
        "n = x.size // 4 * 4; y[:n] = x[np.arange(n) ^ 1]",
        "mismatch",
        "N=66",
    ),
    "last_of_a_tie": case(
        "y[0] = x.argmax() + 1", "y[0] = x.size - x[::-1].argmax()", "mismatch", SECOND
    ),
    "threshold": case(ROOT.format(0, 1, 2), "y[:] = np.where(x >= 0, 1, 2)", "mismatch", SECOND),
    "remainder_sign": case("y[:] = x % 7", "y[:] = np.fmod(x, 7)", "mismatch", SECOND, INTEGERS),
    "indices_stay_valid": case("y[:] = x[x] + 1", "y[:] = x[abs(x)] + 1", "ok", arrays=INTEGERS),
    "overflows": case(
        "y[:] = np.exp(x).sum() * np.exp(x * x)", "y[:] = np.inf", "mismatch", "a fill of -1,1"
    ),
    "overflows_rightly": case(*["y[:] = np.exp(x).sum() * np.exp(x * x)"] * 2, "ok"),
    "never_finite": case(*["y[:] = np.sqrt(-1 - x * x)"] * 2, "inconclusive", "all NaN"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("kernels")
    for name, (reference, mine, manifest, *_) in CASES.items():
        source, other = (f"import numpy as np\ndef f(x, y):\n    {s}\n" for s in (reference, mine))
        write_kernel(root, name, source, manifest).with_name(f"{name}_mine.py").write_text(other)
    done = ndport("verify", root, "--against", "{k}_mine.py", "--seeds", 0, "--json")
    return {one["kernel"].rpartition("/")[2]: one for one in results_of(done)}


@pytest.mark.parametrize("name", CASES)
def test_verdict(results, name):
    *_, status, message = CASES[name]
    assert results[name]["status"] == status, results[name]
    assert re.search(message, results[name]["message"]), results[name]


def test_a_lost_remainder_loop_in_c_fails_only_the_second_set(tmp_path):
    path = write_kernel(tmp_path, "k", "def k(x, y):\n    y[:] = 2 * x\n", CASES["remainder"][2])
    (mine := tmp_path / "mine.c").write_text(
        "void k_fp64(const double *x, double *y, long N) {\n"
        "    for (long i = 0; i + 1 < N; i += 2) y[i] = 2 * x[i], y[i + 1] = 2 * x[i + 1];\n}\n"
    )
    done = ndport("verify", path, "--against", mine)
    assert done.returncode == 1 and "y[66] is" in done.stdout
    assert ndport("verify", path, "--against", mine, "--no-second-set").returncode == 0


def test_a_count_that_no_shape_names_becomes_odd_too(tmp_path):
    manifest = "parameters: {S: {N: 8, T: 6}}\ninit: {arrays: {y: (N,)}}\noutput_args: [y]\n"
    path = write_kernel(tmp_path, "k", "def k(y, T):\n    y += T\n", manifest)
    (mine := tmp_path / "mine.py").write_text("def k(y, T):\n    y += T // 2 * 2\n")
    assert "(N=11, T=5, " in ndport("verify", path, "--against", mine).stdout


def test_a_steady_state_is_disturbed_and_an_error_at_odd_sizes_is_agreement(tmp_path):
    manifest = "parameters: {S: {N: 8}}\ninit: {arrays: {y: (N,)}%s}\noutput_args: [y]\n"
    write_kernel(
        tmp_path,
        "steady",
        "def f(y):\n    y[1:-1] = (y[:-2] + y[2:]) / 2\n",
        manifest % ", func_name: make",
        "import numpy as np\ndef make(N): return np.arange(N) / 3",
    )
    write_kernel(tmp_path, "pairs", "def f(y):\n    y[::2] += y[1::2]\n", manifest % "")
    pairs, steady = results_of(ndport("verify", tmp_path, "-t", "c", "--json"))
    assert (steady["status"], steady["warnings"]) == ("ok", [])
    assert pairs["status"] == "ok", pairs
