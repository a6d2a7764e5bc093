"""Sends each call of a CUDA kernel to the code for where its arrays are: the host or the card."""

from collections.abc import Callable
from dataclasses import replace
from functools import update_wrapper
from typing import Any

from ndport.runtime.native.cuda.arrays import CardArray, is_on_card
from ndport.runtime.native.cuda.driver import Context, card_of
from ndport.runtime.python.calling.gpu_calls import CardCall, current_call
from ndport.runtime.python.calling.reloading import routed
from ndport.runtime.python.live.patterns import mapped
from ndport.runtime.python.live.wrappers import Route, route_of
from ndport.translator.options import Options

_FRONT = """
def front(*args, **kwargs):
    route = "the route"
    return route.through("__call__", args, kwargs, front)
"""


def by_residency(make: Callable[[Options], Any], options: Options, residency: str | None) -> Any:
    """The function that `make` gives. With no residency, that of each call follows its arrays."""
    if residency not in (None, "host", "device"):
        raise ValueError(f"the residency must be host or device, not {residency!r}")
    fronts: dict[str, Any] = {}  # not `functools.cache`, which cloudpickle cannot send

    def front_for(where: Any) -> Any:
        if where not in fronts:
            fronts[where] = make(replace(options, residency=where))
        return fronts[where]

    latest = first = front_for(residency or "host")

    def through(function: str, args: Any, kwargs: Any, outer: Any = None) -> Any:
        nonlocal latest
        found: dict[int, CardArray] = {}

        def note(name: str, value: Any) -> Any:
            if is_on_card(value):
                found[id(value)] = CardArray.of(value, name)
            return value

        mapped({"argument": args, **kwargs}, note)
        if found and residency == "host":
            raise TypeError("an array is on the card, and the residency is host")
        where = residency or ("device" if found else "host")
        latest = front = front_for(where)
        if outer:
            front.__defaults__, front.__kwdefaults__ = route.defaults(outer)
        if where == "host":
            return getattr(front, function)(*args, **kwargs)
        with (context := Context(card_of(one.address for one in found.values()))).current():
            call = CardCall(context, found.values())
            args, kwargs = mapped((args, kwargs), call.stand_in)
            token = current_call.set(call)
            try:
                return mapped(getattr(front, function)(*args, **kwargs), call.result)
            finally:
                current_call.reset(token)

    def source(target: str = "cuda", /, *args: Any, **kwargs: Any) -> Any:
        return (
            through("source", (target, *args), kwargs) if args or kwargs else latest.source(target)
        )

    def loaded(*args: Any, **kwargs: Any) -> Any:
        return through("__call__", args, kwargs)

    front: Any = update_wrapper(loaded, first)
    if inner := route_of(first):
        route = Route(inner.function)
        vars(route)["through"] = through
        front = routed(_FRONT, route, {})
    vars(front)["source"] = source
    return front
