"""What the user may choose about a translation."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

TARGETS = ("c", "cpp", "fortran")  # the default ones, which share one optimised program
ALL_TARGETS = (*TARGETS, "cuda", "numba")

Setting: TypeAlias = bool | int | str


@dataclass(frozen=True)
class Options:
    targets: tuple[str, ...] = TARGETS
    openmp: bool = False
    blas: bool = False
    optimise: bool = True
    checked: bool = False  # test every index at run time
    ignore_workspace: bool = False
    residency: Literal["host", "device"] = "host"  # of the arrays that a CUDA call is given
    presets: tuple[str, ...] = ()  # only these must meet the kernel's requirements; default all
    settings: tuple[tuple[str, Setting], ...] = ()  # by `Parameter.key`, in place of the defaults
    verify_ir: bool = False  # run the IR verifier after every pass
