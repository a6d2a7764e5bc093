"""A kernel folder as a function with the parameters of its NumPy reference."""

import inspect
import linecache
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ndport.runtime.native.builds import no_such
from ndport.runtime.python.calling.entry import make_front
from ndport.runtime.python.calling.kernel import Kernel, MakeKernel, Origin, translating
from ndport.runtime.python.calling.marshalling.argument_layout import number_type
from ndport.runtime.python.calling.marshalling.lent_objects import lending_matrices
from ndport.runtime.python.calling.marshalling.sparse_arguments import is_spmatrix, matrix_parts
from ndport.runtime.python.calling.options import source_target
from ndport.runtime.python.calling.plans.arguments import Conversions, Intake
from ndport.runtime.python.live.patterns import PYTHON_NUMBERS, Static, require_plain_array
from ndport.runtime.python.live.syntax_cache import cached_syntax
from ndport.translator.diagnostics import Place
from ndport.translator.manifest.discovery import find_manifests
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.manifest.shapes import names_in
from ndport.translator.options import Options
from ndport.translator.precisions import PRECISIONS, is_numpy_number, kind_of
from ndport.translator.result_forms import Fresh, Quirk, all_forms
from ndport.translator.signature import (
    Argument,
    Extent,
    Precision,
    Signature,
    abi_order,
    evaluate_extent,
)
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile

_KINDS_TAKEN = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


@dataclass(frozen=True)
class _Unset:
    """The default of a parameter that has none that we can pass."""

    spelling: str

    def __repr__(self) -> str:
        return self.spelling


