"""No command replaces what a person wrote, or writes where a project keeps other people's code."""

import json
from pathlib import Path

import pytest

import ndport as api
from ndport.runtime.tasks.prototypes import misfit
from ndport.translator.manifest.discovery import find_manifests
from ndport.translator.manifest.reader import load_manifest
from tests.folders import MANIFEST, SOURCE, write_kernel
from tests.support import ndport, results_of


def test_translate_keeps_an_edited_source_and_binding_until_forced(tmp_path):
    path, out = write_kernel(tmp_path), tmp_path / "out"
    api.translate(path, out, targets="c")
    source, binding = out / "scale_fp64.c", out / "scale_fp64_binding.json"
    source.write_text(source.read_text() + "// tuned\n")
    binding.write_text(json.dumps(json.loads(binding.read_text()) | {"link": ["-lmine"]}))
    done = ndport("translate", path, "-t", "c", "-o", out)
    assert done.returncode == 1 and done.stdout.count("its checksum shows an edit") == 2
    with pytest.raises(RuntimeError, match="shows an edit"):
        api.translate(path, out, targets="c")
    assert "// tuned" in source.read_text() and "-lmine" in binding.read_text()

    binding.write_text(json.dumps(json.loads(binding.read_text()) | {"generated": "by hand"}))
    assert api.translate(path, out, targets="c", force=True)
    assert "// tuned" not in source.read_text() and "-lmine" in binding.read_text()


def test_a_second_function_of_a_file_needs_a_name_of_its_own(tmp_path):
    (tmp_path / "ops.py").write_text("def scale(u):\n    u *= 3\ndef shift(u):\n    u += 3\n")

    def translate(*more):
        return ndport("translate", "ops.py", "--arg", "u: float[N]", *more, cwd=tmp_path)

    assert translate("--function", "scale", "-t", "c").returncode == 0
    done = translate("--function", "shift", "-t", "fortran")
    assert done.returncode == 1 and "--name ops_shift" in done.stderr
    assert translate("--function", "shift", "-t", "c", "--name", "ops_shift").returncode == 0
    sources = {path.stem: path.read_text() for path in tmp_path.glob("generated/*.c")}
    assert "*= 3" in sources["ops_fp64"] and "+= 3" in sources["ops_shift_fp64"]


def test_a_walk_skips_environments_and_ignored_folders_unless_they_are_named(tmp_path):
    skipped = ["env/lib", "conda/lib", "x/site-packages", "node_modules", ".tox", "src/build"]
    for folder in (*skipped, "src", "src/kept/build"):
        write_kernel(tmp_path / folder)
    for folder in (".git", "conda/conda-meta"):
        (tmp_path / folder).mkdir()
    (tmp_path / "env/pyvenv.cfg").touch()
    (tmp_path / ".gitignore").write_text("build/\n")
    (tmp_path / "src/kept/.gitignore").write_text("!build\n")

    def found(folder):
        paths = find_manifests([str(tmp_path / folder)])
        return [str(path.parents[1].relative_to(tmp_path)) for path in paths]

    assert found(".") == found("src") == ["src/kept/build", "src"]
    assert [found(folder) for folder in skipped] == [[folder] for folder in skipped]


def test_an_override_with_an_old_signature_fails_until_it_is_mended(tmp_path):
    path = write_kernel(tmp_path)
    regen = ("regen", path, "-t", "c", "--precision", "fp64", "--json")
    (source := path.parent / "cpp_backend/scale_fp64.c").parent.mkdir()
    source.write_text("void scale_fp64(double *a, double *out, long M, long N, double alpha) {}")
    assert ndport(*regen).returncode == 0
    manifest = MANIFEST.replace("alpha: 0.001", "alpha: 0.001\n    beta: 0.5")
    write_kernel(tmp_path, source=SOURCE.replace("alpha):", "alpha, beta):"), manifest=manifest)
    for flags in ((), ("--check",)):
        (result,) = results_of(ndport(*regen, *flags))
        assert result["status"] == "mismatch" and "N, alpha, beta)" in result["message"]
    source.write_text(source.read_text().replace("alpha", "alpha, double beta"))
    assert ndport(*regen, "--check").returncode == 0


C = "void scale_fp64(const double *a, double *out, int64_t M, int64_t N, double alpha%s) {}"
FORTRAN = """\
subroutine mine(a, out, M, N, & ! a comment
    alpha) bind(C, name="scale_fp64")
  integer(c_int64_t), value :: M, N
  real(c_double), intent(in) :: a(M, N)
  real(c_double) :: out(M, N)
  real(kind=8), value :: alpha
end subroutine
"""


@pytest.mark.parametrize(
    ("suffix", "text", "why"),
    [
        (".c", C % "", None),
        (".c", C % ", uint8_t *w, int64_t n_w" + " // void scale_fp64(int x)", None),
        (".c", "void scale_fp64(const real x[], real *y, long rows, long columns, real k);", None),
        (".c", "void scale_fp64(ARGUMENTS) { scale_fp64_try(a); }", None),
        (".c", C % ", double gone", "callers pass"),
        (".c", C.replace("M, int64_t N", "N, int64_t M") % "", "callers pass"),
        (".h", C.replace("double alpha", "float alpha") % "", "alpha as float32"),
        (".cpp", C.replace("double *out", "const double *out") % "", "cannot write out"),
        (".cu", C % "" + "int64_t scale_fp64_workspace_size(int64_t N);", "_workspace_size`"),
        (".f90", FORTRAN, None),
        (".f90", FORTRAN.replace("c_int64_t", "c_int"), "M as int32"),
        (".f90", FORTRAN.replace("8), value", "8)"), "alpha as a pointer"),
        (".py", "def scale(x, y, alpha, extra=1): ...", None),
        (".py", "def scale(a, out): ...", "callers pass"),
    ],
)
def test_a_prototype_is_held_to_the_signature(tmp_path, suffix, text, why):
    found = misfit(
        f"scale{suffix}", text.encode(), load_manifest(write_kernel(tmp_path)).signature()
    )
    assert found is None if why is None else why in found


def test_generated_sources_fit_their_own_signature():
    for name in ("csr_matvec", "edit_distance"):
        (path,) = find_manifests([name])
        signature = load_manifest(path).signature()
        for file, text in api.translate(path, targets="c,cpp,fortran,numba").sources.items():
            assert misfit(file, text.encode(), signature) is None


def test_tune_keeps_the_comments_of_a_tuning_file(tmp_path):
    from ndport.runtime.native.tuned.store import read_entries, write_entry

    text = (Path(__file__).parents[1] / "tuning/version_1.yaml").read_text()
    text = text.replace("threaded: never}", "threaded: never}  # it's faster", 1) + "# the end\n"
    (path := tmp_path / "_scale.tuning.yaml").write_text(text)
    entries = read_entries(path)
    for _ in range(2):
        write_entry(path, entries[1])
    comments = [line for line in path.read_text().splitlines() if "#" in line]
    assert comments == [text.splitlines()[0], "# it's faster", "# the end"]
    assert read_entries(path) == entries
