"""All the files of a library's folder."""

import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ndport.translator.targets.common.support import fill_template
from ndport.translator.targets.library.c_files import c_files
from ndport.translator.targets.library.checks import PROGRAMS, Case, check_files
from ndport.translator.targets.library.fortran_module import fortran_module, public_procedures
from ndport.translator.targets.library.members import MARKER, Library
from ndport.translator.targets.library.python_package import python_package

_CMAKE_LANGUAGES = {"c": "C", "cpp": "CXX", "fortran": "Fortran"}
_TAKEN = {
    "a package that Python needs": {"numpy", "ndport", "scipy"},
    "a target of CMake's own": {"all", "clean", "help", "install", "package", "preinstall", "test"},
    "a header or library of the system": {
        *("assert", "blas", "c", "complex", "features", "float", "lapack", "limits", "m"),
        *("omp", "stdbool", "stddef", "stdint", "stdio", "stdlib", "strings", "iso_c_binding"),
        *("math", "string", "time"),
    },
}


@dataclass(frozen=True)
class Project:
    files: Mapping[str, str | bytes]  # by path in the folder
    renamed: Mapping[str, str]  # the kernels that Fortran knows by another name


def why_no_name(name: str) -> str | None:
    """It names a header, a module, a CMake target and a Python package."""
    if not re.fullmatch(r"[A-Za-z](\w{0,46}[A-Za-z0-9])?", name, re.ASCII):
        return "use up to 48 letters, digits and _, with a letter first and no _ last"
    if keyword.iskeyword(name):
        return "it is a keyword of Python"
    return next((f"it is {what}" for what, names in _TAKEN.items() if name in names), None)


def project_of(library: Library, cases: Sequence[Case] | None) -> Project:
    """With a case for each kernel, or with no tests."""
    is_fortran = library.target == "fortran"
    procedures = public_procedures(library) if is_fortran else []
    files: dict[str, str | bytes] = {}
    files |= fortran_module(library, procedures) if is_fortran else c_files(library)
    files |= check_files(library, cases, procedures) if cases else {}
    files |= python_package(library)
    facts = {
        "marker": MARKER,
        "name": library.name,
        "language": _CMAKE_LANGUAGES[library.target],
        "source": library.source,
        "program": PROGRAMS[library.target],
        "tests": [member.stem for member in library.members] if cases else [],
        "threads": "-fopenmp" in library.link,
        "blas": "-lopenblas" in library.link,
    }
    for name in ("CMakeLists.txt", "pyproject.toml", *["fpm.toml"] * is_fortran):
        files[name] = fill_template(f"library/{name}.j2", **facts)
    return Project(files, {x.member.name: x.name for x in procedures if x.name != x.member.name})
