"""The file beside a manifest that says what its siblings were made from.

It only saves work. Without it, `regen` translates again and compares the texts.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ndport.runtime.base.results import SetupError
from ndport.runtime.tasks.siblings.dependencies import Inputs, relative_name
from ndport.runtime.tasks.siblings.names import ManifestSummary
from ndport.translator.diagnostics import Diagnostic, Place

VERSION = 1
_SUFFIX = ".regen.json"


@dataclass(frozen=True)
class Entry:
    """The result of one target of one build: its files, or the errors that refused it."""

    inputs: Inputs
    files: Mapping[str, str]  # name -> digest
    errors: tuple[Diagnostic, ...] = ()
    overrides: tuple[str, ...] = ()  # the digests of those that were seen to fit its signature


@dataclass(frozen=True)
class Record:
    """The contents of one `.regen.json`."""

    summary: ManifestSummary | None = None
    entries: Mapping[str, Entry] = field(default_factory=dict)  # by the name of the source


def record_path(manifest: Path) -> Path:
    return manifest.with_name(f".{manifest.name}{_SUFFIX}")


def recorded_manifests(folder: Path) -> list[Path]:
    names = (path.name[1:].removesuffix(_SUFFIX) for path in folder.glob(f".*{_SUFFIX}"))
    return sorted(folder / name for name in names if (folder / name).is_file())


def read_record(manifest: Path) -> Record:
    """One that is absent or damaged, as by a merge, reads as empty."""
    path = record_path(manifest)
    try:
        document = json.loads(path.read_bytes())
        if document["version"] > VERSION:
            raise SetupError(
                f"{path} has version {document['version']}, and this ndport reads up to {VERSION}; "
                "upgrade ndport, or delete the file"
            )
        return _record(document, manifest.parent)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Record()


def _record(document: Any, folder: Path) -> Record:
    def place(fields: Any) -> Place:
        return Place(**fields | {"path": folder / fields["path"]})

    def diagnostic(fields: Any) -> Diagnostic:
        calls = tuple(map(place, fields["calls"]))
        return Diagnostic(**fields | {"place": place(fields["place"]), "calls": calls})

    entries = {}
    for group in document["groups"]:
        inputs = Inputs(**group["inputs"])
        inputs = replace(inputs, files=dict(inputs.files))
        for name, entry in group["siblings"].items():
            errors = tuple(map(diagnostic, entry.get("errors", ())))
            entries[name] = Entry(
                inputs, dict(entry["files"]), errors, tuple(entry.get("overrides", ()))
            )
    summary = ManifestSummary(**document["manifest"])
    names = [*summary.source_names(), *(n for entry in entries.values() for n in entry.files)]
    if any(name.startswith("/") or ".." in name.split("/") for name in names):
        return Record()  # these names decide what may be removed
    return Record(summary, entries)


def record_text(record: Record, folder: Path) -> str:
    """Entries with the same inputs share a group. No path is absolute, so the tree may move."""
    assert record.summary
    groups: dict[str, dict[str, Any]] = {}
    for name, entry in sorted(record.entries.items()):
        inputs = asdict(entry.inputs)
        group = groups.setdefault(json.dumps(inputs), {"inputs": inputs, "siblings": {}})
        errors = {"errors": list(map(asdict, entry.errors))} if entry.errors else {}
        overrides = {"overrides": entry.overrides} if entry.overrides else {}
        group["siblings"][name] = {"files": entry.files, **errors, **overrides}
    document = {
        "version": VERSION,
        "manifest": asdict(record.summary),
        "groups": list(groups.values()),
    }
    return json.dumps(document, indent=1, default=lambda path: relative_name(path, folder)) + "\n"
