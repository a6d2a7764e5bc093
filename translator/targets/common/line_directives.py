"""`#line` directives, so that debuggers and profilers name the Python lines.

A printer tags each line with its place. The directives are written once the file is whole, since
code that no statement made must go back to its own line number.
"""

from collections.abc import Iterable

from ndport.translator.diagnostics import Place
from ndport.translator.targets.common.layout import printable

_TAG = " \0"  # no text of the user's keeps a control character


def tagged(lines: Iterable[str], place: Place) -> list[str]:
    """The lines of inner statements keep the place that they have."""
    tag = f"{_TAG}{place.line} {printable(place.path.name)}"
    return [line if _TAG in line else line + tag for line in lines]


def with_directives(name: str, text: str) -> str:
    """The file `name`, with its tags turned into as few directives as will do."""
    result: list[str] = []
    file, number = name, 1  # what the compiler takes the next line for
    for line in text.split("\n"):
        code, _, tag = line.partition(_TAG)
        is_continued = bool(result) and result[-1].endswith("\\")
        if not is_continued and code.strip() and not code.lstrip().startswith("//"):
            digits, _, source = tag.partition(" ")
            if tag and (source, int(digits)) != (file, number):
                result.append(_directive(int(digits), source if source != file else None))
                file, number = source, int(digits)
            elif not tag and file != name:
                file, number = name, len(result) + 2
                result.append(_directive(number, name))
        result.append(code)
        number += 1
    return "\n".join(result)


def _directive(number: int, file: str | None) -> str:
    if file is None:
        return f"#line {number}"
    escaped = file.translate({ord(sign): "\\" + sign for sign in '\\"?'})
    return f'#line {number} "{escaped}"'
