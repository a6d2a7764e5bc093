"""The compilers of this machine, and how to install those that are missing."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

from ndport.runtime.base.results import SetupError

# Nothing here reorders arithmetic or assumes that values are finite.
BUILD_FLAGS = ("-O3", "-march=native", "-fno-math-errno", "-fno-trapping-math", "-fPIC")
# Ambient flags that ours would not undo, and that cost speed or change results.
_NOT_INHERITED = re.compile(
    r"-m(arch|tune|cpu)=.*|-Ofast|-ffp-model=fast"
    r"|-f(fast-math|unsafe-math-optimizations|finite-math-only|associative-math|reciprocal-math)"
)


@dataclass(frozen=True)
class Language:
    """How one target is compiled, and which environment variables choose its compiler."""

    name: str
    extension: str
    standard: str
    compiler_variable: str
    ambient_variable: str | None  # flags that a system such as conda exports for every build
    flags_variable: str  # flags that are meant for ndport
    compilers: tuple[str, ...]


LANGUAGES = {
    "c": Language("C", ".c", "-std=c11", "CC", "CFLAGS", "NDPORT_CFLAGS", ("gcc", "clang", "cc")),
    "cpp": Language(
        "C++", ".cpp", "-std=c++17", "CXX", "CXXFLAGS", "NDPORT_CXXFLAGS", ("g++", "clang++", "c++")
    ),
    "fortran": Language(
        "Fortran",
        ".f90",
        "-std=f2018",
        "FC",
        "FFLAGS",
        "NDPORT_FFLAGS",
        ("gfortran", "flang", "flang-new"),
    ),
    "cuda": Language(
        "CUDA", ".cu", "-std=c++17", "NVCC", None, "NVCCFLAGS", ("nvcc", "/usr/local/cuda/bin/nvcc")
    ),
}
# For each package manager: its command, and its packages for C, C++ and Fortran.
_PACKAGES = {
    "apt-get": ("sudo apt-get install", "gcc", "g++", "gfortran"),
    "dnf": ("sudo dnf install", "gcc", "gcc-c++", "gcc-gfortran"),
    "zypper": ("sudo zypper install", "gcc", "gcc-c++", "gcc-fortran"),
    "pacman": ("sudo pacman -S", "gcc", "gcc", "gcc-fortran"),
    "apk": ("sudo apk add", "build-base", "build-base", "gfortran"),
    "brew": ("brew install", "gcc", "gcc", "gcc"),
    "conda": ("conda install -c conda-forge", "c-compiler", "cxx-compiler", "fortran-compiler"),
}


@dataclass(frozen=True)
class Toolchain:
    """A compiler that was found, with the user's flags for it."""

    target: str
    command: tuple[str, ...]
    version: str
    ambient_flags: tuple[str, ...] = ()  # these come first, so ours win
    user_flags: tuple[str, ...] = ()  # these come last, so they win

    @property
    def language(self) -> Language:
        return LANGUAGES[self.target]

    def identity(self) -> tuple[object, ...]:
        """Changes when the compiler is replaced."""
        return self.command, self.version, os.stat(self.command[0]).st_mtime_ns


def compiler_environment() -> dict[str, str]:
    """A sanitizer's runtime is preloaded for the kernels, and would only slow the compiler."""
    return {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


def is_chosen(target: str) -> bool:
    """Whether the user named this target's compiler in the environment."""
    return bool(os.environ.get(LANGUAGES[target].compiler_variable, "").strip())


def find_toolchain(target: str) -> Toolchain:
    """The compiler that the environment names, else the first on PATH. Raises `SetupError`."""
    language = LANGUAGES[target]
    command = _words_of(language.compiler_variable)
    if command and not shutil.which(command[0]):
        raise SetupError(f"{language.compiler_variable} names `{command[0]}`, which was not found")
    program = shutil.which(command[0]) if command else None
    program = program or next(filter(None, map(shutil.which, language.compilers)), None)
    if program is None:
        raise SetupError(
            f"no {language.name} compiler was found; {install_hint(target)}, "
            f"or set {language.compiler_variable}"
        )
    command = (os.path.abspath(program), *command[1:])
    ambient = _words_of(language.ambient_variable) if language.ambient_variable else ()
    ambient = tuple(flag for flag in ambient if not _NOT_INHERITED.fullmatch(flag))
    own = _words_of(language.flags_variable)
    return Toolchain(target, command, _version(command), ambient, own)


def install_hint(target: str) -> str:
    if target == "cuda":
        return "install one with `conda install -c conda-forge cuda-nvcc`, or NVIDIA's CUDA Toolkit"
    for manager, (command, *packages) in _PACKAGES.items():
        if shutil.which(manager):
            return f"install one with `{command} {packages[list(LANGUAGES).index(target)]}`"
    return f"install {LANGUAGES[target].compilers[0]}"


def _words_of(variable: str) -> tuple[str, ...]:
    text = os.environ.get(variable, "")
    if os.path.isfile(text):  # a path with spaces
        return (text,)
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise SetupError(f"cannot read {variable}={text}: {error}") from None


@cache
def _version(command: tuple[str, ...]) -> str:
    try:
        done = subprocess.run(
            [*command, "--version"], capture_output=True, text=True, errors="replace", timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"cannot run {command[0]}: {error}") from None
    lines = (done.stdout or done.stderr).strip().splitlines() or [""]
    # nvcc names its release only further down.
    return next((line for line in lines if line.startswith("Cuda compilation tools")), lines[0])


def find_toolchains(targets: tuple[str, ...], all_needed: bool) -> dict[str, Toolchain | str]:
    """A target with no compiler is skipped, unless the user named it or its compiler."""
    found: dict[str, Toolchain | str] = {}
    for target in targets:
        if target not in LANGUAGES:  # Python needs no compiler
            continue
        try:
            found[target] = find_toolchain(target)
        except SetupError as error:
            if all_needed or is_chosen(target):
                raise
            found[target] = str(error)
    if all(isinstance(found.get(target), str) for target in targets):
        raise SetupError(str(found[targets[0]]))
    return found