def signature_of(
    kernel: str, precision: Precision, configuration: str | None
) -> tuple[Path, Signature]:
    """With the manifest that it comes from."""
    if precision not in PRECISIONS:
        raise ValueError(f"the precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    paths = find_manifests([kernel])
    if len(paths) > 1:
        raise ValueError(f"{kernel} means {len(paths)} kernels; name one, such as {paths[0]}")
    with cached_syntax():
        manifest = load_manifest(paths[0])
    if configuration not in (None, *manifest.configurations):
        raise ValueError(no_such("configuration", configuration, manifest.configurations))
    return paths[0], manifest.signature(precision, configuration)


class Loaded:
    """Checks and converts each call's arguments for a kernel that has a manifest."""

    def __init__(self, signature: Signature, options: Options, kind: MakeKernel = Kernel) -> None:
        signature = _for_python(replace(signature, source=signature.source.resolve()))
        with cached_syntax():
            node = SourceFile(signature.source).tree.functions[signature.function]
        declared = _parameters(node, signature.constants)
        self._signature, self._arguments = signature, {x.name: x for x in signature.arguments}
        self._matrices = {operand.name: operand for operand in signature.sparse}
        self._parameters = self._with_optional_sizes(declared)
        given = [name for name in self._parameters if name in self._arguments]
        for operand in signature.sparse:
            given += [*operand.buffers.values(), *(x for x in operand.shape if isinstance(x, str))]
        origin = Origin(signature, tuple(dict.fromkeys(given)), locate=_with_line)
        self.kernel = kind(origin, options)
        self._make_kernel = kind
        self._with_quirks: dict[tuple[tuple[str, Quirk], ...], Kernel] = {}
        self._quick: list[Callable[..., Any]] = []
        self._make_quick()
        bound = inspect.Signature(list(self._parameters.values()))
        self.front = make_front(signature.function, bound, self._quick, self._call)
        self.front.__doc__ = node.docstring
        vars(self.front).update(__signature__=inspect.Signature(declared), source=self.source)

    def source(self, target: str = "c", /) -> str:
        return self.kernel.source(source_target(target))

    def _with_optional_sizes(self, declared: list[inspect.Parameter]) -> dict[str, Any]:
        """A size that an array's shape tells may be left out."""
        sizes = {extent for each in self._signature.arguments for extent in each.shape or ()}
        parameters, is_optional = {}, False
        for each in declared:
            is_optional |= each.name in sizes
            is_variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            is_unset = each.name in sizes or (is_optional and each.default is each.empty)
            unset = each.replace(default=_Unset("")) if is_unset and not is_variadic else each
            parameters[each.name] = unset
        return parameters

    def _make_quick(self) -> None:
        self._variants = len(self.kernel.variants)
        if self._matrices:
            return
        patterns = [
            self._arguments.get(name) or Static(self._only_value(name)) for name in self._parameters
        ]
        numbers = [x for x in patterns if isinstance(x, Argument) and not x.is_pointer]
        layout = self.kernel.variants[0].layout
        told = {extent for each in layout.given for extent in each.shape or ()}
        intake = Intake(
            patterns,
            conversions={each.name: _conversions(each) for each in numbers},
            unset={
                each.name: self._parameters[each.name].default
                for each in numbers
                if each.name in told and each.dtype == np.int64
            },
        )
        self._quick[:] = self.kernel.quick_callers(intake)

    def _only_value(self, name: str) -> Any:
        """That of a parameter which the manifest does not make an argument."""
        parameter = self._parameters[name]
        if name in self._signature.inputs:
            return self._signature.constants[name]
        empty: dict[str, Any] = {"VAR_POSITIONAL": (), "VAR_KEYWORD": {}}
        return empty.get(parameter.kind.name, parameter.default)

    def _call(self, *given: Any) -> Any:
        values: dict[str, Any] = {}
        unset = []
        for name, value in zip(self._parameters, given, strict=True):
            if name in self._matrices:
                parts = matrix_parts(
                    self._matrices[name], value, self.kernel.variants[0].layout.given
                )
                self._merge(values, parts, name)
            elif name not in self._arguments:
                only = self._only_value(name)
                if not (isinstance(value, _Unset) or repr(value) == repr(only)):
                    raise TypeError(f"the manifest fixes `{name}` at {only!r}, so it cannot change")
            elif isinstance(value, _Unset):
                unset.append(name)
            else:
                self._merge(values, {name: _converted(self._arguments[name], value)}, name)
        for name in unset:
            values[name] = _converted(self._arguments[name], self._size(name, values))
        kernel = self._kernel_for(arguments := dict(zip(self._parameters, given, strict=True)))
        try:
            with lending_matrices(arguments[name] for name in self._matrices):
                return kernel.call([values[name] for name in self.kernel.origin.given])
        finally:
            if self._variants != len(self.kernel.variants):
                with translating:
                    self._make_quick()

    def _kernel_for(self, given: Mapping[str, Any]) -> Kernel:
        """Another byte order shows in results and dtypes, and so may a sparse operand's class."""
        quirks: dict[str, Quirk] = {
            name: "swapped"
            for name, value in given.items()
            if isinstance(value, np.ndarray) and not value.dtype.isnative
        }
        returned = all_forms(self.kernel.variants[0].layout.returns) if self._matrices else ()
        if any(isinstance(form, Fresh) and form.quirk for form in returned):
            quirks |= {name: "matrix" for name in self._matrices if is_spmatrix(given[name])}
        if not (key := tuple(quirks.items())):
            return self.kernel
        with translating:
            if key not in self._with_quirks:
                signature = replace(self._signature, quirks=quirks)
                origin = replace(self.kernel.origin, signature=signature)
                self._with_quirks[key] = self._make_kernel(origin, self.kernel.options)
        return self._with_quirks[key]

    def _merge(self, values: dict[str, Any], more: Mapping[str, Any], source: str) -> None:
        for name, value in more.items():
            if name in values and values[name] != value:
                raise ValueError(f"`{source}` makes {name} = {value}, but it is {values[name]}")
            values[name] = value

    def _size(self, name: str, values: Mapping[str, Any]) -> Any:
        if name in values:
            return values[name]
        for array in self._signature.arguments:
            if array.shape and name in array.shape and array.name in values:
                return values[array.name].shape[array.shape.index(name)]
        raise TypeError(f"{self._signature.function}() is missing the argument `{name}`")


def _converted(argument: Argument, value: Any) -> Any:
    name, dtype = argument.name, argument.dtype
    if argument.shape is not None:
        require_plain_array(name, value)
        if value.dtype.newbyteorder("=") != dtype:
            raise TypeError(f"`{name}` must have the dtype {dtype}, not {value.dtype}")
        if value.ndim != len(argument.shape):
            raise ValueError(f"`{name}` must be {len(argument.shape)}-D, not {value.ndim}-D")
        return value
    is_number = isinstance(value, int | float | complex) or is_numpy_number(value)
    if not (is_number and kind_of(np.dtype(type(value))) in _KINDS_TAKEN[kind_of(dtype)]):
        kind = number_type(argument).__name__
        raise TypeError(f"`{name}` must be a number that fits {kind}, not {type(value).__name__}")
    if dtype.kind in "iu":
        value = operator.index(value + 0)
        if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
            raise OverflowError(f"`{name}` is {value}, which does not fit {dtype}")
    return number_type(argument)(value)


def _conversions(argument: Argument) -> Conversions:
    """For each type whose numbers it suffices to cast, as `_converted` does in the end."""
    wanted, dtype = number_type(argument), argument.dtype
    sources: list[type] = [*PYTHON_NUMBERS, *(np.dtype(code).type for code in "bhilqBHILQfdFD")]
    return {
        source: wanted
        for source in sources
        if np.dtype(source).kind in _KINDS_TAKEN[kind_of(dtype)]
        # A cast between NumPy's integers wraps, and one of a Python integer raises.
        and (dtype.kind not in "iu" or source is int or np.can_cast(source, dtype))
    }


def _for_python(signature: Signature) -> Signature:
    """Without outputs that the function only returns, and without sizes that no call can tell.

    An extent that uses such a size, as `N + 1` does if no axis is `N`, gets a symbol of its own.
    """
    buffers = [name for operand in signature.sparse for name in operand.buffers.values()]
    taken = [x for x in signature.arguments if x.name in (*signature.inputs, *buffers)]
    shapes = [*(x.shape or () for x in taken), *(operand.shape for operand in signature.sparse)]
    told = {*(x.name for x in taken), *(extent for shape in shapes for extent in shape)}
    arguments = {x.name: _as_given(x) for x in signature.arguments if x.name in told}
    presets = {name: dict(values) for name, values in signature.presets.items()}
    symbols: dict[Extent, str] = {}

    def spelled(extent: Extent, owner: str, must_be_plain: bool = False) -> Extent:
        if isinstance(extent, str) and extent in signature.constants:
            return signature.constants[extent]
        known = told.union(signature.constants)
        if not isinstance(extent, tuple) or (known >= {*names_in([extent])} and not must_be_plain):
            return extent
        if extent not in symbols:
            name = f"{owner}_n{len(symbols)}"
            while name in {x.name for x in signature.arguments}:
                name += "_"
            symbols[extent] = name
            arguments[name] = Argument(name, np.dtype(np.int64), symbol=True)
            for values in presets.values():
                if {*names_in([extent])} <= {*values, *signature.constants}:
                    values[name] = evaluate_extent(extent, {**signature.constants, **values})
        return symbols[extent]

    for array in taken:
        if array.shape:
            shape = tuple(spelled(extent, array.name) for extent in array.shape)
            arguments[array.name] = replace(arguments[array.name], shape=shape)
    sparse = tuple(
        replace(x, shape=tuple(spelled(extent, x.name, True) for extent in x.shape))
        for x in signature.sparse
    )
    return replace(
        signature, arguments=abi_order(arguments.values()), presets=presets, sparse=sparse
    )


def _as_given(argument: Argument) -> Argument:
    """A Python float or complex keeps all its digits in an fp32 build too."""
    is_python = not (argument.is_pointer or argument.typed) and argument.dtype.kind in "fc"
    dtype = np.promote_types(argument.dtype, np.float64) if is_python else argument.dtype
    return replace(argument, dtype=dtype, output=False)


def _parameters(function: py.FunctionDef, constants: Mapping[str, int]) -> list[inspect.Parameter]:
    """From the syntax tree, as loading runs none of the user's code."""

    def default(node: py.Expr | None) -> Any:
        if node is None:
            return inspect.Parameter.empty
        try:
            return py.literal(node)
        except ValueError:
            return constants.get(node.text, _Unset(node.text))

    return [
        inspect.Parameter(each.name, each.kind, default=default(each.default))
        for each in function.parameters
    ]


def _with_line(place: Place) -> Place:
    return replace(place, source_line=linecache.getline(str(place.path), place.line))
