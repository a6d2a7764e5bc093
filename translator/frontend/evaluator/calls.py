"""Defining and calling functions: rules, library functions and the user's helpers."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ndport.translator.frontend.core import registry
from ndport.translator.frontend.core.frames import Function, Generator
from ndport.translator.frontend.core.problems import Problem, invalid, unsupported
from ndport.translator.frontend.core.values import (
    Choice,
    Class,
    External,
    List,
    Partial,
    Record,
    Value,
    describe,
    plain_member,
)
from ndport.translator.frontend.evaluator import list_operands, quirks
from ndport.translator.frontend.evaluator.functions import numba_types, procedures, stacked_calls
from ndport.translator.frontend.evaluator.functions.caching import cached_call
from ndport.translator.frontend.evaluator.functions.numba_signatures import converting_call
from ndport.translator.frontend.evaluator.layouts import as_numpy_has_it
from ndport.translator.frontend.evaluator.modules import library_source, module_frame
from ndport.translator.frontend.evaluator.names import usable
from ndport.translator.frontend.flow import mixed_types
from ndport.translator.frontend.flow.cases import unit
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.numpy import halves, structured
from ndport.translator.frontend.numpy.operands.arguments import as_index
from ndport.translator.frontend.numpy.operands.convert import as_dtype, as_lists
from ndport.translator.frontend.objects import built_ins, classes, members
from ndport.translator.frontend.python.containers import as_operand
from ndport.translator.frontend.python.integers import require_64_bits
from ndport.translator.frontend.python.iteration import Iterator
from ndport.translator.frontend.python.list_watches import watches
from ndport.translator.frontend.python.storage import packed_lists
from ndport.translator.frontend.python.storage.stored_lists import (
    is_array_list,
    is_packed_list,
    is_run_time_list,
    storage_of,
)
from ndport.translator.frontend.stacked.factories import as_factory
from ndport.translator.ir.expressions import Buffer
from ndport.translator.syntax import nodes as py

_IO_REWRITE = "do it outside the kernel, and pass the data as an array"
_REWRITES = {
    "numpy.random": "draw from np.random.default_rng(seed) or np.random.RandomState(seed)",
    "random": "draw from random.Random(seed), with the methods that the manual lists",
    "builtins.open": _IO_REWRITE,
    "builtins.input": _IO_REWRITE,
    "numpy.load": _IO_REWRITE,
    "numpy.save": _IO_REWRITE,
    "time": "time the call from outside the kernel",
}
_JOINS = [f"numpy.{x}" for x in ("concatenate", "hstack", "vstack", "dstack", "column_stack")]
_NEED_INTEGERS = ("builtins.range", "operator.index", "operator.getitem")
_MAKERS = ("numpy.array", "numpy.asarray")
_CONVERTING = ("numpy.", "scipy.", "ufunc.")  # these make arrays of lists
_TAKE_NUMBERS = (
    *(*_CONVERTING, "ndarray.", "operator.", "math.", "intrinsics.hash_of"),
    *(f"builtins.{name}" for name in ("int", "float", "abs", "range", "bool")),
)
# These take a 0-D array for an integer, and their rules do not.
_TAKE_INDICES = (
    *("builtins.range", "builtins.enumerate", "list.pop", "numpy.fft.", "scipy.fft."),
    *("numpy.round", "numpy.around", "ndarray.round", "numpy.linalg.matrix_power"),
)


def define(ev: State, node: py.FunctionDef) -> Value:
    decorators = [ev.evaluate(decorator) for decorator in node.decorators]
    defaults = tuple((x.name, ev.evaluate(x.default)) for x in node.parameters if x.default)
    scope = ev.frame.parent if ev.frame.is_class else None if ev.frame.is_module else ev.frame
    function = Function(node, ev.frame.source, scope, defaults, region=ev.known.region)
    for decorator in reversed(decorators):
        function = ev.call(decorator, function)
    return function


def define_lambda(ev: State, node: py.Lambda) -> Value:
    return define(ev, _lambda_as_function(node))


@cache
def _lambda_as_function(node: py.Lambda) -> py.FunctionDef:
    body = (py.Return(node.body, span=node.body.span),)
    return py.FunctionDef("lambda", node.parameters, body, span=node.span)


def call(ev: State, function: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """The result may be a `Choice`."""
    if ev.mutations.are_present:
        args = [usable(ev, arg) for arg in args]
    match function:
        case External(path):
            return call_by_name(ev, path, args, keywords)
        case Function():
            result = _call_function(ev, function, args, keywords, f"`{function.node.name}`")
            if ev.inlining.active and ev.is_trusted and not function.source.is_library:
                require_64_bits(ev, result)
            return result
        case Partial(External(path), (List() as owner,)) if path.startswith("list.") and (
            is_run_time_list(now := usable(ev, owner))
        ):  # it has moved into memory since its method was bound
            return call_by_name(ev, now.kind + path.removeprefix("list"), [now, *args], keywords)
        case Partial():
            every = {**dict(function.keywords), **keywords}
            return call(ev, function.function, [*function.args, *args], every)
        case Class() if factory := _factory(function):
            return call(ev, factory, [function, *args], keywords)
        case Class():
            return classes.construct(ev, function, args, keywords)
        case _ if (method := members.special(ev, function, "__call__")) is not None:
            return call(ev, method, args, keywords)
        case type() if issubclass(function, np.generic):
            return call_by_name(ev, "numpy.generic", [function, *args], keywords)
        case type():
            return call_by_name(ev, f"{function.__module__}.{function.__name__}", args, keywords)
    raise invalid("TypeError", f"{describe(function)} cannot be called", "index with [...] instead")


def call_by_name(
    ev: State, path: str, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    if path.startswith(_TAKE_NUMBERS):
        args = list(map(plain_member, args))
    if path in built_ins.TAKING_OBJECTS and built_ins.involves_class(args):
        return built_ins.call(ev, path, args, keywords)
    is_numpys = path.startswith("numpy.") and not ev.is_trusted
    if is_numpys and (result := structured.call(ev, path, args, keywords)) is not NotImplemented:
        return result
    found = registry.find(path)
    if found is None:
        rewrites = (rewrite for prefix, rewrite in _REWRITES.items() if path.startswith(prefix))
        general = "write it as a helper, with the functions that the manual lists"
        raise unsupported(f"`{_spelled(path)}`", next(rewrites, general))
    if path.startswith(_CONVERTING) and not ev.is_trusted:
        return list_operands.call(
            ev, lambda some: _call_found(ev, path, found, some, keywords), args
        )
    return _call_found(ev, path, found, args, keywords)


def _call_found(
    ev: State,
    path: str,
    found: registry.Rule | registry.LibraryFunction,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    listed: dict[Buffer, bool] = {}
    if path.startswith(_CONVERTING):
        if path in _JOINS and args and is_packed_list(args[0]) and keywords.keys() <= {"axis"}:
            return ev.call("joining.concatenate", args[0], path, *args[1:], **keywords)
        if path in _MAKERS and args and is_packed_list(args[0]) and _asks_floats(args, keywords):
            args = [usable(ev, ev.call("joining.with_nan", args[0])), *args[1:]]
        args = [_for_numpy(ev, arg, listed) for arg in args]
    apply = partial(_apply if ev.in_library else _apply_for_user, ev, path, found)
    apply = partial(halves.call, ev, path, apply)
    if ev.inlining.numba and not ev.is_importing:
        apply = partial(numba_types.call, ev, ev.inlining.numba, path, apply)
    if not ev.is_trusted and mixed_types.can_tell(path):
        apply = partial(mixed_types.call, ev, path, apply)
    elif path == "intrinsics.hash_of" and mixed_types.has_marks(tuple(args)):
        args, keywords = mixed_types.without_marks(ev, apply, args, keywords)
    elif path in _NEED_INTEGERS and not ev.is_trusted:
        apply = partial(mixed_types.call_with_integers, ev, apply)
    with as_lists(ev, listed), numba_types.under_numba(ev, None):
        if not (path.startswith(_CONVERTING) and any(isinstance(x, Choice) for x in args)):
            return quirks.call(ev, path, apply, args, keywords)
        # The run decides the dtype of a list of mixed numbers.
        return unit(ev, lambda: quirks.call(ev, path, apply, [*map(ev.resolve, args)], keywords))


def _asks_floats(args: Sequence[Value], keywords: Mapping[str, Value]) -> bool:
    dtype = args[1] if len(args) > 1 else keywords.get("dtype")
    return isinstance(dtype, str | type | np.dtype) and as_dtype(dtype).kind == "f"


def _apply_for_user(
    ev: State,
    path: str,
    found: registry.Rule | registry.LibraryFunction,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    if path.startswith(_TAKE_INDICES):
        first = 0 if path == "builtins.range" else 1
        args = [*args[:first], *(as_index(ev, each) for each in args[first:])]
        keywords = {key: x if key == "out" else as_index(ev, x) for key, x in keywords.items()}
    return as_numpy_has_it(ev, path, args, keywords, _apply(ev, path, found, args, keywords))


def _apply(
    ev: State,
    path: str,
    found: registry.Rule | registry.LibraryFunction,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    if isinstance(found, registry.LibraryFunction):
        if not ev.is_trusted:
            require_64_bits(ev, (*args, *keywords.values()))
        binding = module_frame(ev, library_source(found.module)).names[found.name]
        return _call_function(ev, usable(ev, binding.value), args, keywords, f"`{_spelled(path)}`")
    if keywords or len(args) not in _positional_counts(found.function):
        _check_rule_arguments(found.function, path, args, keywords)
    result = found.function(ev, *args, **keywords)
    if isinstance(result, Iterator) and not ev.in_library:
        result.watches = watches(ev, args)
    return ev.new_list(result) if type(result) is list else result


def _for_numpy(ev: State, value: Value, listed: dict[Buffer, bool]) -> Value:
    """An argument with each list of run-time length as a new array, as NumPy converts it."""
    if isinstance(value, Record) and registry.find(f"{value.kind}.__array__"):
        value = ev.call(f"{value.kind}.__array__", value)
    if is_packed_list(value):
        return packed_lists.as_array(ev, value)
    if is_array_list(value):
        array = ev.copy(as_operand(value))
        listed[array.buffer] = value.values[1]
        return array
    if type(value) in (tuple, List) and any(is_run_time_list(x) or storage_of(x) for x in value):
        items = [_for_numpy(ev, usable(ev, item), listed) for item in value]
        return tuple(items) if isinstance(value, tuple) else ev.new_list(items)
    return value


def _spelled(path: str) -> str:
    package, _, name = path.partition(".")
    return {"numpy": f"np.{name}", "builtins": name, "ndarray": f".{name}"}.get(package, path)


@cache
def _signature(rule: Callable[..., Value]) -> inspect.Signature:
    whole = inspect.signature(rule)
    return whole.replace(parameters=list(whole.parameters.values())[1:])


@cache
def _positional_counts(rule: Callable[..., Value]) -> frozenset[int]:
    """How many arguments certainly fit without keywords, which spares most calls a full check."""
    kinds = _signature(rule).parameters.values()
    positional = [each for each in kinds if each.kind <= each.POSITIONAL_OR_KEYWORD]
    required = sum(each.default is each.empty for each in positional)
    return frozenset(range(required, len(positional) + 1))


def _check_rule_arguments(
    rule: Callable[..., Value], path: str, args: Sequence[Value], keywords: Mapping[str, Value]
) -> None:
    signature = _signature(rule)
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        name = f"`{_spelled(path)}`"
        if unknown := [keyword for keyword in keywords if keyword not in signature.parameters]:
            raise _unknown_keyword(name, unknown[0], list(signature.parameters)) from None
        rewrite = f"it takes ({', '.join(signature.parameters)})"
        raise Problem("arguments", f"in this call of {name}: {error}", rewrite) from None


def _unknown_keyword(function: str, keyword: str, known: Sequence[str]) -> Problem:
    text = f"the keyword `{keyword}` of {function} is not supported"
    return Problem("arguments", text, f"leave it out; the supported ones are {', '.join(known)}")


def _call_function(
    ev: State, function: Function, args: Sequence[Value], keywords: Mapping[str, Value], name: str
) -> Value:
    arguments = _bind(ev, function, args, keywords, name)
    run: Callable[[Mapping[str, Value]], Value] = partial(_run, ev, function)
    if function.numba:
        arguments = {name: numba_types.unboxed(value) for name, value in arguments.items()}
    if function.signatures:
        run = partial(converting_call, ev, function, call=run)
    if function.cache:
        result = cached_call(ev, function, arguments, lambda: run(arguments))
    else:
        result = run(arguments)
    # A manifest's outputs keep the kernel's own types.
    is_for_python = not ev.inlining.numba and (ev.inlining.active or ev.session.signature.returns)
    return numba_types.boxed(ev, result) if function.numba and is_for_python else result


def _run(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    if function.node.is_generator:
        return Generator(function, arguments, max((ev.known.region, *ev.known.loops)))
    if function.node in ev.plans.stacked:
        return stacked_calls.call(ev, function, arguments)
    if procedures.is_outlined(ev, function):
        result = procedures.call(ev, function, arguments)
        if result is not procedures.MUST_INLINE:
            return result
    return procedures.inline_or_recurse(ev, function, arguments)


def _factory(cls: Class) -> Function | None:
    method = members.find(cls.mro, "__init__")
    node = as_factory(method.node, cls.name) if isinstance(method, Function) else None
    return replace(method, node=node) if node else None


@registry.rule("stacked.new")
def _new(ev: State, cls: Value, /) -> Value:
    return classes.new(ev, ev.resolve(cls))


@registry.rule("stacked.pack")
def _pack(ev: State, function: Value, /, *args: Value, **keywords: Value) -> Value:
    while isinstance(function, Partial):
        args, keywords = (*function.args, *args), {**dict(function.keywords), **keywords}
        function = function.function
    if isinstance(function, Class) and (factory := _factory(function)):
        function, args = factory, (function, *args)
    return Partial(function, args, tuple(keywords.items()))


@registry.rule("stacked.arguments")
def _arguments(ev: State, plan: Value, old: Value, packed: Partial, /) -> Value:
    (node, varying), function = plan, packed.function
    if not (isinstance(function, Function) and function.node is node):
        what = f"a recursion of `{node.name}` that calls another function of that name"
        raise unsupported(what, "rename one of them")
    new = _bind(ev, function, packed.args, dict(packed.keywords), f"`{node.name}`")
    return stacked_calls.changed_arguments(ev, node, varying, old, new)


def _bind(
    ev: State, function: Function, args: Sequence[Value], keywords: Mapping[str, Value], name: str
) -> dict[str, Value]:
    parameters = function.node.parameters
    positional = [each.name for each in parameters if each.is_positional]
    by_keyword = dict.fromkeys(each.name for each in parameters if each.is_named)
    variadic = {each.kind: each.name for each in parameters if each.is_variadic}
    every = list(dict.fromkeys((*positional, *by_keyword)))

    def wrong(text: str) -> Problem:
        return Problem("arguments", f"{name} {text}", f"it takes ({', '.join(every)})", "TypeError")

    bound: dict[str, Value] = dict(zip(positional, args, strict=False))
    if rest := variadic.get(inspect.Parameter.VAR_POSITIONAL):
        bound[rest] = tuple(args[len(positional) :])
    elif len(args) > len(positional) and function.source.is_library:
        # The real function may have parameters that ours lacks.
        text = f"more than {len(positional)} positional arguments of {name} are not supported"
        raise Problem("arguments", text, f"pass the others by name, out of {', '.join(every)}")
    elif len(args) > len(positional):
        raise wrong(f"takes at most {len(positional)} positional arguments, not {len(args)}")
    extra = {keyword: value for keyword, value in keywords.items() if keyword not in by_keyword}
    if rest := variadic.get(inspect.Parameter.VAR_KEYWORD):
        bound[rest] = ev.new_dict(extra.items())
    elif extra and function.source.is_library:
        raise _unknown_keyword(name, next(iter(extra)), every)
    elif extra:
        raise wrong(f"has no parameter `{next(iter(extra))}`")
    for keyword, value in keywords.items():
        if keyword in by_keyword:
            if keyword in bound:
                raise wrong(f"gets `{keyword}` twice")
            bound[keyword] = value
    bound = {**dict(function.defaults), **bound}
    if missing := [parameter for parameter in every if parameter not in bound]:
        if function.source.is_library:
            text = f"a call of {name} without `{missing[0]}` is not supported"
            raise Problem("arguments", text, f"it takes ({', '.join(every)})")
        raise wrong(f"needs `{missing[0]}`")
    return {parameter: bound[parameter] for parameter in dict.fromkeys((*every, *bound))}
