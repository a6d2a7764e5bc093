"""Builds many generated sources in one compiler run, as starting a compiler costs the most."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from ndport.runtime.native import permutations, probes
from ndport.runtime.native.cuda import nvcc
from ndport.runtime.native.library_cache import cache_folder
from ndport.runtime.native.toolchains import BUILD_FLAGS, find_toolchain
from tests.cuda.emulation import VERSION
from tests.flags import STRICT_FLAGS

OPTIMISED = BUILD_FLAGS
SANITIZERS = ("-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
_PRIVATE = re.compile(
    r"^(?:template <.*> )?(?:static|inline|constexpr)\b[^(=\[;]*?(\w+) *[(\[=]"
    r"|declare reduction *\((\w+)|^#define (\w+) \(",
    re.MULTILINE,
)


def _with_own_names(source, stem):
    """C text whose private functions and tables can share a file with another kernel's."""
    if "namespace ndport {" in source:  # CUDA keeps them all there
        return re.sub(r"(?<=namespace )ndport\b|\bndport(?=::)", f"ndport_{stem}", source)
    names = {"".join(groups) for groups in _PRIVATE.findall(source)}
    if not names:
        return source
    return re.sub(rf"(?<!::)\b({'|'.join(names)})\b", rf"\1_{stem}", source)


def has_blas(targets):
    """The emulator has no cuBLAS, and a machine with a card may lack it."""
    return "cuda" not in targets or all(
        nvcc.locate(find_toolchain("cuda"), library) is not None for library in nvcc.LIBRARIES
    )


def build(folder, target, sources, flags, link, together=True):
    """Returns the library, and the complaints about the sources that had to be left out of it."""
    toolchain = find_toolchain(target)
    extension = toolchain.language.extension
    folder = Path(tempfile.mkdtemp(dir=folder))
    for stem, source in sources.items():
        if toolchain.version == VERSION:  # the emulator defines it in one namespace only
            source = re.sub(r"extern __shared__ .* (\w+)\[\];", r"using ndport ::\1;", source)
        shared = together and target != "fortran"
        (folder / (stem + extension)).write_text(
            _with_own_names(source, stem) if shared else source
        )
    if target == "fortran" and SANITIZERS[1] in flags:
        flags = (*flags, "-fcheck=all,no-array-temps")
    if target == "cuda":
        options = nvcc.compile_flags(toolchain)
        link = nvcc.library_flags(toolchain, "\n".join(sources.values()))
    else:
        options = [toolchain.language.standard, *STRICT_FLAGS[target], *flags, "-fPIC", "-pipe"]
        options += probes.accepted(toolchain, [permutations.DUMP_FLAG], cache_folder())
    command = [*toolchain.command, *options, *toolchain.user_flags, "-shared", "-o", "all.so"]
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    pending, complaints = list(sources), {}
    while pending:
        files = [stem + extension for stem in pending]
        if together:
            include = "include" if target == "fortran" else "#include"
            (folder / f"all{extension}").write_text("".join(f'{include} "{f}"\n' for f in files))
            files = [f"all{extension}"]
        done = subprocess.run(
            [*command, *files, *link, "-lm"],
            cwd=folder,
            env={**environment, "LC_ALL": "C"},
            capture_output=True,
            text=True,
        )
        if not done.returncode:
            if permutations.SHORTER_VECTORS in command or not permutations.is_miscompiled(folder):
                break
            command.append(permutations.SHORTER_VECTORS)  # as ndport's own builds do
            continue
        blamed = _blame(done.stderr, pending, extension) or dict.fromkeys(pending, done.stderr)
        complaints |= blamed
        pending = [stem for stem in pending if stem not in blamed]
    return folder / "all.so", complaints


def _blame(output, stems, extension):
    """The first error in each file."""
    blamed = {}
    for stem in stems:
        place = rf"^(?:\./)?{stem}\{extension}(?::\d+:\d+|\(\d+\)):"
        if found := re.search(
            rf"{place}(?: error|\n\n(?:.+\n)+?Error).*(?:\n +\d+ \|.*)?", output, re.M
        ):
            blamed[stem] = found.group()
    return blamed
