"""YAML as a tree that remembers where each value stands.

Scalars stay text, and the reader of each field decides what they mean. YAML 1.1's own guesses
are wrong for us: it takes `no` for a boolean, `010` for eight and `1e-3` for a string.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.user_files import read_bytes

MAX_DEPTH = 50
MAX_VALUES = 200_000  # counting each use of an alias in full

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
# What word processors and web pages put in place of plain characters.
_PLAIN_CHARACTERS = str.maketrans("\u00a0\u202f\u2212\u2028\u2029\x85", "  -   ")


@dataclass(frozen=True)
class Node:
    """One YAML value, and where it stands."""

    value: "str | list[Node] | dict[str, Node] | None"
    place: Place = field(compare=False)
    key_place: Place = field(compare=False)  # of its key, for a value in a mapping
    size: int = field(default=1, compare=False)
    key: str = field(default="", compare=False)  # for a value in a mapping


def read_text(path: Path) -> str:
    """A YAML file's text, with plain line ends, whichever way an editor saved it."""
    data = read_bytes(path)
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return re.sub("\r\n?", "\n", text).rstrip("\x1a").translate(_PLAIN_CHARACTERS)


def read_document(path: Path) -> Node:
    text = read_text(path)
    lines = text.split("\n")
    if found := _UNPRINTABLE.search(text):
        before = text[: found.start()].split("\n")
        place = Place(path, len(before), len(before[-1]) + 1)
        cause = f"the file holds the control character {found.group()!r}"
        raise Refusal(Diagnostic(place, "yaml-syntax", cause, "save the manifest as UTF-8 text"))
    tabbed = [n for n, line in enumerate(lines, 1) if re.match(r" *\t\s*[^\s#]", line)]
    if not tabbed:
        return _Composer(path, lines, tab_width=8).document()

    # YAML forbids indenting with tabs. Accept them when their width makes no difference.
    readings, failures = [], []
    for tab_width in (2, 4, 8):
        try:
            readings.append(_Composer(path, lines, tab_width).document())
        except Refusal as refusal:
            failures.append(refusal)
    if not readings:
        raise failures[0]
    if any(reading != readings[0] for reading in readings):
        place = Place(path, tabbed[0], 1, lines[tabbed[0] - 1])
        cause = "tabs and spaces are mixed, so the nesting depends on the width of a tab"
        raise Refusal(Diagnostic(place, "yaml-syntax", cause, "indent with spaces"))
    return readings[0]


def _is_open(node: Node) -> bool:
    return isinstance(node.value, str) and node.value.count("(") > node.value.count(")")


def _joined(start: Node, rest: Node, comma: str = ", ") -> Node:
    return replace(start, value=f"{start.value}{comma}{rest.value}")


