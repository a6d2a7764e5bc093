"""The registers that nvcc gives each kernel, and the occupancy that follows."""

import math
import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ndport.runtime.base.results import Failure, SetupError
from ndport.runtime.native.library_cache import compile_flags, link_flags
from ndport.runtime.native.toolchains import find_toolchain
from ndport.translator.inspection.launches import Configuration

_ENTRY = re.compile(
    r"entry function '(\w+)' for '(sm_\d+)\w*'.*?Used (\d+) registers([^\n]*)", re.DOTALL
)
_REGISTERS_IN_A_QUARTER, _WARP, _MOST_SECONDS = 16384, 32, 300
# A multiprocessor's most warps, most blocks, and KiB of shared memory.
_CAPACITIES = {
    "sm_70": (64, 32, 96),
    "sm_75": (32, 16, 64),
    "sm_80": (64, 32, 164),
    "sm_86": (48, 16, 100),
    "sm_87": (48, 16, 164),
    "sm_89": (48, 24, 100),
    "sm_90": (64, 32, 228),
    "sm_100": (64, 32, 228),
}


@dataclass(frozen=True)
class Usage:
    """The resources that nvcc reports for one CUDA kernel."""

    architecture: str
    registers: int
    shared_bytes: int  # static


def kernel_usages(source: str) -> dict[str, Usage]:
    """By mangled name. Empty if there is no nvcc, or if it cannot compile the source here."""
    try:
        toolchain = find_toolchain("cuda")
        headers = [flag for flag in link_flags(toolchain, source, ()) if flag.startswith("-isys")]
        flags = *compile_flags(toolchain), *headers, "-cubin", "--resource-usage"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "kernel.cu").write_text(source, "utf-8", "surrogateescape")
            done = subprocess.run(
                [*toolchain.command, *flags, "kernel.cu"],
                cwd=folder,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_MOST_SECONDS,
            )
    except (SetupError, Failure, OSError, subprocess.TimeoutExpired):
        return {}
    return {
        name: Usage(
            architecture, int(registers), sum(map(int, re.findall(r"(\d+) bytes smem", rest)))
        )
        for name, architecture, registers, rest in _ENTRY.findall(done.stdout + done.stderr)
    }


def with_usage(launch: Configuration, kernel: str, usages: Mapping[str, Usage]) -> Configuration:
    # Of a template's two kernels, that on `int` sorts first, and serves all but huge arrays.
    usage = next((usages[x] for x in sorted(usages) if f"{len(kernel)}{kernel}" in x), None)
    if usage is None:
        return launch
    launch = replace(launch, registers=usage.registers, architecture=usage.architecture)
    if not (launch.block and launch.block[0] and usage.architecture in _CAPACITIES):
        return launch
    return replace(
        launch, occupancy=occupancy(usage, math.prod(launch.block), launch.shared_bytes or 0)
    )


def occupancy(usage: Usage, threads: int, dynamic_bytes: int) -> float:
    """The share of a multiprocessor's warps that can be resident."""
    most_warps, most_blocks, kibibytes = _CAPACITIES[usage.architecture]
    warps = math.ceil(threads / _WARP)
    registers = 256 * math.ceil(max(usage.registers, 1) * _WARP / 256)  # of a warp
    reserved = 1024 * (usage.architecture not in ("sm_70", "sm_75"))
    shared = usage.shared_bytes + dynamic_bytes + reserved
    by_registers = 4 * (_REGISTERS_IN_A_QUARTER // registers) // warps
    blocks = min(most_blocks, most_warps // warps, by_registers, 1024 * kibibytes // max(shared, 1))
    return blocks * warps / most_warps
