"""Compiles generated sources into shared libraries, which are cached by content."""

import hashlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import platformdirs

from ndport.runtime.base.results import Failure, SetupError
from ndport.runtime.native import blas, permutations, probes
from ndport.runtime.native.cuda import nvcc
from ndport.runtime.native.toolchains import BUILD_FLAGS, Toolchain, compiler_environment

_CACHE_FORMAT = "v1"
_MESSAGE_LINES = 25
_LONG_SOURCE = 3000  # lines, beyond which GCC's quadratic `-fgcse` takes most of its time
# GCC enters a loop with a check by a jump. A short one that straddles a cache line loses a fifth.
_ALIGN_LOOP_HEADS = "-falign-jumps=64:48"
# GCC otherwise branches on a choice between two integers, which the data seldom lets it predict.
_CONDITIONAL_MOVES = ("-fno-split-paths", "--param=max-rtl-if-conversion-unpredictable-cost=100")
# GCC 12 has no vector form for a test that a loop does not change, as of a complex divisor.
_UNSWITCH = "--param=max-unswitch-insns=300"


def cache_folder() -> Path:
    root = os.environ.get("NDPORT_CACHE_DIR") or platformdirs.user_cache_dir("ndport")
    return Path(root).absolute() / _CACHE_FORMAT


def compile_flags(
    toolchain: Toolchain, link: Sequence[str] = (), extra_flags: Sequence[str] = ()
) -> list[str]:
    if toolchain.target == "cuda":
        return [*nvcc.compile_flags(toolchain), *extra_flags, *toolchain.user_flags]
    ours = _accepted(toolchain, toolchain.language.standard, *BUILD_FLAGS, "-fopenmp-simd")
    if "-fopenmp" in link:
        ours = [*(flag for flag in ours if flag != "-fopenmp-simd"), "-fopenmp"]
    return [*toolchain.ambient_flags, *ours, *extra_flags, *toolchain.user_flags]


def _accepted(toolchain: Toolchain, *flags: str) -> list[str]:
    return probes.accepted(toolchain, flags, cache_folder())


def link_flags(toolchain: Toolchain, source: str, link: Sequence[str]) -> list[str]:
    """A binding lists the flags of all its targets together. These are one source's."""
    if toolchain.target == "cuda":
        return nvcc.library_flags(toolchain, source)
    return [flag for flag in link if flag not in nvcc.LINK_FLAGS]


def build_library(
    name: str,
    source: str,
    toolchain: Toolchain,
    link: Sequence[str] = (),
    extra_flags: Sequence[str] = (),
    timeout: float | None = None,
    cache: Path | None = None,
) -> Path:
    """The library built from the source file `name`. `link` is the binding's list of flags.

    A library appears by one rename, so processes need no lock to share the cache.
    """
    if toolchain.target != "cuda":
        by_length = "-fno-gcse" if source.count("\n") > _LONG_SOURCE else _ALIGN_LOOP_HEADS
        tuning = by_length, *_CONDITIONAL_MOVES, _UNSWITCH
        extra_flags = [*_accepted(toolchain, *tuning, permutations.DUMP_FLAG), *extra_flags]
    flags = compile_flags(toolchain, link, extra_flags)
    libraries = [flag for flag in link_flags(toolchain, source, link) if flag != "-fopenmp"]
    embedded = blas.embedded_library() if set(libraries) & set(blas.LINK_FLAGS) else None
    libraries = blas.linked(libraries)

    recipe = repr((name, source, toolchain.identity(), flags, libraries, _host()))
    library = (cache or cache_folder()) / f"{hashlib.sha256(recipe.encode()).hexdigest()[:32]}.so"
    if _is_intact(library):
        return library
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="building-", dir=library.parent) as folder:

            def run(*command: str) -> str:
                return _run(command, folder, timeout)

            Path(folder, name).write_text(source, "utf-8", "surrogateescape")
            built = name
            if toolchain.target != "cuda":  # nvcc finds headers by the libraries' flags
                compiling = (*toolchain.command, *flags, "-c", name, "-o", built := "kernel.o")
                run(*compiling)
                if permutations.is_miscompiled(Path(folder)):
                    run(*compiling, *_accepted(toolchain, permutations.SHORTER_VECTORS))
            if embedded and (renaming := blas.renaming_flags(run("nm", "-u", built))):
                run("objcopy", *renaming, built)
            if sys.platform == "darwin":  # what links to it looks for this name, and not its path
                libraries += ["-Xlinker", "-install_name", "-Xlinker", str(library)]
            run(*toolchain.command, *flags, "-shared", built, "-o", "out.so", *libraries, "-lm")
            Path(folder, "out.sum").write_text(_checksum(Path(folder, "out.so")))
            os.replace(Path(folder, "out.so"), library)
            os.replace(Path(folder, "out.sum"), library.with_suffix(".sum"))
    except OSError as error:
        raise unwritable(library.parent, error) from None
    return library


def _is_intact(library: Path) -> bool:
    """A node's crash can leave a file empty or short, and loading that may kill the process."""
    try:
        return library.with_suffix(".sum").read_text() == _checksum(library)
    except (OSError, ValueError):
        return False


def _checksum(library: Path) -> str:
    data = library.read_bytes()
    return f"{len(data)} {zlib.crc32(data):08x}\n"


def unwritable(folder: Path, error: OSError) -> SetupError:
    return SetupError(
        f"cannot build in {folder}: {error.strerror}; "
        "set NDPORT_CACHE_DIR to a folder that can be written"
    )


def _run(command: Sequence[str], folder: str, timeout: float | None) -> str:
    tool = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=compiler_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise Failure("timeout", f"{tool} ran past the time limit, which --timeout sets") from None
    if done.returncode:
        said = (done.stdout + done.stderr).strip().splitlines()[:_MESSAGE_LINES]
        raise Failure("build-failed", "\n".join([f"{tool} exited with {done.returncode}", *said]))
    return done.stdout


@cache
def _host() -> tuple[str, ...]:
    """The nodes of a cluster share a home folder, but neither a CPU nor a C library."""
    try:
        with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as description:
            features = re.search(r"^(flags|Features).*", description.read(2**14), re.MULTILINE)
    except OSError:
        features = None
    processor = features.group() if features else platform.node()
    return platform.machine(), processor, *platform.libc_ver(), platform.mac_ver()[0]


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """In the cache, since a system may forbid loading libraries from its temporary folder."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory("", "bench-", cache_folder(), ignore_cleanup_errors=True)
    except OSError as error:
        raise unwritable(cache_folder(), error) from None