class _Composer:
    """Builds nodes from the parser's events, which lets it stop at a limit before it is spent."""

    def __init__(self, path: Path, lines: list[str], tab_width: int) -> None:
        self.path, self.lines = path, lines
        text = _INDENT.sub(lambda indent: indent.group().expandtabs(tab_width), "\n".join(lines))
        self.expanded = text.split("\n")
        self.events: Iterator[Any] = yaml.parse(text, _LOADER)
        self.anchors: dict[str, Node] = {}
        self.duplicates: list[Diagnostic] = []
        self.count = 0

    def document(self) -> Node:
        try:
            documents = [
                self.node(next(self.events), depth=0)
                for event in self.events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            cause = f"this is not valid YAML: {error.problem}"
            if error.context and error.context_mark:
                cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
            rewrite = 'check indentation and brackets; nest on one line as `x: {shape: "(N,)"}`'
            place = self.place(error.problem_mark)
            if place.source_line.lstrip().startswith("```"):
                rewrite = "remove the Markdown fence that was copied with the manifest"
            raise Refusal(Diagnostic(place, "yaml-syntax", cause, rewrite)) from None
        except yaml.YAMLError as error:
            cause = f"this is not valid YAML: {str(error).splitlines()[0]}"
            raise Refusal(Diagnostic(Place(self.path, 1), "yaml-syntax", cause)) from None
        if self.duplicates:
            raise Refusal(*self.duplicates)
        documents = [document for document in documents if document.value is not None]
        if len(documents) > 1:
            cause = "a second YAML document starts here"
            rewrite = "keep one manifest in each file"
            raise Refusal(Diagnostic(documents[1].place, "yaml-syntax", cause, rewrite))
        start = Place(self.path, 1, 1, self.lines[0])
        return documents[0] if documents else Node(None, start, start)

    def place(self, mark: Any) -> Place:
        index = min(mark.line, len(self.lines) - 1)
        line = self.lines[index]
        column = mark.column - (len(self.expanded[index]) - len(line))
        return Place(self.path, index + 1, max(column, 0) + 1, line)

    def node(self, event: Any, depth: int) -> Node:
        place = self.place(event.start_mark)
        count_before = self.count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                cause = f"no complete value before this one has the anchor &{event.anchor}"
                raise Refusal(Diagnostic(place, "yaml-syntax", cause))
            self.spend(self.anchors[event.anchor].size, depth, place)
            return self.anchors[event.anchor]
        self.spend(1, depth, place)
        value: str | list[Node] | dict[str, Node] | None
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
        else:
            children = []
            while not isinstance(child := next(self.events), yaml.CollectionEndEvent):
                children.append(self.node(child, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = (self.sequence if is_list else self.mapping)(children, bool(event.flow_style))
        node = Node(value, place, place, self.count - count_before)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def spend(self, values: int, depth: int, place: Place) -> None:
        self.count += values
        if depth > MAX_DEPTH:
            raise Refusal(Diagnostic(place, "limit", f"values nest more than {MAX_DEPTH} deep"))
        if self.count > MAX_VALUES:
            cause = f"the manifest holds more than {MAX_VALUES} values once aliases are expanded"
            raise Refusal(Diagnostic(place, "limit", cause))

    def sequence(self, children: list[Node], in_brackets: bool) -> list[Node]:
        items: list[Node] = []
        for child in children:
            if in_brackets and items and _is_open(items[-1]) and isinstance(child.value, str):
                items[-1] = _joined(items[-1], child)
            else:
                items.append(child)
        return items

    def mapping(self, children: list[Node], in_braces: bool) -> dict[str, Node]:
        pairs: list[tuple[Node, Node]] = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                raise Refusal(Diagnostic(key.place, "yaml-syntax", "a key must be a name"))
            before = pairs[-1][1] if pairs else value
            if not in_braces or value.value is not None:
                pairs.append((key, value))
            # Between braces YAML cuts `u: (NX, NY)` at the comma, and takes `NY)` for a key.
            elif _is_open(before):
                pairs[-1] = pairs[-1][0], _joined(before, key)
            # Likewise `N: 10,000`, which must not pass for 10.
            elif key.value[:1].isdigit() and isinstance(before.value, str):
                pairs[-1] = pairs[-1][0], _joined(before, key, ",")
            # With no space after the colon, it takes all of `N:100` for a key.
            elif tight := re.fullmatch(r"(\w+):(.+)", key.value):
                pairs.append((replace(key, value=tight[1]), replace(key, value=tight[2])))
            else:
                pairs.append((key, value))

        inherited: dict[str, Node] = {}
        entries: dict[str, Node] = {}
        for key, value in pairs:
            name = str(key.value)
            if name == "<<":
                for base in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(base.value, dict):
                        cause = "`<<` merges mappings only"
                        raise Refusal(Diagnostic(key.place, "yaml-syntax", cause))
                    inherited = base.value | inherited
            elif name in entries:
                cause = f"`{name}` was already given on line {entries[name].key_place.line}"
                rewrite = "keep one of the two"
                self.duplicates.append(Diagnostic(key.place, "duplicate-key", cause, rewrite))
            else:
                place = key.place if value.value is None else value.place
                entries[name] = Node(value.value, place, key.place, value.size, name)
        return inherited | entries
