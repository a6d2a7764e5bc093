"""`check --fix` makes the mechanical rewrites, keeps NumPy's bits, and leaves all else alone."""

import os
import subprocess
import textwrap

import numpy as np
import pytest

from ndport.translator.options import Options
from ndport.translator.vetting.fixes.rounds import fix_file
from tests.support import kernel_signature, ndport

HEAD = "import numpy as np\n\n\n"
# A body, and what it becomes.
FIXED = {
    "a[0] = t[1, 2]": "a[0, :] = t[1, 2, :]",
    "a[ 0 ]  +=  t[..., 0][1]  # why": "a[ 0, : ]  +=  t[1, :, 0]  # why",
    "x[0] = t[1][2][3] + a[:, 1][2]": "x[0] = t[1, 2, 3] + a[2, 1]",
    "a[...] = 1": "a[:, :] = 1",
    "a[a < 0] = -1": "a[:] = np.where(a < 0, -1, a)",
    "x[:] = 2 * np.add(x, 1) / np.square(x - 1)": "x[:] = 2 * (x + 1) / (x - 1) ** 2",
    "x[:] = np.divide(np.negative(x), np.fabs(x) + 1)": "x[:] = -x / (np.abs(x) + 1)",
    "x[:] = np.reciprocal(x.clip(0.5, 2))": "x[:] = 1.0 / np.minimum(np.maximum(x, 0.5), 2)",
    "x[1:] = np.diff(x)": "x[1:] = x[1:] - x[:-1]",
    "x[:2] = np.ones([2])": "x[:2] = np.ones((2,), dtype=np.float64)",
    "k[:] = np.ones_like(k)": "k[:] = np.ones(k.shape, dtype=k.dtype)",
    "x.fill(0.1)": "x[:] = 0.1",
    "p = q = 2.5 * x\nx[:] = p * q": "p = 2.5 * x\nq = p\nx[:] = p * q",
    "c = a.copy()  # kept\na[:] = c * 2": (
        "c = np.empty(a.shape, dtype=a.dtype)\nc[:] = a  # kept\na[:] = c * 2"
    ),
    "c = x.astype(np.int32)\nx[:] = c": "c = np.empty(x.shape, dtype=np.int32)\nc[:] = x\nx[:] = c",
    "c = np.full(2, 7)\nk[:2] = c": "c = np.empty(2, dtype=np.int64)\nc[:] = 7\nk[:2] = c",
    "for row in a:\n    row *= 2": (
        "for row_index in range(a.shape[0]):\n    row = a[row_index, :]\n    row *= 2"
    ),
    "for i, v in enumerate(x): k[i] = v": "for i in range(x.shape[0]):\n    v = x[i]\n    k[i] = v",
    "y = x\ny = y[::2]\ny += 1\ny = y[:1]\nx[:1] = y": (
        "y = x\ny_2 = y[::2]\ny_2 += 1\ny_3 = y_2[:1]\nx[:1] = y_3"
    ),
}
# These break a rule too, but the usual rewrite would change a value, a type or a comment.
LEFT = [
    "x[:] = np.tan(x) + np.var(x) + np.hypot(x, x)",
    "x[:] = np.clip(x, 0, 1)",
    "x[0] = np.add(1, 2)",
    "k[:] = np.reciprocal(k + 9)",
    "z = x[0, ...]\nz += 1",
    "x[:2] = a[1:, :][0, :2]",
    "k[k > 1] = 2.5",
    "a[x[:3] > 0] = 0",
    "x = x.copy()\nx[:] = 0",
    "x[:] = np.add(x,  # why\n    1)",
    "x[0] = np.zeros_like(a.T).strides[0]",
    "for v in x:\n    x = x + v",
    "y = x[: k[2]]\ny += 1",
]


def inputs():
    normal = np.random.default_rng(0).normal
    return {"a": normal(size=(3, 4)), "t": normal(size=(3, 4, 4)), "x": normal(size=5) * 3} | {
        "k": np.arange(5)
    }


def kernel(body):
    return f"def kernel(a, t, x, k):\n{textwrap.indent(body, '    ')}\n"


def fixed(text, **more):
    with kernel_signature(text, "kernel", **inputs(), **more) as signature:
        return fix_file([signature], Options(), canonical=True).after.decode()


