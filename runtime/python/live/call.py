"""One call of a live function as a kernel: a standalone source and a signature.

Where the function takes only arrays in C order and numbers, it is the kernel. Otherwise a short
function of ours takes the leaves, builds the arguments from them, and calls it.
"""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from ndport.runtime.base.generators import LENGTHS, blank_state, is_generator, is_legacy
from ndport.runtime.python.live.assumptions import Watches
from ndport.runtime.python.live.definitions import find_definition
from ndport.runtime.python.live.literals import NoSource
from ndport.runtime.python.live.objects import Mentions
from ndport.runtime.python.live.opening import Again, Bound, Opened
from ndport.runtime.python.live.parts import INTRINSICS, Built
from ndport.runtime.python.live.patterns import (
    PYTHON_NUMBERS,
    ArrayPattern,
    Framed,
    GeneratorPattern,
    Group,
    NumberPattern,
    Pattern,
    Repeat,
    Static,
    containers_in,
    flatten,
)
from ndport.runtime.python.live.rewriting import Line
from ndport.runtime.python.live.standalone import Block, Collector, Reference
from ndport.translator.diagnostics import Diagnostic, Place
from ndport.translator.result_forms import Quirk
from ndport.translator.signature import RESERVED_NAMES, Argument, Signature, abi_order
from ndport.translator.syntax import nodes as py

_LARGEST_TABLE = 1000
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Places:
    """From the standalone source back to the user's files."""

    file: str
    origins: tuple[Place, ...]  # of each line
    unavailable: Mapping[Place, tuple[Diagnostic, ...]]  # why a name there has no definition

    def origin(self, place: Place) -> Place:
        """Where a place in the standalone source is in the user's files."""
        if place.path.name != self.file or place.line > len(self.origins):
            return place
        start = self.origins[place.line - 1]
        column = start.column + place.column - 1
        is_same = start.source_line[column - 1 :][:8] == place.source_line[place.column - 1 :][:8]
        indent = len(start.source_line) - len(start.source_line.lstrip())
        if not is_same:
            return replace(start, column=max(start.column, indent + 1), end=None)
        is_whole = start.source_line[column - 1 :] == place.source_line[place.column - 1 :]
        end = None
        if place.end and is_whole:
            end = start.line + place.end[0] - place.line, place.end[1] + column - place.column
        return replace(start, column=column, end=end)

    def in_users_files(self, diagnostics: tuple[Diagnostic, ...]) -> Iterator[Diagnostic]:
        for each in diagnostics:
            if each.place.source_line.endswith(" = object()"):
                yield from self.unavailable.get(self.origins[each.place.line - 1], [each])
                continue
            calls = map(self.origin, each.calls)
            own = tuple(call for call in calls if not call.source_line.lstrip().startswith("def "))
            yield replace(each, place=self.origin(each.place), calls=own)


@dataclass(frozen=True)
class LiveKernel:
    """The source and signature made for one call, with what they assume about the program."""

    text: str  # the standalone module
    signature: Signature  # `source` is a bare file name; the one preset is the call
    # What the kernel is passed for each of `signature.inputs`: the call's own objects, but for an
    # array that is not in C order, which is transposed by `axes[name]`.
    values: Mapping[str, Any]
    axes: Mapping[str, tuple[int, ...]]
    lifted: Mapping[str, Reference]  # variables of the program that are passed after the arguments
    watches: Watches
    exceptions: Mapping[str, type[BaseException]]  # the classes that the source names
    tuple_types: Mapping[tuple[str, ...] | str, Any]  # see `Literals`
    places: Places
    mentions: Mentions  # what the source may reach of an object
    # If the source could tell, the program's tuples, lists and dicts that are written into it.
    constants: tuple[Any, ...] | None = None


def holds_array(value: Any, larger_than: int = -1) -> bool:
    if isinstance(value, tuple | list | dict) and len(value) <= _LARGEST_TABLE:
        items = value.values() if isinstance(value, dict) else value
        return any(holds_array(item, larger_than) for item in items if item is not value)
    return is_generator(value) or (isinstance(value, np.ndarray) and value.size > larger_than)


