"""The text that `ndport bench` prints."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ndport.cli.figures import aligned, counted, duration, three_digits
from ndport.cli.report import case_label
from ndport.runtime.measure.plan import NUMPY
from ndport.runtime.measure.speedups import Mean, Ratio, Timing


def _ratio(found: Ratio | None) -> str:
    if found is None:
        return ""
    return "tie" if found.tie else f"{three_digits(found.ratio)}x"


def _time(timing: Timing) -> str:
    return duration(timing.samples.seconds) if timing.samples else timing.status


def _row(timing: Timing, with_best: bool) -> tuple[str, ...]:
    samples, workspace = timing.samples, timing.workspace_bytes
    return (
        timing.target,
        _time(timing),
        f"{samples.noise / samples.seconds:.1%}" if samples else "",
        _ratio(timing.vs_numpy),
        _ratio(timing.vs_best_peer) if with_best else "",
        duration(timing.build_seconds),
        "" if workspace is None else f"{workspace:,} B",
    )


def case_lines(case: Sequence[Timing]) -> Iterator[str]:
    """One kernel at one size: a table for each thread count, the scaling, and what went wrong."""
    first = case[0]
    sizes = " ".join(f"{name}={value}" for name, value in first.sizes.items())
    title = "  ".join(filter(None, (case_label(first), sizes)))
    if first.reference is None:
        yield f"{first.status:<9} {title}"
        if not any(one.severity == "error" for one in first.diagnostics):
            yield from (f"    {line}" for line in first.message.splitlines())
        return
    yield title
    counts = list(dict.fromkeys(one.threads for one in case))
    for threads in counts:
        timings = [one for one in case if one.threads == threads]
        best = next((one.vs_best_peer.against for one in timings if one.vs_best_peer), NUMPY)
        ratios = "vs numpy", f"vs best ({best})"
        heading = (counted(threads, "thread"), "time", "noise", *ratios, "build", "workspace")
        yield from aligned([heading, *(_row(one, best != NUMPY) for one in timings)])
    if len(counts) > 1:
        scaling: dict[str, list[str]] = {}
        for one in case:
            if one.samples:
                cell = _ratio(one.vs_fewest_threads) or _time(one)
                scaling.setdefault(one.target, [one.target]).append(cell)
        if scaling:
            heading_row = ["scaling", *(counted(threads, "thread") for threads in counts)]
            yield from aligned([heading_row, *scaling.values()])
    for timed, where in ((True, "inside"), (False, "outside")):
        if names := dict.fromkeys(one.target for one in case if one.copies_timed is timed):
            yield f"  {', '.join(names)}: copies to and from the card are {where} the timed region"
    for target, message in {one.target: one.message for one in case if one.message}.items():
        yield f"  {target}: " + message.replace("\n", "\n      ")
    yield from (f"  warning: {warning}" for warning in first.warnings)


def summary_lines(
    cases: Sequence[Sequence[Timing]], means: Sequence[Mean], machine: Mapping[str, Any]
) -> Iterator[str]:
    if means and len(cases) > 1:
        yield "geometric means"
        peers = {one.target for case in cases for one in case if one.peer}
        if peers == {NUMPY}:
            means = [mean for mean in means if mean.against == NUMPY]
        rows = [
            (
                f"{mean.target} vs {mean.against}",
                str(mean.threads),
                f"{three_digits(mean.ratio)}x",
                str(mean.kernels),
                f"{three_digits(mean.lowest)}x",
                Path(mean.lowest_kernel).name,
            )
            for mean in sorted(means, key=lambda mean: (mean.threads, mean.against))
        ]
        yield from aligned([("", "threads", "mean", "kernels", "lowest", "at"), *rows])
        yield ""
    cards = dict.fromkeys(one.card for case in cases for one in case if one.card)
    yield ", ".join([machine["processor"], counted(machine["cores"], "core"), *cards])
    built = [one for case in cases for one in case if one.compiler]
    for target, compiler in {one.target: one.compiler for one in built}.items():
        recipes = [one.flags for one in built if one.target == target]
        flags = [
            flag if all(flag in recipe for recipe in recipes) else f"[{flag}]"
            for flag in dict.fromkeys(flag for recipe in recipes for flag in recipe)
        ]
        yield f"  {target}: {' '.join([compiler, *flags])}"
