"""`ndport new`, and `translate --arg`."""

import json

import pytest

from ndport.translator.manifest.declarations import DeclarationError, parse_declarations
from ndport.translator.manifest.reader import load_manifest
from tests.support import ndport, results_of

SOURCE = """\
from helpers import square

WIDTH = 3

def other(z):
    return z

def energy(u, w, on, steps, alpha=0.25, mode="plain", *, scale=1e-3):
    for _ in range(steps):
        if on:
            u[1:-1] += alpha * square(u[:-2] * scale)
    total = u.sum(axis=1)
    return total, w.max(axis=1), w.min(axis=1)
"""
DECLARED = ("u: double[NX,NY]", "w: np.float32[NX, WIDTH]", "on: bool", "steps: int = 3")
ARGUMENTS = [word for line in DECLARED for word in ("--arg", line)]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my café.py").write_text(SOURCE)
    (tmp_path / "helpers.py").write_text("def square(x):\n    return x * x\n")
    return tmp_path


def verified(path):
    results = results_of(ndport("verify", path, "-t", "c", "--json"))
    return [(one["status"], one["warnings"], one["diagnostics"]) for one in results]


def test_new_declines_a_dwarf_that_the_benchmark_would_not_load(tmp_path):
    done = ndport("new", "scientific_computing/stencils/blur", cwd=tmp_path)
    assert done.returncode == 2 and "structured_grids" in done.stderr
    assert not any(tmp_path.iterdir())


def test_a_kernel_from_nothing_verifies_and_passes_the_gate(tmp_path):
    kernel = tmp_path / "scientific_computing/map_reduce/fresh"
    assert ndport("new", kernel).returncode == 0
    assert verified(kernel) == [("ok", [], [])]
    assert ndport("check", kernel, "--strict", "-t", "c").stdout == "1 kernel: 1 ok\n"
    (kernel / "fresh_numpy.py").write_text("mine")
    again = ndport("new", kernel)
    assert (again.returncode, (kernel / "fresh_numpy.py").read_text()) == (2, "mine")


def test_a_kernel_from_a_function_verifies(folder):
    done = ndport("new", "my café.py", *ARGUMENTS, cwd=folder)
    assert done.returncode == 0, done.stderr
    manifest = load_manifest(folder / "energy/energy.yaml")
    assert manifest.outputs == ("u", "total", "ret_arr1", "ret_arr2")
    assert manifest.scalars == {"steps": 3, "alpha": 0.25}
    (folder / "helpers.py").unlink()
    assert verified(folder / "energy") == [("ok", [], [])]
    assert ndport("check", folder / "energy", "-t", "c").stdout == "1 kernel: 1 ok\n"


def test_a_function_that_does_not_translate_leaves_no_folder(folder):
    done = ndport("new", "k", "--from", "my café.py", *ARGUMENTS[:4], cwd=folder)
    assert done.returncode == 1
    assert "my café.py:8:18: error[unclassified-argument]: no --arg declares `on`" in done.stderr
    assert not (folder / "k").exists()


def test_translate_takes_a_lone_file(folder):
    done = ndport("translate", "my café.py", *ARGUMENTS, "-t", "c", cwd=folder)
    assert done.returncode == 0, done.stderr
    binding = json.loads((folder / "generated/energy_fp64_binding.json").read_text())
    assert [(one["name"], one["dtype"]) for one in binding["args"] if one["const"]] == [
        *(("w", "float32"), ("NX", "int64"), ("NY", "int64")),
        *(("alpha", "float64"), ("on", "bool"), ("steps", "int64")),
    ]


def test_translate_relies_on_no_size_that_was_not_given(tmp_path):
    (tmp_path / "k.py").write_text("def k(a):\n    a[:] = a.reshape(-1, 7)[0, 0] + a[100]\n")
    command = ("translate", "k.py", "-t", "c", "--arg", "a: float[N]")
    assert ndport(*command, cwd=tmp_path).returncode == 0
    assert ndport(*command, "--arg", "N = 12", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("new", "my-kernel"), "`my-kernel` cannot name a kernel"),
        (("new", "k", "--arg", "a: float[N]"), "name its file with --from"),
        (("translate", "my café.py", "--arg", "alpha = 1"), "with --function: other, energy"),
        (("translate", "my café.py", *ARGUMENTS, "--arg", "alpah=1"), "did you mean `alpha`?"),
    ],
)
def test_wrong_usage(folder, arguments, message):
    done = ndport(*arguments, cwd=folder)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["u"], "write it like"),
        (["u: float64[N"], "write it like"),
        (["u: flaot[N]"], "`flaot` is not a dtype"),
        (["u: float64[:, :]"], "name the size of each axis"),
        (["u: float64[len(x)]"], "not whole-number arithmetic"),
        (["n: uint8 = 300"], "not a value of uint8"),
        (["n = 1", "n = 2"], "declared twice"),
        (["u: float64[N]", "N = 0.5"], "must be a whole number"),
        (["u: float64[N - 5]", "N = 2"], "negative"),
        (["workspace: float64[N]"], "reserved"),
    ],
)
def test_a_bad_declaration_names_the_cause(lines, message):
    with pytest.raises(DeclarationError, match=message):
        parse_declarations(lines)


def test_a_size_may_be_typed_as_a_power_of_ten():
    value = parse_declarations(["u: float64[N]", "N = 1e3"])["N"].value
    assert (type(value), value) == (int, 1000)
