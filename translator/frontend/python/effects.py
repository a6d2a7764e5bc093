"""Calls that do not change what a kernel computes."""

from collections.abc import Mapping
from dataclasses import replace

from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.frames import ErrorModel, Function
from ndport.translator.frontend.core.problems import PathEnds, Problem, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import External, List, Partial, Record, Value
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import FALSE

ERROR_STATE = "errstate"
_QUIET = ("ignore", "warn", None)
_TEST_RESULT = "test the result with np.isfinite"


@rule("builtins.print", "warnings.warn")
def output(b: Builder, *args: Value, **keywords: Value) -> None:
    """Generated code prints nothing, so a run that gets here must not pass for Python's."""
    if b.is_importing:
        return
    text = "generated code cannot print or warn"
    rewrite = "remove the call, or store the value in an output array"
    if b.known.samples or not b.known.is_conditional:
        raise Problem("no-output", text, rewrite)
    warning = f"{text}, so a call that gets here fails"
    b.diagnostics.append(Diagnostic(b.place, "no-output", warning, rewrite, "warning", b.calls))
    b.emit(ir.Check(FALSE, ir.Failure(b.place, "NotImplementedError", text)))
    raise PathEnds


def _is_quiet(settings: Mapping[str, Value]) -> bool:
    return all(isinstance(each, str | None) and each in _QUIET for each in settings.values())


@rule("numpy.errstate")
def error_state(b: Builder, **settings: Value) -> Value:
    if not _is_quiet(settings):
        raise unsupported("raising on floating-point errors", _TEST_RESULT)
    return Record(ERROR_STATE, (), ())


@rule("warnings.catch_warnings")
def catch_warnings(b: Builder) -> Value:
    return Record(ERROR_STATE, (), ())


@rule("warnings.simplefilter", "warnings.filterwarnings")
def filter_warnings(b: Builder, action: Value, *args: Value, **options: Value) -> None:
    """Generated code gives no warning, so there is none to hide."""
    if action != "ignore":
        raise unsupported("a filter of warnings other than `ignore`", _TEST_RESULT)


@rule("numpy.seterr")
def set_error_state(b: Builder, all: Value = None, **settings: Value) -> Value:
    if not _is_quiet({"all": all, **settings}):
        raise Problem(
            "error-state", "generated code cannot raise on floating-point errors", _TEST_RESULT
        )
    return Record(ERROR_STATE, (), ())


@rule("intrinsics.implements")
def plain_decorator(b: Builder, *args: Value, **options: Value) -> Value:
    """Changes nothing, whether or not it is given arguments first."""
    return args[0] if args and isinstance(args[0], Function) else External("intrinsics.implements")


@rule("numba.njit", "numba.jit")
def numba_decorator(b: Builder, *args: Value, **options: Value) -> Value:
    if options.get("forceobj"):
        return plain_decorator(b, *args)
    model: ErrorModel = "numpy" if options.get("error_model") == "numpy" else "python"
    if args and isinstance(args[0], Function):
        return under_numba(b, model, (), args[0])
    given = args[0] if args else ()
    texts = given if isinstance(given, List) else [given]
    signatures = tuple(text for text in texts if isinstance(text, str))
    return Partial(External("njit.__call__"), (model, signatures))


@rule("njit.__call__")
def under_numba(
    b: Builder, model: ErrorModel, signatures: tuple[str, ...], function: Value, /
) -> Value:
    is_ours = isinstance(function, Function)
    return replace(function, numba=model, signatures=signatures) if is_ours else function


@rule("intrinsics.procedure")
def as_procedure(b: Builder, function: Function, /) -> Value:
    return replace(function, is_procedure=True)


@rule("builtins.callable")
def is_callable(b: Builder, value: Value, /) -> Value:
    return isinstance(value, Function | External | Partial | type)
