"""The source and the header of a library in C or C++."""

import re
from collections.abc import Iterator

from ndport.translator.targets.common.line_directives import with_directives
from ndport.translator.targets.common.support import fill_template
from ndport.translator.targets.library.linker import Definition, Lexicon, link, paragraphs
from ndport.translator.targets.library.members import MARKER, Library, Member

_LEXICON = Lexicon(r""""(?:\\.|[^"\\\n])*"|'.'|\b[\d_][\w.]*""", r"//.*|\0.*")
_ATTRIBUTE = re.compile(r"\(\(\w+\)\)|\[\[.*?\]\]")
_LINKAGE = ('extern "C" {', "}")


def c_files(library: Library) -> dict[str, str]:
    source, header = {"c": (".c", ".h"), "cpp": (".cpp", ".hpp")}[library.target]
    files = [_source_definitions(member, source) for member in library.members]
    linked = link(files, _LEXICON)
    includes = sorted(each.text for each in linked if each.section == "includes")
    opening = [f"// {MARKER}", f'#include "{library.name}.h"', "", *includes]
    parts = paragraphs(each for each in linked if each.section != "includes")
    text = "\n\n".join(["\n".join(opening), *parts]) + "\n"
    dtypes = {each.dtype.kind for one in library.members for each in one.signature.arguments}
    return {
        library.source: with_directives(library.source, text),
        f"{library.name}.h": fill_template(
            "library/header.h.j2",
            marker=MARKER,
            guard=f"{library.name.upper()}_H",
            has_bool="b" in dtypes,
            has_complex="c" in dtypes,
            declarations=[text for one in library.members for text in _declarations(one, header)],
        ),
    }


def _source_definitions(member: Member, extension: str) -> list[Definition]:
    """The comments at the top of the file become the title of its part."""
    _, *lines = member.files[member.signature.base + extension].splitlines()
    start = next(at for at, line in enumerate(lines) if line.startswith("#"))
    heading = [f"// {member.stem}", *filter(None, lines[:start])]
    definitions = list(_definitions(lines[start:]))
    at = sum(each.section == "includes" for each in definitions)
    return [*definitions[:at], Definition("\n".join(heading)), *definitions[at:]]


def _declarations(member: Member, extension: str) -> Iterator[str]:
    """In a spelling that both C and C++ read."""
    lines = member.files[member.signature.base + extension].splitlines()
    code = [line for line in lines if not line.startswith("#") and line not in _LINKAGE]
    for each in _definitions(code):
        if each.names and each.names[0] in member.entry_points:
            text = each.text.replace("std::complex<float>", "ndport_complex64")
            yield text.replace("std::complex<double>", "ndport_complex128")


def _definitions(lines: list[str]) -> Iterator[Definition]:
    waiting: list[str] = []
    depth, starts_paragraph = 0, True
    for line in lines:
        if not (line or depth):
            if waiting:
                yield Definition("\n".join(waiting))
            waiting, starts_paragraph = [], True
            continue
        waiting.append(line)
        bare = _LEXICON.bare(line).rstrip()
        depth += bare.count("{") - bare.count("}") + line.startswith("#if") - (line == "#endif")
        is_directive = any(each.startswith("#") for each in waiting) and not bare.endswith("\\")
        if not depth and (is_directive or bare.endswith((";", "}"))):
            yield _definition("\n".join(waiting), starts_paragraph)
            waiting, starts_paragraph = [], False


def _definition(text: str, starts_paragraph: bool) -> Definition:
    bare = _ATTRIBUTE.sub("", _LEXICON.bare(text)).strip()
    if macro := re.match(r"#define (\w+)", bare):
        return Definition(text, (macro[1],), starts_paragraph=starts_paragraph, is_macro=True)
    if bare.startswith("#"):
        return Definition(
            text, (), "includes" * bare.startswith("#include"), False, starts_paragraph
        )
    found = re.search(r"(\w+) *([(\[=;])", bare)
    assert found, text
    names = tuple(re.findall(r"(\w+) *=", bare)) if found[2] == "=" else (found[1],)
    is_external = found[2] == "(" and not re.search(r"\b(static|template)\b", bare[: found.start()])
    return Definition(text, names, "", is_external, starts_paragraph)
