import numpy as np
import pytest

from ndport.runtime.base.processes import isolated
from ndport.runtime.base.results import Failure
from ndport.runtime.verify.inputs import make_inputs
from ndport.runtime.verify.user_code import prepare_imports
from ndport.translator.manifest.model import DISTRIBUTIONS
from ndport.translator.manifest.reader import load_manifest
from tests.folders import MANIFEST, write_kernel

INITIALIZED = MANIFEST.replace(
    "init:\n", "init:\n  func_name: initialize\n  input_args: [N, M]\n  output_args: [a]\n"
)


def inputs_of(path, precision="fp64", seed=0, configuration=None, **options):
    manifest = load_manifest(path)

    def make():
        prepare_imports(path.parent, precision)
        signature = manifest.signature(precision, configuration)
        return make_inputs(manifest, signature, "S", seed, **options)

    return isolated(make)[0]


def filled(folder, arrays, **options):
    entries = "".join(f"    {name}: {{shape: {entry}}}\n" for name, entry in arrays.items())
    manifest = f"parameters: {{S: {{N: 40}}}}\ninit:\n  arrays:\n{entries}"
    source = f"def f({', '.join(arrays)}): ..."
    return inputs_of(write_kernel(folder, source=source, manifest=manifest), **options)


def test_each_array_has_its_own_seeded_stream(tmp_path):
    values = inputs_of(write_kernel(tmp_path), seed=3)
    first, second = np.random.SeedSequence(3).spawn(2)
    for name, bits in (("a", np.random.PCG64(first)), ("out", np.random.PCG64DXSM(second))):
        assert (values[name] == np.random.Generator(bits).uniform(-1000, 1000, (13, 5))).all()


def test_domains_ranges_and_integer_fills(tmp_path):
    arrays = {
        "plain": "(N,)",
        "normal": "(N,), dist: normal",
        "below": "(N,), domain: negative",
        "band": "(N,), dist: normal, domain: [5, 7]",
        "order": "(N,), dtype: int32",
        "table": "(N, 3), dtype: int64",
        "digits": "(N,), dtype: uint8, domain: [7, 9]",
        "mask": "(N,), dtype: bool",
        "wave": "(), dtype: complex128",
    }
    values = filled(tmp_path, arrays, float_range=(2.0, 3.0))
    assert 2 <= values["plain"].min() < values["plain"].max() < 3
    assert values["normal"].min() < 0
    assert values["below"].max() <= -2
    assert (values["band"].min(), values["band"].max()) == (5, 7)
    assert sorted(values["order"]) == list(range(40))
    assert set(values["table"].flat) == {0, 1, 2}
    assert set(values["digits"]) == {7, 8, 9}
    assert set(values["mask"]) == {False, True}
    assert values["wave"].shape == () and values["wave"].imag >= 2


def test_every_distribution_fills(tmp_path):
    values = filled(tmp_path, {name: f"(N, N), dist: {name}" for name in DISTRIBUTIONS})
    assert all(values[name].std() > 0 for name in DISTRIBUTIONS)
    assert np.linalg.cond(values["well_conditioned"]) == pytest.approx(2)
    assert np.linalg.cond(values["near_singular"]) > 1e7
    assert np.linalg.norm(values["stable"], 2) < 1 < np.linalg.norm(values["unstable"], -2)


def test_a_scalar_is_a_python_number_rounded_to_the_build(tmp_path):
    alpha = inputs_of(write_kernel(tmp_path), "fp32")["alpha"]
    assert type(alpha) is float and alpha == float(np.float32(0.001)) != 0.001
    typed = MANIFEST.replace("init:\n", "init:\n  dtypes: {alpha: float64}\n")
    assert type(inputs_of(write_kernel(tmp_path, manifest=typed))["alpha"]) is np.float64


