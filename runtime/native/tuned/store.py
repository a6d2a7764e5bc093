"""The tuning file: one entry for each kernel, target, size and machine."""

import hashlib
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from ndport.runtime.base.results import SetupError
from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.manifest.document import Node, read_document, read_text
from ndport.translator.manifest.fields import Fields, plain_data
from ndport.translator.options import Setting, Settings
from ndport.translator.signature import Number

VERSION = 1
_HEADER = "# Written by `ndport tune`, and read with --tuned. Delete an entry to forget it.\n"
_COMMENT = re.compile(r"""((?:[^#'"]|'[^']*'|"[^"]*"|(?<=\S)#)*)(?<!\S)(#.*)""")
_TEXTS = ("kernel", "content", "target", "precision", "machine")
_OTHERS = ("configuration", "flags", "threads", "sizes", "settings", "seconds", "unfinished")

Outcome: TypeAlias = float | str  # a candidate's seconds, or why it was dropped


@dataclass(frozen=True)
class Key:
    """The build, machine and size that an entry was tuned for."""

    kernel: str  # the manifest's name, as several may share a module
    target: str
    precision: str
    configuration: str | None
    flags: tuple[str, ...]  # among openmp and blas
    machine: str
    threads: int
    sizes: Mapping[str, Number]


@dataclass(frozen=True)
class Entry:
    """The result of one search, or its progress so far."""

    key: Key
    content: str  # a digest of the kernel
    settings: Settings = ()
    seconds: Mapping[str, float] = field(default_factory=dict)  # `default` and `tuned`
    unfinished: Mapping[Settings, Outcome] | None = None  # what the search has tried so far
    place: Place | None = field(default=None, compare=False)


def tuning_file(folder: Path, kernel: str) -> Path:
    """With an underscore, or HPCAgent-Bench's loader would take it for a manifest."""
    return folder / f"_{kernel}.tuning.yaml"


def spelled(settings: Settings) -> str:
    return " ".join(f"{key}={value}" for key, value in settings) or "the defaults"


def cost_of(outcome: Outcome) -> float:
    return math.inf if isinstance(outcome, str) else outcome


def read_entries(path: Path) -> list[Entry]:
    """Raises `Refusal` for a file that is damaged or too new."""
    if not path.exists():
        return []
    document, reader = read_document(path), _Reader()
    if document.value is None:
        return []
    top = reader.mapping(document, f"version: {VERSION}")
    version = plain_data(top["version"]) if "version" in top else None
    if type(version) is int and version > VERSION:
        text = f"this tuning file has version {version}, and this ndport reads up to {VERSION}"
        rewrite = "upgrade ndport, or delete the file and tune again"
        raise Refusal(Diagnostic(top["version"].place, "tuning-version", text, rewrite))
    if version != VERSION or "entries" not in top:
        text = f"this is no tuning file: expected `version: {VERSION}` and `entries`"
        reader.error(document.place, "tuning-file", text)
    entries = [reader.entry(node) for node in reader.items(top.get("entries"))]
    reader.refuse_if_wrong()
    return entries


def stored_entry(path: Path, key: Key, content: str) -> Entry | None:
    return next((e for e in read_entries(path) if (e.key, e.content) == (key, content)), None)


def write_entry(path: Path, entry: Entry) -> None:
    """Replace the entry that has its key, and keep the others, even those written meanwhile."""
    from ndport.runtime.base.files import write_atomically
    from ndport.runtime.base.locks import locked
    from ndport.runtime.native.library_cache import cache_folder

    lock = cache_folder() / f"{hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]}.lock"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(lock):
            entries = [entry if old.key == entry.key else old for old in read_entries(path)]
            entries += [] if entry in entries else [entry]
            document = {"version": VERSION, "entries": list(map(_as_data, entries))}
            text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=100)
            old = read_text(path) if path.exists() else ""
            write_atomically(path, _with_comments(old, text).encode())
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None


