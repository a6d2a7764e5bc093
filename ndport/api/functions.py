"""`ndport.jit` and `ndport.load`."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from ndport.runtime.calling.front import call_options
from ndport.runtime.calling.jit import Dispatcher
from ndport.runtime.live.literals import is_users_function, plain_function
from ndport.translator.signature import Precision

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")
Returned_co = TypeVar("Returned_co", covariant=True)


class Compiled(Protocol[Parameters, Returned_co]):
    """A function that runs as native code."""

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned_co: ...

    def source(self, target: str = "c", /, *args: Any, **kwargs: Any) -> str:
        """The generated code. For `jit`, that for these arguments or for the latest new kind."""


class _Decorator(Protocol):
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
    tune: bool = ...,
) -> Compiled[Parameters, Returned]: ...


@overload
def jit(
    *,
    target: str = ...,
    openmp: bool = ...,
    blas: bool = ...,
    checked: bool = ...,
    tune: bool = ...,
) -> _Decorator: ...


def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    target: str = "c",
    openmp: bool = True,
    blas: bool = True,
    checked: bool = True,
    tune: bool = False,
) -> Any:
    """Run a NumPy function as native code, made at its first call with new dtypes or ranks.

    That call raises `Refusal` if the function cannot be translated. With `tune`, calls also
    try other schedules until the best for their sizes is found.
    """
    options = call_options(target, openmp, blas, checked)
    if function is None:
        return partial(jit, target=target, openmp=openmp, blas=blas, checked=checked, tune=tune)
    function = plain_function(function)
    if not is_users_function(function):
        raise TypeError(f"jit takes a Python function of your own, not {function!r}")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError(f"jit cannot take {function.__name__}, which is `async` or has a `yield`")
    if tune:
        from ndport.runtime.calling.tuned import TunedKernel

        return Dispatcher(cast(FunctionType, function), options, TunedKernel).front
    return Dispatcher(cast(FunctionType, function), options).front


def load(
    kernel: str | os.PathLike[str],
    target: str = "c",
    *,
    precision: Precision = "fp64",
    configuration: str | None = None,
    openmp: bool = True,
    blas: bool = True,
    checked: bool = True,
    tune: bool = False,
) -> Compiled[..., Any]:
    """Build one kernel. The result has the parameters of the NumPy function, and returns the same.

    Runs none of the kernel's Python. Raises `KernelNotFound`, `Refusal` or `SetupError`.
    """
    from ndport.runtime.calling.loading import Loaded, signature_of

    options = call_options(target, openmp, blas, checked)
    manifest, signature = signature_of(os.fspath(kernel), precision, configuration)
    if tune:
        from ndport.runtime.calling.tuned import TunedKernel

        kind = partial(TunedKernel, manifest=(manifest, signature))
        return cast(Compiled[..., Any], Loaded(signature, options, kind).front)
    return cast(Compiled[..., Any], Loaded(signature, options).front)
