"""The text of run-time floats, against Python's."""

import numpy as np
import pytest

from ndport.translator.frontend.library.python import decimals
from tests.rules.interpreted import interpreted

HARD = [0.0, 0.125, 2.5, 99.5, 1e-4, 9.9999999e-5, 1e15, 1e16, 1e23, 2.0**-44, 2.0**53 + 2, 1 / 3]
EXTREME = [5e-324, 2.0**-1022, float(np.finfo(float).max)]
STYLES = {"f": decimals.FIXED, "e": decimals.SCIENTIFIC, "g": decimals.GENERAL}


@pytest.mark.parametrize("how", [".0f", ".2f", ".0e", ".20e", ".0g", ".6g", ".3", ""])
def test_digits(how):
    style = STYLES.get(how[-1], decimals.POINTED) if how else decimals.SHORTEST
    places, codes = np.int64(how.strip(".feg") or 0), np.empty(400, np.int32)
    for number in HARD + EXTREME * (how in ("", ".2f")):
        length = decimals.spell(np.float64(number), style, places, codes)
        assert "".join(map(chr, codes[:length])) == format(number, how)


def test_formats_and_percent_fields():
    source = """
def kernel(x, k):
    return [f"{v} {v:+11,.1f} {k:_}" + "%-9.1E|% g|%5s|%04x|%i" % (v, v, k, k, k / 7) for v in x]
"""
    values = {"x": np.array([-1234.5, np.inf, 1e-7]), "k": 2748}
    exec(source, names := {})
    assert interpreted(source, values) == names["kernel"](**values)
