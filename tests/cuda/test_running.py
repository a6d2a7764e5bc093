"""Generated CUDA beside NumPy: on the emulator everywhere, and on a card where there is one."""

import os
import subprocess
import sys

import pytest

from tests.cuda import kernels
from tests.support import ROOT, ndport, results_of

CASES = ROOT / "tests/cases"


def assert_verified(paths, *flags, env):
    done = ndport("verify", *paths, "-t", "cuda", "--fill-range=-1,1", "--json", *flags, env=env)
    results = results_of(done)
    assert [f"{r['kernel']}: {r['message']}" for r in results if r["status"] != "ok"] == []
    assert len({result["kernel"] for result in results}) >= len(paths)


def run_script(name, env, *arguments):
    environment = {**os.environ, **{key: str(value) for key, value in env.items()}}
    command = [sys.executable, "-m", f"tests.cuda.{name}", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_each_form_of_kernel(machine, tmp_path):
    paths = kernels.write_all(tmp_path, kernels.PLAIN)
    assert_verified(paths, "--residency=device", "--seeds=0", "-j1", env=machine)


def test_copies_from_the_host_in_single_precision(machine):
    assert_verified(["wave_3d"], "--precision=fp32", "--seeds=0", "-j1", env=machine)


def test_settings_and_failures(machine, tmp_path):
    run_script("settings", machine, tmp_path)


def test_calls_from_python(machine):
    run_script("calls", machine)


def test_bench_says_whether_copies_are_timed(machine):
    flags = "-t", "cuda", "-p", "S", "--repeats", "3", "--no-blas"
    done = ndport("bench", "crossfade", *flags, "--residency=device", "--json", env=machine)
    ours, numpy = results_of(done)
    assert (ours["status"], ours["copies_timed"], numpy["copies_timed"]) == ("ok", False, None)
    assert ours["card"] and ours["seconds"] > 0
    printed = ndport("bench", "crossfade", *flags, env=machine).stdout
    assert "cuda: copies to and from the card are inside the timed region" in printed


def test_a_failed_allocation_comes_back_through_try(emulated):
    done = ndport(
        "verify", "crossfade", "-t", "cuda", "--json", env=emulated | {"EMULATOR_FULL": 1}
    )
    (result,) = results_of(done)
    assert result["status"] == "mismatch" and "out of memory" in result["message"]


@pytest.mark.gpu
def test_libraries(tmp_path):
    paths = kernels.write_all(tmp_path, kernels.WITH_LIBRARIES)
    assert_verified(paths, "--blas", "-p", "S,M", "--precision=fp64,fp32", env={})


@pytest.mark.gpu
def test_cases():
    assert_verified([CASES / name for name in ("canonical", "vectorised", "semantics")], env={})


@pytest.mark.gpu
def test_cupy_is_a_peer_and_its_arrays_are_arguments():
    pytest.importorskip("cupy")
    done = ndport("bench", "softmax", "-t", "cuda", "-p", "S", "--vs", "cupy", "--json")
    assert [(r["status"], r["copies_timed"]) for r in results_of(done)] == [("ok", True)] * 2
    run_script("calls", {}, "cupy")
