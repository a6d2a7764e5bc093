"""The extension module through which a kernel calls NumPy's own routines, such as its sort.

It is built once for each Python and NumPy, when a kernel first needs it.
"""

import os
import re
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path

import numpy as np

from ndport.runtime.base.results import Failure, SetupError, debugging
from ndport.runtime.native.abi import binding_of
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.toolchains import find_toolchain
from ndport.translator.options import HOST_LINK_FLAG
from ndport.translator.signature import Signature

_SOURCES = Path(__file__).resolve().parents[3] / "templates" / "python" / "host"


def is_wanted() -> bool:
    return os.environ.get("NDPORT_SHIM") != "0"


def can_link(signature: Signature, files: Mapping[str, str]) -> bool:
    """Whether a translation calls no routine of the host, or else they can be had."""
    return HOST_LINK_FLAG not in binding_of(signature, files)["link"] or are_available()


def are_available() -> bool:
    return _loaded_library() is not None


def with_host_library(link: list[str]) -> list[str]:
    """A binding's flags, with the module's path for the flag that stands for it."""
    return [str(_loaded_library()) if flag == HOST_LINK_FLAG else flag for flag in link]


def _source(name: str) -> str:
    """The file with its includes in place, since the cache of libraries goes by one text."""
    text = (_SOURCES / name).read_text()
    return re.sub(r'^#include "(.+)"$', lambda found: _source(found[1]), text, flags=re.MULTILINE)


@cache
def _loaded_library() -> Path | None:
    """None if it cannot be built here, as without Python's headers."""
    folders = {sysconfig.get_path("include"), sysconfig.get_path("platinclude"), np.get_include()}
    # Storing a generator's two words as one vector would stall the next draw's loads.
    flags = ["-O2", "-fno-tree-slp-vectorize", "-ffp-contract=off", "-fno-strict-aliasing"]
    flags += (f"-I{folder}" for folder in sorted(folders))
    link = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    link.append(str(Path(np.__file__).parent / "random" / "lib" / "libnpyrandom.a"))
    source = _source("module.c") + f"/* {sys.version!r} {sys.abiflags} {np.__version__} */\n"
    try:
        library = build_library("host.c", source, find_toolchain("c"), link, flags)
        loader = ExtensionFileLoader("ndport_host", str(library))
        loader.create_module(ModuleSpec(loader.name, loader, origin=str(library)))
    except (Failure, SetupError, ImportError):
        if debugging():
            raise
        return None
    return library
