"""Diagnostics as GitHub Actions workflow commands, which appear on the lines of a pull request."""

import os
from pathlib import Path

from ndport.translator.diagnostics import Diagnostic

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(diagnostic: Diagnostic) -> str:
    place = diagnostic.place
    properties = {
        "file": _in_repository(place.path).as_posix(),
        "line": str(place.line),
        "col": str(place.column),
        "title": f"ndport {diagnostic.code}",
    }
    lines = [diagnostic.text, *(f"called from {call}" for call in diagnostic.calls)]
    if diagnostic.rewrite:
        lines.append(f"help: {diagnostic.rewrite}")
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    message = "\n".join(lines).translate(_IN_MESSAGE)
    return f"::{diagnostic.severity} {listed}::{message}"


def _in_repository(path: Path) -> Path:
    """GitHub matches paths from the repository's root, whichever folder the step runs in."""
    root = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    absolute = path.parent.resolve() / path.name
    return absolute.relative_to(root) if absolute.is_relative_to(root) else path
