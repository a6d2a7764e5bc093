"""`ndport check`: canonical form, the house rules, and what surrounds them."""

import ast
import json
import re
import shlex
import textwrap

import jsonschema
import pytest
import yaml

from ndport.runtime.tasks.check import HOUSE_RULES
from ndport.translator.manifest.discovery import SHIPPED, find_manifests
from tests.folders import MANIFEST, SOURCE, write_kernel
from tests.support import ROOT, ndport, results_of

TIDY = MANIFEST + "taxonomy: {track: machine_learning}\n"
ARRAYS = """\
parameters: {S: {N: 13, M: 5}}
init:
  arrays: {a: (N, M), out: (N, M), v: (N,), at: {shape: (N,), dtype: int64}}
output_args: [out]
taxonomy: {track: machine_learning}
"""
# A body, then for each finding its code and a part of its rewrite.
FORMS = {
    "whole": ("out[:] = np.where(a > 0, np.exp(a), a.sum(axis=0)) * np.float32(2)",),
    "loops": ("for i in range(N):\n    x = v[at[i]]\n    out[i, :] = a[i, :] * (x + v[:i].sum())",),
    "same_shape": ("t = a * 2\nfor i in range(N):\n    t = t + a\nout[:] = t",),
    "derived": ("m = int(N * 0.5)\nt = np.zeros((m,), dtype=a.dtype)\nout[:m, 0] = t",),
    "filled": ("t = np.empty((M, N), a.dtype)\nt[:] = a.T\nout[:] = t.reshape(N, M)",),
    "rebound": ("t = a\nt = t[0, :]\nout[:] = t", ("one-shape", "t_2 = np.empty((M,)")),
    "parameter": ("v = v[1:]\nout[0, 0] = v[0]", ("one-shape", "np.empty((")),
    "branches": ("t = 0.0\nif v[0] > 0:\n    t = a\nout[:] = t", ("one-shape", "(N, M)")),
    "ragged": (
        "for i in range(N):\n    t = v[:i]\n    out[i, 0] = t.sum()",
        ("one-shape", "t[:n]"),
    ),
    "reshaped": ("out[0, 0] = a.reshape(-1)[0]", ("one-shape", "t[:] = a.reshape(-1)")),
    "state": (
        "s = (a, a)\nfor i in range(N):\n    s = (s[0] + 1, s[1] + 1)\nout[:] = s[0]",
        ("one-shape", "s_0"),
    ),
    "partial": ("out[1:] = 0", ("index-every-axis", "`out[1:, :]`")),
    "chained": ("out[0, 0] = a[1][2]", ("index-every-axis", "`a[1, 2]`")),
    "dots": ("out[..., 0] += v", ("index-every-axis", "`out[:, 0]`")),
    "gather": ("out[:, 0] = v[at]", ("index-every-axis", "v[at[k]]")),
    "mask": ("out[a > 0] = 1", ("index-every-axis", "out[:] = np.where(a > 0, new_value, out)")),
    "grown": (
        "t = []\nt.append(v[0])\nout[0, 0] = t[0]",
        *[("declare-then-fill", "np.empty")] * 2,
    ),
    "joined": ("out[:, 0] = np.concatenate((v[1:], v[:1]))", ("declare-then-fill", "np.empty")),
    "by_data": ("out[0, 0] = np.ones(at[0], a.dtype).sum()", ("declare-then-fill", "largest")),
    "untyped": ("out[:, 0] = np.ones(N)", ("declare-then-fill", "np.ones(N, dtype=np.float64)")),
    "word": ("out[:] = np.square(a + 1)", ("vocabulary", "`(a + 1) ** 2`")),
    "renamed": ("from numpy import arctan as f\nout[:] = f(a)", ("vocabulary", "math.atan")),
    "method": ("out[:] = a.clip(0, 1)", ("vocabulary", "np.minimum(np.maximum(a, 0), 1)")),
    "new_axis": ("out[:] = v[:, None]", ("vocabulary", "loop over")),
    "transposed": ("out[0, :] = a.T @ v", ("vocabulary", "a[j, i]")),
    "values": ("for x in v:\n    out[0, 0] += x", ("vocabulary", "x = v[i]")),
    "twice": ("x = y = v[0]\nout[:] = x + y", ("vocabulary", "y = x")),
    "recursive": ("out[0, 0] = depth(at[0])", ("vocabulary", "while")),
    "table": ("out[0, 0] = TABLE[0]", *[("declare-then-fill", "np.empty")] * 2),
}
PRELUDE = """\
import numpy as np
TABLE = np.array([1.0, 2.0])
def depth(n):
    return 0 if n < 1 else 1 + depth(n // 2)
def unused(x):
    return [y for y in x]
"""