def _with_comments(old: str, new: str) -> str:
    """The new text, with each comment of the old one above the entry that it stood in or before.

    Entries keep their order, and a new one comes last.
    """
    comments: dict[int, list[str]] = defaultdict(list)  # by entry; -1 for the top of the file
    entry, has_begun = -1, False
    for line in old.splitlines():
        entry += line.lstrip().startswith(("- kernel:", "- {kernel:"))
        has_begun = has_begun or line.startswith("entries:")
        if found := _COMMENT.match(line):
            is_alone = has_begun and not found[1].strip()
            comments[entry + is_alone].append(found[2] + "\n")
    lines, entry = comments.pop(-1, []) if old else [_HEADER], -1
    for line in new.splitlines(keepends=True):
        if line.startswith("- "):
            entry += 1
            lines += comments.pop(entry, [])
        lines.append(line)
    return "".join(itertools.chain(lines, *comments.values()))


def _as_data(entry: Entry) -> dict[str, Any]:
    data = {name: value for name, value in vars(entry.key).items() if value is not None}
    data |= {"flags": list(entry.key.flags), "sizes": dict(entry.key.sizes)}
    data |= {"content": entry.content, "settings": dict(entry.settings)}
    if entry.seconds:
        data["seconds"] = {name: _rounded(value) for name, value in entry.seconds.items()}
    if entry.unfinished is not None:
        data["unfinished"] = [
            {"settings": dict(settings)}
            | ({"dropped": one} if isinstance(one, str) else {"seconds": _rounded(one)})
            for settings, one in entry.unfinished.items()
        ]
    return data


def _rounded(seconds: float) -> float:
    return float(f"{seconds:.4g}")


class _Reader(Fields):
    """Reads entries from YAML, and collects an error for each field that is wrong."""

    def error(self, place: Place, code: str, text: str, rewrite: str = "") -> None:
        super().error(place, "tuning-file", text, rewrite or "repair the file, or delete it")

    def entry(self, node: Node) -> Entry:
        found = self.record(node, (*_TEXTS, *_OTHERS), "target: c")
        if missing := [name for name in (*_TEXTS, "threads") if name not in found]:
            self.error(node.place, "", f"this entry has no `{missing[0]}`")
        texts = {name: self.text(found[name]) if name in found else "" for name in _TEXTS}
        sizes = self.mapping(found.get("sizes"), "{N: 1000}")
        seconds = self.mapping(found.get("seconds"), "{default: 0.2, tuned: 0.1}")
        key = Key(
            texts["kernel"],
            texts["target"],
            texts["precision"],
            self.text(found["configuration"]) if "configuration" in found else None,
            tuple(map(self.text, self.items(found.get("flags")))),
            texts["machine"],
            math.ceil(self.positive(found["threads"])) if "threads" in found else 1,
            {name: self.number(value) for name, value in sizes.items()},
        )
        return Entry(
            key,
            texts["content"],
            self.settings(found.get("settings")),
            {name: self.positive(value) for name, value in seconds.items()},
            dict(map(self.trial, self.items(found["unfinished"])))
            if "unfinished" in found
            else None,
            node.place,
        )

    def trial(self, node: Node) -> tuple[Settings, Outcome]:
        found = self.record(node, ("settings", "seconds", "dropped"), "{seconds: 0.1}")
        settings = self.settings(found.get("settings"))
        if "seconds" in found:
            return settings, self.positive(found["seconds"])
        return settings, self.text(found["dropped"]) if "dropped" in found else "dropped"

    def settings(self, node: Node | None) -> Settings:
        found = self.mapping(node, "{L7.schedule: dynamic}")
        return tuple((key, self.setting(found[key])) for key in sorted(found))

    def setting(self, node: Node) -> Setting:
        value = plain_data(node)
        return value if isinstance(value, int) else self.text(node)

    def text(self, node: Node) -> str:
        if not isinstance(node.value, str):
            self.expected(node, "a name or a number")
        return str(node.value)

    def positive(self, node: Node) -> float:
        if 0 < (number := self.number(node)) < 1e300:
            return float(number)
        self.expected(node, "a number above 0")
        return 1
