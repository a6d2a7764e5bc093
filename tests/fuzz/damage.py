"""Damages the test kernels' files, and looks for a traceback or an `internal` diagnostic.

python -m tests.fuzz.damage 0 5000    # the first seed, and how many
"""

import ast
import random
import re
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

from ndport.runtime.native.builds import Request
from ndport.runtime.tasks.check import check_manifest
from ndport.translator.frontend.core.registry import supported_names
from ndport.translator.options import Options

TESTS = Path(__file__).parents[1]
MANIFESTS = sorted(TESTS.glob("cases/semantics/*/*.yaml"))
MANIFESTS += sorted(TESTS.parent.glob("benchmarks/*/sparse_linear_algebra/*/*.yaml")) * 4
REQUEST = Request(Options(targets=("c",), optimise=False), configuration="all")
BYTES = (b"\0", b"\xff", b"\r", b"\t", b"\x0c", b"\xef\xbb\xbf", b"\xc2\xa0", b"\\", b"'", b"#")
YAML_WORDS = (
    *("", "~", "[]", "{}", "[[1]]", "{a: {b: c}}", "-1", "0", "0.5", "1e400", "9" * 30, ".nan"),
    *("no", "é", "'a b'", "*x", "&x", "!!set", "<<", "?", "(N", "(N, N, N)", "2**N**N", "N // 0"),
    *("workspace", "bool", "complex128", "uint8", "S", "shape", "dtype", "scalars", "constants"),
    *("dtypes", "config", "configurations", "func_name", "module_name", "input_args", "variants"),
    *(
        "array_args",
        "dimensions",
        "precisions",
        "taxonomy",
        "track",
        '"\\0"',
        '"\\ud800"',
        "x" * 300,
    ),
)
PYTHON_VALUES = (
    *("None", "...", "True", "0", "-1", "2.5", "1j", "10**30", "'a'", "b'a'", "()", "[]", "{}"),
    *("(1, 2)", "[[1], [2, 3]]", "[None]", "{'a': 1}", "np", "np.sum", "np.float32", "int", "len"),
    *(
        "range(3)",
        "slice(1)",
        "(lambda: 0)",
        "np.zeros(())",
        "np.zeros(0)",
        "np.ones((2, 2), bool)",
    ),
)
FUNCTIONS = [
    name
    for name in supported_names()
    if name.startswith(("numpy.", "ndarray.", "builtins.", "math.", "ufunc."))
]
_WORD = re.compile(rb"\([^()\n]*\)|[\w.]+|\S")


def _cut_bytes(rng, data):
    at = rng.randrange(len(data))
    return data[:at] + rng.choice((b"", rng.choice(BYTES) + data[at:], data[at + 1 :]))


def _move_lines(rng, data):
    lines = data.splitlines(keepends=True)
    line = lines.pop(rng.randrange(len(lines)))
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randrange(len(lines) + 1), rng.choice((line, b"  " + line, line.lstrip())))
    return b"".join(lines)


def _swap_word(rng, data):
    words = list(re.finditer(rb"[\w.]+", data) if rng.random() < 0.6 else _WORD.finditer(data))
    old = rng.choice(words)
    new = rng.choice(YAML_WORDS).encode() if rng.random() < 0.7 else rng.choice(words).group()
    return data[: old.start()] + new + data[old.end() :]


def _swap_value(rng, data):
    """Replaces all that follows a key on its line."""
    old = rng.choice(list(re.finditer(rb"(?<=: ).*", data)))
    return data[: old.start()] + rng.choice(YAML_WORDS).encode() + data[old.end() :]


def _swap_expression(rng, data):
    """Keeps the syntax valid, so that the damage reaches the evaluator."""
    tree = ast.parse(data)
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.expr)]
    old = rng.choice(nodes)
    text = rng.choice(PYTHON_VALUES) if rng.random() < 0.6 else ast.unparse(rng.choice(nodes))

    class Swap(ast.NodeTransformer):
        def visit(self, node):
            return ast.Name(f"({text})") if node is old else self.generic_visit(node)

    return ast.unparse(Swap().visit(tree)).encode()


def _add_wrong_call(rng, data):
    """Any function that translates, with any arguments."""
    tree = ast.parse(data)
    function = [node for node in tree.body if isinstance(node, ast.FunctionDef)][-1]
    values = [*PYTHON_VALUES, *[rng.choice(function.args.args).arg for _ in range(14)]]
    package, _, name = rng.choice(FUNCTIONS).partition(".")
    owner = {"numpy": "np.", "builtins": "", "math": "math.", "ufunc": "np.add."}.get(package)
    owner = f"{function.args.args[0].arg}." if owner is None else owner
    arguments = rng.choices(values, k=rng.choice((1, 1, 2, 2, 2, 3)))
    if rng.random() < 0.25:
        arguments.append(f"{rng.choice(('axis', 'dtype', 'out'))}={rng.choice(values)}")
    function.body[:0] = ast.parse(f"result = {owner}{name}({', '.join(arguments)})").body
    return b"import math, numpy as np\n" + ast.unparse(tree).encode()


def damaged_kernel(seed, parent):
    rng = random.Random(seed)
    original = rng.choice(MANIFESTS)
    folder = shutil.copytree(original.parent, parent / str(seed))
    if rng.random() < 0.4:
        path = folder / original.name
        damage = rng.choice((_cut_bytes, _move_lines, _swap_value, *[_swap_word] * 4))
    else:
        path = folder / f"{original.stem}_numpy.py"
        damage = rng.choice(
            (_cut_bytes, _move_lines, _swap_word, *[_swap_expression, _add_wrong_call] * 7)
        )
    path.write_bytes(damage(rng, path.read_bytes()))
    return folder / original.name


def faults(manifest):
    builds = check_manifest(manifest, REQUEST, strict=True)
    return [str(one) for build in builds for one in build.diagnostics if one.code == "internal"]


def main(first, count):
    failures = 0
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as parent:
            try:
                found = faults(damaged_kernel(seed, Path(parent)))
            except Exception:
                found = [traceback.format_exc(limit=-2)]
        if found:
            failures += 1
            print(f"seed {seed}: {found[0]}", flush=True)
    print(f"{failures} of {count} damaged kernels met a fault")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
