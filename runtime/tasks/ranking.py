"""The hottest functions of a profiled program, and whether each would translate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ndport.runtime.base.processes import Died, isolated, time_limit
from ndport.runtime.native.builds import Build, Request, translate_builds
from ndport.runtime.python.capture.kernel_folder import STAND_IN
from ndport.translator.diagnostics import Diagnostic
from ndport.translator.options import Options

_SECONDS_TO_TRANSLATE = 120
_SUMMED = ("calls", "own_seconds", "total_seconds")


@dataclass(frozen=True)
class Hotspot:
    function: str
    file: str
    line: int
    calls: int
    own_share: float  # with its library calls, and without the program's other functions
    total_share: float
    translates: bool
    message: str  # why not


def checked(manifest: Path) -> Build:
    """What `ndport check` would say, without the translation itself."""

    def check() -> Build:
        with time_limit(_SECONDS_TO_TRANSLATE):
            build = next(translate_builds(manifest, Request(Options(targets=("c",)))))
        return replace(build, manifest=None, translation=None)

    try:
        return isolated(check)[0]
    except Died as death:
        failure = death.as_failure("the translator")
        return Build(manifest, "fp64", status=failure.status, message=failure.message)


def rank(profiles: Sequence[Mapping[str, Any]], top: int) -> tuple[float, list[Hotspot]]:
    """The seconds of all the program's processes together, and its hottest functions."""
    rows: dict[tuple[str, int], dict[str, Any]] = {}
    for row in (row for profile in profiles for row in profile["functions"]):
        earlier = rows.get((row["file"], row["line"]), dict.fromkeys(_SUMMED, 0))
        rows[row["file"], row["line"]] = row | {key: row[key] + earlier[key] for key in _SUMMED}
    # Threads can spend more time than the clock shows.
    own = sum(row["own_seconds"] for row in rows.values())
    seconds = max(sum(profile["seconds"] for profile in profiles), own)
    hottest = sorted(rows.values(), key=lambda row: -row["own_seconds"])[:top]
    return seconds, [_hotspot(row, seconds) for row in hottest]


def _cause(error: Diagnostic) -> str:
    return error.place.source_line.partition(f"{STAND_IN}  # ")[2] or error.text


def _hotspot(row: Mapping[str, Any], seconds: float) -> Hotspot:
    reason = row.get("reason", "")
    if "manifest" in row and (build := checked(Path(row["manifest"]))).status != "ok":
        errors = (_cause(one) for one in build.diagnostics if one.severity == "error")
        reason = next(errors, build.message)
    shares = row["own_seconds"] / seconds, row["total_seconds"] / seconds
    return Hotspot(
        row["function"], row["file"], row["line"], row["calls"], *shares, not reason, reason
    )
