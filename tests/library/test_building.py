"""One library of awkward kernels: built and tested in each language, and called as a user would."""

import os
import re
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.flags import STRICT_FLAGS
from tests.folders import write_kernel
from tests.support import ndport

MODULE = '''
import numpy as np

WEIGHTS = np.array([0.25, 0.5, 0.25])


def depth(n):
    if n < 0:
        raise ValueError("below the root")
    return 0 if n < 2 else 1 + depth(n // 2)


def scale(u, alpha=0.5, *, flip=False):
    """Multiplies "u" in place."""
    u *= -alpha if flip else alpha
    return u


def smooth(u, steps):
    if steps > 100:
        raise OverflowError("too many steps")
    if steps == 50:
        return None
    out = u[1:-1].copy()
    for k in range(3):
        out += WEIGHTS[k] * u[k : k + len(u) - 2]
    return out * depth(steps), u.sum()


def size(edges, n, z):
    """`edges` is one longer than `n`, and Fortran cannot tell `n` from the size `N`."""
    return (edges[1:] - edges[:-1]) * n * z, (n > 0).sum() + depth(len(n)), n % 2 == 0
'''
DECLARATIONS = (
    *("u: float64[NX, NY]", "steps: int", "flip: bool", "NX = 6", "NY = 5"),
    *("size.edges: float32[N + 1]", "size.n: uint8[N]", "z: complex128"),
)
# Its helper and its table have the names of the module's, and other meanings.
WALK = """
import numpy as np

WEIGHTS = np.array([3.0, 5.0, 7.0])


def depth(n):
    return 0 if n < 3 else 2 + depth(n // 3)


def kernel(links, rank):
    rank[:] = links @ rank * WEIGHTS[len(rank) % 3] + depth(len(rank))
    return rank.max()
"""
WALK_MANIFEST = """
func_name: kernel
parameters: {S: {pages: 7, edges: 12}}
init: {arrays: {rank: "(pages,)"}}
output_args: [rank]
sparse_layouts:
  links:
    logical_shape: [pages, pages]
    variants:
      csr:
        buffers:
          - {role: data, name: weight, shape: [edges], dtype: float64}
          - {role: indices, name: source, shape: [edges], dtype: int32}
          - {role: indptr, name: first, shape: [pages + 1], dtype: int32}
"""
SOURCES = {"c": "ops.c", "cpp": "ops.cpp", "fortran": "src/ops.f90"}
LANGUAGES = {"c": "C", "cpp": "CXX", "fortran": "Fortran"}


def run(*words, **settings):
    return subprocess.run([*map(str, words)], capture_output=True, text=True, **settings)


