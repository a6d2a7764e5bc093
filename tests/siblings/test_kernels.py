"""Whole siblings, called as their users call them."""

import os
import runpy
import signal

import numpy as np
import pytest

from ndport.runtime.base.processes import Died, isolated
from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.options import Options
from ndport.translator.translation import translate
from tests.folders import write_kernel
from tests.siblings.kernels import NAMES, written
from tests.siblings.support import FRAMEWORKS, in_place
from tests.support import ndport, results_of

ONE_ARRAY = "parameters:\n  S: {N: 6}\ninit:\n  arrays: {a: '(N,)'}\noutput_args: [a]\n"


def sibling(manifest, target):
    signature = load_manifest(manifest).signature("fp64", None)
    translation = translate(signature, Options((target,), verify_ir=True))
    ((name, text),) = translation.files.items()
    (path := manifest.with_name(name)).write_text(text)
    return path, translation


def arguments(name, n=9):
    random = np.random.default_rng(1)
    if name == "integers":
        small = random.integers(-128, 128, n).astype(np.int8)
        return {"keys": np.arange(n)[::-1] % 7, "small": small, "out": np.arange(n), "shift": 6}
    scalar = {"scale": 0.5} if name == "views" else {"steps": 2}
    return {"a": random.normal(size=(n, 4)), "b": random.normal(size=n), **scalar}


def assert_like_numpy(manifest, name, load):
    """At two sizes, in a child."""

    def run():
        function, reference = load(), runpy.run_path(manifest.with_name(f"{name}_numpy.py"))[name]
        for n in (9, 5):
            ours, theirs = arguments(name, n), arguments(name, n)
            with np.errstate(all="ignore"):
                function(**ours), reference(**theirs)
            for key, value in theirs.items():
                np.testing.assert_allclose(ours[key], value, rtol=1e-12, err_msg=key)

    isolated(run)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("target", FRAMEWORKS)
def test_a_sibling_gives_numpys_answer(target, name, tmp_path):
    path, translation = sibling(manifest := written(tmp_path, name), target)
    assert not translation.warnings
    assert_like_numpy(manifest, name, lambda: in_place(path, translation.signature))


@pytest.mark.parametrize("target", FRAMEWORKS)
def test_an_index_out_of_range_is_not_clamped(target, tmp_path):
    path, translation = sibling(written(tmp_path, "integers"), target)
    values = arguments("integers") | {"keys": np.full(9, 12)}
    with pytest.raises(Died if target == "dace" else IndexError) as failure:
        isolated(lambda: in_place(path, translation.signature)(**values))
    assert target != "dace" or failure.value.code == -signal.SIGABRT

    def under_a_jit():
        import jax

        function = jax.jit(runpy.run_path(path)["integers"], static_argnames="shift")
        assert function(**arguments("integers"))[0].dtype == np.int64
        with pytest.raises(Exception, match="out of bounds"):
            jax.block_until_ready(function(**values))

    if target == "jax":
        isolated(under_a_jit)


@pytest.mark.parametrize("name", NAMES)
def test_the_pythran_sibling_is_plain_python_too(name, tmp_path):
    path, _ = sibling(manifest := written(tmp_path, name), "pythran")
    assert f"# pythran export {name}(" in path.read_text()
    if name != "integers":  # NumPy's conversions raise where those of C++ wrap
        assert_like_numpy(manifest, name, lambda: runpy.run_path(path)[name])


def test_whole_arrays_and_comments_stay(tmp_path):
    manifest = written(tmp_path, "views")
    texts = {each: sibling(manifest, each)[0].read_text() for each in ("jax", "cupy", "dace")}
    assert all("# the user's comment" in x and "Swaps, shifts" in x for x in texts.values())
    assert "a @ a.T" in texts["jax"] and "a @ a.T" in texts["cupy"] and "dc.map[" in texts["dace"]
    loops = sibling(written(tmp_path, "loops"), "jax")[0].read_text()
    assert "jax.jit" in loops and "lax.while_loop" in loops and " in range(" not in loops


