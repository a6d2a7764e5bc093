"""`ndport explain`, and `translate --line-directives`."""

import re
import subprocess

import pytest

from ndport.runtime.native.builds import Request, translate_builds
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.loader import Interface, NativeKernel
from ndport.runtime.native.toolchains import find_toolchain
from ndport.runtime.tasks.explain import explain_manifest
from ndport.translator.inspection.nests import all_steps
from ndport.translator.options import Options
from tests.folders import write_kernel
from tests.support import ndport, results_of

SOURCE = """\
import numpy as np

def mixed(a, b, out, trail):
    shifted = a - 1.0
    scaled = np.exp(shifted) * 2.0
    out[:] = scaled @ b
    for i in range(1, a.shape[0]):
        trail[i] = trail[i - 1] * 0.5 + np.sum(a[i, :i])
    raise_if = trail[0] > 1e300
    if raise_if:
        raise ValueError("too large")
"""
MANIFEST = """\
parameters:
  S: {N: 6, K: 7}
  M: {N: 6000, K: 7000}
init:
  arrays: {a: "(N, K)", b: "(K, N)", out: "(N, N)", trail: "(N,)"}
output_args: [out, trail]
"""


@pytest.fixture
def mixed(tmp_path):
    return write_kernel(tmp_path, "mixed", SOURCE, MANIFEST)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"openmp": True},
        {"openmp": True, "blas": True},
        {"openmp": True, "settings": (("L6.product", "loops"), ("L6.schedule", "dynamic"))},
    ],
    ids=str,
)
def test_explain_agrees_with_the_generated_source(mixed, options):
    request = Request(Options(("c", "fortran"), **options))
    files = next(translate_builds(mixed, request)).translation.files
    explanations = next(explain_manifest(mixed, request, 4, False))
    for explained, extension in zip(explanations, ("c", "f90"), strict=True):
        text = re.sub(r" *[\\&]\n *(!\$omp&?|&)?", " ", files[f"mixed_fp64.{extension}"])
        steps = all_steps([step for nest in explained.nests for step in nest.steps])
        threaded = [step.threading for step in steps if step.threading]
        counted = {
            r"omp parallel": len(threaded),
            r"schedule\((dynamic|guided)": sum(one.schedule != "static" for one in threaded),
            r"omp (parallel \w+ )?simd": sum(step.vectorised for step in steps),
            r"^ +(call )?dgemm\(": sum(step.name == "dgemm" for step in steps),
        }
        assert {pattern: len(re.findall(pattern, text, re.M)) for pattern in counted} == counted
        assert bool(threaded) == ("openmp" in options)


def test_the_workspace_is_what_the_library_asks_for(mixed):
    request = Request(Options(("c",), blas=True))
    translation = next(translate_builds(mixed, request)).translation
    interface = Interface(translation.signature, translation.files)
    source = translation.files["mixed_fp64.c"]
    library = build_library("mixed_fp64.c", source, find_toolchain("c"), interface.link)
    asked = NativeKernel(interface, library).workspace_size({"N": 6000, "K": 7000})
    assert next(explain_manifest(mixed, request, 1, False))[0].workspace_bytes == asked > 0


def test_json_tells_fusion_library_calls_dependences_and_estimates(mixed):
    done = ndport(
        "explain", mixed, "-t", "c", "-p", "M,S", "--openmp", "--blas", "--threads", 4, "--json"
    )
    large, small = ({nest["name"]: nest for nest in one["nests"]} for one in results_of(done))
    n, k = 6000, 7000
    assert [place["line"] for place in large["L5"]["fused"]] == [4]
    assert (large["L5"]["flops"], large["L5"]["bytes"]) == (3 * n * k, 2 * 8 * n * k)
    assert [nests["L5"]["steps"][0]["threading"]["threads"] for nests in (large, small)] == [4, 1]
    assert large["L6"]["steps"][0]["dimensions"] == {"m": n, "n": n, "k": k}
    assert large["L6"]["flops"] == 2 * n * n * k
    assert "`trail`" in large["L7"]["steps"][0]["obstacle"]
    assert large["L8"]["within"] == "L7"
    assert large["L8"]["flops"] == pytest.approx(n * n / 2, rel=0.01)


def test_the_terminal_shows_the_source_and_runs_none_of_it(mixed):
    source = mixed.with_name("mixed_numpy.py")
    source.write_text(SOURCE.replace("\n\n", "\nopen('ran', 'w')  # \x1b[2J\n", 1))
    done = ndport("explain", mixed, "--ir", "--blas", cwd=mixed.parent, env={"PATH": ""})
    assert done.returncode == 0 and not mixed.with_name("ran").exists()
    assert "N=6000 K=7000  c,cpp,fortran" in done.stdout
    assert re.search(r"shifted = a - 1.0\n +\| fused into L5\n", done.stdout)
    assert "library call dgemm m=6000 n=6000 k=7000" in done.stdout
    passes = re.findall("^# after (.*)", done.stdout, re.M)
    assert passes[0] == "the frontend" and {"expand_computes", "place_memory"} <= {*passes}


def test_a_refused_kernel_is_reported(tmp_path):
    done = ndport(
        "explain", write_kernel(tmp_path, source="def scale(a, out, alpha):\n  out[:] = b")
    )
    assert done.returncode == 1 and "scale_numpy.py:2:12: error" in done.stderr


def test_line_directives_put_the_python_lines_into_debug_information(mixed, tmp_path):
    done = ndport("translate", mixed, "--openmp", "--line-directives", "-o", tmp_path)
    assert done.returncode == 0
    plain = next(translate_builds(mixed, Request(Options(openmp=True)))).translation.files
    assert (tmp_path / "mixed_fp64.f90").read_text().split("\n")[1:] == plain[
        "mixed_fp64.f90"
    ].split("\n")[1:]
    for compiler, name in (("gcc", "mixed_fp64.c"), ("g++", "mixed_fp64.cpp")):
        lines = (tmp_path / name).read_text().split("\n")
        assert [one for one in lines[1:] if not one.startswith("#line")] == plain[name].split("\n")[
            1:
        ]
        own = [(at, one) for at, one in enumerate(lines, 2) if one.endswith(f'"{name}"')]
        assert own and all(one == f'#line {at} "{name}"' for at, one in own)
        flags = "-g", "-fopenmp", "-Wall", "-Wextra", "-pedantic", "-Werror", "-S", "-o", "-"
        assembly = subprocess.check_output([compiler, *flags, name], cwd=tmp_path, text=True)
        (file,) = re.findall(r'\.file (\d+) "mixed_numpy.py"', assembly)
        assert {5, 6, 7, 8} <= {*map(int, re.findall(rf"\.loc {file} (\d+)", assembly))}