def results(text):
    exec(text, names := {})
    names["kernel"](**(values := inputs()))
    return [each.tobytes() for each in values.values()]


@pytest.mark.parametrize("body", FIXED)
def test_a_mechanical_rewrite_is_made_and_keeps_the_bits(body):
    before, after = HEAD + kernel(body), HEAD + kernel(FIXED[body])
    assert fixed(before) == after == fixed(after)
    assert results(before) == results(after)


@pytest.mark.parametrize("body", LEFT)
def test_a_rewrite_that_could_change_something_is_not_made(body):
    assert fixed(HEAD + kernel(body)) == HEAD + kernel(body)


@pytest.mark.parametrize(
    ("body", "more", "files", "is_fixed"),
    [
        ("x[0] = first(a)", "", {}, True),
        ("x[0] = first(a) + first(t)", "", {}, False),
        ("x[0] = first(a)", "def other(v):\n    return first(v)\n", {}, False),
        ("x[0] = first(a)", "", {"user.py": "from kernel_numpy import first\n"}, False),
        ("if FLAT:\n    a = a[0, :]\nx[0] = first(a)", "FLAT = False\n", {}, False),
    ],
)
def test_a_helper_is_fixed_only_for_all_of_its_callers(body, more, files, is_fixed):
    text = f"{HEAD}def first(m):\n    return m[0].sum()\n{more}{kernel(body)}"
    assert fixed(text, files=files) == (text.replace("m[0]", "m[0, :]") if is_fixed else text)


ODD = (
    "# -*- coding: latin-1 -*-\r\n# caf\xe9\r\nfrom math import pi\n\r\n\fdef smooth(a):\r\n"
    "\ttry: pass\r\n\texcept ImportError : pass\r\n\ta[0] = np.pi  # \xe9\r\n\ta[1] = pi"
)
ODD_FIXED = ODD.replace("a[0]", "a[0, :]").replace("a[1]", "a[1, :]")
ODD_FIXED = ODD_FIXED.replace("from math", "import numpy as np\nfrom math")
MANIFEST = """\
parameters: {S: {N: 3}}
init: {arrays: {a: "(N, N)"}}
output_args: [a]
taxonomy: {track: machine_learning}
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "smooth.yaml").write_text(MANIFEST)
    (path := tmp_path / "smooth_numpy.py").write_bytes(ODD.encode("latin-1"))
    path.chmod(0o750)
    return path


def test_fix_keeps_every_other_byte_and_a_second_run_changes_nothing(source):
    done = ndport("check", ".", "--strict", "--fix", cwd=source.parent)
    assert (done.returncode, done.stderr.split()) == (0, ["fixed", source.name, "3", "rewrites"])
    assert source.read_bytes() == ODD_FIXED.encode("latin-1")
    assert source.stat().st_mode & 0o777 == 0o750
    assert "made 0 rewrites" in ndport("check", ".", "--fix", cwd=source.parent).stderr
    assert sorted(os.listdir(source.parent)) == ["smooth.yaml", source.name]


def test_diff_writes_nothing_and_prints_a_patch(source):
    source.write_text(HEAD + "def smooth(a):\n    a[0] = 1")
    done = ndport("check", ".", "--fix", "--diff", cwd=source.parent)
    assert (done.returncode, source.read_text()[-8:]) == (1, "a[0] = 1")
    subprocess.run(
        ["git", "apply", "-p0"], input=done.stdout.encode(), cwd=source.parent, check=True
    )
    assert source.read_text().endswith("a[0, :] = 1")


def test_no_strict_leaves_the_form_alone(source):
    ndport("check", ".", "--fix", "--no-strict", cwd=source.parent)
    assert source.read_bytes().decode("latin-1") == ODD_FIXED.replace(", :]", "]")


def test_a_file_is_fixed_only_for_all_of_its_manifests(source):
    source.write_text(text := HEAD + "def smooth(a):\n    a[0] = 1\n")
    (source.parent / "line.yaml").write_text(
        "module_name: smooth\n" + MANIFEST.replace("N, N", "N,")
    )
    ndport("check", "smooth.yaml", "--fix", cwd=source.parent)
    assert source.read_text() == text
