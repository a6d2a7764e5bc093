"""The shim and cffi pass a kernel the same arguments."""

import ctypes

import numpy as np
import pytest

import ndport
from ndport.runtime.native.abi import passed_as
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.toolchains import find_toolchain
from ndport.runtime.python.calling import host_routines, shim, variant
from ndport.translator.options import Options
from tests.api.support import assert_like_numpy, count_kernels

ARRAYS = np.ones((2, 3), np.float32), np.ones(5, np.int16)
NUMBERS = (-7, 0.1, 1 - 2j, np.bool_(True), np.int8(-3), np.uint64(2**64 - 1))
NUMBERS += (np.float32(0.3), np.complex64(3 + 4j), np.int32(9), 2.5, 3.5, 4.5, 5.5, 6.5)


def recorder(signature):
    """A kernel that only keeps the bytes of its arguments."""
    names = [f"x{n}" for n in range(len(signature.arguments))]
    declared = [f"{passed_as(a)} {x}" for a, x in zip(signature.arguments, names, strict=True)]
    scalars = [text for text in declared if "*" not in text]
    kept = [*names, "space", "bytes"]
    copies = "".join(f"memcpy(seen[{n}], &{x}, sizeof {x});" for n, x in enumerate(kept))
    return f"""#include <stdint.h>
        #include <string.h>
        char seen[{len(kept)}][16];
        void {signature.base}(void) {{}}
        int64_t {signature.base}_workspace_size({", ".join(scalars)}) {{ return 9000; }}
        int32_t {signature.base}_try({", ".join(declared)}, void *space, int64_t bytes) {{
            {copies}
            return 0;
        }}"""


def test_both_callers_pass_identical_arguments(monkeypatch):
    loaded = count_kernels(monkeypatch)
    ndport.jit(lambda a, b, *numbers: a * 2)(*ARRAYS, *NUMBERS)
    (translated,) = loaded
    signature, pool = translated.signature, []
    path = build_library("recorder.c", recorder(signature), find_toolchain("c"))
    monkeypatch.setattr(variant, "build_library", lambda *_: path)
    cells = np.ctypeslib.as_array(
        (ctypes.c_uint8 * 16 * (len(signature.arguments) + 2)).in_dll(ctypes.CDLL(path), "seen")
    )
    names = [*(each.name for each in signature.arguments), "space", "bytes"]
    seen = {}
    for setting in ("1", "0"):
        monkeypatch.setenv("NDPORT_SHIM", setting)
        made = variant.Variant(translated, signature.inputs, Options(("c",)), pool)
        assert bool(made.planner) == (setting == "1")
        cells[:] = 0
        (output,) = made.run(*ARRAYS, *NUMBERS)
        seen[setting] = dict(zip(names, map(bytes, cells), strict=True))
        assert seen[setting].pop(signature.returns.outputs[0]) == cell(output.ctypes.data)
        assert seen[setting].pop(signature.returns.interrupt) != cell(0)
        assert (output.shape, output.dtype) == ((2, 3), np.float32)
    assert seen["1"] == seen["0"]  # the workspace too, so it was reused
    given = [*(array.ctypes.data for array in ARRAYS), *NUMBERS]
    assert [seen["1"][name] for name in signature.inputs] == list(map(cell, given))
    assert [seen["1"][name] for name in ("a_n0", "a_n1", "bytes")] == [cell(2), cell(3), cell(9000)]
    assert int.from_bytes(seen["1"]["space"], "little") % 64 == 0


def cell(number):
    return np.array(number).tobytes().ljust(16, b"\0")


def test_without_pythons_headers_cffi_takes_over(monkeypatch, tmp_path):
    monkeypatch.setattr(shim.sysconfig, "get_path", lambda _: str(tmp_path))
    monkeypatch.setattr(shim, "_built_module", shim._built_module.__wrapped__)
    monkeypatch.setattr(host_routines, "_loaded_library", host_routines._loaded_library.__wrapped__)
    monkeypatch.delenv("NDPORT_DEBUG", raising=False)
    assert shim.shim_module() is None
    pick = ndport.jit(lambda a, i: (np.sort(a)[i], a[a > 0]))
    assert_like_numpy(pick, np.array([3.0, -1.0, 2.0]), 1)
    with pytest.raises(IndexError):
        pick(np.ones(2), 2)
