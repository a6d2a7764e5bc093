"""The translator's options for `jit` and `load`."""

from ndport.translator.options import TARGETS, Options


def call_options(target: str, openmp: bool, blas: bool, checked: bool) -> Options:
    targets = (source_target(target),)
    return Options(
        targets, openmp=bool(openmp), blas=bool(blas), checked=bool(checked), hosted=True
    )


def source_target(target: str) -> str:
    if target not in (*TARGETS, "cuda"):
        raise ValueError(f"the target must be one of {', '.join(TARGETS)}, cuda, not {target!r}")
    return target