def findings(done):
    found = {}
    for result in results_of(done):
        found[result["kernel"].rpartition("/")[2]] = result["diagnostics"]
    return found


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    tree = tmp_path_factory.mktemp("forms")
    for name, (body, *_) in FORMS.items():
        source = f"{PRELUDE}def {name}(a, out, v, at, N, M):\n{textwrap.indent(body, '    ')}\n"
        write_kernel(tree, name, source, ARRAYS)
    return findings(ndport("check", tree, "--strict", "--json", "-t", "c", "-O0", "-j", "1"))


@pytest.mark.parametrize("name", FORMS)
def test_strict_names_the_rule_and_shows_the_rewrite(forms, name):
    expected = FORMS[name][1:]
    assert [one["code"] for one in forms[name]] == [code for code, _ in expected]
    for finding, (_, rewrite) in zip(forms[name], expected, strict=True):
        assert finding["severity"] == "error"
        assert rewrite in finding["rewrite"]


def test_the_canonical_cases_pass_strict():
    done = ndport("check", ROOT / "tests/cases/canonical", "--strict", "-t", "c", "-O0", "-j", "1")
    assert (done.returncode, done.stdout) == (0, "6 kernels: 6 ok\n")


SQUARE = TIDY.replace("M: 5", "M: 13").replace("M: 7", "M: 1000")
SWAPPED = SQUARE.replace("out: (N, M)", "out: (M, N)")
LOOPS = """\
def scale(a, out, alpha, N, M):
    for i in range(N):
        for j in range(M):
            out[i, j] = a[i, j]
"""
INITIALIZE = "def initialize(N, M):\n    return 0\n"
GRIDS = "scientific_computing/structured_grids"
# A folder to lie under, what differs from a tidy kernel, the code, and a part of the message.
FOLDERS = {
    "tidy": ("machine_learning", {}, None, ""),
    "square": ("", {"manifest": SQUARE, "source": LOOPS}, None, ""),
    "bare": ("", {"manifest": MANIFEST}, "missing-key", "`taxonomy`"),
    "no_outputs": ("", {"manifest": TIDY.replace("output_args", "_o")}, "missing-key", "`output_"),
    "misspelt": ("", {"manifest": TIDY + "ntoes: x\n"}, "unknown-key", "mean `notes`"),
    "inner": ("", {"manifest": TIDY.replace("g}", "g, dwraf: x}")}, "unknown-key", "mean `dwarf`"),
    "typo": ("", {"manifest": TIDY.replace("e_l", "e-l")}, "taxonomy", "`machine_learning`?"),
    "track": ("loop_level_reasoning", {}, "taxonomy", "`track: loop_level_reasoning`"),
    "dwarf": (
        GRIDS,
        {"manifest": MANIFEST + "taxonomy: {track: scientific_computing, dwarf: map_reduce}"},
        *("taxonomy", "`dwarf: structured_grids`"),
    ),
    "no_dwarf": (
        "scientific_computing/grids",
        {"manifest": MANIFEST + "taxonomy: {track: scientific_computing, dwarf: grids}"},
        *("taxonomy", "no such dwarf"),
    ),
    "shrinks": ("", {"manifest": TIDY.replace("1000", "2")}, "preset-order", "S < L"),
    "level": ("", {"manifest": TIDY.replace("1000, M: 7", "13, M: 5")}, "preset-order", "no value"),
    "misplaced": (
        "",
        {"source": SOURCE + INITIALIZE, "manifest": TIDY + "func_name: scale"},
        *("initializer", "move it to misplaced.py"),
    ),
    "unnamed": ("", {"initializer": INITIALIZE}, "initializer", "never runs"),
    "absent": (
        "",
        {"manifest": TIDY.replace("init:", "init:\n  func_name: initialize")},
        *("initializer", "there is no absent.py"),
    ),
    "ported": ("", {}, "upstream-name", "ported_reference.f90"),
    "rebinds": ("", {"source": SOURCE.replace("[:]", "")}, "unwritten-output", "`out[:] = ...`"),
    "swapped": ("", {"manifest": SWAPPED}, "equal-sizes", "out: (M, N)"),
    "sliced": (
        "",
        {
            "manifest": SQUARE,
            "source": "def scale(a, out, alpha, M):\n    out[0, 0] = a[:M, 0].sum()",
        },
        *("equal-sizes", "`M` and `N`"),
    ),
    "swapped_loops": ("", {"manifest": SWAPPED, "source": LOOPS}, "equal-sizes", "`M` and `N`"),
}


