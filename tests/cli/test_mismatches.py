"""What a mismatch says: every array, where it is wrong, and what led to it."""

import pytest

from tests.folders import write_kernel
from tests.support import ndport, results_of

MODULE = """\
import numpy as np


def squash(x):
    y = 1e-3 * x
    y = np.tanh(y)
    return y + 1


def other(u):
    u[:] = 0


def advance(u, steps):
    spare = np.empty_like(u)
    for step in range(steps):
        u += 1
        if step == 1:
            u[:, -1] = squash(u[:, -1])
    mean = u.mean()
    return mean
"""
C_FILE = """\
#include <stdint.h>
#include <stdlib.h>
%s
void scale_fp64(const double *a, double *out, int64_t M, int64_t N, double alpha,
                uint8_t *workspace, int64_t workspace_size) {
    volatile double *scratch = (double *)workspace;
    for (int64_t i = 0; i < %s; ++i) scratch[i] = 0.625;
    for (int64_t i = 0; i < M * N; ++i) out[i] = alpha * a[i] + scratch[i];
}
"""
SIZE = "int64_t scale_fp64_workspace_size(int64_t M, int64_t N, double alpha) { return 8 * M * N; }"


def test_generated_code_is_traced_to_the_line_of_a_helper(tmp_path):
    (tmp_path / "ops.py").write_text(MODULE)
    (tmp_path / "fault.h").write_text("#include <math.h>\n#define tanh sinh\n")
    words = "--function", "advance", "--arg", "u: float64[N, M]", "--arg", "steps = 3", "-t", "c"
    flags = {"NDPORT_CFLAGS": f"-O0 -include {tmp_path / 'fault.h'}"}
    (result,) = results_of(ndport("verify", "ops.py", *words, "--json", cwd=tmp_path, env=flags))
    field, mean, line = result["message"].splitlines()
    assert field.endswith("(12 of 192 elements differ, all in the last column, u[:, 15])")
    assert result["status"] == "mismatch" and mean.startswith("mean[0] is ")
    assert line.endswith("diverges is ops.py:6: `y = np.tanh(y)`, called from ops.py:19")


@pytest.mark.parametrize(
    ("size", "count", "message"),
    [
        (SIZE, "900 * M * N", "first 468000 bytes, and `scale_fp64_workspace_size` asks for 520"),
        ("", "M * N", "overruns its workspace: it writes the first 520 bytes, and defines no"),
        (SIZE, "M * N", "with none or a shorter one it must allocate for itself"),
    ],
    ids=["far", "unasked", "null"],
)
def test_a_hand_written_file_is_told_how_it_misuses_its_workspace(tmp_path, size, count, message):
    (tmp_path / "mine.c").write_text(C_FILE % (size, count))
    done = ndport("verify", write_kernel(tmp_path), "--against", tmp_path / "mine.c")
    assert done.returncode == 1 and message in done.stdout, done.stdout


def test_another_function_of_a_kernel_takes_its_manifests_values(tmp_path):
    source = "def scale(a, out, alpha):\n    out[:] = a\n\ndef norm(a):\n    return (a * a).sum()\n"
    manifest = write_kernel(tmp_path, source=source)
    (tmp_path / "mine.py").write_text("def norm(a):\n    return a.sum()\n")
    done = ndport("verify", manifest, "--function", "norm", "--against", tmp_path / "mine.py")
    assert done.returncode == 1 and "ret_arr0[0] is" in done.stdout
    done = ndport("verify", manifest, "--function", "nrom")
    assert done.returncode == 2 and "did you mean `norm`" in done.stderr
