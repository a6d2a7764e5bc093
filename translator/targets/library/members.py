"""The kernels of a library, and how a caller who knows the Python function sees each."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ndport.translator.ir.statements import Check, Failure, Program
from ndport.translator.ir.traverse import walk
from ndport.translator.signature import Argument, Extent, Signature
from ndport.translator.targets.common.names import identifier
from ndport.translator.targets.common.output import Lowered
from ndport.translator.targets.common.survey import Error
from ndport.translator.targets.numba.definition import Definition
from ndport.translator.targets.numba.python_signature import for_python

MARKER = "ndport-generated library; delete this line to keep your edits."


def callable_signature(signature: Signature, returns: bool) -> tuple[Signature, dict[str, Extent]]:
    """As `for_python`, but each scalar keeps the type that it has in the C ABI."""
    seen, sizes = for_python(signature, returns)
    scalars = {each.name: each for each in signature.arguments if not each.is_pointer}
    arguments = tuple(scalars.get(each.name, each) for each in seen.arguments)
    return replace(seen, arguments=arguments, must_return=True), sizes


def measured_axis(leaf: str) -> tuple[str, int] | None:
    """The array and the axis, if a leaf of `Member.sizes` is an axis's length."""
    name, _, axis = leaf.partition(".shape[")
    return (name, int(axis.removesuffix("]"))) if axis else None


@dataclass(frozen=True)
class Member:
    """One kernel of a library."""

    name: str  # for callers in Python
    lowered: Lowered
    sizes: Mapping[str, Extent]  # those that are no parameters, each from those before it

    @property
    def signature(self) -> Signature:
        return self.lowered.program.signature

    @property
    def stem(self) -> str:
        """The name, as every language and file system can spell it."""
        return identifier(self.name) or "kernel"

    @cached_property
    def definition(self) -> Definition:
        return Definition(self.signature)

    @cached_property
    def files(self) -> Mapping[str, str]:
        """Those of the kernel alone."""
        return self.lowered.render(self.lowered.program)

    @cached_property
    def binding(self) -> Any:
        return json.loads(self.files[f"{self.signature.base}_binding.json"])

    @property
    def entry_points(self) -> list[str]:
        return [self.signature.base + ending for ending in ("", "_try", "_workspace_size")]

    @cached_property
    def arguments(self) -> Mapping[str, Argument]:
        return {each.name: each for each in self.signature.arguments}

    @property
    def given(self) -> list[Argument]:
        """What a caller passes, in Python's order. A sparse matrix is its buffers."""
        matrices = {each.name: each.buffers.values() for each in self.signature.sparse}
        passed = (name for name in self.definition.parameters if name in self.signature.inputs)
        names = (name for each in passed for name in matrices.get(each, [each]))
        return [self.arguments[name] for name in names if name in self.arguments]

    @property
    def made(self) -> list[Argument]:
        """The arrays that receive returned values, in the order of those."""
        given = self.given
        names = dict.fromkeys(filter(None, (*self.signature.results, *self.arguments)))
        arguments = (self.arguments[name] for name in names)
        return [each for each in arguments if each.is_pointer and each not in given]

    @property
    def numbers(self) -> set[str]:
        """Those of `made` that stand for a number."""
        pairs = zip(self.signature.results, self.signature.result_kinds, strict=False)
        return {name for name, kind in pairs if name and kind != "array"}


@dataclass(frozen=True)
class Library:
    """Kernels that were translated for one target, under one name."""

    name: str
    target: str
    members: Sequence[Member]

    @property
    def link(self) -> set[str]:
        return {flag for member in self.members for flag in member.binding["link"]}

    @property
    def source(self) -> str:
        """Its path in the library's folder. fpm wants a folder of sources."""
        return source_paths(self.name)[self.target]


def source_paths(name: str) -> dict[str, str]:
    return {"c": f"{name}.c", "cpp": f"{name}.cpp", "fortran": f"src/{name}.f90"}


def with_common_codes(members: Sequence[Member]) -> list[Member]:
    """A failure that several kernels have gets one code, so a helper is the same text in each."""
    own = [dict(_failures(member.lowered.program)) for member in members]
    counts = Counter(key for failures in own for key in failures)
    common = {key: one for failures in own for key, one in failures.items() if counts[key] > 1}
    numbered = []
    for member, failures in zip(members, own, strict=True):
        first = tuple(failures.get(key, other) for key, other in common.items())
        program = replace(member.lowered.program, first_failures=first)
        numbered.append(replace(member, lowered=replace(member.lowered, program=program)))
    return numbered


def _failures(program: Program) -> Iterator[tuple[Hashable, Failure]]:
    """Each under a key that stays the same when its line is copied to another file."""
    statements = (each for one in (*program.procedures, program.entry) for each in walk(one.body))
    found = {Error.of(each.failure): each.failure for each in statements if isinstance(each, Check)}
    seen: Counter[Hashable] = Counter()
    for failure in found.values():
        key = failure.exception, failure.text, failure.place.source_line.strip()
        seen[key] += 1
        yield (key, seen[key]), failure