@pytest.mark.parametrize(
    ("flag", "severity", "status"), [("--no-strict", "warning", 0), ("--strict", "error", 1)]
)
def test_house_rules_are_warnings_until_strict(tmp_path, flag, severity, status):
    for name, (above, changes, _, _) in FOLDERS.items():
        write_kernel(tmp_path / above, name, **{"manifest": TIDY} | changes)
    (tmp_path / "ported/ported_orig.f90").touch()
    (tmp_path / "square/square_reference.c").touch()
    done = ndport("check", tmp_path, flag, "--json", "-t", "c", "-O0", "-j", "1")
    found = findings(done)
    assert done.returncode == status
    for name, (_, _, code, words) in FOLDERS.items():
        assert [(one["severity"], one["code"]) for one in found[name]] == [(severity, code)] * bool(
            code
        ), name
        assert all(words in one["text"] + one["rewrite"] for one in found[name]), found[name]
    assert {code for _, _, code, _ in FOLDERS.values()} == {None, *HOUSE_RULES}


def test_a_tree_ends_with_counts_by_code_and_a_broken_manifest_is_still_vetted(tmp_path):
    write_kernel(tmp_path, "one")
    write_kernel(tmp_path, "two", manifest=MANIFEST.replace("(N, M)", "(N, K)"))
    lines = ndport("check", ".", "-t", "c", "-j", "1", cwd=tmp_path).stdout.splitlines()
    assert [line.split(maxsplit=3) for line in lines[-5:-2]] == [
        ["code", "kernels", "places", "in"],
        ["error[undefined-size]", "1", "2", "two"],
        ["warning[missing-key]", "2", "2", "one, two"],
    ]
    assert lines[-1] == "2 kernels: 1 ok, 1 refused; 1 ok with warnings"


def test_a_refusal_at_some_presets_names_them_and_the_way_on(tmp_path):
    path = write_kernel(tmp_path, manifest=TIDY.replace("out: (N, M)", "out: (13, M)"))
    said = ndport("check", path, "-t", "c").stdout
    assert "(at preset L: N = 1000)" in said
    assert "NumPy raises ValueError here at L, and not at S" in said
    assert "`-p S`" in said


def test_annotations_escape_the_users_text_and_start_at_the_repository(tmp_path):
    source = "def scale(a, out, alpha):\n    raise ValueError('5%\\n::stop::')\n"
    write_kernel(tmp_path / "a,b: é", source=source, manifest=TIDY)
    environment = {"GITHUB_WORKSPACE": tmp_path}
    done = ndport("check", ".", "--format", "github", cwd=tmp_path / "a,b: é", env=environment)
    annotation, summary = done.stdout.splitlines()
    assert annotation.startswith(
        "::error file=a%2Cb%3A é/scale/scale_numpy.py,line=2,col=5,title=ndport value::5%25"
    )
    assert "%0Ahelp: " in annotation
    assert (done.returncode, summary) == (1, "1 kernel: 0 ok, 1 refused")


def test_the_pre_commit_hooks_run_as_declared(tmp_path):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text("utf-8"))
    check, regen = ([*shlex.split(one["entry"])[1:], *one.get("args", ())] for one in hooks)
    write_kernel(tmp_path, manifest=TIDY)
    write_kernel(tmp_path, "broken", source="def broken(:")
    changed = ndport(*check, "README.md", "scale/notes.txt", "scale/scale.yaml", cwd=tmp_path)
    assert (changed.returncode, changed.stdout) == (0, "1 kernel: 1 ok\n")
    assert ndport(*check, "README.md", cwd=tmp_path).returncode == 0
    assert ndport(*check, "broken/broken_numpy.py", cwd=tmp_path).returncode == 1
    stale = ndport(*regen, "-t", "c", cwd=tmp_path / "scale")
    assert stale.returncode == 1
    assert "stale" in stale.stdout


