"""The translator's options for `jit` and `load`."""

from ndport.translator.options import STYLES, TARGETS, Options, Style


def call_options(
    target: str, openmp: bool, blas: bool, checked: bool, style: Style = "fast"
) -> Options:
    if style not in STYLES:
        raise ValueError(f"the style must be one of {', '.join(STYLES)}, not {style!r}")
    return Options(
        (source_target(target),),
        openmp=bool(openmp),
        blas=bool(blas),
        checked=bool(checked),
        style=style,
        hosted=True,
    )


def source_target(target: str) -> str:
    if target not in (*TARGETS, "cuda"):
        raise ValueError(f"the target must be one of {', '.join(TARGETS)}, cuda, not {target!r}")
    return target
