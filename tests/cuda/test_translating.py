"""What needs no card: the text, the binding, nvcc, and what the commands say without a GPU."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.cuda import kernels
from tests.support import generated, ndport, results_of

NO_CARD = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture(scope="module")
def translated(tmp_path_factory):
    """For each kernel, its source and the lines that draw the warning `serial`."""
    folder = tmp_path_factory.mktemp("cuda")
    paths = kernels.write_all(folder, kernels.PLAIN | kernels.WITH_LIBRARIES)
    flags = "-t", "cuda", "--blas", "-j1", "--json", "-o", folder / "out"
    found = {}
    for path, result in zip(paths, results_of(ndport("translate", *paths, *flags)), strict=True):
        lines = path.with_name(f"{path.stem}_numpy.py").read_text().splitlines()
        warned = [
            lines[d["line"] - 1].strip() for d in result["diagnostics"] if d["code"] == "serial"
        ]
        found[path.stem] = (folder / f"out/{path.stem}_fp64.cu").read_text(), warned
    return found


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("scans", ["cub::DeviceScan", "block_running_totals<double>("]),
        ("collisions", ["atomic_add_f64(&", "atomic_add_i64(&", "last_writer"]),
        ("reductions", ["cub::WarpReduce", "own_row("]),
        ("records", ["fmax_f64_op", "fmin_f64_op", "running_last"]),
        ("temporaries", ["grid_thread()"]),
        ("sorts", ["cub::DeviceRadixSort", "sort_short_rows"]),
        ("shorts", ["load_pack(", "store_pack("]),
        ("steps", ["grid_barrier();", "grid_reduce<double>(", "grid_running_totals<double>("]),
        ("crowds", ["open_tally(v2", "last_writer"]),
        ("stencils", ["own_row(mu_rows", "own_row(f_rows", "<int32_t>", "<int64_t>"]),
        ("factors", ["DnDgesvdj(", "DnDgesvd(", "DnDgeqrf("]),
        ("spectra", ["cufftExecZ2Z(", "cufftExecD2Z(", "cufftExecZ2D("]),
        ("spectrum", ["DnDsyevd(", "DnZheevd("]),
        ("products", ["cublasDgemm(", "cublasZgemm(", "cublasDgemv(", "StridedBatched"]),
    ],
)
def test_nothing_of_these_is_serial(translated, kernel, expected):
    source, warned = translated[kernel]
    assert [text for text in expected if text not in source] == []
    assert warned == []


def test_solves_use_cusolver_unless_it_lacks_a_routine(translated):
    assert all(name in translated["solves"][0] for name in ("DnDgetrf", "DnDpotrf", "Dtrsm"))
    assert all(name in translated["modes"][0] for name in ("DnDsytrd", "DnDormqr", "Dgemm"))
    assert "cusolver" not in translated["unsymmetric"][0]


def test_a_warning_names_each_serial_line(translated):
    assert translated["sweeps"][1] == ["for i in range(m):"]
    assert translated["serial"][1][0] == "for i in range(x.shape[0]):"
    assert "status = depth_on_host(host_x" in translated["serial"][0]


def test_what_needs_its_order_and_is_long_runs_on_the_host(translated):
    assert "HostArray<double> host_x1(N);" in translated["serial"][0]
    assert [line for line in translated["draws"][1] if line.startswith("a1")] == []
    assert "x1[:] = rng.poisson(np.abs(a1[0] / 2**30))" in translated["draws"][1]


def test_a_table_is_swept_by_diagonals_and_small_solves_have_a_thread_each(translated):
    source, warned = translated["tables"]
    assert "diagonal" in source and [line for line in warned if "solve" in line] == []


def test_a_time_loop_is_one_launch_for_many_steps(translated):
    host = translated["steps"][0].partition("static int32_t steps(")[2].partition("\n}\n")[0]
    in_loops = re.findall(r"^ {8,}launch[^;]*?(steps_\w+)", host, re.MULTILINE)
    assert in_loops == ["steps_from_line_6", "steps_from_line_14"]


def test_a_loop_over_selections_scans_each_mask_once_and_allocates_nothing(translated):
    source = translated["selections"][0]
    host = source.partition(" selections(")[2].partition("\n}\n")[0]
    assert host and "DeviceArray" not in host
    assert source.partition(" selections(")[0].count("running_totals<int64_t>(") == 2


@pytest.mark.parametrize(("second", "barriers"), [("1::4", 0), ("2::4", 1), ("1::3", 1)])
def test_phases_wait_only_for_elements_that_they_may_share(second, barriers):
    source = f"""
        def kernel(a, out):
            out[::2] = a[::2]
            out[{second}] += 1.0
            a[:3] = 0.0
            a[5::7] += 2.0
            a[::9] *= 2.0
        """
    text = generated(source, "cuda", a=np.ones(9999), out=np.ones(9999))
    calls = re.search(r"^ +kernel_line_\d+[<(].*?^ +kernel_line_", text, re.M | re.S)[0]
    assert calls.count("grid_barrier();") == barriers


def test_tallies_of_two_types_share_their_memory():
    source = """
        def kernel(at, x, counts, sums):
            for i in range(len(at)):
                counts[at[i]] += 1
                sums[at[i]] += x[i]
        """
    inputs = {"at": np.zeros(2**15, int), "x": np.ones(2**15)}
    text = generated(source, "cuda", **inputs, counts=np.zeros(9, int), sums=np.zeros(9))
    assert "close_tally_i64(counts" in text and "close_tally_f64(sums" in text
    assert "__shared__" not in text.partition("struct Tally {")[2].partition("};")[0]


def test_a_fill_and_the_inside_of_its_array_are_one_kernel():
    source = """
        def kernel(a, out):
            out[:] = 0.0
            out[1:-1] = a[2:] - a[:-2]
        """
    text = generated(source, "cuda", a=np.ones(999), out=np.ones(999))
    assert text.count("__launch_bounds__") == 1 and "grid_barrier" not in text


def test_the_bound_of_narrow_indices_covers_the_largest_offset():
    source = """
        def kernel(a, out):
            out[:, 1:] = a[::3, :-1]
        """
    text = generated(source, "cuda", a=np.ones((900, 300), "f4"), out=np.ones((300, 300), "f4"))
    factors = re.findall(r"launch_either\(\s*(\d+) \* index_bound<\d+>\(\w+, \w+\)", text)
    assert factors and min(map(int, factors)) >= 3


def test_a_gather_and_the_test_of_its_indices_are_one_kernel():
    source = """
        def kernel(x, at, out):
            out[0] = np.sum(x[at] * x[at + 1])
        """
    arrays = {"x": np.ones(9), "at": np.zeros(2**23, np.int32), "out": np.zeros(1)}
    assert generated(source, "cuda", **arrays).count("__launch_bounds__") == 1


def test_one_binding_serves_c_and_cuda(tmp_path):
    flags = "-t", "c,cuda", "--residency=device", "-o", tmp_path
    assert ndport("translate", "softmax", *flags).returncode == 0
    binding = json.loads((tmp_path / "softmax_fp64_binding.json").read_text())
    assert binding["symbols"] == {"c": "softmax_fp64", "cuda": "softmax_fp64"}
    assert binding["residency"] == "device"
    assert binding["errors"]["2"] == binding["errors"]["1002"]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_nvcc_builds_it_and_verify_skips_without_a_card(tmp_path):
    source = """
        def spectra(a, x, a1, v1):
            threadIdx = np.exp(1j * a) * x
            INT_MAX = np.abs(threadIdx).max(axis=1, keepdims=True)
            a1[:] = np.tanh(threadIdx.real / INT_MAX) % 0.3
            np.add.at(v1, (x > 0).astype(np.int64), x)
    """
    strict = {"NVCCFLAGS": "-Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror"}
    path = kernels.write(tmp_path, "spectra", source)
    done = ndport("verify", path, "-t", "cuda", "--json", env=NO_CARD | strict)
    (result,) = results_of(done)
    assert (result["status"], done.returncode) == ("skipped", 2), result["message"]
    assert "built but not run, as no GPU was found" in result["message"]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_ptxas_is_given_no_16_bit_negation(tmp_path):
    """It widens one without wrapping it, and a card then gives 32768 for -(-32768)."""
    source = """
        def kernel(a, out):
            out[0], out[1], out[2], out[3] = np.abs(a), -a, a * -1, a // -1
            out[4], out[5] = ~a + 1, np.where(a < 0, 0 - a, a)
            out[6] = (-a.astype(np.int32)).astype(np.int16)
            out[7] = (a.astype(np.uint16) * 65535).astype(np.int16)
            for i in range(a.shape[0]):
                total = np.int16(0)
                total -= a[i]
                out[8, i] = total
    """
    inputs = {"a": np.zeros(5, np.int16), "out": np.zeros((9, 5), np.int64)}
    (tmp_path / "kernel.cu").write_text(generated(source, "cuda", **inputs))
    subprocess.run(["nvcc", "-std=c++17", "-O3", "-ptx", "kernel.cu"], cwd=tmp_path, check=True)
    instructions = set(re.findall(r"\b(?:neg|abs)\.s\d+", (tmp_path / "kernel.ptx").read_text()))
    assert "neg.s32" in instructions and not instructions & {"neg.s16", "abs.s16"}


def test_a_missing_nvcc_is_named():
    done = ndport("verify", "softmax", "-t", "cuda", env={"NVCC": "no-such-nvcc"})
    assert done.returncode == 2 and "NVCC names `no-such-nvcc`" in done.stderr


def test_a_choice_between_loads_does_not_go_through_the_read_only_cache():
    source = """
        def kernel(a, b, low, high):
            low[:] = np.copysign(a, b)
            high[:] = np.where(b > low, b, low)
        """
    arrays = {name: np.ones(5) for name in ("a", "b", "low", "high")}
    text = generated(source, "cuda", **arrays)
    assert "double *__restrict__ low" in text and "const double *__restrict__" not in text


def test_an_array_of_a_converted_length_is_no_declaration_of_a_function():
    source = """
        def kernel(counts, out):
            out[0] = np.sort(np.ones(counts[0])).sum()
        """
    text = generated(source, "cuda", counts=np.array([5], np.int32), out=np.zeros(1))
    assert re.search(r"DeviceArray<double> \w+\{int64_t\(", text)
    assert not re.search(r"DeviceArray<\w+> \w+\(int64_t\(\w+\)\);", text)
