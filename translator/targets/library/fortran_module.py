"""The module of a library in Fortran."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ndport.translator.targets.common import layout
from ndport.translator.targets.common.breaks import listed
from ndport.translator.targets.common.support import fill_template, word_list
from ndport.translator.targets.fortran.procedures import WIDEST, wrap
from ndport.translator.targets.library.fortran_procedures import PublicProcedure, kind_of
from ndport.translator.targets.library.linker import Definition, Lexicon, link, paragraphs
from ndport.translator.targets.library.members import MARKER, Library, Member

# A kind is a word, though it follows a number. An argument's keyword is none, and an OpenMP
# sentinel starts no comment.
_LEXICON = Lexicon(
    r"""!\$omp|"[^"\n]*"|\.[a-z]+\.|\b[a-z]+=(?![=>])|\b\d[\d.]*(?:[ed][-+]?\d+)?_?""",
    r"!(?!\$omp).*",
    str.lower,
)
_PROCEDURE = re.compile(r"\b(?:subroutine|function) +(\w+)")
_BLOCK = re.compile(r"(abstract +)?(interface|enum|type(?! *\())\b")
# A kernel's private procedure gives up its name to the public one, which these words cannot.
_KEYWORDS = """allocatable bind collapse contiguous data dynamic elemental elsewhere error in inout
intent optional out parallel pointer private pure recursive reduction result schedule simd stop
target value where"""
_SUPPORT = ("has_shape",)


def public_procedures(library: Library) -> list[PublicProcedure]:
    """Each has its kernel's name, unless the module needs that name for something else."""
    files = [_definitions(member) for member in library.members]
    needed = {library.name.lower(), *_SUPPORT, *_KEYWORDS.split(), *word_list("fortran")}
    for file in files:
        calls = {x for each in file for x in re.findall(r"(\w+)\(", _LEXICON.bare(each.text))}
        declared = {x for each in file for x in _declared_inside(each.text)}
        declared.update(name for each in file if not each.is_external for name in each.names)
        needed |= (calls - declared) & word_list("fortran_intrinsics")
        needed.update(name.lower() for each in file if each.is_external for name in each.names)
    needed |= {"all", "shape", "trim"}  # which the public procedures use
    taken = needed | {member.stem.lower() for member in library.members}
    procedures = []
    for member, file in zip(library.members, files, strict=True):
        name = member.stem
        if name.lower() in needed:
            name += "_kernel"
            while name.lower() in taken:
                name += "_"
            taken.add(name.lower())
        plain, trying = _entry_points(file)[:2]
        procedures.append(PublicProcedure(member, name, plain, trying, library.name))
    return procedures


def fortran_module(library: Library, procedures: Sequence[PublicProcedure]) -> dict[str, str]:
    files = [_definitions(member) for member in library.members]
    kinds = {kind_of(x.dtype) for member in library.members for x in member.signature.arguments}
    imports = [Definition(kind, (kind,), "iso_c_binding", True) for kind in {*kinds, "c_int64_t"}]
    reserved = [library.name, *_SUPPORT, *(name for each in procedures for name in each.names)]
    sections: dict[str, list[Definition]] = {}
    for each in link([imports, *files], _LEXICON, reserved):
        sections.setdefault(each.section, []).append(each)
    declarations = paragraphs(sections.pop("declarations", []))
    private = [each.text for each in sections.pop("procedures")]
    exported = [name for file in files for name in _entry_points(file)]
    text = fill_template(
        "library/module.f90.j2",
        marker=MARKER,
        module=library.name,
        imports=_imports(sections),
        public=_public([each.name for each in procedures]),
        exported=_public(exported),
        generics=[each.generic() for each in procedures if each.generic()],
        declarations=declarations,
        procedures=[text for each in procedures for text in each.texts()],
        checks_shapes=any(each.checks_shapes for each in procedures),
        private=private,
    )
    lines = (
        layout.pack(line, WIDEST) if len(line) > WIDEST else [line] for line in text.split("\n")
    )
    return {library.source: "\n".join(line for part in lines for line in part)}