def describe_call(
    function: FunctionType,
    arguments: Mapping[str, Any],
    *,
    lift: Callable[[str, Any], bool] = lambda _, value: holds_array(value, _LARGEST_TABLE),
    fixed_integers: Collection[str] | bool = False,
    frozen_containers: bool = True,
    keeps_identity: bool = False,
    mentions: Mentions = frozenset(),
) -> LiveKernel:
    """`arguments` has every parameter, in order, as `BoundArguments` has after `apply_defaults`.

    `lift(label, value)` picks the globals that become arguments. `fixed_integers` names arguments
    whose integers are written into the source. Without `frozen_containers`, the kernel may change
    its own copies of lists and dicts.
    Raises `Refusal` for the function, and `TypeError` for an argument.
    """
    definition = find_definition(function)
    kernel = _kernel_name(function.__code__.co_name)
    reserved = [*arguments, *RESERVED_NAMES]
    collector = Collector(reserved, lift, frozen_containers, keeps_identity, mentions)
    entry = collector.function(function)
    inputs = _Inputs(collector, fixed_integers)
    passed = {name: inputs.add(name, value) for name, value in arguments.items()}
    lifted: dict[str, str] = {}
    while pending := [name for name in collector.lifted if name not in lifted]:
        for name in pending:
            lifted[name] = inputs.add(name, collector.lifted[name].read(), collector.lifted[name])
    needs_identity = collector.tests_identity and frozen_containers
    reaches_more = collector.has_classes and not collector.mentions <= mentions
    if reaches_more or (needs_identity and not keeps_identity):
        return describe_call(
            function,
            arguments,
            lift=lift,
            fixed_integers=fixed_integers,
            frozen_containers=frozen_containers,
            keeps_identity=needs_identity,
            mentions=mentions | collector.mentions,
        )

    blocks, parameters = collector.ordered(), own_signature(function).parameters.values()
    has_outcome = frozen_containers and (collector.has_classes or bool(inputs.lent))
    is_direct = all(name == text for name, text in passed.items()) and not (lifted or has_outcome)
    if not (is_direct and isinstance(definition.node, py.FunctionDef)):
        assigned = {**inputs.named, **{name: x for name, x in lifted.items() if name != x}}
        inner = collector.dependent([*lifted, *inputs.named])
        body = [Line(f"{name} = {text}") for name, text in assigned.items()]
        body += [line for block in inner for line in (*block.lines, Line(""))]
        body += [Line(f"{name} = {text}") for name, text in inputs.lent.values()]
        call = f"{entry}({', '.join(_as_passed(x, passed[x.name]) for x in parameters)})"
        if has_outcome:
            body.append(Line(f"{(result := collector.fresh('result'))} = {call}"))
            call = f"{collector.module(INTRINSICS)}.outcome({result})"
        body.append(Line(f"return {call}"))
        doc = [Line(repr(inspect.cleandoc(function.__doc__)))] if function.__doc__ else []
        entry = collector.fresh(f"call_{kernel}")
        lines = [Line(f"def {entry}({', '.join(inputs.values)}):")]
        lines += [line.indented() for line in (*doc, *body)]
        blocks = [*(each for each in blocks if each not in inner), Block(entry, lines, set(), True)]

    lines = _module(collector.imports, blocks)
    taken = {name: blank_state(x) if is_generator(x) else x for name, x in inputs.values.items()}
    sizes = _size_symbols(taken, collector.fresh)
    signature = _signature(kernel, entry, taken, sizes)
    origins = tuple(line.origin or definition.place(definition.node) for line in lines)
    constants = tuple(x for x, name in collector.containers.values() if name not in inputs.named)
    return LiveKernel(
        "".join(f"{line.text}\n" for line in lines),
        signature,
        inputs.values,
        inputs.axes,
        collector.lifted,
        collector.watches,
        collector.exceptions,
        collector.tuple_types,
        Places(signature.source.name, origins, collector.unavailable),
        mentions,
        constants if keeps_identity else None,
    )


def _kernel_name(name: str) -> str:
    """One that every target can export."""
    plain = re.sub(r"^[^A-Za-z]+|[^A-Za-z0-9_]", "", name.replace("<lambda>", ""))
    return plain[:_LONGEST_NAME] or "anonymous"


