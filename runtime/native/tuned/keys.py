"""What identifies a kernel, a machine and a search."""

import hashlib
import math
import os
from collections.abc import Mapping
from dataclasses import replace

from ndport.runtime.base.machine import describe_machine
from ndport.runtime.native.cuda.driver import Card, find_card
from ndport.runtime.native.tuned.store import Key
from ndport.translator.imports import files_consulted
from ndport.translator.options import Options
from ndport.translator.signature import Number, Signature
from ndport.translator.syntax.files import read_text


def content_digest(signature: Signature) -> str:
    """Of a signature that is not yet translated. Presets do not count, but moving a line does,
    since nests are named after theirs."""
    files = [file for file in files_consulted(signature.source) if file.is_file()]
    texts = [[line.rstrip() for line in read_text(f).rstrip().split("\n")] for f in files]
    arguments = [(one.name, one.dtype.name, one.shape, one.output) for one in signature.arguments]
    parts = texts, signature.function, arguments, sorted(signature.constants.items())
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def machine_for(target: str) -> str | None:
    """None for CUDA on a machine that has no GPU."""
    if target == "cuda":
        return card.name if isinstance(card := find_card(), Card) else None
    return f"{describe_machine()['processor']}, {os.cpu_count()} cores"


def flags_of(options: Options) -> tuple[str, ...]:
    return tuple(name for name in ("openmp", "blas") if getattr(options, name))


def key_for(
    name: str, signature: Signature, options: Options, threads: int, sizes: Mapping[str, Number]
) -> Key:
    """`options` has one target."""
    (target,) = options.targets
    build = signature.precision, signature.configuration, flags_of(options)
    return Key(name, target, *build, machine_for(target) or "", threads, dict(sizes))


def magnitudes(sizes: Mapping[str, Number]) -> dict[str, float]:
    """Sizes compare by ratio. A preset may hold floats too, which say nothing of size."""
    return {name: math.log2(max(value, 1)) for name, value in sizes.items() if type(value) is int}


def is_near(one: Key, other: Key) -> bool:
    """Whether they differ only in sizes, and each of those by no more than a factor of two."""
    ours, theirs = magnitudes(one.sizes), magnitudes(other.sizes)
    is_alike = replace(one, sizes={}) == replace(other, sizes={})
    return is_alike and all(abs(ours[name] - theirs[name]) <= 1 for name in ours.keys() & theirs)
