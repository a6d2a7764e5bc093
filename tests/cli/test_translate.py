import re
from pathlib import Path

import pytest

from ndport import __version__, cli
from ndport.runtime.base.markers import sealed
from tests.folders import MANIFEST, SOURCE, write_kernel
from tests.support import ndport, results_of

SUFFIXES = (".c", ".cpp", ".f90", ".h", ".hpp", "_binding.json")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_translate_needs_no_compiler_runs_no_user_code_and_repeats_itself(tmp_path):
    trap = "import pathlib\npathlib.Path('ran').touch()\n"
    manifest = MANIFEST.replace("init:\n", "init:\n  func_name: initialize\n")
    path = write_kernel(tmp_path / "é dir", manifest=manifest, initializer=trap)
    first = ndport("translate", path, cwd=tmp_path, env={"PATH": "", "PYTHONHASHSEED": 1})
    assert first.returncode == 0, first.stderr
    assert first.stdout.split()[:6] == [f"generated/scale_fp64{end}" for end in SUFFIXES]
    ndport("translate", "scale", "-o", "again", cwd=path.parents[1], env={"PYTHONHASHSEED": 2})
    assert contents(tmp_path / "generated") == contents(path.parents[1] / "again")
    assert not list(tmp_path.rglob("ran"))


def test_an_override_is_kept_and_a_generated_file_is_replaced(tmp_path):
    path, out = write_kernel(tmp_path), tmp_path / "out"
    out.mkdir()
    (out / "scale_fp64.c").write_text("// mine\n// ndport-generated\n")
    (out / "scale_fp64.f90").write_bytes(sealed("! ndport-generated long ago\n"))
    (out / "scale_fp64_binding.json").write_text("stale")
    done = ndport("translate", path, "-o", out, "-t", "c,fortran", "--json")
    c, fortran = results_of(done)
    assert (done.returncode, c["status"], fortran["warnings"]) == (0, "ok", [])
    assert "kept the hand-written" in c["warnings"][0]
    files = contents(out)
    assert len(files) == 4
    assert files["scale_fp64.c"] == b"// mine\n// ndport-generated\n"
    assert b"module" in files["scale_fp64.f90"] and b"c-abi-v2" in files["scale_fp64_binding.json"]


def test_two_manifests_may_share_an_output_only_if_it_is_identical(tmp_path):
    write_kernel(tmp_path / "a")
    write_kernel(tmp_path / "b")
    write_kernel(tmp_path / "c", source=SOURCE.replace("0.625", "0.875"))
    done = ndport("translate", ".", "-t", "c", "-j2", "--json", cwd=tmp_path)
    results = results_of(done)
    assert done.returncode == 1
    assert [(one["kernel"], one["status"]) for one in results] == [
        ("a/scale/scale", "ok"),
        ("b/scale/scale", "ok"),
        ("c/scale/scale", "refused"),
    ]
    assert "error[name-clash]" in results[2]["message"]
    assert "0.625" in (tmp_path / "generated/scale_fp64.c").read_text()


def test_every_precision_and_configuration_gets_its_files(tmp_path):
    builds = "configurations: {soft: {alpha: 0.5}, hard: {alpha: 2.0}}\n"
    path = write_kernel(tmp_path, manifest=MANIFEST + builds)
    done = ndport("translate", path, "-t", "fortran", "--precision", "fp64,fp32", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert sorted(path.stem for path in tmp_path.glob("generated/*.f90")) == [
        f"scale_{name}_fp{bits}" for name in ("hard", "soft") for bits in (32, 64)
    ]


def test_check_shows_place_caret_and_rewrite_and_writes_nothing(tmp_path):
    manifest = MANIFEST + "taxonomy: {track: machine_learning}\n"
    write_kernel(tmp_path, source=SOURCE.replace("alpha", "alpah"), manifest=manifest)
    write_kernel(tmp_path, "fine", manifest=manifest)
    before = set(tmp_path.rglob("*"))
    done = ndport("check", ".", cwd=tmp_path)
    headline, line, caret, rewrite, *_, summary = done.stdout.splitlines()
    assert done.returncode == 1
    assert headline.startswith("scale/scale_numpy.py:1:19: error[unclassified-argument]: ")
    assert line[caret.index("^") :] == "alpah):"
    assert rewrite == "  help: did you mean `alpha`?"
    assert summary == "2 kernels: 1 ok, 1 refused"
    assert set(tmp_path.rglob("*")) == before


def test_only_the_chosen_presets_can_refuse_a_kernel(tmp_path):
    manifest = MANIFEST.replace("out: (N, M)", "out: (13, M)")  # N is 13 at S alone
    path = write_kernel(tmp_path, manifest=manifest)
    commands = ("check", "check -p S", "verify", "verify -p L")
    statuses = [ndport(*one.split(), path, "-t", "c").returncode for one in commands]
    assert statuses == [1, 0, 0, 1]


def test_a_fault_of_the_translator_is_a_diagnostic_unless_debugging(tmp_path, monkeypatch):
    from ndport.runtime.native import builds
    from ndport.translator.options import Options

    def broken(signature, options):
        raise KeyError(options.verify_ir)

    monkeypatch.setattr(builds, "translate", broken)
    monkeypatch.delenv("NDPORT_DEBUG", raising=False)
    arguments = write_kernel(tmp_path), builds.Request(Options())
    (build,) = builds.translate_builds(*arguments)
    assert build.status == "refused"
    assert "error[internal]: internal error in ndport (KeyError: False" in build.message
    monkeypatch.setenv("NDPORT_DEBUG", "1")
    with pytest.raises(KeyError, match="True"):
        list(builds.translate_builds(*arguments))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check no_such_kernel", "no file, folder or shipped kernel named no_such_kernel"),
        ("check gemm -t rust", "choose from c, cpp, fortran"),
        ("verfy gemm", "did you mean `verify`?"),
        ("check gemm --configuration csr", "there is no configuration csr"),
        ("translate gemm -t c -o taken", "taken: it is not a folder"),
        ("verify gemm --fill-range=1,-1", "the lower first"),
        ("verify gemm -t c -p S,XXL", "there is no preset XXL; choose from S, M, L"),
    ],
)
def test_wrong_usage_exits_with_2(tmp_path, arguments, message):
    (tmp_path / "taken").touch()
    done = ndport(*arguments.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr


def test_version():
    assert ndport("--version").stdout == f"ndport {__version__}\n"


def test_help_lists_every_command_and_imports_neither_the_runtime_nor_numpy():
    done = ndport("--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    files = {path.stem for path in Path(cli.__file__).parent.glob("[a-z]*.py")} - {"main"}
    listed = re.findall(r"^  (\w+)", done.stdout.partition("Commands:")[2], re.MULTILINE)
    assert listed == sorted(files)
    assert "ndport.cli.shared" in done.stderr
    assert not re.search(r"ndport\.runtime|\bnumpy\b", done.stderr)
