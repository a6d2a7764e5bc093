"""Brings the siblings of one manifest up to date, or says what that would take."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from ndport.runtime.base import files, markers
from ndport.runtime.base.results import Result
from ndport.runtime.native.builds import Build, Request, translate_builds
from ndport.runtime.tasks.siblings import disk
from ndport.runtime.tasks.siblings.dependencies import Sources
from ndport.runtime.tasks.siblings.disk import Sibling
from ndport.runtime.tasks.siblings.names import ManifestSummary
from ndport.runtime.tasks.siblings.record import (
    Entry,
    Record,
    read_record,
    record_path,
    record_text,
    recorded_manifests,
)
from ndport.runtime.tasks.siblings.units import Unit, units_of
from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.imports import files_consulted
from ndport.translator.manifest.model import Manifest
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.signature import Signature

# These may pass with no change to the kernel, so the next run tries again.
_PASSING_ERRORS = ("internal", "unreadable-file", "name-clash")


@dataclass(frozen=True)
class Mode:
    """The values of `--check`, `--force` and `--diff`."""

    write: bool = True
    force: bool = False  # replace generated files that were edited
    diff: bool = False


@dataclass(frozen=True)
class Finding:
    """How one unit stood before anything was written."""

    result: Result  # of its translation
    siblings: tuple[Sibling, ...] = ()
    changes: tuple[str, ...] = ()  # in its inputs, since it was last made
    unasked: tuple[Path, ...] = ()  # the kernel's other sources that are out of date


def translate_requests(path: Path, requests: Iterable[Request]) -> dict[Request, Build]:
    """One build for each request. This is all that a worker does; it writes nothing."""
    load = cache(load_manifest)
    return {request: translate_leniently(path, request, load) for request in requests}


def translate_leniently(
    path: Path,
    request: Request,
    load: Callable[[Path], Manifest],
    adapt: Callable[[Signature], Signature] = lambda signature: signature,
) -> Build:
    """A kernel that fails only at other presets than its default gets code that raises there."""
    build, options = next(translate_builds(path, request, load, adapt)), request.options
    if build.status != "refused" or not build.manifest or options.presets or not options.checked:
        return build
    errors = [one for one in build.diagnostics if one.severity == "error"]
    if not any("(at preset " in one.text for one in errors):
        return build
    lenient = next(translate_builds(path, replace(request, all_presets=False), load, adapt))
    lasting = {one.place for one in lenient.diagnostics if one.severity == "error"}
    warnings = tuple(replace(one, severity="warning") for one in errors if one.place not in lasting)
    return replace(lenient, diagnostics=lenient.diagnostics + warnings)


def _override_digests(siblings: Iterable[Sibling]) -> tuple[str, ...]:
    return tuple(markers.digest(one.old or b"") for one in siblings if one.state == "override")


def _declared_signature(build: Build) -> Signature | None:
    """Of a refused kernel. With no `output_args`, what it returns would add unknown arguments."""
    if build.manifest and build.manifest.outputs:
        with suppress(Refusal):
            return build.manifest.signature(build.precision, build.configuration)
    return None


class Refresh:
    """The work on one manifest. `requests` lists what to translate, and `finish` takes that."""

    def __init__(self, path: Path, request: Request, mode: Mode) -> None:
        self._path, self._folder, self._mode = path, path.parent, mode
        self._sources = Sources(self._folder)
        self._record = read_record(path)
        self._consulted: list[Path] = []  # stays empty if the manifest is not, or cannot be, read
        self._is_readable = True
        self._known: dict[Unit, Finding | Build] = {}
        digest = self._sources.digest(path.name)
        summary = self._record.summary
        if summary and summary.digest == digest:
            self._plan(summary, request)
            if not self.requests:
                return
        self._plan(self._read_manifest(digest, request.tuned), request)

    def _read_manifest(self, digest: str | None, is_tuned: bool) -> ManifestSummary:
        self._is_readable = False
        with suppress(Exception):  # the translation meets the same error, and reports it
            manifest = load_manifest(self._path)
            preferred = self._folder / f"{manifest.kernel}_numpy.py"
            self._consulted = [self._path, preferred, *files_consulted(manifest.source)]
            if is_tuned:
                from ndport.runtime.native.tuned.store import tuning_file

                self._consulted.append(tuning_file(self._folder, manifest.kernel))
            self._sources.inputs(self._consulted, "")  # an edit from here on must count as a change
            self._is_readable = True
            return ManifestSummary.of(manifest, digest)
        return self._record.summary or ManifestSummary(None, self._path.stem)

    def _plan(self, summary: ManifestSummary, request: Request) -> None:
        self._summary = summary
        self._units = units_of(self._path, summary, request)
        self._known = {unit: found for unit in self._units if (found := self._from_record(unit))}
        unknown = (unit.request for unit in self._units if unit not in self._known)
        self.requests = list(dict.fromkeys(unknown))

    def _from_record(self, unit: Unit) -> Finding | Build | None:
        """The finding, or the refusal that still holds; None if it must be translated."""
        if not self._is_readable:
            return None
        if why := self._summary.why_absent(unit.request.configuration):
            skipped = replace(self._blank(unit), status="skipped", message=why)
            return Finding(skipped.result(unit.target))
        entry = self._record.entries.get(unit.source)
        if not entry or self._sources.changes(entry.inputs, unit.options):
            return None
        siblings = [disk.compared(self._folder / n, one, None) for n, one in entry.files.items()]
        on_disk = self._left_over(unit.names, entry) if entry.errors else siblings
        if not {*_override_digests(on_disk)} <= {*entry.overrides}:
            return None  # a new or changed override must be held to the signature
        if entry.errors:
            return self._blank(unit).refused(*entry.errors)
        if any(one.is_due(self._mode.force or self._mode.diff) for one in siblings):
            return None
        return Finding(self._blank(unit).result(unit.target), tuple(siblings))

    def _blank(self, unit: Unit) -> Build:
        return Build(self._path, unit.request.precisions[0], unit.request.configuration)

    def finish(self, builds: Mapping[Request, Build]) -> list[Finding]:
        outdated = self._outdated()
        called_for = self._summary.source_names() if outdated else set()
        # Those of a dropped configuration or precision, or of the kernel's former name.
        retired = {name: entry for name, entry in outdated.items() if name not in called_for}
        is_settled = not (self.requests or retired) and all(
            isinstance(known, Finding) for known in self._known.values()
        )
        writes = self._mode.write and not is_settled
        with disk.exclusive(self._folder) if writes else nullcontext():
            entries: dict[str, Entry | None] = {}
            findings = []
            for unit in self._units:
                if unit.request in self.requests:
                    found, entries[unit.source] = self._translated(unit, builds[unit.request])
                else:
                    known = self._known[unit]
                    found = self._refused(unit, known) if isinstance(known, Build) else known
                findings.append(found)
            for source, entry in retired.items():
                in_use = {name for unit in self._units for name in unit.names}
                siblings = self._left_over((n for n in entry.files if n not in in_use), entry)
                findings[0] = replace(findings[0], siblings=findings[0].siblings + siblings)
                if all(one.state != "edited" or self._mode.force for one in siblings):
                    entries[source] = None
            if writes:
                self._write(findings, entries)
        unasked = (self._folder / name for name in outdated if name in called_for)
        return [replace(findings[0], unasked=tuple(filter(disk.is_ours, unasked))), *findings[1:]]

    def _translated(self, unit: Unit, build: Build) -> tuple[Finding, Entry | None]:
        inputs = self._sources.inputs(self._consulted, unit.options)
        build = replace(build, configuration=unit.request.configuration)
        texts = {**build.translation.files, **dict(unit.fixed)} if build.translation else {}
        new = {n: markers.sealed(texts[Path(n).name]) for n in unit.names if Path(n).name in texts}
        digests = {name: markers.digest(data) for name, data in new.items()}
        if clash := self._clash(unit, digests):
            build = build.refused(clash)
        if not build.translation:
            errors = tuple(one for one in build.diagnostics if one.severity == "error")
            lasts = errors and all(one.code not in _PASSING_ERRORS for one in errors)
            found = self._refused(unit, build)
            entry = Entry(inputs, {}, errors, _override_digests(found.siblings))
            return found, entry if lasts and self._is_readable else None
        compared = (disk.compared(self._folder / n, digests[n], new[n]) for n in new)
        siblings = tuple(disk.checked_against(build.translation.signature, one) for one in compared)
        before = self._record.entries.get(unit.source)
        changes = self._sources.changes(before.inputs, unit.options) if before else []
        entry = Entry(inputs, digests, (), _override_digests(siblings))
        return Finding(build.result(unit.target), siblings, tuple(changes)), entry

    def _refused(self, unit: Unit, build: Build) -> Finding:
        """What it generated before must go, or a harness would take it for the present kernel."""
        siblings = self._left_over(unit.names, self._record.entries.get(unit.source))
        source, signature = self._folder / unit.source, _declared_signature(build)
        if self._is_readable and any(o.path == source and o.state == "override" for o in siblings):
            build = self._blank(unit)  # nothing is asked of the translator
        siblings = tuple(disk.checked_against(signature, one) for one in siblings)
        return Finding(build.result(unit.target), siblings)

    def _outdated(self) -> dict[str, Entry]:
        """The entries that this run was not asked for, and whose inputs have changed."""
        asked = {unit.source for unit in self._units}
        return {
            name: entry
            for name, entry in self._record.entries.items()
            if name not in asked and self._sources.changes(entry.inputs)
        }

    def _left_over(self, names: Iterable[str], entry: Entry | None) -> tuple[Sibling, ...]:
        recorded = entry.files if entry else {}
        ours = (name for name in names if name not in self._claims)
        return tuple(
            filter(None, (disk.left_over(self._folder / n, recorded.get(n)) for n in ours))
        )

    @cached_property
    def _claims(self) -> dict[str, tuple[Path, Entry]]:
        """The files that the folder's other manifests have made from their present inputs."""
        return {
            name: (other, entry)
            for other in recorded_manifests(self._folder)
            if other.name != self._path.name
            for entry in read_record(other).entries.values()
            if not self._sources.changes(entry.inputs)
            for name in entry.files
        }

    def _clash(self, unit: Unit, digests: Mapping[str, str]) -> Diagnostic | None:
        if unit.source not in digests or unit.source not in self._claims:
            return None
        other, entry = self._claims[unit.source]
        translated = (name for name in digests if name not in dict(unit.fixed))
        differing = [n for n in translated if entry.files.get(n, digests[n]) != digests[n]]
        if entry.inputs.options != unit.options or not differing:
            return None
        text = f"this manifest and {other} both write {differing[0]}, with different contents"
        rewrite = "give one of them a `module_name` of its own, or make their arguments agree"
        return Diagnostic(Place(self._path, 1), "name-clash", text, rewrite)

    def _write(self, findings: Sequence[Finding], entries: Mapping[str, Entry | None]) -> None:
        """The record comes last, so that a run that is cut short leaves the kernel stale."""
        siblings = {one.path: one for finding in findings for one in finding.siblings}
        for sibling in siblings.values():
            if sibling.is_due(self._mode.force):
                sibling.refresh()
        if not entries or self._summary.digest is None:
            return
        merged = {**read_record(self._path).entries, **entries}  # another run may have added some
        record = Record(self._summary, {name: one for name, one in merged.items() if one})
        files.write_into_folder(record_path(self._path), record_text(record, self._folder).encode())
