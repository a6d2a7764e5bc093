"""The grid and block of a CUDA launch at one size.

The generated code works them out as it runs, in `thread_each` and `block_each`. These are the same
formulas, and a test compares the two.
"""

from dataclasses import dataclass
from typing import TypeAlias

from ndport.translator.inspection.arithmetic import Evaluator, Values
from ndport.translator.ir.device import Kernel, Launch, Limits

Triple: TypeAlias = tuple[int, int, int]
Shape: TypeAlias = tuple[Triple, Triple, int]  # grid, block, and bytes of shared memory

_MOST_BLOCKS, _MOST_ALONG_Y_OR_Z, _WARP = 2**31 - 1, 65535, 32
_NOTHING: Shape = (0, 1, 1), (0, 1, 1), 0


@dataclass(frozen=True)
class Configuration:
    """A figure is None where the data decides it, or where nvcc was not asked."""

    mapping: str
    grid: Triple | None = None
    block: Triple | None = None
    shared_bytes: int | None = None
    registers: int | None = None
    occupancy: float | None = None
    architecture: str | None = None  # that the last two are for


def configuration(
    launch: Launch, kernel: Kernel, evaluator: Evaluator, values: Values
) -> Configuration:
    if kernel.spread is None:
        return Configuration("one thread", (1, 1, 1), (1, 1, 1), 0)
    mapping, limits = kernel.spread.mapping, kernel.spread.limits
    given = (*launch.points, *filter(None, (launch.workers, launch.shared)))
    numbers = [n for value in given if (n := evaluator.count(value, values)) is not None]
    if len(numbers) < len(given) or mapping == "grid":  # whose blocks follow the card
        return Configuration(mapping)
    if mapping != "threads":
        return Configuration(mapping, *block_each(limits, *numbers))
    rank = len(launch.points)
    return Configuration(mapping, *thread_each(limits, numbers[:rank], *numbers[rank:]))


def thread_each(limits: Limits, counts: list[int], workers: int = 2**63 - 1) -> Shape:
    points = [*counts, 1, 1][:3]
    if min(points) <= 0:
        return _NOTHING
    coarse = int(points[1] > 1)
    points[coarse] = _parts(points[coarse], limits.points)
    threads = _covering(limits.block, _WARP, workers)
    block_x = max(limits.block_x, _WARP) if points[0] % 8 else limits.block_x
    x = _covering(points[0], 1, min(block_x, threads))
    y = _covering(points[1], 1, threads // x)
    z = _covering(points[2], 1, min(64, threads // (x * y)))
    x = _covering(points[0], _WARP // (y * z) if x * y * z < _WARP else x, threads // (y * z))
    blocks = min(limits.grid or _MOST_BLOCKS, workers // (x * y * z))
    across = min(_parts(points[0], x), blocks)
    down = min(_parts(points[1], y), _MOST_ALONG_Y_OR_Z, blocks // across)
    deep = min(_parts(points[2], z), _MOST_ALONG_Y_OR_Z, blocks // across // down)
    return (across, down, deep), (x, y, z), 0


def block_each(
    limits: Limits, points: int, trips: int, workers: int = _MOST_BLOCKS, memory: int = 0
) -> Shape:
    if points <= 0:
        return _NOTHING
    is_shared = memory <= limits.shared
    blocks = min(points, limits.grid or _MOST_BLOCKS, _MOST_BLOCKS if is_shared else workers)
    threads = _covering(
        trips if points < 1024 else _parts(trips, limits.points), _WARP, limits.block
    )
    return (blocks, 1, 1), (threads, 1, 1), memory if is_shared else 0


def _parts(count: int, size: int) -> int:
    return -(-count // size)


def _covering(count: int, least: int, most: int) -> int:
    while least < count and 2 * least <= most:
        least *= 2
    return least
