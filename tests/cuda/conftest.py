import subprocess
import zlib

import pytest

from ndport.runtime.native.cuda.driver import Card, find_card
from tests.cuda.emulation import EMULATOR, NVCC


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not isinstance(card := find_card(), Card):
        pytest.skip(card)


@pytest.fixture(scope="session")
def emulated(tmp_path_factory):
    """The environment in which g++ stands in for nvcc, and the processor for a card."""
    folder = tmp_path_factory.mktemp("driver")
    command = ["gcc", "-shared", "-fPIC", EMULATOR / "driver.c", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, check=True)
    # The build cache does not know which headers a source includes.
    headers = sorted(path for path in EMULATOR.rglob("*") if path.is_file())
    version = zlib.crc32(b"".join(path.read_bytes() for path in headers))
    tools = {"NVCC": NVCC, "NVCCFLAGS": f"-DEMULATOR={version}"}
    return tools | {"LD_LIBRARY_PATH": folder, "NDPORT_DEBUG": 1}


@pytest.fixture(params=["emulator", pytest.param("card", marks=pytest.mark.gpu)])
def machine(request):
    """The environment of a test that runs on the emulator, and again on a card if there is one."""
    return request.getfixturevalue("emulated") if request.param == "emulator" else {}
