"""Files as people save them, damaged files, and the limits."""

import pytest

from tests.folders import MANIFEST, SOURCE, write_kernel
from tests.fuzz import damage
from tests.support import ndport, refusal, results_of

REMARKED = "# coding: utf-8\n\n" + SOURCE.replace(":\n", ":\n    # Décalé\n", 1)
SAVED = {
    "clean": (REMARKED, MANIFEST),
    "bom crlf": tuple(t.replace("\n", "\r\n").encode("utf-8-sig") for t in (REMARKED, MANIFEST)),
    "tabs": (REMARKED.replace("    ", "\t"), MANIFEST.replace("  ", "\t")),
    "latin-1 é": (REMARKED.replace("utf-8", "latin-1").encode("latin-1"), MANIFEST),
    "spelling": (
        REMARKED,
        MANIFEST.replace("1000", "1e3")
        .replace("13", "1_3")
        .replace("a: (N, M)", "a: {shape: [N, M], dtype: double}")
        .replace("out: (N, M)", "out: {shape: [N, M], dtype: np.float64}"),
    ),
}


def test_saved_files_translate_like_the_clean_one(tmp_path):
    for name, (source, manifest) in SAVED.items():
        path = write_kernel(tmp_path / name, source=source, manifest=manifest)
        path.rename(path.with_suffix(".yml" if " " in name else ".yaml"))
    # Outputs of one name are shared if they are identical, and else refused.
    done = ndport("translate", ".", "-t", "c", "-j", "1", cwd=tmp_path)
    assert done.stdout.endswith(f"{len(SAVED)} kernels: {len(SAVED)} ok\n"), done.stderr
    assert "Décalé" in (tmp_path / "generated/scale_fp64.c").read_text("utf-8")


def _doubling(start, step):
    return f"t = {start}; " + f"{step}; " * 60 + "out[0, 0] = len(t)"


ALIASES = "_0: &n0 [1, 1]\n" + "".join(f"_{n + 1}: &n{n + 1} [*n{n}, *n{n}]\n" for n in range(60))
BODIES = {
    "big_file": ("pass # " + "x" * 2**22, "limit"),
    "long_sum": ("out[:] = " + " + ".join(["a"] * 100_000), "limit"),
    "tuples": (_doubling("(1,)", "t = t + t"), "too-large"),
    "shared": (_doubling("(1,)", "t = (t, t)"), "too-large"),
    "texts": (_doubling("'ab'", "t += t"), "too-large"),
    "padding": ("out[0, 0] = len(f'{1:>99999999999}' + 'a'.ljust(10**11))", "too-large"),
    "squares": (_doubling("3", "t = t * t"), "big-integer"),
    "factorial": ("import math; out[0, 0] = math.factorial(10**9)", "big-integer"),
    "unrolled": ("for t in [(1, 'a'), (2.0,)] * 1000: out[0, 0] += t[0]", "unsupported"),
}
MANIFESTS = {
    "aliases": MANIFEST + ALIASES,
    "nested": MANIFEST + "_n: " + "[" * 200 + "]" * 200,
    "memory": MANIFEST.replace("1000", "1e15"),
}


def test_past_a_limit_the_kernel_is_refused(tmp_path):
    for name, (body, _) in BODIES.items():
        write_kernel(tmp_path, name, f"def scale(a, out, alpha):\n    {body}\n")
    for name, manifest in MANIFESTS.items():
        write_kernel(tmp_path, name, manifest=manifest)
    done = ndport("translate", ".", "-t", "c", "-j", "1", "--json", cwd=tmp_path)
    codes = {
        result["kernel"].partition("/")[0]: {one["code"] for one in result["diagnostics"]}
        for result in results_of(done)
    }
    expected = {name: {code} for name, (_, code) in BODIES.items()}
    assert codes == expected | {name: {"limit"} for name in MANIFESTS}


def test_damaged_files_meet_no_fault(tmp_path):
    for seed in range(120):
        assert damage.faults(damage.damaged_kernel(seed, tmp_path)) == [], seed


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("{'a': 1}[:]", "type"),
        ("{}[1, :] = 0", "type"),
        ("{([1], 2): 0}", "type"),
        ("(1, 2)['a':]", "type"),
        ("[1, 2][::0]", "value"),
        ("[1, 2, 3][::2] = [1]", "value"),
        ("'%d' % 'a'", "type"),
        ("np.fft.fftshift(x)", "value"),
        ("np.rollaxis(np, 0)", "type"),
    ],
)
def test_what_python_raises_is_a_refusal(statement, code):
    assert [one.code for one in refusal(f"def kernel(x):\n    {statement}", x=0.5)] == [code]


def test_a_long_or_garbled_line_is_shown_short_and_harmless(tmp_path):
    line = "x = [" + "1, " * 5000 + "\x1b[2J" + ", 1" * 5000 + "]"
    done = ndport("check", write_kernel(tmp_path, source=line), "-t", "c")
    shown, caret = done.stdout.split("error[syntax]")[1].splitlines()[1:3]
    assert len(shown) < 400
    assert shown[caret.index("^") :].startswith("?[2J")
