"""The options of `jit` and `load`: the target, and where a call's arrays live."""

from collections.abc import Callable
from typing import Any

from ndport.translator.options import TARGETS, Options


def call_options(target: str, openmp: bool, blas: bool, checked: bool) -> Options:
    targets = (source_target(target),)
    return Options(
        targets, openmp=bool(openmp), blas=bool(blas), checked=bool(checked), hosted=True
    )


def placed(make: Callable[[Options], Any], options: Options, residency: str | None) -> Any:
    """The function that `make` gives, which for CUDA also takes arrays on the card."""
    if options.targets == ("cuda",):
        from ndport.runtime.python.calling.gpu_calls import by_residency

        return by_residency(make, options, residency)
    if residency not in (None, "host"):
        raise ValueError(f"the residency {residency!r} needs the target cuda")
    return make(options)


def source_target(target: str) -> str:
    if target not in (*TARGETS, "cuda"):
        raise ValueError(f"the target must be one of {', '.join(TARGETS)}, cuda, not {target!r}")
    return target
