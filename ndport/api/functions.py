"""`ndport.jit` and `ndport.load`."""

import inspect
import os
from collections.abc import Callable
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, cast, overload

from ndport.api.arguments import kernel_text
from ndport.api.pickling import Finder
from ndport.runtime.python.calling.kernel import Kernel, MakeKernel
from ndport.runtime.python.calling.options import call_options
from ndport.runtime.python.calling.reloading import jitted as jitted_function
from ndport.runtime.python.live.origins import is_users_function
from ndport.runtime.python.live.wrappers import is_cached, plain_function
from ndport.translator.options import Options, Style
from ndport.translator.signature import Precision

Residency = Literal["host", "device"] | None
Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")
Returned_co = TypeVar("Returned_co", covariant=True)


class Compiled(Protocol[Parameters, Returned_co]):
    """A function that runs as native code."""

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned_co: ...

    def source(self, target: str = "c", /, *args: Any, **kwargs: Any) -> str:
        """The generated code. For `jit`, that for these arguments or for the latest new kind."""


class _Decorator(Protocol):
    """What `jit` returns when it is given only options."""

    def __call__(
        self, function: Callable[Parameters, Returned], /
    ) -> Compiled[Parameters, Returned]: ...


@overload
def jit(
    function: Callable[Parameters, Returned],
    /,
    *,
    target: str = ...,
    openmp: bool = ...,
    blas: bool = ...,
    checked: bool = ...,
    style: Style = ...,
    tune: bool = ...,
    residency: Residency = ...,
) -> Compiled[Parameters, Returned]: ...


@overload
def jit(
    *,
    target: str = ...,
    openmp: bool = ...,
    blas: bool = ...,
    checked: bool = ...,
    style: Style = ...,
    tune: bool = ...,
    residency: Residency = ...,
) -> _Decorator: ...


def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    target: str = "c",
    openmp: bool = True,
    blas: bool = True,
    checked: bool = True,
    style: Style = "fast",
    tune: bool = False,
    residency: Residency = None,
) -> Any:
    """Run a NumPy function as native code, made at its first call with new dtypes or ranks.

    That call raises `Refusal` if the function cannot be translated. With `tune`, calls also
    try other schedules until the best for their sizes is found. With the target `cuda`, a call
    may pass arrays that are on the card; `residency` only fixes in advance whether calls do.
    """
    options = call_options(target, openmp, blas, checked, style)
    switches = {"openmp": openmp, "blas": blas, "checked": checked, "tune": tune}
    decorate = partial(jit, target=target, style=style, residency=residency, **switches)
    if function is None:
        return decorate
    if isinstance(function, MethodType) and is_users_function(function.__func__):
        return MethodType(decorate(function.__func__), function.__self__)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__))
    function = plain_function(function)
    if is_cached(wrapper := cast(Any, function)):
        return lru_cache(**wrapper.cache_parameters())(decorate(wrapper.__wrapped__))
    if not is_users_function(function):
        raise TypeError(f"jit takes a Python function of your own, not {function!r}")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"jit cannot take {function.__name__}, which is `async` or has a `yield`")
    kind: MakeKernel = Kernel
    if tune:
        from ndport.runtime.python.calling.self_tuning import TunedKernel

        kind = TunedKernel
    plain = cast(FunctionType, function)
    front = _with_residency(partial(jitted_function, plain, kind=kind), options, residency)
    jitted.name(front, plain, decorate.keywords)
    return front


jitted = Finder(jit)


def load(
    kernel: str | os.PathLike[str],
    target: str = "c",
    *,
    precision: Precision = "fp64",
    configuration: str | None = None,
    openmp: bool = True,
    blas: bool = True,
    checked: bool = True,
    style: Style = "fast",
    tune: bool = False,
    residency: Residency = None,
) -> Compiled[..., Any]:
    """Build one kernel. The result has the parameters of the NumPy function, and returns the same.

    Runs none of the kernel's Python. Raises `KernelNotFound`, `Refusal` or `SetupError`.
    """
    from ndport.runtime.python.calling.loading import Loaded, signature_of

    options = call_options(target, openmp, blas, checked, style)
    manifest, signature = signature_of(kernel_text(kernel), precision, configuration)
    kind: MakeKernel = Kernel
    if tune:
        from ndport.runtime.python.calling.self_tuning import TunedKernel

        kind = partial(TunedKernel, manifest=(manifest, signature))
    front = _with_residency(
        lambda chosen: Loaded(signature, chosen, kind).front, options, residency
    )
    return cast(Compiled[..., Any], front)


def _with_residency(make: Callable[[Options], Any], options: Options, residency: str | None) -> Any:
    """The function that `make` gives, which for CUDA also takes arrays on the card."""
    if options.targets == ("cuda",):
        from ndport.runtime.python.calling.residency import by_residency

        return by_residency(make, options, residency)
    if residency not in (None, "host"):
        raise ValueError(f"the residency {residency!r} needs the target cuda")
    return make(options)
