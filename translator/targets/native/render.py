"""From a legalised program to the texts of its files."""

from ndport.translator.ir.statements import Program
from ndport.translator.options import Options
from ndport.translator.recursion_limit import deep_recursion
from ndport.translator.targets.c.cpp import CppFiles
from ndport.translator.targets.c.files import CFiles
from ndport.translator.targets.common.interface import binding
from ndport.translator.targets.common.survey import Survey
from ndport.translator.targets.fortran.file import FortranFile

_FILES: dict[str, type[CFiles] | type[FortranFile]] = {
    "c": CFiles,
    "cpp": CppFiles,
    "fortran": FortranFile,
}


@deep_recursion()
def render(program: Program, options: Options) -> dict[str, str]:
    """File name -> text: the sources and headers of the chosen targets, and the binding."""
    survey = Survey(program)
    files: dict[str, str] = {}
    for target in options.targets:
        files |= _FILES[target](survey, options).render()
    files[f"{program.signature.base}_binding.json"] = binding(survey, options)
    return files
