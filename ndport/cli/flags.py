"""The arguments and options that commands share, and how their text is read."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer

from ndport.translator.options import TARGETS

_TARGET_SPELLINGS = {"c++": "cpp", "cxx": "cpp", "f90": "fortran"}

Kernels = Annotated[
    list[str],
    typer.Argument(
        metavar="KERNEL...",
        help="A kernel's folder, manifest or _numpy.py file, a folder of many, or a shipped name.",
        show_default=False,
    ),
]
Targets = Annotated[
    str | None,
    typer.Option(
        "--targets", "-t", metavar="LIST", help="Languages.", show_default=",".join(TARGETS)
    ),
]
Precisions = Annotated[
    str, typer.Option("--precision", metavar="LIST", help="fp64, fp32, or fp64,fp32.")
]
Configuration = Annotated[
    str | None,
    typer.Option(metavar="NAME|all", help="One of the manifest's named builds, or all of them."),
]
OpenMP = Annotated[bool, typer.Option("--openmp/--no-openmp", help="Emit threaded loops.")]
Blas = Annotated[bool, typer.Option("--blas/--no-blas", help="Call BLAS and LAPACK.")]
Level = Annotated[
    int,
    typer.Option("-O", min=0, max=3, metavar="0", show_default=False, help="-O0: no optimisation."),
]
Checked = Annotated[bool, typer.Option("--checked", help="Test every index at run time.")]
IgnoreWorkspace = Annotated[
    bool, typer.Option("--ignore-workspace", help="Keep the workspace pair, and never read it.")
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Parallel jobs.", show_default="cores"),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write.")]
Presets = Annotated[
    str, typer.Option("--presets", "-p", metavar="LIST", help="Sizes to run.", show_default="S")
]
FillRange = Annotated[
    str | None,
    typer.Option(
        metavar="LO,HI",
        help="Range of floats with no initializer or dist.",
        show_default="-1000,1000",
    ),
]
Seeds = Annotated[str, typer.Option(metavar="LIST", help="Seeds of the input data.")]
Timeout = Annotated[
    float, typer.Option(metavar="SECONDS", help="Limit for each step of a kernel; 0 for none.")
]


def split(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.replace(",", " ").split()))


def chosen(text: str, known: Collection[str], flag: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(_TARGET_SPELLINGS.get(name, name) for name in split(text.lower())))
    if not names or any(name not in known for name in names):
        raise typer.BadParameter(f"{text!r}: choose from {', '.join(known)}", param_hint=flag)
    return names


def float_range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        low = high = math.nan
    if not (low <= high and math.isfinite(high - low)):
        message = f"{text!r}: give two finite numbers, the lower first, as in --fill-range=-1,1"
        raise typer.BadParameter(message, param_hint="--fill-range")
    return low, high


def seeds(text: str) -> tuple[int, ...]:
    words = split(text)
    if not words or not all(w.isdecimal() and len(w) < 11 and int(w) < 2**32 for w in words):
        message = f"{text!r}: give whole numbers below 2**32, as in --seeds 0,1"
        raise typer.BadParameter(message, param_hint="--seeds")
    return tuple(map(int, words))


def seconds(value: float) -> float | None:
    if not 0 <= value <= 1e8:
        raise typer.BadParameter("give a number of seconds, or 0 for none", param_hint="--timeout")
    return value or None