def own_signature(function: FunctionType) -> inspect.Signature:
    """That of the function's code, whatever a decorator has made it claim."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)


class _Inputs:
    """Names the leaves, and spells each argument in terms of them."""

    def __init__(self, collector: Collector, fixed_integers: Collection[str] | bool) -> None:
        self.collector, self.fixed_integers = collector, fixed_integers
        self.named: dict[str, str] = {}  # containers that keep their identity, with their displays
        self.lent: dict[str, tuple[str, str]] = {}  # by label: each one's name and value
        self._containers: Iterator[Any] = iter(())  # those still to be spelled, in order
        self._variable: Reference | None = None  # the global that is being spelled
        self.leaves: list[Any] = []
        self.spellings: list[str] = []
        self.values: dict[str, Any] = {}
        self.axes: dict[str, tuple[int, ...]] = {}

    def add(self, name: str, value: Any, variable: Reference | None = None) -> str:
        self._variable = variable
        fixed = self.fixed_integers
        pattern = flatten(
            name, value, self.leaves, fixed if isinstance(fixed, bool) else name in fixed
        )
        self._containers = containers_in([value])
        try:
            return self._spell(pattern, name, is_whole=name not in RESERVED_NAMES)
        except NoSource as error:
            raise _unpassable(name, error) from None

    def _spell(self, pattern: Pattern, name: str, is_whole: bool = False) -> str:
        match pattern:
            case Repeat(leaf):
                return self.spellings[leaf]
            case Group(kind, _, (frame, Group(items=bounds), Static(spelling))) if kind is Framed:
                next(self._containers), next(self._containers)  # itself and its bounds
                whole = self._spell(frame, f"{name}_frame")
                limits = [self._spell(each, f"{name}_bound") for each in bounds]
                return str(spelling).format(whole, *limits)
            case Group(kind, _, items) if kind in (Opened, Again, Bound):
                return self._opened(next(self._containers), items, name)
            case Group(kind, _, (Static(module), Static(spelling), Group(items=parts))) if (
                kind is Built
            ):
                next(self._containers), next(self._containers)  # itself and its parts
                spelled = [self._spell(each, name) for each in parts]
                return str(spelling).format(self.collector.module(module), *spelled)
            case Group(kind, keys, items):
                container = next(self._containers)
                display = self._display(kind, keys, items, name)
                return self._shared(container, self._frozen(container, display), name)
            case ArrayPattern() | NumberPattern():
                value, axes = self.leaves[len(self.spellings)], getattr(pattern, "axes", ())
                is_c_order = list(axes) == sorted(axes)
                hint = name if is_c_order else f"{name}_transposed"
                text = name = name if is_whole and is_c_order else self.collector.fresh(hint)
                if not is_c_order:
                    self.axes[name], value = axes, value.transpose(axes)
                    text += f".transpose{tuple(map(axes.index, range(len(axes))))}"
                self.values[name] = value
                self.spellings.append(text)
                return text
            case GeneratorPattern(_, engine):
                return self._generator(self.leaves[len(self.spellings)], engine, name)
        return self.collector.expression(pattern.value)

    def _frozen(self, container: Any, display: str) -> str:
        if not (variable := self._variable):
            return self.collector.frozen(type(container), display, "passed")

        def every() -> list[Any]:
            return list(containers_in([variable.read()]))

        at = [*map(id, every())].index(id(container))
        return self.collector.of_program(type(container), display, lambda: every()[at])

    def _generator(self, generator: Any, engine: str, hint: str) -> str:
        """The kernel takes its state. A source that outlives the program must run as Python."""
        if self.collector.is_live:
            maker = f"{self.collector.module(INTRINSICS)}.lent_generator"
        elif engine in LENGTHS:
            maker = f"{self.collector.module('ndport')}.generator_on"
        else:
            raise NoSource(f"a generator on {engine}")
        self.values[state := self.collector.fresh(f"{hint}_state")] = generator
        name = self.collector.fresh(hint)
        self.named[name] = f'{maker}({state}, "{engine}", legacy={is_legacy(generator)})'
        self.spellings.append(name)
        return name

    def _display(
        self, kind: type, keys: Sequence[Static], items: Sequence[Pattern], name: str
    ) -> str:
        given = getattr(kind, "_fields", [key.value for key in keys])
        is_named = given and all(str(key).strip().isidentifier() for key in given)
        pairs = zip(given, items, strict=True) if is_named else enumerate(items)
        parts = [self._spell(item, f"{name}_{str(key).strip()}") for key, item in pairs]
        if kind is not dict:
            return self.collector.sequence(kind, parts)
        labels = (self.collector.expression(key.value) for key in keys)
        return "{" + ", ".join(map("{}: {}".format, labels, parts)) + "}"

    def _opened(self, value: Opened | Again | Bound, items: Sequence[Any], hint: str) -> str:
        collector = self.collector
        if isinstance(value, Bound):
            maker = f"{collector.module('functools')}.partial"
            return f"{maker}({', '.join(self._spell(each, hint) for each in items)})"
        if isinstance(value, Opened):
            try:
                text = self._contents(value, items[-1], hint)
            except NoSource as error:
                raise _unpassable(value.label, error) from None
            if collector.is_live:
                text = f"{collector.module(INTRINSICS)}.lent({value.label!r}, {text})"
            self.lent[value.label] = collector.fresh(hint), text
        return self.lent[value.label][0]

    def _contents(self, value: Opened, contents: Group, hint: str) -> str:
        if contents.kind is Built:
            return self._spell(contents, hint)
        next(self._containers)
        text = self._display(contents.kind, contents.keys, contents.items, hint)
        return text if value.kind in (list, dict) else self.collector.made(value.kind, text)

    def _shared(self, container: Any, display: str, hint: str) -> str:
        known = self.collector.containers
        if self.collector.keeps_identity and id(container) not in known:
            name = self.collector.fresh(hint)
            if self.lent:  # it may hold one of those, which are made later
                self.lent[f" {name}"] = name, display
            else:
                self.named[name] = display
            known[id(container)] = container, name
        return known[id(container)][1] if id(container) in known else display


def _unpassable(name: str, error: NoSource) -> TypeError:
    return TypeError(
        f"`{name}` is or holds {error}; pass arrays, numbers, strings, functions or None, "
        "or tuples, lists, dicts or plain objects of them"
    )


def _as_passed(parameter: inspect.Parameter, text: str) -> str:
    prefixes = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": f"{parameter.name}="}
    return prefixes.get(parameter.kind.name, "") + text


def _module(imports: Mapping[str, str], blocks: list[Block]) -> list[Line]:
    lines = []
    if any(re.search(r"def .*(:.*:|->|[(,]$)", line.text) for b in blocks for line in b.lines):
        lines += [Line("from __future__ import annotations"), Line("")]
    for name, module in sorted(imports.items(), key=lambda item: item[1]):
        lines.append(Line(f"import {module}" + f" as {name}" * (name != module)))
    follows_constant = False
    for block in blocks:
        is_constant = not block.is_function
        lines += [Line("")] * (2 * bool(lines) * (not (is_constant and follows_constant)))
        lines += block.lines
        follows_constant = is_constant
    return lines


def _size_symbols(
    values: Mapping[str, Any], fresh: Callable[[str], str]
) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(fresh(f"{name}_n{axis if x.ndim > 1 else ''}") for axis in range(x.ndim))
        for name, x in values.items()
        if isinstance(x, np.ndarray)
    }


def _signature(
    kernel: str, entry: str, values: Mapping[str, Any], sizes: Mapping[str, tuple[str, ...]]
) -> Signature:
    arguments, preset = {}, {}
    for name, value in values.items():
        if name in sizes:
            dtype = np.dtype(value.dtype.name)
            arguments[name] = Argument(name, dtype, sizes[name], declared=True)
            for size, length in zip(sizes[name], value.shape, strict=True):
                arguments[size] = Argument(size, np.dtype(np.int64), symbol=True, declared=True)
                preset[size] = length
            continue
        dtype, typed = np.dtype(np.dtype(type(value)).name), type(value) not in PYTHON_NUMBERS
        arguments[name] = Argument(name, dtype, typed=typed, declared=True)
        if dtype.kind != "c":
            preset[name] = value.item() if typed else value
    source, ordered = Path(f"{kernel}_numpy.py"), abi_order(arguments.values())
    quirks: dict[str, Quirk] = {x: "swapped" for x in sizes if not values[x].dtype.isnative}
    return Signature(
        kernel, source, entry, tuple(values), ordered, presets={"S": preset}, quirks=quirks
    )
