"""From a legalised program to the texts of its files."""

from ndport.translator.ir.statements import Program
from ndport.translator.options import Options, Style
from ndport.translator.recursion_limit import deep_recursion
from ndport.translator.targets.c.cpp import CppFiles
from ndport.translator.targets.c.files import CFiles
from ndport.translator.targets.c.readable import ReadableCFiles, ReadableCppFiles
from ndport.translator.targets.common.interface import binding
from ndport.translator.targets.common.survey import Survey
from ndport.translator.targets.fortran.file import FortranFile
from ndport.translator.targets.fortran.readable import ReadableFortranFile

_FILES: dict[Style, dict[str, type[CFiles] | type[FortranFile]]] = {
    "fast": {"c": CFiles, "cpp": CppFiles, "fortran": FortranFile},
    "readable": {"c": ReadableCFiles, "cpp": ReadableCppFiles, "fortran": ReadableFortranFile},
}


@deep_recursion()
def render(program: Program, options: Options) -> dict[str, str]:
    """File name -> text: the sources and headers of the chosen targets, and the binding."""
    # Fortran's own temporaries stop the program if memory runs out, so a library need not test.
    is_automatic = options.is_readable and options.targets == ("fortran",) and not options.hosted
    survey = Survey(program, tests_memory=not is_automatic)
    files: dict[str, str] = {}
    for target in options.targets:
        files |= _FILES[options.style][target](survey, options).render()
    files[f"{program.signature.base}_binding.json"] = binding(survey, options)
    return files
