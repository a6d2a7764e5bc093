"""`explain`, `profile` and `tune` for CUDA."""

import random
import re
import subprocess
from dataclasses import astuple
from importlib import resources
from pathlib import Path

import pytest

from ndport.runtime.measure import occupancy
from ndport.runtime.native.builds import Request, translate_builds
from ndport.runtime.tasks.explain import explain_manifest
from ndport.translator.inspection.launches import block_each, thread_each
from ndport.translator.inspection.nests import all_steps
from ndport.translator.ir.device import Limits
from ndport.translator.options import Options
from tests.folders import write_kernel
from tests.support import ndport, results_of

PROGRAM = """
#include <cstdint>
#include <cstdio>
struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
%s
void show(Shape s) {
    printf("%%u %%u %%u %%u %%u %%u %%zu\\n", s.grid.x, s.grid.y, s.grid.z,
           s.block.x, s.block.y, s.block.z, s.shared);
}
int main() { %s }
"""
FAKE_NVCC = """#!/bin/sh
echo "ptxas info    : Compiling entry function '_ZN12_GLOBAL__N_112scale_line_2EPKd' for 'sm_90'"
echo "ptxas info    : Used 72 registers, used 1 barriers, 256 bytes smem"
"""


def test_shapes_are_those_that_the_generated_code_computes(tmp_path):
    support = resources.files("ndport.templates").joinpath("cuda/support.cu.j2").read_text()
    routines = support[support.index("struct Limits") : support.index("{# launch #}")]
    pick, calls, ours = random.Random(0).choice, [], []
    counts = (0, 1, 3, 31, 100, 1500, 70_000, 5_000_000)
    for _ in range(150):
        block = pick((32, 256, 1024))
        limits = Limits(block, min(pick((32, 128)), block), pick((1, 8)), pick((0, 1024)), 16384)
        spelled = "{{{}, {}, {}, {}, {}}}".format(*astuple(limits))
        x, y, z, workers = pick(counts), pick(counts[1:]), pick(counts[1:]), pick((64, 5000, 2**30))
        memory = pick((0, 800, 20_000))
        calls.append(f"show(thread_each({spelled}, {{{x}, {y}, {z}}}, {workers}));")
        calls.append(f"show(block_each({spelled}, {x}, {y}, {workers}, {memory}));")
        ours += thread_each(limits, [x, y, z], workers), block_each(limits, x, y, workers, memory)
    text = PROGRAM % (re.sub(r"\{#.*?#\}|\{\{ needs.*?\}\}", "", routines), "\n".join(calls))
    subprocess.run(["g++", "-x", "c++", "-"], input=text, text=True, cwd=tmp_path, check=True)
    theirs = subprocess.check_output([tmp_path / "a.out"], text=True).splitlines()
    assert [" ".join(map(str, (*grid, *block, shared))) for grid, block, shared in ours] == theirs


def test_launches_agree_with_the_source_and_carry_what_nvcc_tells(tmp_path, monkeypatch):
    (nvcc := tmp_path / "nvcc").write_text(FAKE_NVCC)
    nvcc.chmod(0o755)
    monkeypatch.setenv("NVCC", str(nvcc))
    manifest = write_kernel(tmp_path)
    request = Request(Options(("cuda",), presets=("L",), settings=(("L2.block", 128),)))
    source = next(translate_builds(manifest, request)).translation.files["scale_fp64.cu"]
    ((nest,),) = (one.nests for one in next(explain_manifest(manifest, request, 1, False)))
    (step,) = (one for one in all_steps(nest.steps) if one.launch)
    assert re.findall(r"^ +launch[^;]*?(scale_\w+)", source, re.MULTILINE) == [step.name]
    assert (nest.name, nest.flops, step.launch.block[0] * step.launch.block[1]) == (
        "L2",
        14000,
        128,
    )
    strided = re.findall(r"\+= .*threads_[xyz]\(\)+ \{", source)
    assert sum(one.shares_threads for one in all_steps(step.steps)) == len(strided) > 0
    assert (step.launch.registers, step.launch.occupancy) == (72, 28 / 64)


@pytest.mark.parametrize(
    ("registers", "threads", "shared", "expected"),
    [(32, 256, 0, 1), (64, 256, 0, 0.5), (32, 32, 0, 0.5), (32, 128, 40960, 20 / 64)],
)
def test_occupancy_is_bound_by_registers_blocks_or_shared_memory(
    registers, threads, shared, expected
):
    assert occupancy.occupancy(occupancy.Usage("sm_90", registers, 0), threads, shared) == expected


def test_profile_and_tune_on_an_emulated_card(tmp_path):
    emulator, manifest = Path(__file__).with_name("emulator"), write_kernel(tmp_path)
    driver = "gcc", "-shared", "-fPIC", "-w", emulator / "driver.c", "-o", "libcuda.so.1"
    subprocess.run(driver, cwd=tmp_path, check=True)
    env = {"NVCC": emulator / "nvcc", "LD_LIBRARY_PATH": tmp_path}
    flags = manifest, "-t", "cuda", "--residency", "device", "--json"
    (profile,) = results_of(ndport("profile", *flags, "--repeats", 1, env=env))
    assert [nest["name"] for nest in profile["nests"]] == ["kernel", "L2"]
    (tuning,) = results_of(ndport("tune", *flags, "--budget", 1e-6, env=env))
    assert [(len(one["settings"]), one["dropped"]) for one in tuning["trials"]] == [
        (0, None),
        (1, None),
    ]
    assert "machine: Emulated card" in manifest.with_name("_scale.tuning.yaml").read_text()
