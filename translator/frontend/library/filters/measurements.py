"""Statistics and bounds of the labelled regions of an image."""

import numpy as np

from ndport.translator.frontend.library.filters.borders import as_image
from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    refuse,
    require,
)
from ndport.translator.frontend.library.linalg.matrices import for_each


def _slots(labels: Array, index: Array) -> tuple[Array, Array, int]:
    """The slot of each element and of each wanted label, and their number. Others share slot 0."""
    index = np.asarray(index)
    if labels.dtype.kind not in "biu" or index.dtype.kind not in "iu":
        refuse("labels that are no integers", "convert them with .astype(int)")
    low, high = np.min(index, initial=0), np.max(index, initial=0)
    slots = np.where((labels >= low) & (labels <= high), labels.astype(np.int64) - low + 1, 0)
    return slots.ravel(), index.astype(np.int64) - low + 1, int(high) - int(low) + 2


def _totals(values: Array, labels: Array, index: Array) -> Array:
    """Over all labelled elements, those of one label, or those of each of several."""
    if labels is None:
        return np.sum(values)
    values, labels = np.broadcast_arrays(values, labels)
    if np.ndim(index) == 0:
        return np.sum(values, where=labels > 0 if index is None else labels == index)
    slots, wanted, count = _slots(labels, index)
    return np.bincount(slots, values.ravel(), count)[wanted]


@implements("scipy.ndimage.sum_labels", "scipy.ndimage.sum")
def sum_labels(input: Array, labels: Array = None, index: Array = None) -> Array:
    return _totals(as_image(input), labels, index)


@implements("scipy.ndimage.mean")
def mean(input: Array, labels: Array = None, index: Array = None) -> Array:
    a = as_image(input)
    return _totals(a, labels, index) / _totals(np.ones(a.shape), labels, index)


@implements("scipy.ndimage.center_of_mass")
def center_of_mass(input: Array, labels: Array = None, index: Array = None) -> Array:
    a = as_image(input)
    mass = _totals(a, labels, index)
    grids = np.indices(a.shape, np.float64, sparse=True)
    centre = tuple([_totals(a * grid, labels, index) / mass for grid in grids])
    if np.ndim(mass) == 0:
        return centre
    return [tuple([each[k] for each in centre]) for k in range(len(mass))]


def _chosen(a: Array, labels: Array, index: Array) -> Array:
    if labels is None:
        return a.ravel()
    a, labels = np.broadcast_arrays(a, labels)
    return a[labels > 0 if index is None else labels == index]


@implements("scipy.ndimage.variance")
def variance(input: Array, labels: Array = None, index: Array = None) -> Array:
    if labels is None or np.ndim(index) == 0:
        values = _chosen(as_image(input), labels, index)
        return np.sum((values - np.mean(values)) ** 2) / np.float64(values.size)
    a, labels = np.broadcast_arrays(as_image(input), labels)
    slots, wanted, count = _slots(labels, index)
    sizes = np.bincount(slots, minlength=count)
    gaps = a.ravel() - (np.bincount(slots, a.ravel(), count) / sizes)[slots]
    return (np.bincount(slots, gaps * gaps, count) / sizes)[wanted]


@implements("scipy.ndimage.standard_deviation")
def standard_deviation(input: Array, labels: Array = None, index: Array = None) -> Array:
    return np.sqrt(variance(input, labels, index))


def _extremes(input: Array, labels: Array, index: Array, is_largest: bool) -> Array:
    if labels is None or np.ndim(index) == 0:
        return (np.max if is_largest else np.min)(_chosen(as_image(input), labels, index))
    a, labels = np.broadcast_arrays(as_image(input), labels)
    (slots, wanted, count), values = _slots(labels, index), a.ravel()
    found, is_seen = np.zeros(count, a.dtype), np.zeros(count, bool)
    better = np.maximum if is_largest else np.fmin  # SciPy sorts, which puts NaN last
    for k in range(slots.size):
        found[slots[k]] = better(found[slots[k]], values[k]) if is_seen[slots[k]] else values[k]
        is_seen[slots[k]] = True
    return found[wanted]


@implements("scipy.ndimage.maximum")
def maximum(input: Array, labels: Array = None, index: Array = None) -> Array:
    return _extremes(input, labels, index, True)


