"""Other settings than the defaults, and errors raised in a kernel. A script, as `calls` is."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ndport.runtime.native.toolchains import find_toolchain
from ndport.runtime.verify.candidates import CandidateMaker
from ndport.runtime.verify.compare import TOLERANCES
from ndport.runtime.verify.inputs import make_inputs
from ndport.runtime.verify.reference import expected_arrays
from ndport.runtime.verify.user_code import prepare_imports
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.options import Options
from ndport.translator.translation import translate
from tests.cuda import kernels

SOURCE = """
    def rows(a, t, a1, t1, v1):
        t1[:, 1:, ::-1] = t[:, :-1] - t[:, 1:]
        total = 0.0
        for i in range(a.shape[0]):
            centred = a[i] - a[i].mean()
            for j in range(a.shape[1]):
                if a[i, j] > 10.0:
                    raise ValueError("an outlier")
                a1[i, j] = centred[a.shape[1] - 1 - j]
            total += a1[i, 0]
        v1[0] = total
"""
SETTINGS = (
    {},
    {"mapping": "threads", "block": 32, "points": 32, "grid": 256},
    {"mapping": "blocks", "block": 1024, "block_x": 32, "points": 1, "shared": 0},
    {"mapping": "host"},
)


def main(folder):
    manifest = load_manifest(kernels.write(folder, "rows", SOURCE))
    prepare_imports(manifest.source.parent, "fp64")
    signature, options = manifest.signature("fp64", None), Options(("cuda",), verify_ir=True)
    parameters = translate(signature, options).parameters
    texts = set()
    for setting in SETTINGS:
        chosen = tuple((one.key, setting[one.name]) for one in parameters if one.name in setting)
        translation = translate(signature, replace(options, settings=chosen))
        texts.add(translation.files["rows_fp64.cu"])
        code = CandidateMaker(manifest, translation, 120).generated_library(find_toolchain("cuda"))
        values = make_inputs(manifest, translation.signature, "S", 0, (-1, 1))
        expected = expected_arrays(translation.signature, values)
        code.check(values, expected, TOLERANCES["fp64"], is_first=False)
        outlier = np.where(np.arange(values["a"].size) == 1234, 11.0, 0.0).reshape(37, 70)
        assert code.error({**values, "a": outlier}) == "rows_numpy.py:10: an outlier"
    assert len(texts) == len(SETTINGS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
