"""A canonical subscript has a number or a slice for each axis, or is the whole array's `[:]`."""

from ndport.translator.frontend.core.values import Value, View
from ndport.translator.syntax import nodes as py
from ndport.translator.vetting.finding import EVERY_AXIS, VOCABULARY, Finding, brief


def finding(node: py.Subscript, array: View, key: Value, is_chained: bool) -> Finding | None:
    parts = key if isinstance(key, tuple) else (key,)
    name = node.value.text
    for position, part in enumerate(parts):
        if isinstance(part, list | tuple) or (isinstance(part, View) and part.ndim):
            return _by_array(node, part, _spelled(node, parts), position)
    if any(part is None for part in parts):
        rewrite = f"loop over the broadcast axis, and index `{name}` without it"
        example = "for j in range(M):\n    out[:, j] = a[:] * b[j]"
        return Finding(node, VOCABULARY, f"`{brief(node)}` adds an axis", f"{rewrite}:\n{example}")
    if is_chained:
        text = f"`{brief(node)}` is a chain of subscripts"
        return Finding(node, EVERY_AXIS, text, _unchained(node, array, parts))
    given = sum(part is not ... for part in parts)
    is_whole = isinstance(key, slice) and (key.start, key.stop, key.step) == (None, None, None)
    if is_whole or given == len(parts) >= array.ndim or not array.ndim:
        return None
    text = f"`{brief(node)}` indexes {given} of the {array.ndim} axes of `{name}`"
    return Finding(
        node, EVERY_AXIS, text, f"write `{name}[{', '.join(_full(node, array, parts))}]`"
    )


def _spelled(node: py.Subscript, parts: tuple[Value, ...]) -> list[str]:
    written = _written(node)
    if len(written) == len(parts):
        return written
    return [f"{brief(node.slice)}[{position}]" for position in range(len(parts))]


def _written(node: py.Subscript) -> list[str]:
    return [one.text for one in getattr(node.slice, "elts", None) or [node.slice]]


def _full(node: py.Subscript, array: View, parts: tuple[Value, ...]) -> list[str]:
    spelled = _spelled(node, parts)
    gap = next((position for position, part in enumerate(parts) if part is ...), len(parts))
    before, after = spelled[:gap], spelled[gap + 1 :]
    return [*before, *[":"] * (array.ndim - len(before) - len(after)), *after]


def _unchained(node: py.Subscript, array: View, parts: tuple[Value, ...]) -> str:
    indices, owner = _full(node, array, parts), node.value
    while isinstance(owner, py.Subscript):
        if any(index != ":" and (":" in index or index == "...") for index in _written(owner)):
            return "use one subscript, and add the start of each slice to its index"
        later = iter(indices)
        indices = [next(later, ":") if index == ":" else index for index in _written(owner)]
        indices, owner = [*indices, *later], owner.value
    return f"write `{owner.text}[{', '.join(indices)}]`"


def _by_array(node: py.Subscript, part: Value, spelled: list[str], position: int) -> Finding:
    name, index, is_store = (
        node.value.text,
        spelled[position],
        node.is_target,
    )
    if isinstance(part, View) and part.dtype.kind == "b":
        text = f"`{brief(node)}` selects with a mask"
        rewrite = f"keep the shape, as in `np.where({index}, {name}, 0.0)`"
        if is_store:
            rewrite = f"write `{name}[:] = np.where({index}, new_value, {name})`"
        return Finding(node, EVERY_AXIS, text, rewrite)
    spelled[position] = f"{index}[k]"
    element = f"{name}[{', '.join(spelled)}]"
    line = f"{element} = values[k]" if is_store else f"gathered[k] = {element}"
    rewrite = f"take one element at a time:\nfor k in range({index}.shape[0]):\n    {line}"
    return Finding(node, EVERY_AXIS, f"`{brief(node)}` has an array as an index", rewrite)
