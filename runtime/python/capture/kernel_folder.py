"""The kernel folder for one call: the function's source, and a manifest inferred from the call."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import is_
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from ndport.runtime.base.generators import is_generator, state_of
from ndport.runtime.python.capture.data_classes import as_records, has_behaviour
from ndport.runtime.python.capture.extents import with_needed_sizes
from ndport.runtime.python.capture.methods import PlainCall, plain_call
from ndport.runtime.python.capture.sparse_wrapper import with_buffers
from ndport.runtime.python.live.call import LiveKernel, describe_call
from ndport.runtime.python.live.literals import NoSource
from ndport.runtime.python.live.objects import Mentions, attributes_of, is_object
from ndport.runtime.python.live.opening import Opener, holds_object
from ndport.runtime.python.live.wrappers import with_defaults
from ndport.runtime.verify.capture_file.folder import kernel_files
from ndport.runtime.verify.capture_file.values import KeyPath, Node, describe, returned_values
from ndport.translator.diagnostics import Refusal
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.manifest.writer import Draft, manifest_text
from ndport.translator.options import Options
from ndport.translator.signature import Signature
from ndport.translator.vetting.folder import place_in_tree

STAND_IN = " = object()"  # for something of the program's that has no source


class NoKernel(Exception):
    """The call can be recorded, but not written as a kernel."""


@dataclass(frozen=True)
class KernelArguments:
    """What the kernel is passed: the program's own objects, and the transposes that it needs."""

    objects: Mapping[str, Any]
    axes: Mapping[str, tuple[int, ...]]
    result: Callable[[Any], Any]  # what the kernel returns, from what the function has returned
    states: Mapping[str, list[Any]]  # at the start, of each of the `opened`
    opened: Mapping[str, Any]  # the objects that the kernel makes again from their attributes

    def rebound(self) -> str | None:
        """An object that the call has given other attributes, which the kernel would not show."""
        now = _states(self.opened)
        pairs = ((label, old, now[label]) for label, old in self.states.items())
        changed = (
            x for x, old, new in pairs if len(old) != len(new) or not all(map(is_, old, new))
        )
        return next(changed, None)

    @property
    def values(self) -> Mapping[str, Any]:
        """With each random generator's present state in its place."""
        return {name: state_of(x) if is_generator(x) else x for name, x in self.objects.items()}


@dataclass(frozen=True)
class KernelDraft:
    """A kernel's source and signature, ready to be written. It keeps no array alive."""

    name: str
    text: str
    signature: Signature
    with_fixed_integers: "KernelDraft | None" = None

    def write(self, folder: Path, result: Node, changed: Collection[str], comment: str) -> Path:
        """`changed` names the inputs that the call wrote to. Returns the manifest's path."""
        manifest = self._write(folder, result, changed, comment)
        fixed = self.with_fixed_integers  # an integer may choose an axis or a rank
        if (
            fixed
            and _is_refused(manifest)
            and _is_refused(fixed._write(folder, result, changed, comment))
        ):
            self._write(folder, result, changed, comment)
        return manifest

    def _write(self, folder: Path, result: Node, changed: Collection[str], comment: str) -> Path:
        source, manifest = (folder / name for name in kernel_files(self.name))
        text, entry = self._returning_leaves(result)
        # With no declared outputs, both the returned values and the written arrays are results.
        outputs = [] if returned_values(result) else sorted(changed)
        source.write_text(text, "utf-8")
        taxonomy = place_in_tree(folder.parent) or None  # `folder` is a stage inside the kernel's
        signature = with_needed_sizes(replace(self.signature, source=source, function=entry), text)
        draft = replace(_manifest(signature, outputs), more={"taxonomy": taxonomy})
        manifest.write_text(manifest_text(draft, comment), "utf-8")
        return manifest

    def _returning_leaves(self, result: Node) -> tuple[str, str]:
        """The source and its entry. A kernel can return only arrays and numbers, side by side."""
        entry, leaves = self.signature.function, returned_values(result)
        is_flat = result.kind != "dict" and list(leaves) in ([()], [(key,) for key in result.items])
        if result.kind == "none" or (leaves and is_flat):
            return self.text, entry
        name = _unused(f"flat_{self.name}", self.text)
        local, inputs = _unused("result", self.text), ", ".join(self.signature.inputs)
        values = ", ".join(local + _subscripts(result, key_path) for key_path in leaves)
        body = (
            f"{local} = {entry}({inputs})\n    return {values}" if leaves else f"{entry}({inputs})"
        )
        return f"{self.text}\n\ndef {name}({inputs}):\n    {body}\n", name


