"""Walks a project's folders, and leaves out those that are not the project's own."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_Rules: TypeAlias = "tuple[tuple[Path, GitIgnoreSpec], ...]"  # by their folder, outermost first

_FOREIGN_NAMES = ("__pycache__", "__pypackages__", "site-packages", "dist-packages", "node_modules")
# Of a virtual environment, a conda environment and a cache.
_FOREIGN_SIGNS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


def is_foreign(folder: Path) -> bool:
    """Whether it is hidden, a cache, or a place where packages are installed."""
    return (
        folder.name.startswith(".")
        or folder.name in _FOREIGN_NAMES
        or any(os.path.exists(folder / sign) for sign in _FOREIGN_SIGNS)
    )


def files_under(root: Path) -> Iterator[Path]:
    """Those outside foreign folders and folders that git ignores. `root` itself may be either."""
    rules = {root: _rules_above(root.resolve())}
    for name, subfolders, files in os.walk(root):
        folder, real = Path(name), Path(name).resolve()
        here = rules.pop(folder) + _rules_in(real)
        subfolders[:] = [
            one for one in subfolders if not (is_foreign(real / one) or _ignores(here, real / one))
        ]
        rules |= {folder / one: here for one in subfolders}
        yield from (folder / one for one in files)


def _rules_above(folder: Path) -> _Rules:
    """Those of the repository around it. There are none if they ignore the folder itself."""
    chain = [folder, *folder.parents]
    top = next((n for n, one in enumerate(chain) if os.path.exists(one / ".git")), 0)
    rules = tuple(rule for one in reversed(chain[1 : top + 1]) for rule in _rules_in(one))
    return () if _ignores(rules, folder) else rules


def _rules_in(folder: Path) -> _Rules:
    try:
        lines = (folder / ".gitignore").read_text("utf-8-sig", "surrogateescape").splitlines()
    except OSError:
        return ()
    from pathspec import GitIgnoreSpec

    try:
        return ((folder, GitIgnoreSpec.from_lines(lines)),)
    except ValueError:  # a malformed pattern; better to walk too much than to miss a kernel
        return ()


def _ignores(rules: _Rules, folder: Path) -> bool:
    verdicts = (
        spec.check_file(f"{folder.relative_to(home).as_posix()}/").include
        for home, spec in reversed(rules)
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)
