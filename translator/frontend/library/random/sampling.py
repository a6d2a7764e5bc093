"""What all distributions share: tests of parameters, `size`, `out`, and who makes the draws.

A sampler takes a generator and NumPy scalars, and makes one draw. Where the host has a routine for
a distribution, that serves instead.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    has_host,
    hoped,
    in_c_order,
    numpy_from,
    refuse,
    require,
)
from ndport.translator.frontend.library.random.chunks import (
    can_jump,
    draw_from_each_word,
    draw_in_chunks,
)
from ndport.translator.frontend.library.random.engines import (
    host_draw,
    host_fill,
    is_legacy,
    require_engine,
)

# The host's routines that serve both classes, and those that have a twin for `RandomState`.
_SHARED = ("random", "uniform", "laplace", "gumbel", "logistic", "triangular", "poisson")
_TWINS = (
    *("standard_normal", "normal", "lognormal", "standard_exponential", "exponential"),
    *("standard_gamma", "gamma", "chisquare", "beta", "standard_t"),
)
# Those whose draws of float64 take whole words, and most often one.
_IN_CHUNKS = (
    *("random", "uniform", "standard_normal", "normal", "lognormal"),
    *("standard_exponential", "inverted_exponential", "exponential"),
)
_FEW_DRAWS = 4096


def routine_for(g: Array, name: str) -> str | None:
    if not has_host():
        return None
    if not is_legacy(g) or name in _SHARED:
        return name
    has_twin = name in _TWINS or (name == "binomial" and not numpy_from("2.5.0"))
    return "legacy_" + name if has_twin else None


def _converted(value: Array, dtype: Array) -> Array:
    if isinstance(value, (int, float)):
        return dtype(value)
    array = np.asarray(value)
    is_safe = np.can_cast(array.dtype, dtype)
    require(is_safe, "TypeError", "a parameter cannot be cast safely", "convert it with astype")
    return dtype(array[()]) if array.ndim == 0 else np.asarray(array, dtype)


def real(value: Array) -> Array:
    return _converted(value, np.float64)


def whole(value: Array) -> Array:
    return _converted(value, np.int64)


def forbid(wrong: Array, text: str, exception: str = "ValueError") -> None:
    require(not (np.any(wrong) if np.ndim(wrong) else wrong), exception, text)


def nonnegative(value: Array, name: str) -> Array:
    """NaN passes, and -0.0 does not."""
    x = real(value)
    forbid(np.signbit(x) & ~np.isnan(x), name + " < 0")
    return x


def positive(value: Array, name: str) -> Array:
    x = real(value)
    forbid(x <= 0, name + " <= 0")
    return x


def probability(value: Array, name: str) -> Array:
    x = real(value)
    forbid(~((x >= 0) & (x <= 1)), name + " < 0, " + name + " > 1 or " + name + " is NaN")
    return x


def float_type(dtype: Array) -> Array:
    is_float = np.dtype(dtype) in (np.float64, np.float32)
    require(is_float, "TypeError", "unsupported dtype for this draw", "use float64 or float32")
    return np.dtype(dtype).type


def new_array(size: Array, parameters: Array, dtype: Array) -> Array:
    shapes = [np.shape(each) for each in parameters]
    return np.empty(np.broadcast_shapes((), *shapes) if size is None else size, dtype)


def are_parallel(g: Array, drawn: Array) -> bool:
    return can_jump(g) and not hoped(drawn.size <= _FEW_DRAWS)


def sample(
    g: Array,
    name: str,
    sampler: Array,
    size: Array,
    *parameters: Array,
    dtype: Array = np.float64,
    out: Array = None,
) -> Array:
    """Draws in C order, or one Python number."""
    require_engine(g)
    routine = routine_for(g, name)
    if routine is None and sampler is None:
        refuse(
            "`" + name + "` in a standalone source",
            "draw the numbers before the call, and pass the array",
        )
    if out is not None:
        return _sample_into(out, g, name, sampler, size, parameters, dtype)
    are_scalars = all(np.ndim(each) == 0 for each in parameters)
    if are_scalars and size is None:
        if routine is None:
            return sampler(g, *parameters).item()
        return host_draw(g, routine, dtype, *parameters).item()
    drawn = new_array(size, parameters, dtype)
    spread = [np.broadcast_to(x, drawn.shape) if np.ndim(x) else x for x in parameters]
    if are_scalars and are_parallel(g, drawn):
        line = np.empty(drawn.size, dtype)
        if name in _IN_CHUNKS and dtype is np.float64:
            draw_in_chunks(g, sampler, parameters, line)
        else:
            draw_from_each_word(g, sampler, parameters, line, dtype is np.float32)
        drawn[...] = line.reshape(drawn.shape)
    elif routine is None:
        for at in np.ndindex(drawn.shape):
            drawn[at] = sampler(g, *[x[at] if np.ndim(x) else x for x in spread])
    elif are_scalars:
        host_fill(g, routine, drawn, *parameters)
    else:
        varying = sum(2**position for position, x in enumerate(spread) if np.ndim(x))
        host_fill(g, routine + "_each", drawn, varying, *map(_as_input, spread))
    return drawn


def _as_input(parameter: Array) -> Array:
    """Contiguous, and read-only so that the routine is known not to write it."""
    packed = np.ascontiguousarray(parameter)
    return np.broadcast_to(packed, packed.shape)


def _sample_into(
    out: Array, g: Array, name: str, sampler: Array, size: Array, parameters: Array, dtype: Array
) -> Array:
    """NumPy fills `out` in the order of its memory."""
    target = out if in_c_order(out) or any(map(np.ndim, parameters)) else out.T
    if not in_c_order(target):
        refuse("an `out` that may not be contiguous", "assign the result to it")
    require(out.dtype == dtype, "TypeError", "`out` has the wrong dtype", "pass its `dtype` too")
    if size is not None:
        shape = tuple(size) if np.ndim(size) else (size,)
        require(shape == out.shape, "ValueError", "size must match out.shape", "leave out `size`")
    target[...] = sample(g, name, sampler, target.shape, *parameters, dtype=dtype)
    return out
