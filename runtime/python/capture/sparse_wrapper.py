"""Wraps a function that takes SciPy's sparse matrices in one that takes their buffers."""

import sys
from dataclasses import replace
from typing import Any

from ndport.runtime.python.capture.methods import PlainCall, defined
from ndport.runtime.python.live.call import own_signature
from ndport.runtime.verify.capture_file.values import describe


def with_buffers(call: PlainCall) -> PlainCall:
    """Only CSR and CSC, whose buffers are plain attributes."""
    parameters = own_signature(call.function).parameters
    passed: dict[str, Any] = {}
    given = []
    for name, value in call.arguments.items():
        text, parts = name, {name: value}
        if describe(value).sparse_format:
            buffers = {role: getattr(value, role) for role in ("data", "indices", "indptr")}
            sizes = dict(zip(("rows", "columns"), value.shape, strict=True))
            parts = {f"{name}_{role}": part for role, part in (buffers | sizes).items()}
            if parts.keys() & parameters.keys():
                raise TypeError(f"the buffers of `{name}` would be named like other parameters")
            text = "sparse.{}(({}, {}, {}), shape=({}, {}))".format(type(value).__name__, *parts)
        passed |= parts
        marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": f"{name}="}
        given.append(marks.get(parameters[name].kind.name, "") + text)
    if passed.keys() == call.arguments.keys():
        return call
    inner = call.function.__code__.co_name
    if {inner, "sparse"} & passed.keys():
        raise TypeError("a parameter is named like the function, or `sparse`")
    text = f"def {inner}_on_buffers({', '.join(passed)}):\n    return {inner}({', '.join(given)})"
    namespace = {inner: call.function, "sparse": sys.modules["scipy.sparse"], "__name__": __name__}
    function = defined(text + "\n", namespace, f"<{inner} on buffers>")
    return replace(call, function=function, arguments=passed)
