"""Formats counts, times and tables."""

from collections.abc import Iterator, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Names go to the left and figures to the right. A column with only a heading is dropped."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for name, *figures in zip(*columns, strict=True):
        cells = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        yield ("  " + "  ".join(cells)).rstrip()


def three_digits(number: float) -> str:
    return f"{number:#.3g}" if number < 99.95 else f"{number:.0f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    unit, scale = next((one for one in units if seconds >= one[1]), ("ns", 1e-9))
    return f"{three_digits(seconds / scale)} {unit}"
