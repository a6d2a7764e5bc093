import re
import shutil
import sys

import pytest

from tests.folders import MANIFEST, SOURCE, write_kernel
from tests.support import ndport, results_of

# A C compiler that plants a fault: it wraps the generated `_try` in one that runs FAULT afterwards.
SABOTEUR = """
import os, pathlib, sys
FAULTS = {faults!r}
for path in pathlib.Path().glob("*_fp64.c"):
    if path.name in sys.argv:
        base, text = path.stem, path.read_text()
        path.write_text(text.replace(base + "_try", "honest") + f'''
            int32_t {{base}}_try(double *a, double *out, int64_t M, int64_t N, double alpha,
                                 uint8_t *workspace, int64_t size) {{{{
                int32_t status = honest(a, out, M, N, alpha, workspace, size);
                {{FAULTS[base.removesuffix("_fp64")]}}
                return status;
            }}}}''')
os.execvp("gcc", ["gcc", *sys.argv[1:]])
"""
FAULTS = {
    "none": ("", "ok", "^$"),
    "value": (
        "out[7] += 1e-6;",
        "mismatch",
        r"^out\[1, 2\] is \S+, and NumPy gives \S+ \(1 of 65 elements differ\)$",
    ),
    "input": ("a[0] *= 1 + 1e-15;", "mismatch", r"^a\[0, 0\] is"),
    "overrun": ("out[M * N] = 0;", "mismatch", "wrote past the end of out"),
    "underrun": ("a[-1] = 0;", "mismatch", "wrote before the start of a"),
    "scratch": ("if (workspace) workspace[size] = 0;", "mismatch", r"end of the workspace"),
    "status": ("status = 77;", "mismatch", "NumPy succeeds, but the code fails"),
    "crash": ("*(volatile int *)16 = 1;", "crashed", "signal 11"),
    "syntax": ("not C", "build-failed", "error"),
    "unlinked": ("extern void absent(void); absent();", "build-failed", "undefined symbol: absent"),
}


def saboteur(folder, faults):
    script = folder / "saboteur.py"
    script.write_text(SABOTEUR.format(faults=faults))
    return {"CC": f"{sys.executable} -S {script}", "NDPORT_CACHE_DIR": folder / "cache"}


def by_kernel(done):
    return {one["kernel"].rpartition("/")[2]: one for one in results_of(done)}


def test_each_planted_fault_is_a_result_and_the_sweep_goes_on(tmp_path):
    for name in FAULTS:
        write_kernel(tmp_path, name)
    env = saboteur(tmp_path, {name: fault[0] for name, fault in FAULTS.items()})
    done = ndport("verify", tmp_path, "-t", "c", "-j", 2, "--json", env=env)
    results = by_kernel(done)
    assert done.returncode == 1
    for name, (_, status, message) in FAULTS.items():
        assert results[name]["status"] == status, results[name]
        assert re.search(message, results[name]["message"]), results[name]


def test_a_hang_ends_at_the_time_limit(tmp_path):
    env = saboteur(tmp_path, {"scale": "for (volatile int on = 1; on;) {}"})
    done = ndport("verify", write_kernel(tmp_path), "-t", "c", "--timeout", 5, env=env)
    assert done.returncode == 1
    assert "the generated code ran past the time limit" in done.stdout
    assert done.stdout.endswith("1 kernel: 0 ok, 1 timeout\n")


def test_a_fault_that_only_the_second_seed_shows(tmp_path):
    manifest = MANIFEST.replace("init:\n", "init:\n  func_name: make\n  output_args: [alpha]\n")
    initializer = "def make(rng): return float(rng.random() > 0.6)"  # 1 at seed 0, 0 at seed 1
    path = write_kernel(tmp_path, manifest=manifest, initializer=initializer)
    env = saboteur(tmp_path, {"scale": "if (alpha == 0) out[0] = 1;"})
    (result,) = results_of(ndport("verify", path, "-t", "c", "--json", env=env))
    assert result["status"] == "mismatch"
    assert result["message"].endswith("(seed 1)")


def test_json_has_one_entry_for_each_combination(tmp_path):
    path = write_kernel(tmp_path)
    done = ndport("verify", path, "-p", "S,L", "--precision", "fp64,fp32", "--json")
    keys = ("kernel", "configuration", "precision", "preset", "target", "status", "message")
    assert done.returncode == 0
    assert [tuple(one[key] for key in keys) for one in results_of(done)] == [
        (str(path.with_suffix("")), None, precision, preset, target, "ok", "")
        for precision in ("fp64", "fp32")
        for preset in ("S", "L")
        for target in ("c", "cpp", "fortran")
    ]


