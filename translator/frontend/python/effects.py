"""Calls that do not change what a kernel computes."""

from dataclasses import replace

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.builder import Builder
from ndport.translator.frontend.frames import Function
from ndport.translator.frontend.problems import unsupported
from ndport.translator.frontend.registry import rule
from ndport.translator.frontend.values import External, Partial, Record, Value

ERROR_STATE = "errstate"


@rule("builtins.print", "warnings.warn")
def drop_output(b: Builder, *args: Value, **keywords: Value) -> None:
    text = "the generated code prints nothing here"
    rewrite = "remove the call, or store the value in an output array"
    b.diagnostics.append(Diagnostic(b.place, "no-output", text, rewrite, "warning", b.calls))


@rule("numpy.errstate", "numpy.seterr")
def error_state(b: Builder, **settings: Value) -> Value:
    if not set(settings.values()) <= {"ignore", "warn", None}:
        raise unsupported("raising on floating-point errors", "test the result with np.isfinite")
    return Record(ERROR_STATE, (), ())


@rule("numba.njit", "numba.jit", "intrinsics.implements")
def plain_decorator(b: Builder, *args: Value, **options: Value) -> Value:
    """The function keeps its meaning in NumPy, whether or not the decorator has arguments."""
    return args[0] if args and isinstance(args[0], Function) else External("numba.njit")


@rule("intrinsics.procedure")
def as_procedure(b: Builder, function: Function, /) -> Value:
    return replace(function, is_procedure=True)


@rule("builtins.callable")
def is_callable(b: Builder, value: Value, /) -> Value:
    return isinstance(value, Function | External | Partial | type)
