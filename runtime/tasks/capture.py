"""`capture`: runs the user's program to record calls, or to find its hottest functions."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ndport.runtime.base.processes import Died, isolated, time_limit
from ndport.runtime.base.results import SetupError
from ndport.runtime.native.builds import Build, Request, translate_builds
from ndport.runtime.python.capture.call_hook import why_not_reached
from ndport.runtime.python.capture.functions import Target, kernel_name
from ndport.runtime.python.capture.kernel_folder import STAND_IN
from ndport.runtime.python.capture.launch import run_program, why_unhooked
from ndport.runtime.verify.capture_file.folder import Staging, kernel_files, require_h5py
from ndport.translator.diagnostics import Diagnostic
from ndport.translator.options import Options

_SECONDS_TO_TRANSLATE = 120
_SUMMED = ("calls", "own_seconds", "total_seconds")


class NothingRecorded(Exception):
    """The program ran and left no capture or no profile. The message says why."""

    def __init__(self, why: str, status: int) -> None:
        super().__init__(why)
        self.status = status  # the program's


@dataclass(frozen=True)
class Captured:
    """The files that were written for one call."""

    status: int  # the program's
    files: Sequence[str]
    warnings: Sequence[str]
    build: Build | None  # of the kernel, if one could be written


@dataclass(frozen=True)
class Hotspot:
    """One row of `capture --find`."""

    function: str
    file: str
    line: int
    calls: int
    own_share: float  # with its library calls, and without the program's other functions
    total_share: float
    translates: bool
    message: str  # why not


@dataclass(frozen=True)
class Ranking:
    """The hottest functions of one run of the program."""

    status: int  # the program's
    seconds: float  # of all its processes together
    hotspots: Sequence[Hotspot]


def kernel_names(targets: Sequence[Target]) -> list[str]:
    """Namesakes are told apart by their classes, or else by their modules or their places."""
    names = [target.kernel for target in targets]
    longer: list[Callable[[int, Target], str]] = [
        lambda _, target: target.name,
        lambda _, target: f"{Path(target.module.removesuffix('.py')).name}.{target.name}",
        lambda position, target: f"{target.name}.{position + 1}",
    ]
    for spelling in longer:
        counts = Counter(map(str.lower, names))
        for at, target in enumerate(targets):
            if counts[names[at].lower()] > 1:
                names[at] = kernel_name(re.sub(r"[\W_]+", "_", spelling(at, target)))
    return names


def capture_calls(
    folders: Mapping[Target, Path], invocation: int, program: Sequence[str]
) -> list[Captured | NothingRecorded]:
    """Records one call of each function, in one run. Raises `SetupError` before it starts."""
    kernels = dict(zip(folders, kernel_names(list(folders)), strict=True))
    with ExitStack() as stack:
        stagings = {}
        for target, output in folders.items():
            stagings[target] = _staging(output, kernels[target])
            stack.callback(stagings[target].remove)
        first = next(iter(stagings.values()))
        wanted = [[x.module, x.name, kernels[x], str(stagings[x].path)] for x in folders]
        status = run_program(program, first, {"targets": wanted, "invocation": invocation})
        hooking = {key: x for key, x in first.reports().items() if key in ("started", "unable")}
        reports = {target: hooking | staging.reports() for target, staging in stagings.items()}
    outcomes: list[Captured | NothingRecorded] = []
    for target, report in reports.items():
        if "files" not in report:
            outcomes.append(NothingRecorded(_why_not(report, invocation), status))
            continue
        manifest = kernel_files(kernels[target])[1]
        build = _checked(folders[target] / manifest) if manifest in report["files"] else None
        outcomes.append(Captured(status, report["files"], report["warnings"], build))
    return outcomes


def _staging(output: Path, kernel: str) -> Staging:
    try:
        require_h5py()
        return Staging.create(output, kernel)
    except (ImportError, OSError) as error:
        cause = getattr(error, "strerror", None)
        raise SetupError(f"cannot write into {output}: {cause}" if cause else str(error)) from None


def _why_not(report: dict[str, Any], invocation: int) -> str:
    if cause := report.get("problem") or why_unhooked(report):
        return cause
    if report.get("claimed"):
        return "the program ended during the call"
    if "calls" not in report:
        return "the program ended abruptly before the call"
    hint = f"; did you mean {report['close']}?" if "close" in report else ""
    return why_not_reached(report["calls"], invocation) + hint * (not report["calls"])


def find_hotspots(program: Sequence[str], top: int, quiet_stdout: bool) -> Ranking:
    """Raises `NothingRecorded`. With `quiet_stdout`, the program prints to standard error."""
    with tempfile.TemporaryDirectory(prefix="ndport-find-", ignore_cleanup_errors=True) as folder:
        staging = Staging(Path(folder))
        status = run_program(program, staging, {"top": top}, quiet_stdout)
        profiles = [fact["profile"] for fact in staging.facts() if "profile" in fact]
        if not profiles:
            cause = why_unhooked(staging.reports()) or "the program ended abruptly"
            raise NothingRecorded(cause, status)
        return Ranking(status, *_rank(profiles, top))


def _rank(profiles: Sequence[Mapping[str, Any]], top: int) -> tuple[float, list[Hotspot]]:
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


def _hotspot(row: Mapping[str, Any], seconds: float) -> Hotspot:
    reason = row.get("reason", "")
    if "manifest" in row and (build := _checked(Path(row["manifest"]))).status != "ok":
        errors = (_cause(one) for one in build.diagnostics if one.severity == "error")
        reason = next(errors, build.message)
    shares = row["own_seconds"] / seconds, row["total_seconds"] / seconds
    return Hotspot(
        row["function"], row["file"], row["line"], row["calls"], *shares, not reason, reason
    )


def _cause(error: Diagnostic) -> str:
    return error.place.source_line.partition(f"{STAND_IN}  # ")[2] or error.text


def _checked(manifest: Path) -> Build:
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