def _public(names: list[str]) -> list[str]:
    return [f"  public :: {line}" for run in layout.fill(names, 88) for line in layout.wrap(run, 0)]


def _imports(modules: Mapping[str, list[Definition]]) -> Iterator[str]:
    for module, entities in sorted(modules.items()):
        nature = ", intrinsic ::" * module.startswith(("iso_", "ieee_"))
        names = sorted((each.text for each in entities), key=lambda text: ("=>" in text, text))
        yield from wrap(f"use{nature} {module}, only: {listed(*names)}", 2)


def _entry_points(file: Sequence[Definition]) -> list[str]:
    """The plain form, `_try` and `_workspace_size`, by their names in Fortran."""
    names = [x.names[0] for x in file if x.section == "procedures" and x.is_external]
    return sorted(names, key=lambda name: (name.endswith("_workspace_size"), name.endswith("_try")))


def _definitions(member: Member) -> list[Definition]:
    """An imported name is a definition too, in the section of its module."""
    text = member.files[f"{member.signature.base}.f90"].replace("&\n&", "")
    heading, specification, procedures = re.split(
        r"^(?:module \w+|contains|end module \w+)\n", text, flags=re.MULTILINE
    )[:3]
    found: list[Definition] = []
    for each in _parts(specification):
        bare = _joined(each.text)
        if use := re.match(r"use\b.*?(\w+), only: (.*)", bare):
            for entity in use[2].split(", "):
                name = entity.split()[0]
                found.append(Definition(entity, (name,), use[1], is_external=name == entity))
        elif bare.startswith("data "):
            found[-1] = replace(found[-1], text=f"{found[-1].text}\n{each.text}")
        elif re.match("interface *\n", bare):
            names = tuple(dict.fromkeys(_PROCEDURE.findall(bare)))
            found.append(replace(each, names=names, section="declarations", is_external=True))
        elif not bare.startswith(("implicit ", "private", "public ")):
            names = tuple(bare.split()[1:2] if bare.startswith("interface") else _entities(bare))
            found.append(replace(each, names=names, section="declarations"))
    comments = [f"  {line}" for line in heading.splitlines()[1:] if "Axes are reversed" not in line]
    title = "\n".join([f"  ! {member.stem}", *comments]).removesuffix("\n  !")
    found.append(Definition(title, (), "procedures"))
    for each in _parts(procedures):
        head = _joined(each.text).partition("\n")[0]
        if names := tuple(_PROCEDURE.findall(head)):
            is_exported = bool(re.search(r"\bbind *\(", head))
            found.append(replace(each, names=names, section="procedures", is_external=is_exported))
    return found


def _joined(text: str) -> str:
    """Its words and punctuation, with each statement on one line."""
    code = re.sub(r'"[^"\n]*"', '""', _LEXICON.code(text))
    return re.sub(r" *&\s*", " ", code).strip()


def _entities(statement: str) -> list[str]:
    """The names that a declaration declares."""
    text, count = statement.partition("\n")[0].partition("::")[2], 1
    while count:
        text, count = re.subn(r"\([^()]*\)|\[[^][]*\]", "", text)
    return re.findall(r"(?:^|,) *(\w+)", text)


def _declared_inside(text: str) -> list[str]:
    return [name for line in _joined(text).splitlines() for name in _entities(line)]


def _parts(text: str) -> Iterator[Definition]:
    """The statements, blocks and procedures at the module's own level."""
    waiting: list[str] = []
    is_block, starts_paragraph = False, True
    for line in text.splitlines():
        if not (line or is_block):
            if waiting:
                yield Definition("\n".join(waiting))
            waiting, starts_paragraph = [], True
            continue
        waiting.append(line)
        code = _LEXICON.code(line).strip()
        if is_block:
            is_block = not line.startswith("  end ")
        elif code and not code.endswith("&"):
            head = _joined("\n".join(waiting))
            is_block = bool(_BLOCK.match(head) or _PROCEDURE.search(head.partition("::")[0]))
        else:
            continue
        if not is_block:
            yield Definition("\n".join(waiting), starts_paragraph=starts_paragraph)
            waiting, starts_paragraph = [], False