def succeed(*words, **settings):
    done = run(*words, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write_library(folder, target, *options):
    (folder / "kernels.py").write_text(MODULE)
    write_kernel(folder, "walk", WALK, WALK_MANIFEST)
    declared = [word for line in DECLARATIONS for word in ("--arg", line)]
    words = "kernels.py", "walk", "--name", "ops", "-o", "the lib", "-t", target
    done = ndport("library", *words, *declared, *options, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "the lib", done.stdout


def build(library, target):
    flags = f"-DCMAKE_{LANGUAGES[target]}_FLAGS={' '.join(STRICT_FLAGS[target])}"
    folder = library.with_name("build")
    succeed("cmake", "-S", library, "-B", folder, "-DCMAKE_BUILD_TYPE=Debug", flags)
    succeed("cmake", "--build", folder)
    return folder


@pytest.mark.parametrize(
    ("target", "style"), [("c", "readable"), ("cpp", "fast"), ("fortran", "fast")]
)
def test_a_library_builds_and_its_test_passes_and_can_fail(tmp_path, target, style):
    library, said = write_library(tmp_path, target, "--style", style)
    folder = build(library, target)
    assert "0 tests failed out of 4" in succeed("ctest", "--test-dir", folder)

    source = (library / SOURCES[target]).read_text()
    heads = re.findall(r"(?:^static .*|subroutine|function) (depth\w*|pad_to_64)\(", source, re.M)
    assert len(heads) == len(set(heads)) and sum("depth" in head for head in heads) == 2
    assert (library / "fpm.toml").exists() == (target == "fortran")
    if target == "fortran":
        assert "cannot have a procedure `size`, so it is `size_kernel`" in said
        call_from_fortran(folder)

    # The last element's right value comes 16 bytes before the end.
    for name, part in (("scale", np.float64), ("size", np.int64)):
        data = bytearray((path := library / f"test/data/{name}.bin").read_bytes())
        np.frombuffer(data, part, 1, len(data) - 16)[0] += 1
        path.write_bytes(data)
    done = run("ctest", "--test-dir", folder, "--output-on-failure")
    assert done.returncode and "2 tests failed out of 4" in done.stdout
    assert "scale: element 29 of u is" in done.stdout and "1 of 12 numbers" in done.stdout


MAIN = """
program main
  use ops
  implicit none
  real(8) :: u(2, 8), out(2, 2), wrong(2, 3), total
  integer :: i, stat

  u = reshape([(i, i = 1, 16)], shape(u))
  call scale(u(:, ::2), 2.0_8, flip=.true.)
  print '(*(i0, :, 1x))', nint(u(:, :3))
  total = smooth(u(:, :4), 4, out)
  print '(*(i0, :, 1x))', nint(total), nint(2*out)
  total = smooth(u(:, :4), 101_8, out, stat)
  print *, stat > 0
  total = smooth(u(:, :4), 4, wrong, stat)
  print '(i0)', stat
  total = smooth(u(:, :4), 4, wrong)
end program main
"""


def call_from_fortran(folder):
    (folder / "main.f90").write_text(MAIN)
    succeed("gfortran", "-Imodules", "main.f90", "libops.a", "-fopenmp", "-o", "main", cwd=folder)
    done = run(folder / "main")
    assert done.stdout.split("\n")[:4] == ["-2 -4 3 4 -10 -12", "-6 6 8 -50 -60", " T", "-1"]
    assert done.returncode and "smooth: res must have shape (2, 2), not (2, 3)" in done.stderr


CALLER = """
import importlib.util, inspect, types
import numpy as np
import kernels, ops

assert not importlib.util.find_spec("ndport") and not importlib.util.find_spec("scipy")
for name in ("scale", "smooth", "size"):
    ours, theirs = getattr(ops, name), getattr(kernels, name)
    assert inspect.signature(ours) == inspect.signature(theirs) and ours.__doc__ == theirs.__doc__


def same(name, *args, **keywords):
    got, want = (getattr(each, name)(*args, **keywords) for each in (ops, kernels))
    assert type(got) is type(want)
    for one, other in zip(got, want, strict=True):
        assert type(one) is type(other) and one.dtype == other.dtype
        assert one.shape == other.shape and np.allclose(one, other, rtol=1e-12, atol=0)


def raises(kind, text, function, *args):
    try:
        function(*args)
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(text)


u = np.arange(28.0).reshape(7, 4)
same("smooth", u, steps=9)
same("smooth", u.T, np.int8(5))
same("size", np.float32([1, 4, 9, 11]), np.uint8([200, 0, 3]), np.complex128(1 - 2j))
part = u[::2, 1:]
assert ops.scale(part, flip=True) is part and u[2].tolist() == [8, -4.5, -5, -5.5]

links = types.SimpleNamespace(format="csr", shape=(2, 2), data=np.array([2.0, 3.0]))
links.indices, links.indptr, rank = np.array([1, 0]), np.array([0, 1, 2]), np.array([1.0, 10.0])
assert ops.walk(links, rank) == 140 and rank.tolist() == [140, 21]

raises(OverflowError, "kernels.py:21: too many steps", ops.smooth, u, 101)
raises(ValueError, "returns None", ops.smooth, u, 50)
raises(ValueError, "below the root", ops.smooth, u, -1)
raises(TypeError, "u must be 2-D float64, not 2-D int64", ops.scale, u.astype(int))
raises(TypeError, "steps must be a number that int64 holds", ops.smooth, u, 1.5)
raises(ValueError, "u is read-only", ops.scale, np.broadcast_to(1.0, (2, 2)))
raises(ValueError, "edges must have shape (3,)", ops.size, np.float32([1]), np.uint8([1, 2]), 1j)
raises(ValueError, "shares memory", ops.walk, links, links.data)
print("done")
"""


def test_the_wheel_runs_without_ndport(tmp_path):
    library, _ = write_library(tmp_path, "fortran", "--no-tests", "--style", "readable")
    wheel = "wheel", "--no-deps", "--no-index", "--no-build-isolation", "-w", tmp_path, library
    succeed(
        sys.executable, "-m", "pip", *wheel, env=os.environ | {"SKBUILD_CMAKE_BUILD_TYPE": "Debug"}
    )
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("ops-0.1.0-py3-none-*.whl"))) as archive:
        archive.extractall(site)
    required = re.findall(
        "Requires-Dist: (.*)", (site / "ops-0.1.0.dist-info/METADATA").read_text()
    )
    assert required == ["numpy>=1.25"]
    for each in Path(np.__file__).parents[1].glob("numpy*"):
        (site / each.name).symlink_to(each)
    (site / "kernels.py").write_text(MODULE)
    (site / "caller.py").write_text(textwrap.dedent(CALLER))
    assert succeed(sys.executable, "-S", "-E", "caller.py", cwd=site) == "done\n"