def test_defaults_come_from_pyproject_and_the_command_line_wins(tmp_path):
    folder = write_kernel(tmp_path).parent
    (tmp_path / "pyproject.toml").write_text(
        '\ufeff[tool.ndport]\ntargets = ["fortran"]\nfill_range = [-1, 1]\npresets = "S"\n'
        '[tool.ndport.check]\nstrict = true\n[tool.ndport.translate]\noutput = "made"\n',
        "utf-8",
    )
    (folder / "pyproject.toml").write_text('[project]\ndependencies = ["ndport"]\n')
    (result,) = results_of(ndport("check", ".", "--json", cwd=folder))
    assert (result["target"], result["status"]) == ("fortran", "refused")
    (result,) = results_of(ndport("check", ".", "--json", "--no-strict", "-t", "c", cwd=folder))
    assert (result["target"], result["status"]) == ("c", "ok")
    assert ndport("translate", ".", cwd=folder).returncode == 0
    assert (tmp_path / "made/scale_fp64.f90").exists()
    declared = "--arg=a: f8[N]", "--arg=out: f8[N]", "--arg=alpha: float"
    assert ndport("translate", "scale_numpy.py", *declared, cwd=folder).returncode == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tool.ndport]\nopnemp = true", "did you mean `openmp`?"),
        ("[tool.ndport.chek]\nstrict = true", "did you mean `check`?"),
        ("[tool.ndport]\nstrict = 'no'", "give true or false"),
        ("[tool.ndport]\ntargets = 'rust'", "choose from c, cpp"),
        ("[tool.ndport]\nstrict =", "not valid TOML"),
    ],
)
def test_bad_defaults_name_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "pyproject.toml").write_text(text)
    done = ndport("check", "gemm", cwd=tmp_path)
    assert done.returncode == 2
    assert "pyproject.toml" in done.stderr
    assert message in done.stderr


def test_the_schema_takes_real_manifests_and_finds_mistakes():
    printed = ndport("schema").stdout
    assert printed == (ROOT / "docs/manifest.schema.json").read_text("utf-8")
    jsonschema.Draft7Validator.check_schema(json.loads(printed))
    validator = jsonschema.Draft7Validator(json.loads(printed))
    for text in (ARRAYS, *(path.read_text("utf-8") for path in find_manifests([str(SHIPPED)]))):
        validator.validate(yaml.safe_load(text))
    for right, wrong in [("scalars", "scalar"), ("0.001", "fast"), ("machine_", "deep_")]:
        assert not validator.is_valid(yaml.safe_load(TIDY.replace(right, wrong)))
    assert not validator.is_valid(yaml.safe_load(ARRAYS.replace("int64", "int65")))


def codes_in_the_source():
    """Every text that is passed for a parameter or a field named `code`."""
    files = [
        path for part in ("translator", "runtime", "ndport") for path in (ROOT / part).rglob("*.py")
    ]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]
    positions = {("Problem", 0)}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            names = [one.arg for one in node.args.args if one.arg != "self"]
        elif isinstance(node, ast.ClassDef):
            names = [one.target.id for one in node.body if isinstance(one, ast.AnnAssign)]
        else:
            continue
        if "code" in names and {"text", "title"}.intersection(names):
            positions.add((node.name, names.index("code")))
    passed = []
    for node in nodes:
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", getattr(node.func, "attr", ""))
            passed += [arg for n, arg in enumerate(node.args) if (name, n) in positions]
            passed += [one.value for one in node.keywords if one.arg == "code"]
        elif isinstance(node, ast.FunctionDef) and node.name == "code_for":
            passed += ast.walk(node)
    texts = {one.value for one in passed if isinstance(one, ast.Constant)}
    return {text for text in texts if re.fullmatch("[a-z]+(-[a-z]+)*", str(text))}


def test_the_manual_has_one_section_for_each_code():
    manual = (ROOT / "docs/diagnostics.md").read_text("utf-8")
    assert sorted(re.findall(r"^### (.+)", manual, re.MULTILINE)) == sorted(codes_in_the_source())
