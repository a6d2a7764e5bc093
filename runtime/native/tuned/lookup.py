"""`--tuned`: which stored entry a build uses, and what to say when there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ndport.runtime.native.tuned.keys import content_digest, flags_of, machine_for, magnitudes
from ndport.runtime.native.tuned.store import Entry, read_entries, spelled, tuning_file
from ndport.translator.diagnostics import Diagnostic, Place
from ndport.translator.options import Options
from ndport.translator.signature import Number, Signature
from ndport.translator.translation import Translation, translate

_TUNE_AGAIN = "run `ndport tune` again"


def translate_tuned(
    manifest: Path, signature: Signature, options: Options, sizes: Sequence[Mapping[str, Number]]
) -> Translation:
    """With the entries nearest to the largest of `sizes`."""
    largest = max(sizes, key=lambda one: sum(magnitudes(one).values()), default={})
    entries, warnings = _look_up(manifest, signature, options, largest)
    settings = tuple((one.key.target, one.settings) for one in entries)
    translation = translate(signature, replace(options, target_settings=settings))
    used = {(one.key, one.value) for one in translation.parameters}
    for entry in entries:
        if unused := tuple(setting for setting in entry.settings if setting not in used):
            lacking = [f"--{flag}" for flag in entry.key.flags if flag not in flags_of(options)]
            rewrite = f"it was tuned with {' '.join(lacking)}" if lacking else _TUNE_AGAIN
            text = f"this build has no use for {spelled(unused)}"
            warnings.append(_warning(entry, "unused-tuning", text, rewrite))
    return replace(translation, warnings=(*translation.warnings, *warnings))


def _look_up(
    manifest: Path, signature: Signature, options: Options, sizes: Mapping[str, Number]
) -> tuple[list[Entry], list[Diagnostic]]:
    path = tuning_file(manifest.parent, signature.kernel)
    build = manifest.stem, signature.precision, signature.configuration
    stored = [
        one
        for one in read_entries(path)
        if (one.key.kernel, one.key.precision, one.key.configuration) == build
        and (one.seconds or one.settings)
    ]
    content = content_digest(signature)
    chosen, warnings, untuned = [], [], []
    for target in options.targets:
        entries = [one for one in stored if one.key.target == target]
        machine = machine_for(target)
        # Code for a GPU may be written on a machine that has none.
        local = [one for one in entries if machine in (one.key.machine, None)]
        fresh = [one for one in local if one.content == content]
        changed = "the kernel has changed since this entry was tuned"
        warnings += [_stale(one, changed) for one in local if one.content != content]
        if fresh:
            chosen.append(nearest(fresh, sizes, flags_of(options)))
        elif not entries:
            untuned.append(target)
        elif not local:
            elsewhere = f"this entry was tuned on {entries[0].key.machine}, and not on {machine}"
            warnings.append(_stale(entries[0], elsewhere))
    if untuned:
        wanted = f"{', '.join(untuned)} at {signature.precision}"
        text = f"{path.name} has no entry for {wanted}, so the defaults are used"
        rewrite = f"run `ndport tune` with -t {','.join(untuned)} --precision {signature.precision}"
        warnings.append(Diagnostic(Place(manifest, 1), "not-tuned", text, rewrite, "warning"))
    return chosen, warnings


def nearest(entries: Sequence[Entry], sizes: Mapping[str, Number], flags: tuple[str, ...]) -> Entry:
    """The nearest in size, else the largest. Those that were tuned with these flags come first."""

    def rank(entry: Entry) -> tuple[bool, float, float, int]:
        theirs, ours = magnitudes(entry.key.sizes), magnitudes(sizes)
        distance = sum(abs(theirs[name] - ours[name]) for name in sorted(theirs.keys() & ours))
        return entry.key.flags != flags, distance, -sum(theirs.values()), -entry.key.threads

    return min(entries, key=rank)


def _stale(entry: Entry, why: str) -> Diagnostic:
    return _warning(entry, "stale-tuning", f"{why}, so it is stale and ignored", _TUNE_AGAIN)


def _warning(entry: Entry, code: str, text: str, rewrite: str) -> Diagnostic:
    assert entry.place
    return Diagnostic(entry.place, code, text, rewrite, "warning")
