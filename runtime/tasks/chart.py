"""The bar chart that `bench --chart` draws."""

import io
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from ndport.runtime.base.files import write_into_folder
from ndport.runtime.base.results import SetupError

_SETTINGS = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}


def check_chart_file(path: Path) -> None:
    """Raises `SetupError` now, and not after the timings, if the chart cannot be written."""
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise SetupError(f"cannot write {path}: give a file in a folder that can be written")
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        message = "--chart needs Matplotlib; install it with `pip install matplotlib`"
        raise SetupError(message) from None


def draw_chart(rows: Sequence[tuple[str, Mapping[str, float]]], processor: str, path: Path) -> None:
    """Each row has a label, and the speed-up of each implementation."""
    import matplotlib
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(name for _, ratios in rows for name in ratios))
    picture = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(action="ignore"):
        inches = min(1.5 + len(rows) * (0.14 * len(names) + 0.1), 300)
        figure = Figure(figsize=(9, inches), layout="constrained")
        axes = figure.subplots()
        height, groups = 0.85 / len(names), []
        for index, name in enumerate(names):
            offset = (index - (len(names) - 1) / 2) * height
            found = {row + offset: one[name] for row, (_, one) in enumerate(rows) if name in one}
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
        figure.legend(groups, names, loc="outside upper center", ncols=6, frameon=False)
        figure.savefig(picture, format=path.suffix[1:].lower())
    write_into_folder(path, picture.getvalue())
