"""Kernel folders for the tests of manifests and commands."""

import textwrap

SOURCE = """\
def scale(a, out, alpha):
    out[:] = alpha * a + 0.625
"""
MANIFEST = """\
parameters:
  S: {N: 13, M: 5}
  L: {N: 1000, M: 7}
init:
  arrays:
    a: (N, M)
    out: (N, M)
  scalars:
    alpha: 0.001
output_args: [out]
"""


def write_kernel(parent, name="scale", source=SOURCE, manifest=MANIFEST, initializer=None):
    """Writes `parent/name/`, and returns the manifest's path. Bytes are written as they are."""
    folder = parent / name
    folder.mkdir(parents=True, exist_ok=True)
    files = {f"{name}_numpy.py": source, f"{name}.yaml": manifest, f"{name}.py": initializer}
    for file_name, text in files.items():
        if text is not None:
            data = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            (folder / file_name).write_bytes(data)
    return folder / f"{name}.yaml"