def _manifest(signature: Signature, outputs: list[str]) -> Draft:
    numbers = signature.presets["S"]
    by_name = {one.name: one for one in signature.arguments}
    inputs = [by_name[name] for name in signature.inputs]
    return Draft(
        presets={"S": {name: numbers[name] for name in numbers if by_name[name].symbol}},
        shapes={one.name: one.shape for one in inputs if one.shape is not None},
        # A manifest cannot spell a complex number. The capture holds its value.
        scalars={one.name: numbers.get(one.name, 1.0) for one in inputs if not one.is_pointer},
        dtypes={
            one.name: one.dtype
            for one in inputs
            if one.is_pointer or one.typed or one.dtype.kind == "c"
        },
        outputs=outputs,
        function=signature.function,
        inputs=signature.inputs,
    )


def draft_kernel(
    function: FunctionType | None, name: str, arguments: Mapping[str, Any]
) -> tuple[KernelDraft, KernelArguments]:
    """Raises `NoKernel`."""
    if function is None:
        raise NoKernel("the function no longer exists")
    try:
        try:
            plain = plain_call(function, arguments)
        except TypeError:
            if not is_object(next(iter(arguments.values()))):
                raise
            plain = PlainCall(function, arguments)  # `self` stays an object
        plain = with_buffers(replace(plain, function=_without_object_defaults(plain.function)))
        as_kernel = partial(describe_call, plain.function, frozen_containers=False)
        reached = as_kernel({key: _placeholder(value) for key, value in plain.arguments.items()})
        attributes = set(re.findall(r"\.\s*(\w+)", reached.text))
        mentions: Mentions = frozenset()
        while True:
            opener = Opener(mentions, is_live=False)
            passed = {
                key: _passed(x, key, attributes, opener) for key, x in plain.arguments.items()
            }
            if (live := as_kernel(passed, mentions=mentions)).mentions <= mentions:
                break
            mentions |= live.mentions
        fixed = None
        if any(isinstance(value, int | np.integer) for value in live.values.values()):
            fixed = _draft(name, as_kernel(passed, fixed_integers=True, mentions=mentions), None)
    except Refusal as refusal:
        raise NoKernel(refusal.diagnostics[0].headline) from None
    except NoSource as error:
        raise NoKernel(f"its code reaches {error}") from None
    except TypeError as error:
        raise NoKernel(str(error)) from None
    untransposed = {
        key: live.values[key].transpose(np.argsort(axes)) for key, axes in live.axes.items()
    }
    kernel_arguments = KernelArguments(
        {**live.values, **untransposed},
        live.axes,
        plain.result,
        _states(opener.originals),
        opener.originals,
    )
    return _draft(name, live, fixed), kernel_arguments


def _passed(value: Any, name: str, attributes: Collection[str], opener: Opener) -> Any:
    is_plain = type(value) in (tuple, list, dict) or is_object(value)
    if has_behaviour(value, attributes) or (not is_plain and holds_object(value)):
        return opener.open(value, name)
    return as_records(value, attributes)


def _states(objects: Mapping[str, Any]) -> dict[str, list[Any]]:
    """What each holds now."""

    def held(owner: Any) -> list[Any]:
        parts = attributes_of(owner) if is_object(owner) else owner
        return [*parts, *parts.values()] if isinstance(parts, dict) else list(parts)

    return {label: held(getattr(each, "whole", each)) for label, each in objects.items()}


def _draft(name: str, live: LiveKernel, with_fixed_integers: KernelDraft | None) -> KernelDraft:
    lines = live.text.split("\n")
    for number, origin in enumerate(live.places.origins):
        if lines[number].endswith(STAND_IN) and origin in live.places.unavailable:
            lines[number] += f"  # {' '.join(live.places.unavailable[origin][0].text.split())}"
    return KernelDraft(name, "\n".join(lines), live.signature, with_fixed_integers)


def _without_object_defaults(function: FunctionType) -> FunctionType:
    """Every argument is passed, so a default that no source can spell may as well be None."""
    positional, keywords = function.__defaults__ or (), function.__kwdefaults__ or {}

    def kept(value: Any) -> Any:
        return None if describe(value).kind == "object" else value

    if all(kept(value) is value for value in (*positional, *keywords.values())):
        return function
    named = {name: kept(value) for name, value in keywords.items()}
    return with_defaults(function, tuple(map(kept, positional)), named)


def _is_refused(manifest: Path) -> bool:
    try:
        evaluate_kernel(load_manifest(manifest).signature(), Options())
    except Exception:  # the translator's own faults too, which `check` reports
        return True
    return False


def _placeholder(value: Any) -> Any:
    """Stands for an argument while we learn which attributes the code reads."""
    return value if isinstance(value, FunctionType) else None


def _subscripts(node: Node, key_path: KeyPath) -> str:
    text = ""
    for key in key_path:
        text += f".{key}" if node.kind == "namedtuple" else f"[{key!r}]"
        node = node.items[key]
    return text


def _unused(name: str, text: str) -> str:
    while re.search(rf"\b{name}\b", text):
        name += "_"
    return name