@implements("scipy.ndimage.minimum")
def minimum(input: Array, labels: Array = None, index: Array = None) -> Array:
    return _extremes(input, labels, index, False)


@implements("scipy.ndimage.find_objects")
def find_objects(input: Array, max_label: int = 0) -> list[Array]:
    a = as_image(input)
    if a.dtype.kind == "f":
        refuse("labels that are no integers", "convert them with .astype(int)")
    require(a.size > 0 or max_label > 0, "ValueError", "the image is empty")
    count = max(int(max_label) if max_label > 0 else int(np.max(a)), 0)
    low, high = np.full((count, a.ndim), a.size), np.zeros((count, a.ndim), np.int64)

    def include(label: Array, *place: Array) -> None:
        region = np.int64(label[()]) - 1
        if 0 <= region < count:
            for axis, at in enumerate(place):
                low[region, axis] = min(low[region, axis], at[()])
                high[region, axis] = max(high[region, axis], at[()] + 1)

    for_each(a.shape, include, *np.broadcast_arrays(a, *np.indices(a.shape, sparse=True)))
    boxes: list[Array] = []
    for k in range(count):
        box = tuple([slice(int(low[k, x]), int(high[k, x])) for x in tuple(range(a.ndim))])
        boxes.append(box if high[k, 0] > 0 else None)
    return boxes


def _for_regions(function: Function, a: Array, labels: Array, index: Array, dtype: Array) -> Array:
    """The function of each region's flat positions. It is not called for an empty one."""
    places = np.arange(a.size).reshape(a.shape)
    if labels is not None:
        text = "this measurement is compiled for labels of the image's shape"
        require(np.shape(labels) == a.shape, "NotImplementedError", text)
    text = "this measurement is compiled for regions that are not empty and hold no NaN"
    if labels is None or np.ndim(index) == 0:
        region = _chosen(places, labels, index)
        require(
            region.size > 0 and not np.any(np.isnan(a.ravel()[region])), "NotImplementedError", text
        )
        return function(region)
    slots, wanted, count = _slots(labels, index)
    order, sizes = np.argsort(slots, kind="stable"), np.bincount(slots, minlength=count)
    ends, results = np.cumsum(sizes), np.empty(len(wanted), dtype)
    for k in range(len(wanted)):
        region = order[ends[wanted[k]] - sizes[wanted[k]] : ends[wanted[k]]]
        require(
            region.size > 0 and not np.any(np.isnan(a.ravel()[region])), "NotImplementedError", text
        )
        results[k] = function(region)
    return results


@implements("scipy.ndimage.median")
def median(input: Array, labels: Array = None, index: Array = None) -> Array:
    a = as_image(input)
    flat, dtype = a.ravel(), a.dtype if a.dtype.kind == "f" else np.float64
    return _for_regions(lambda region: np.median(flat[region]), a, labels, index, dtype)


def _positions(pick: Function, input: Array, labels: Array, index: Array) -> Array:
    a = as_image(input)
    flat = a.ravel()

    def place(region: Array) -> Array:
        best = region[pick(flat[region])]
        if labels is not None and np.ndim(index) > 0:  # SciPy's choice follows an unstable sort
            text = "the positions of several regions are compiled for extremes without ties"
            require(np.sum(flat[region] == flat[best]) == 1, "NotImplementedError", text)
        return best

    found: Array = np.unravel_index(_for_regions(place, a, labels, index, np.int64), a.shape)
    if np.ndim(found[0]) == 0:
        return found
    return [tuple([each[k] for each in found]) for k in range(len(found[0]))]


@implements("scipy.ndimage.maximum_position")
def maximum_position(input: Array, labels: Array = None, index: Array = None) -> Array:
    return _positions(np.argmax, input, labels, index)


@implements("scipy.ndimage.minimum_position")
def minimum_position(input: Array, labels: Array = None, index: Array = None) -> Array:
    return _positions(np.argmin, input, labels, index)


@implements("scipy.ndimage.extrema")
def extrema(input: Array, labels: Array = None, index: Array = None) -> tuple[Array, ...]:
    parts = minimum, maximum, minimum_position, maximum_position
    return tuple([part(input, labels, index) for part in parts])