def test_what_the_reference_does_is_reported(tmp_path):
    initialized = MANIFEST.replace("init:\n", "init:\n  func_name: make\n  output_args: [alpha]\n")
    write_kernel(tmp_path, "zeros", "def f(a, out, alpha):\n    out[:] = 0.0\n")
    write_kernel(tmp_path, "idle", "def f(a, out, alpha):\n    out[:] += 0.0\n")
    write_kernel(
        tmp_path, "raises", SOURCE + "    if a[0, 0] < 1e9:\n        raise ValueError('x')"
    )
    write_kernel(tmp_path, "noisy", SOURCE, initialized, "def make():\n    print('{'); return 2.0")
    write_kernel(tmp_path, "exits", SOURCE, initialized, "import os\ndef make(): os._exit(3)")
    returning = MANIFEST.replace("    out: (N, M)\n", "").replace("output_args: [out]\n", "")
    write_kernel(
        tmp_path, "returns", "def f(a, alpha):\n    return a.T * alpha, a.sum()", returning
    )
    results = by_kernel(ndport("verify", tmp_path, "-t", "c", "--json"))
    assert {name: (one["status"], *one["warnings"]) for name, one in results.items()} == {
        "zeros": ("inconclusive",),
        "idle": ("inconclusive",),
        "raises": ("reference-failed",),
        "noisy": ("ok",),
        "exits": ("reference-failed",),
        "returns": ("ok",),
    }
    assert "proves nothing: NumPy's is all zero" in results["zeros"]["message"]
    assert "proves nothing: NumPy's is unchanged" in results["idle"]["message"]
    assert results["raises"]["message"].startswith(
        "NumPy raises ValueError at raises_numpy.py:4: x; the generated code fails too"
    )


def test_a_missing_compiler_is_skipped_unless_it_was_asked_for(tmp_path):
    for tool in ("gcc", "as", "ld"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    path, env = write_kernel(tmp_path), {"PATH": tmp_path, "CC": "", "CXX": "", "FC": ""}
    results = results_of(ndport("verify", path, "--json", env=env))
    assert [one["status"] for one in results] == ["ok", "skipped", "skipped"]
    asked = ndport("verify", path, "-t", "fortran", env=env)
    assert asked.returncode == 2 and "no Fortran compiler was found" in asked.stderr
    named = ndport("verify", path, env={"FC": "no-such-fortran"})
    assert named.returncode == 2 and "FC names `no-such-fortran`" in named.stderr
    doctor = ndport("doctor", env=env)
    assert doctor.returncode == 2 and re.search(r"missing +Fortran .*install", doctor.stdout)


def test_clang_and_extra_flags_come_from_the_environment():
    env = {"CC": "clang", "CXX": "clang++", "CFLAGS": "-Wall -Werror", "FFLAGS": "-fno-such-flag"}
    results = results_of(ndport("verify", "gemm", "--openmp", "--blas", "--json", env=env))
    assert [one["status"] for one in results] == ["ok", "ok", "build-failed"]


@pytest.mark.parametrize("name", ["C", "C++", "Fortran", "Fortran OpenMP", "BLAS"])
def test_doctor_finds_the_tools(name, doctor):
    assert doctor[name]["status"] == "ok", doctor[name]


@pytest.fixture(scope="module")
def doctor():
    return {one["name"]: one for one in results_of(ndport("doctor", "--json"))}


def test_code_that_succeeds_where_numpy_raises_on_the_second_set_is_a_mismatch(tmp_path):
    source = SOURCE + "    if len(a) > 13:\n        raise ValueError('long')"
    manifest = MANIFEST.replace("N: 1000", "N: 10")
    for name in ("raises", "silent"):
        write_kernel(tmp_path, name, source, manifest)
    env = saboteur(tmp_path, {"raises": "", "silent": "status = 0;"})
    raises, silent = results_of(ndport("verify", tmp_path, "-t", "c", "--json", env=env))
    assert (raises["status"], silent["status"]) == ("ok", "mismatch")
    assert "long; the generated code reports no error (M=7, N=17" in silent["message"]


def test_a_kernel_with_only_its_fast_version_is_not_blamed_for_a_guard(tmp_path, monkeypatch):
    from ndport import translate
    from ndport.runtime.base.processes import isolated
    from ndport.runtime.native.builds import Request
    from ndport.runtime.tasks.verify import Plan, verify_manifest
    from ndport.runtime.tasks.verify_files import Siblings, verify_files
    from ndport.translator.frontend import kernel
    from ndport.translator.options import Options

    monkeypatch.setattr(kernel, "_general_version", lambda *_: None)
    manifest = MANIFEST.replace("N: 1000", "N: 10")
    path = write_kernel(tmp_path, source=SOURCE + "    out[13 - len(a):] *= 2\n", manifest=manifest)
    assert "guarded" in str(translate(path, path.parent / "cpp_backend", targets="c"))
    plan = Plan(Request(Options(("c",))), {})
    results, _ = isolated(
        lambda: verify_manifest(path, plan) + verify_files(path, plan, Siblings(True))
    )
    assert [(one.status, one.message) for one in results] == [("ok", "")] * 2
