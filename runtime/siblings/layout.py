"""Where a kernel's siblings go, relative to its folder."""

from pathlib import Path

NUMBA = "numba"
NATIVE_FOLDER = "cpp_backend"
_SUFFIXES = {"c": (".c", ".h"), "cpp": (".cpp", ".hpp"), "fortran": (".f90",), "cuda": (".cu",)}


def base_name(kernel: str, configuration: str | None, precision: str) -> str:
    return "_".join(filter(None, (kernel, configuration, precision)))


def native_names(base: str, target: str) -> list[str]:
    """The source, then its header if the language has one."""
    return [f"{NATIVE_FOLDER}/{base}{suffix}" for suffix in _SUFFIXES[target]]


def binding_name(base: str) -> str:
    return f"{NATIVE_FOLDER}/{base}_binding.json"


def numba_name(kernel: str, threaded: bool) -> str:
    return f"{kernel}_numba_{'np' if threaded else 'n'}.py"


def is_in_harness(folder: Path) -> bool:
    """Whether the folder is one of HPCAgent-Bench's, whose runner passes no workspace."""
    return "/hpcagent_bench/benchmarks/" in f"{folder.resolve().as_posix()}/"
