"""How large a value may grow at translation time, so that no kernel can hang the translator."""

import re

from ndport.translator.frontend.core.problems import Problem
from ndport.translator.frontend.core.values import Dict, Value

MOST_BITS = 1 << 16
MOST_ITEMS = 1_000_000
_WIDE_FIELD = re.compile(r"(^|[%:])[-+#<>^=.]*[0-9]{7}")


def too_many_bits() -> Problem:
    return Problem("big-integer", "this integer is too large", "compute with floats")


def too_many_items() -> Problem:
    text = f"this tuple, list, dict or string would hold over {MOST_ITEMS} items"
    return Problem("too-large", text, "keep the data in an array")


def check_size(value: Value) -> None:
    """A statement can double a value, so each one that gets a name is measured."""
    if isinstance(value, int) and value.bit_length() > MOST_BITS:
        raise too_many_bits()
    pending, count = [value], 0
    while pending:
        part = pending.pop()
        if isinstance(part, str | tuple | list | Dict):
            count += len(part)
            if count > MOST_ITEMS:
                raise too_many_items()
            if not isinstance(part, str):
                pending += part.values() if isinstance(part, Dict) else part


def check_format(text: str) -> None:
    if _WIDE_FIELD.search(text):
        raise too_many_items()
