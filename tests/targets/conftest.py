import pytest


@pytest.fixture(autouse=True)
def no_undefined_behaviour(capfd):
    """The sanitizer reports on standard error and carries on."""
    yield
    assert "runtime error" not in capfd.readouterr().err
