"""The kernels whose generated sources are kept in `expected/`. Run this module to refresh them."""

import shutil
from dataclasses import replace
from pathlib import Path

from ndport.translator.manifest.reader import load_manifest
from ndport.translator.options import Options
from ndport.translator.translation import translate

ROOT = Path(__file__).parents[2]
EXPECTED = Path(__file__).with_name("expected")
SERIAL, THREADS = Options(), Options(openmp=True)
LIBRARIES, READABLE = Options(openmp=True, blas=True), Options(style="readable")

KERNELS = {
    "attention": LIBRARIES,  # batched products around a softmax
    "binomial_american_put": Options(optimise=False),  # what -O0 prints
    "column_diffusion": SERIAL,  # recurrences along one axis
    "complex_abs_conj": SERIAL,  # complex numbers
    "crc32_adler_blocks": SERIAL,  # narrow and unsigned integers
    "csr_matvec": THREADS,  # gathers, and their index checks
    "dtw_banded": SERIAL,  # branches, helpers and early exits
    "gemm": SERIAL,  # the packed product
    "haversine": THREADS,  # fused calls of the maths library
    "jacobi_2d": THREADS,  # a stencil in a time loop
    "layer_norm": THREADS,  # reductions along rows
    "pic_two_stream": THREADS,  # scatters, and a workspace
    "kalman_joseph": READABLE,  # products, and routines of our own
    "multigrid_vcycle": READABLE,  # helpers, recursion and strided sections
    "react": READABLE,  # named constants, and a function of arrays
}


def sources(kernel):
    """File name -> text, for C, Fortran and CUDA, which has one style."""
    folders = ROOT / "benchmarks", ROOT / "tests/cases"
    (manifest,) = (path for folder in folders for path in folder.rglob(f"{kernel}.yaml"))
    third = "cpp" if KERNELS[kernel].is_readable else "cuda"
    options = replace(KERNELS[kernel], targets=("c", "fortran", third))
    files = translate(load_manifest(manifest).signature(), options).files
    return {
        name: text for name, text in files.items() if name.endswith((".c", ".cpp", ".f90", ".cu"))
    }


def refresh():
    files = {name: text for kernel in KERNELS for name, text in sources(kernel).items()}
    shutil.rmtree(EXPECTED, ignore_errors=True)
    EXPECTED.mkdir()
    for name, text in files.items():
        (EXPECTED / name).write_text(text, "utf-8")


if __name__ == "__main__":
    refresh()
