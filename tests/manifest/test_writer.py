"""What the writer writes, the reader reads."""

import numpy as np

from ndport.translator.manifest.reader import load_manifest
from ndport.translator.manifest.shapes import parse_shape
from ndport.translator.manifest.writer import Draft, manifest_text


def test_a_draft_is_read_back_unchanged(tmp_path):
    (tmp_path / "k_numpy.py").write_text("def other(): pass\ndef step(u, né, no, null, n): pass\n")
    draft = Draft(
        presets={"S": {"N": np.int64(7), "M": 3}, "1e3": {"N": 1000, "M": 4}},
        shapes={"u": parse_shape("((N + 1) // 2, max(M, 2) - (M - 1))"), "né": ("N",)},
        scalars={"no": 1e-30, "null": -np.inf, "n": 3},
        dtypes={"né": np.dtype("int32"), "n": np.dtype("uint8")},
        outputs=["u"],
        function="step",
        more={"notes": "a: b # c"},
    )
    (tmp_path / "k.yaml").write_text(manifest_text(draft, "one\x07\ninit: 2"), "utf-8")
    manifest = load_manifest(tmp_path / "k.yaml")
    assert manifest.presets == draft.presets
    assert {name: array.shape for name, array in manifest.arrays.items()} == draft.shapes
    assert manifest.scalars == draft.scalars
    assert (manifest.arrays["né"].dtype, manifest.dtypes) == (np.int32, {"n": np.uint8})
    assert (manifest.function, manifest.outputs, manifest.warnings) == ("step", ("u",), ())
