"""The functions of `operator` that stand for no arithmetic."""

from typing import Any

from ndport.translator.frontend.library.intrinsics import implements


@implements("operator.not_")
def not_(a: Any, /) -> bool:
    return not a


@implements("operator.inv")
def inv(a: Any, /) -> Any:
    return ~a


@implements("operator.is_")
def is_(a: Any, b: Any, /) -> bool:
    return a is b


@implements("operator.is_not")
def is_not(a: Any, b: Any, /) -> bool:
    return a is not b


@implements("operator.contains")
def contains(a: Any, b: Any, /) -> bool:
    return b in a