def test_an_initializer_gets_the_precision_and_a_seeded_generator(tmp_path):
    initializer = """
        import numpy as np
        def initialize(rows, columns, datatype=np.float32, rng=None):
            return (rng.random((columns, rows), datatype).T,)
    """
    values = inputs_of(
        write_kernel(tmp_path, manifest=INITIALIZED, initializer=initializer), seed=4
    )
    assert (values["a"] == np.random.default_rng(4).random((5, 13)).T).all()
    assert values["a"].flags.c_contiguous and values["out"].shape == (13, 5)


def test_an_initializer_finds_its_package_its_neighbours_and_the_harness_types(tmp_path):
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite/__init__.py").write_text("LEVEL = 2")
    initializer = """
        import numpy as np
        from hpcagent_bench.benchmarks.any.scale.scale_numpy import scale
        from hpcagent_bench.frameworks.framework import np_float
        from suite import LEVEL
        from . import scale_numpy
        import scale_numpy
        def initialize(N, M):
            return np.full((N, M), LEVEL * np_float().itemsize)
    """
    path = write_kernel(tmp_path / "suite/kernels", manifest=INITIALIZED, initializer=initializer)
    assert (inputs_of(path, "fp32")["a"] == 8).all()
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("dtype", "result", "message"),
    [
        ("int64", "np.full((N, M), 0.5)", "float64, with values that the kernel's int64 cannot"),
        ("uint8", "np.full((N, M), -1)", "uint8 cannot hold"),
        ("float64", "np.full((N, M), 2**53 + 1)", "float64 cannot hold"),
        ("float64", "np.full((N, M), 1j)", "complex128, with values"),
        ("float64", "np.ones((M, N))", r"shape \(5, 13\), and the manifest says \(13, 5\)"),
        ("float64", "None", "is a NoneType"),
        ("float64", "1, 2", "returns 2 values"),
        ("float64", "1 / 0", "raises ZeroDivisionError at scale.py:3"),
    ],
)
def test_data_that_does_not_fit_the_manifest_is_named(tmp_path, dtype, result, message):
    manifest = INITIALIZED.replace("a: (N, M)", f"a: {{shape: (N, M), dtype: {dtype}}}")
    initializer = f"import numpy as np\ndef initialize(N, M):\n    return {result}\n"
    with pytest.raises(Failure, match=message):
        inputs_of(write_kernel(tmp_path, manifest=manifest, initializer=initializer))


def test_a_preset_too_large_for_memory_is_refused_before_it_is_made(tmp_path):
    with pytest.raises(Failure, match="quarter of this machine's memory"):
        inputs_of(write_kernel(tmp_path, manifest=MANIFEST.replace("N: 13", "N: 1e12")))


SPARSE = """
    parameters: {S: {N: 4, nnz: 9}}
    sparse_layouts:
      A:
        logical_shape: [N, N]
        variants:
          csc:
            buffers:
              - {role: indptr, name: starts, shape: [N + 1]}
              - {role: indices, name: rows, shape: [nnz]}
              - {role: data, name: entries, shape: [nnz]}
"""


def test_a_sparse_matrix_is_unpacked_and_decides_its_own_size(tmp_path):
    manifest = SPARSE + "    init: {func_name: initialize, output_args: [A]}\n"
    initializer = """
        import scipy.sparse
        def initialize(N):
            return scipy.sparse.csr_array(([5.0, 6.0], ([0, 3], [2, 1])), shape=(N, N))
    """
    values = inputs_of(write_kernel(tmp_path, "f", "def f(A): ...", manifest, initializer))
    buffers = [values[name].tolist() for name in ("starts", "rows", "entries")]
    assert buffers == [[0, 0, 1, 2, 2], [3, 0], [6.0, 5.0]]
    assert (values["nnz"], values["rows"].dtype, values["A"].format) == (2, np.int64, "csc")


def test_a_sparse_matrix_with_no_initializer_is_filled(tmp_path):
    values = inputs_of(write_kernel(tmp_path, "f", "def f(A): ...", SPARSE))
    assert np.count_nonzero(values["A"].toarray()) == values["starts"][-1] == 9
