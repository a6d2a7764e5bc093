import pytest

from ndport.translator.manifest.discovery import KernelNotFound, find_manifests
from tests.folders import MANIFEST, write_kernel


def test_every_way_to_name_a_kernel_finds_it_once(tmp_path):
    path = write_kernel(tmp_path / "é and spaces")
    names = [path, path.parent, tmp_path, path.with_name("scale_numpy.py"), path.with_suffix("")]
    for name in names:
        assert find_manifests([str(name)]) == [path]
    assert find_manifests(map(str, names)) == [path]


def test_a_tree_means_its_manifests_and_no_other_yaml(tmp_path):
    first = write_kernel(tmp_path / "a")
    twin = first.with_name("twin.yml")
    twin.write_text(f"module_name: scale\n{MANIFEST}")
    damaged = write_kernel(tmp_path / "b", manifest="[")
    write_kernel(tmp_path / ".hidden")
    (tmp_path / "environment.yaml").write_text("dependencies: [numpy]\n")
    (tuning := first.with_name("_scale.tuning.yaml")).write_text("version: 1\nentries: []\n")
    assert find_manifests([str(tmp_path)]) == [first, twin, damaged]
    assert find_manifests([str(tuning), str(first)]) == [first, twin]
    assert find_manifests([str(first.with_name("scale_numpy.py"))]) == [first, twin]


def test_a_shipped_kernel_is_found_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gemm").mkdir()  # as `translate gemm -o gemm` leaves it
    assert [path.parent.name for path in find_manifests(["gemm"])] == ["gemm"]
    with pytest.raises(KernelNotFound, match="did you mean `jacobi_2d`"):
        find_manifests(["jacobi2d"])
    write_kernel(tmp_path)
    with pytest.raises(KernelNotFound, match="did you mean `scale`"):
        find_manifests(["scael"])


def test_a_kernel_without_a_manifest_is_named(tmp_path):
    source = write_kernel(tmp_path, manifest=None).with_name("scale_numpy.py")
    with pytest.raises(KernelNotFound, match=r"write scale\.yaml"):
        find_manifests([str(source)])
    with pytest.raises(KernelNotFound, match="holds no manifest"):
        find_manifests([str(tmp_path)])