def test_independent_loops_become_slices(tmp_path):
    source = "def k(a, b):\n    for i in range(1, a.size):\n        b[i] = a[i - 1] * 2\n"
    manifest = write_kernel(
        tmp_path,
        "k",
        source,
        ONE_ARRAY.replace("}\noutput_args: [a]", ", b: '(N,)'}\noutput_args: [b]"),
    )
    assert "b[1:] = a[:-1] * 2.0" in sibling(manifest, "cupy")[0].read_text()


def test_what_a_framework_cannot_do_is_said(tmp_path):
    source = "def k(a):\n    kept = []\n    while a[len(kept)] > 0:\n        kept.append(1.0)\n"
    write_kernel(tmp_path, "k", source + "    a[0] = sum(kept)\n", ONE_ARRAY)
    manifest = next(tmp_path.rglob("k.yaml"))
    assert "not jitted" in sibling(manifest, "jax")[1].warnings[0].text
    with pytest.raises(Refusal, match="DaCe sibling cannot have an array that grows"):
        sibling(manifest, "dace")


def test_regen_keeps_them_fresh(tmp_path):
    manifest, targets = written(tmp_path, "views"), ("-t", "pythran,cupy,jax,dace,pluto")
    folder = manifest.parent
    assert ndport("regen", manifest, *targets).returncode == 0
    names = [f"views_{each}.py" for each in ("pythran", "cupy", "jax", "dace")]
    names += [f"cpp_backend/views_fp32_pluto_{each}" for each in ("input.c", "binding.json")]
    assert all((folder / name).exists() for name in names)
    (folder / "views_jax.py").unlink()
    checked = ndport("regen", manifest, *targets, "--check")
    assert checked.returncode == 1 and "views_jax.py" in checked.stdout
    assert "views_cupy.py" not in checked.stdout


@pytest.mark.parametrize("target", [each for each in FRAMEWORKS if each != "cupy"] or ["cupy"])
def test_verify_runs_the_framework_or_says_what_is_missing(target, tmp_path, monkeypatch):
    write_kernel(tmp_path, "k", "def k(a):\n    a[1:] = a[:-1] * 2\n", ONE_ARRAY)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    both = "--precision", "fp64,fp32"
    result, single = results_of(ndport("verify", tmp_path, "-t", target, *both, "--json"))
    if target == "cupy":
        assert result["status"] == "skipped" and "CuPy" in result["message"]
        return
    assert (result["status"], single["status"]) == (
        "ok",
        "skipped" if target == "pythran" else "ok",
    )
    ndport("regen", tmp_path, "-t", target, "--precision", "fp64")
    (path := next(tmp_path.rglob(f"k_{target}.py"))).write_text(
        path.read_text().replace("2.0", "3.0")
    )
    (result,) = results_of(
        ndport("verify", tmp_path, "--siblings", "--precision", "fp64", "--json")
    )
    assert result["status"] == "mismatch"


@pytest.mark.parametrize("target", [each for each in FRAMEWORKS if each == "jax"])
def test_verify_shows_that_xla_flushes_subnormal_numbers(target, tmp_path):
    write_kernel(tmp_path, "k", "def k(a):\n    a *= 1e-200\n    a *= 1e-110\n", ONE_ARRAY)
    (result,) = results_of(ndport("verify", tmp_path, "-t", target, "--json"))
    assert result["status"] == "mismatch"


def test_plutos_input_has_affine_regions_and_goes_through_polycc(tmp_path, monkeypatch):
    manifest = written(tmp_path, "loops")
    (result,) = results_of(ndport("verify", manifest, "-t", "pluto", "--json"))
    assert result["status"] == "ok" and "polycc was not found" in result["warnings"][-1]
    # In Pluto's place, a script that keeps what it was given and spoils a constant.
    script = (
        f'#!/bin/sh\ncp "$4" {tmp_path}/given.c\nsed "s,/ 4.0,/ 5.0,;s,0.25,0.2," "$4" > "$6"\n'
    )
    (tmp_path / "polycc").write_text(script)
    (tmp_path / "polycc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    (result,) = results_of(ndport("verify", manifest, "-t", "pluto", "--json"))
    assert result["status"] == "mismatch"
    regions = (tmp_path / "given.c").read_text().split("#pragma scop")[1:]
    regions = [each.partition("#pragma endscop")[0] for each in regions]
    assert any("a[i][j]" in each for each in regions)
    assert not any(word in each for each in regions for word in ("%", "double ", "while"))
