"""Binary operators where an operand is an object of the user's."""

from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.values import (
    External,
    Instance,
    Value,
    View,
    class_of,
    describe,
    is_number,
    is_weak,
)
from ndport.translator.frontend.flow.cases import resolve
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects.members import MISSING, find, special

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_DECLINED = External("builtins.NotImplemented")


def binary(ev: State, name: str, left: Value, right: Value, in_place: bool) -> Value:
    """`name` is as in the module `operator`. Gives `NotImplemented` if no method serves."""
    name = name.rstrip("_")
    reflected = f"__{_MIRRORED.get(name, f'r{name}')}__"
    if isinstance(left, View) or (is_number(left) and not is_weak(left)):
        if not isinstance(right, Instance):
            return NotImplemented
        left = _as_numpy_passes_it(ev, name, left, right, in_place)
    tries = [(left, f"__{name}__", right), (right, reflected, left)]
    ours, theirs = class_of(left), class_of(right)
    if ours is theirs and name not in _MIRRORED:
        tries.pop()
    elif ours and theirs and ours in theirs.ancestors:
        overrides = find(theirs.mro, reflected) is not find(ours.mro, reflected)
        if overrides or name in _MIRRORED:
            tries.reverse()
    for owner, method_name, other in [(left, f"__i{name}__", right)] * in_place + tries:
        if (method := special(ev, owner, method_name)) is not None:
            result = resolve(ev, ev.call(method, other))
            if not (isinstance(result, External) and result == _DECLINED):
                return result
    return NotImplemented


def _as_numpy_passes_it(
    ev: State, name: str, left: Value, right: Instance, in_place: bool
) -> Value:
    """What the object's reflected method gets for an array or a NumPy scalar."""
    handler, priority = (find(right.cls.mro, f"__array_{x}__") for x in ("ufunc", "priority"))
    is_first = handler is MISSING and isinstance(priority, int | float) and priority > 0
    if (handler is None or is_first) and not (in_place and isinstance(left, View)):
        return left
    hooks = (handler, priority, *(find(right.cls.mro, x) for x in ("__getitem__", "__array__")))
    if isinstance(left, View) or name in _MIRRORED or any(x is not MISSING for x in hooks):
        what = f"`{name}` of {describe(left)} and {describe(right)}"
        raise unsupported(what, "put the object on the left, or set `__array_ufunc__ = None`")
    return ev.call("ndarray.item", left)  # as NumPy's loop over objects does
