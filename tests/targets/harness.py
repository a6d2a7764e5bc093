"""Programs written directly in the IR, and a way to build and call them."""

import ctypes
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ndport.translator.diagnostics import Place
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import FLOAT, INT, Buffer, Load, Var
from ndport.translator.ir.statements import Call, For, Procedure, Program, Schedule
from ndport.translator.ir.traverse import substitute
from ndport.translator.options import Options
from ndport.translator.signature import Argument, Signature
from ndport.translator.targets.common.legalise import legalise
from ndport.translator.targets.native import render as native

PLACE = Place(Path("/somewhere/probe_numpy.py"), 1)
COMMON = "-fopenmp -fPIC -shared -Wall -Werror"
FAST = "-O3 -march=native -fno-math-errno -fno-trapping-math"
UNDEFINED = "-fsanitize=undefined"
GFORTRAN = "gfortran -std=f2018 -Wno-unused-dummy-argument"
# name -> (target, extension, command)
TOOLCHAINS = {
    "gcc": ("c", "c", f"gcc -std=c11 -Wextra {FAST}"),
    "g++": ("cpp", "cpp", f"g++ -std=c++17 -Wextra {FAST}"),
    "gfortran": ("fortran", "f90", f"{GFORTRAN} {FAST}"),
    "gcc-checked": ("c", "c", f"gcc -std=c11 -Wextra {UNDEFINED} -fsanitize=float-cast-overflow"),
    "gfortran-checked": ("fortran", "f90", f"{GFORTRAN} -fcheck=all {UNDEFINED}"),
    "clang": ("c", "c", "clang -std=c11 -Wextra -O1"),
    "clang++": ("cpp", "cpp", "clang++ -std=c++17 -Wextra"),
}
LANGUAGES = ("gcc", "g++", "gfortran")


def array(name, *shape, dtype=FLOAT, **fields):
    return Buffer(name, np.dtype(dtype), tuple(map(sizes.size, shape)), **fields)


def at(buffer, *indices):
    return Load(buffer, tuple(map(sizes.size, indices)))


def loop(stop, body, start=0, step=1, name="", **schedule):
    """`body` maps the loop's variable to its statements."""
    var = Var(name, INT)
    bounds = map(sizes.size, (start, stop, step))
    return For(var, *bounds, tuple(body(var)), step < 0, Schedule(**schedule))


def program(buffers, scalars, body, helpers=(), workspace=(), name="probe", doc=""):
    """A kernel behind an entry. It takes the workspace's buffers after its own."""
    kernel = Procedure(name, (*buffers, *workspace), tuple(scalars), tuple(body), doc=doc)
    outer = {var: Var(var.name, var.dtype) for var in scalars}
    copies = tuple(
        Buffer(b.name, b.dtype, tuple(substitute(extent, outer) for extent in b.shape))
        for b in kernel.buffers
    )
    passed = tuple(outer.values())
    entry = Procedure(
        "entry", copies[: len(buffers)], passed, (Call(name, copies, passed),), doc=doc
    )
    arguments = [Argument(b.name, b.dtype, tuple(map(_extent, b.shape))) for b in buffers]
    arguments += [Argument(var.name, var.dtype) for var in scalars]
    signature = Signature(name, PLACE.path, name, (), tuple(arguments))
    return Program(signature, PLACE, entry, (kernel, *helpers), copies[len(buffers) :])


def _extent(extent):
    return extent.name if isinstance(extent, Var) else sizes.literal(extent)


def source(ir, target, **options):
    extension = {"c": "c", "cpp": "cpp", "fortran": "f90"}[target]
    return render(ir, Options(targets=(target,), **options))[f"{ir.signature.base}.{extension}"]


def run(command, folder):
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:3000]


@dataclass
class Built:
    ir: Program
    path: Path

    def _function(self, suffix, result):
        function = ctypes.CDLL(str(self.path))[self.ir.signature.base + suffix]
        function.restype = result
        return function

    def _scalars(self, values):
        kinds = [np.ctypeslib.as_ctypes_type(var.dtype) for var in self.ir.entry.scalars]
        return [kind(value) for kind, value in zip(kinds, values, strict=True)]

    def workspace_size(self, *scalars):
        return self._function("_workspace_size", ctypes.c_int64)(*self._scalars(scalars))

    def __call__(self, *args, workspace=None):
        """The status of `_try` on arrays, then scalars."""
        count = len(self.ir.entry.buffers)
        return self._function("_try", ctypes.c_int32)(
            *(ctypes.c_void_p(value.ctypes.data) for value in args[:count]),
            *self._scalars(args[count:]),
            ctypes.c_void_p(None if workspace is None else workspace.ctypes.data),
            ctypes.c_int64(0 if workspace is None else workspace.nbytes),
        )


def render(ir, options):
    return native.render(legalise(ir), options)


def build(ir, toolchain, folder, libraries="", common=COMMON, widest=100, **options):
    target, extension, compiler = TOOLCHAINS[toolchain]
    for name, text in render(ir, Options(targets=(target,), **options)).items():
        (folder / name).write_text(text, "utf-8")
        if not name.endswith(".json"):
            assert not [line for line in text.splitlines() if len(line) > widest]
    if toolchain.startswith("clang"):  # its OpenMP library is a package of its own
        common = common.replace("-fopenmp", "-fopenmp-simd")
    run(f"{compiler} {common} {ir.signature.base}.{extension} -o probe.so -lm {libraries}", folder)
    return Built(ir, folder / "probe.so")
