"""Text with alternatives: `np.<sum|prod>(a)` stands for two calls."""

import re

# The signs that the notation itself uses.
_SIGNS = {"LT": "<", "LE": "<=", "GT": ">", "GE": ">=", "SHL": "<<", "SHR": ">>", "OR": "|"}


def choose(template, rng):
    """One of the texts. Alternatives may nest."""
    count = 1
    while count:
        template, count = re.subn(r"<([^<>]*)>", lambda m: rng.choice(m[1].split("|")), template)
    return re.sub(rf"\b({'|'.join(_SIGNS)})\b", lambda found: _SIGNS[found[1]], template)
