"""The picture that `ndport bench --chart` draws."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import click

from ndport.cli.figures import counted
from ndport.cli.report import case_label
from ndport.runtime.base.files import write_into_folder
from ndport.runtime.base.results import SetupError
from ndport.runtime.measure.plan import NUMPY
from ndport.runtime.measure.speedups import Timing

_SUFFIXES = (".svg", ".png", ".pdf")
_SETTINGS = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}


def check_possible(path: Path) -> None:
    """Fail now, and not after the timings."""
    if path.suffix.lower() not in _SUFFIXES:
        message = f"{str(path)!r}: the name must end in {', '.join(_SUFFIXES)}"
        raise click.BadParameter(message, param_hint="'--chart'")
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise SetupError(f"cannot write {path}: give a file in a folder that can be written")
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        message = "--chart needs Matplotlib; install it with `pip install matplotlib`"
        raise SetupError(message) from None


def speedups(cases: Sequence[Sequence[Timing]]) -> list[tuple[str, dict[str, float]]]:
    """A label and each correct arm's ratio to NumPy, or to the slowest where NumPy has no time."""
    rows = []
    for case in cases:
        counts = dict.fromkeys(one.threads for one in case)
        for threads in counts:
            times = {
                one.target: one.samples.seconds
                for one in case
                if one.samples and one.threads == threads
            }
            if not times:
                continue
            base = NUMPY if NUMPY in times else max(times, key=times.__getitem__)
            label = case_label(case[0]).replace(case[0].kernel, Path(case[0].kernel).name, 1)
            label += f"  {counted(threads, 'thread')}" if len(counts) > 1 else ""
            label += "" if base == NUMPY else f"  (over {base})"
            ratios = {name: times[base] / time for name, time in times.items() if name != NUMPY}
            rows.append((label, ratios))
    return rows


def draw(cases: Sequence[Sequence[Timing]], processor: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    rows = speedups(cases)
    arms = list(dict.fromkeys(name for _, ratios in rows for name in ratios))
    if not arms:
        print(f"ndport: warning: nothing was timed, so {path} was not drawn", file=sys.stderr)
        return
    picture = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(action="ignore"):
        inches = min(1.5 + len(rows) * (0.14 * len(arms) + 0.1), 300)
        figure = Figure(figsize=(9, inches), layout="constrained")
        axes = figure.subplots()
        height, groups = 0.85 / len(arms), []
        for index, arm in enumerate(arms):
            offset = (index - (len(arms) - 1) / 2) * height
            found = {row + offset: one[arm] for row, (_, one) in enumerate(rows) if arm in one}
            bars = axes.barh(list(found), [ratio - 1 for ratio in found.values()], height, left=1)
            axes.bar_label(bars, [f"{ratio:.3g}" for ratio in found.values()], padding=2, size=7)
            groups.append(bars)
        axes.set_xscale("log", base=2)
        ratios = [1.0, *(ratio for _, one in rows for ratio in one.values())]
        axes.set_xlim(min(ratios) / 1.5, max(ratios) * 1.5)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_yticks(range(len(rows)), [label for label, _ in rows])
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_xlabel(f"times as fast as NumPy ({processor})")
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(groups, arms, loc="outside upper center", ncols=6, frameon=False)
        figure.savefig(picture, format=path.suffix[1:].lower())
    write_into_folder(path, picture.getvalue())
