"""Joins the top-level definitions of several printed files, as a linker joins object files.

Two definitions are one if their code is the same, and so is that of all that they refer to. Others
that share a name are renamed. No local name equals a global one of its own file, so renaming is by
word.
"""

import itertools
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Definition:
    """Some lines of a file, with the comments above them."""

    text: str
    names: tuple[str, ...] = ()  # none for a directive or a lone comment
    section: str = ""  # where the language wants it
    is_external: bool = False  # other object files know it by its name
    starts_paragraph: bool = True
    is_macro: bool = False  # no local name can hide it


@dataclass(frozen=True)
class Lexicon:
    """How a language's words are told from its comments, strings and numbers."""

    literal: str  # a pattern for what holds no name
    comment: str
    key: Callable[[str], str] = str  # names with equal keys clash

    @property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?P<comment>{self.comment})|{self.literal}|(?P<word>[A-Za-z]\w*)")

    def words(self, text: str) -> set[str]:
        return {self.key(found["word"]) for found in self._pattern.finditer(text) if found["word"]}

    def renamed(self, text: str, names: Mapping[str, str]) -> str:
        """Case counts: a printer spells a name in one way, and a keyword may differ only so."""
        return self._pattern.sub(lambda found: names.get(found["word"], found[0]), text)

    def code(self, text: str) -> str:
        """Without comments."""
        return self._pattern.sub(lambda found: "" if found["comment"] else found[0], text)

    def bare(self, text: str) -> str:
        """With nothing but words and punctuation."""
        return self._pattern.sub(lambda found: found["word"] or "", text)


def link(
    files: Sequence[Sequence[Definition]], lexicon: Lexicon, reserved: Collection[str] = ()
) -> list[Definition]:
    """Each definition once, in the order of the files. None gets a name that is `reserved`."""
    key = lexicon.key
    everything = [each for file in files for each in file]
    kept_apart = set(map(key, reserved))
    taken = kept_apart | {key(n) for each in everything if each.is_external for n in each.names}
    words = [lexicon.words("\n".join(each.text for each in file)) for file in files]
    identities = [list(_identities(file, lexicon)) for file in files]
    in_use = taken.union(*words)
    known: dict[Hashable, list[str]] = {}
    linked: list[Definition] = []
    for file, own in zip(files, identities, strict=True):
        names: dict[str, str] = {}
        new: list[Definition] = []
        for each, identity in zip(file, own, strict=True):
            if identity not in known:
                known[identity] = []
                for name in each.names:
                    others = (
                        x for x, y in zip(words, identities, strict=True) if identity not in y
                    )
                    would_leak = each.is_macro and any(key(name) in other for other in others)
                    if name in names:  # it was declared ahead
                        name = names[name]
                    elif would_leak or (key(name) in taken and not each.is_external):
                        name = _fresh(name, key(name) in kept_apart, lambda n: key(n) not in in_use)
                    known[identity].append(name)
                    taken.add(key(name))
                    in_use.add(key(name))
                new.append(replace(each, names=tuple(known[identity])))
            names |= dict(zip(each.names, known[identity], strict=True))
        changed = {old: name for old, name in names.items() if old != name}
        linked += [replace(each, text=lexicon.renamed(each.text, changed)) for each in new]
    return linked


def _fresh(name: str, is_reserved: bool, is_free: Callable[[str], bool]) -> str:
    stem = name[:56]
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    return next(filter(is_free, itertools.chain([f"{stem}_body"] * is_reserved, numbered)))


def _identities(file: Sequence[Definition], lexicon: Lexicon) -> Iterable[Hashable]:
    codes = [" ".join(lexicon.code(each.text).split()) or each.text for each in file]
    words = [lexicon.words(each.text) for each in file]
    homes: dict[str, set[int]] = {}
    for at, each in enumerate(file):
        for name in () if each.is_external else each.names:
            homes.setdefault(lexicon.key(name), set()).add(at)
    uses = [set().union(*(homes.get(word, ()) for word in own)) for own in words]
    for at, each in enumerate(file):
        reached, waiting = {at}, [at]
        while waiting:
            found = uses[waiting.pop()] - reached
            reached |= found
            waiting += found
        yield each.names if each.is_external else (codes[at], frozenset(codes[n] for n in reached))


def paragraphs(definitions: Iterable[Definition]) -> list[str]:
    """Definitions of one line stay together where they were."""
    parts: list[str] = []
    is_open = False
    for each in definitions:
        is_short = "\n" not in each.text
        if is_open and not each.starts_paragraph:
            parts[-1] += "\n" + each.text
        else:
            parts.append(each.text)
        is_open = is_short or each.text.endswith(";")
    return parts
