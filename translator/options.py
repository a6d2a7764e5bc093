"""What the user may choose about a translation."""

from dataclasses import dataclass

TARGETS = ("c", "cpp", "fortran")


@dataclass(frozen=True)
class Options:
    targets: tuple[str, ...] = TARGETS
    openmp: bool = False
    blas: bool = False
    optimise: bool = True
    checked: bool = False  # test every index at run time
    ignore_workspace: bool = False
    presets: tuple[str, ...] = ()  # only these must meet the kernel's requirements; default all
    verify_ir: bool = False  # run the IR verifier after every pass
