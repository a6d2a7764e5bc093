"""Any change to generated code shows up here. If it is meant, run `make golden` and commit it."""

import difflib

import pytest

from tests.golden.kernels import EXPECTED, KERNELS, sources


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_sources_are_the_expected_ones(kernel):
    expected = {path.name: path.read_text("utf-8") for path in EXPECTED.glob(f"{kernel}_fp64.*")}
    found = sources(kernel)
    assert len(found) == 3
    changes = [
        line
        for name in sorted({*expected, *found})
        for line in difflib.unified_diff(
            expected.get(name, "").splitlines(keepends=True),
            found.get(name, "").splitlines(keepends=True),
            f"expected/{name}",
            name,
        )
    ]
    if changes:
        pytest.fail("".join(changes) + "\nIf this is meant, run `make golden`.", pytrace=False)
