"""One call of `numpyto`: the files of one target, for a kernel that a JSON file describes."""

from dataclasses import dataclass, replace
from pathlib import Path

from ndport.runtime.base import files, markers
from ndport.runtime.base.results import Result
from ndport.runtime.native.builds import Request
from ndport.runtime.tasks.siblings import disk
from ndport.runtime.tasks.siblings.disk import Sibling
from ndport.runtime.tasks.siblings.harness import fortran_wrapper
from ndport.runtime.tasks.siblings.names import NATIVE_FOLDER, NUMBA, ManifestSummary
from ndport.runtime.tasks.siblings.refresh import translate_leniently
from ndport.translator.diagnostics import Diagnostic, Refusal
from ndport.translator.manifest.document import Node, read_document
from ndport.translator.manifest.model import Manifest
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.options import Options
from ndport.translator.signature import Precision, Signature

LANGUAGES = {
    **dict.fromkeys(("c", "polly"), ("c", "cpp")),
    **{name: (name,) for name in ("fortran", NUMBA)},
    **{f"{name}_omp": (name,) for name in ("c", "cpp", "fortran")},
}


@dataclass(frozen=True)
class Order:
    """The flags of the call."""

    target: str
    kernel: Path
    bench_info: Path
    out: Path
    configuration: str | None = None
    precision: Precision = "fp64"
    threaded_numba: bool = False
    sanitize: bool = False


def emit(order: Order) -> tuple[Result, list[Sibling]]:
    """Also says how each file was found. Raises `Refusal` if the description is wrong."""
    manifest = _described(order)
    summary = ManifestSummary.of(manifest)
    request = _request(order, summary)
    name = None if order.target == NUMBA else order.configuration or summary.configurations[0]

    def named(signature: Signature) -> Signature:
        return replace(signature, configuration=name) if name else signature

    build = translate_leniently(manifest.path, request, lambda _: manifest, named)
    sources, texts = [], build.translation.files if build.translation else {}
    siblings: list[Sibling] = []
    for written, made, is_source in _names(order, summary, name):
        path = order.out / written
        sources += [path] * is_source
        if build.translation:
            new = markers.sealed(_sanitized(texts[made]) if order.sanitize else texts[made])
            found = disk.compared(path, markers.digest(new), new)
            siblings.append(disk.checked_against(build.translation.signature, found))
        elif is_source and (old := files.contents_of(path)) is not None:
            # What was generated before must go, or it would pass for the present kernel.
            is_kept = markers.author_of(written, old) in ("user", "both")
            siblings.append(Sibling(path, "override" if is_kept else "obsolete", old))
    if build.translation and order.target == "fortran" and order.out.name == NATIVE_FOLDER:
        wrapper, text = fortran_wrapper(manifest.path, summary)
        new = markers.sealed(text)
        siblings.append(disk.compared(order.out.parent / wrapper, markers.digest(new), new))
    for sibling in siblings:
        if sibling.is_due(force=False):
            sibling.refresh()
    result = build.result(order.target)
    if {*sources} <= {one.path for one in siblings if one.state == "override"}:
        result = replace(result, status="ok", message="", diagnostics=())
    return result, siblings


def _described(order: Order) -> Manifest:
    """The JSON holds a manifest with its derived fields filled in."""
    root = read_document(order.bench_info)
    outer = root.value if isinstance(root.value, dict) else {}
    inner = outer.get("benchmark")
    if not (inner and isinstance(inner.value, dict)):
        text = "the file has no object `benchmark`"
        raise Refusal(Diagnostic(root.place, "missing-key", text, "pass the harness's JSON"))
    kernel = order.kernel.stem.removesuffix("_numpy")
    given = {key: outer[key] for key in ("precisions",) if key in outer}
    named = Node(kernel, inner.place, inner.key_place, key="module_name")
    if (init := inner.value.get("init")) and isinstance(init.value, dict):
        given["init"] = replace(init, value=_initial_values(init.value))
    document = replace(inner, value=inner.value | given | {"module_name": named})
    # Its warnings would point into a temporary file.
    return replace(load_manifest(order.kernel.with_name(f"{kernel}.yaml"), document), warnings=())


def _initial_values(init: dict[str, Node]) -> dict[str, Node]:
    """The harness writes "" for no initializer, and a matrix's buffers under `shapes`."""
    entries = {key: node for key, node in init.items() if node.value}
    if (shapes := entries.pop("shapes", None)) and isinstance(shapes.value, dict):
        declared = entries.get("arrays", shapes).value
        others = declared if isinstance(declared, dict) else {}
        entries["arrays"] = replace(shapes, value=shapes.value | others)
    return entries


def _request(order: Order, summary: ManifestSummary) -> Request:
    is_threaded = order.threaded_numba if order.target == NUMBA else order.target.endswith("_omp")
    options = Options(LANGUAGES[order.target], is_threaded, ignore_workspace=order.target != NUMBA)
    if order.target != NUMBA:
        # The harness flattens a layout whose buffers the kernel takes, and still names it.
        is_flat = summary.configurations[0] is None
        return Request(options, (order.precision,), None if is_flat else order.configuration)
    served = tuple((name, each) for name in summary.configurations for each in summary.precisions)
    return Request(options, (served[0][1],), served[0][0], sibling_builds=served)


def _names(
    order: Order, summary: ManifestSummary, configuration: str | None
) -> list[tuple[str, str, bool]]:
    """Each file's name on disk and in the translation, and whether it is a source."""
    if order.target == NUMBA:
        name = summary.numba_name(order.threaded_numba)
        return [(name, name, True)]
    names = {}
    for language in LANGUAGES[order.target]:
        made = summary.native_names(configuration, order.precision, language)
        for position, path in enumerate(map(Path, made)):
            is_threaded = position == 0 and order.target.endswith("_omp")
            names[path.stem + "_omp" * is_threaded + path.suffix] = path.name, position == 0
    return [(written, *rest) for written, rest in names.items()]


def _sanitized(text: str) -> str:
    from ndport.runtime.tasks.numpyto.sanitize import strip_comments

    marker, _, rest = text.partition("\n")
    return f"{marker}\n{strip_comments(rest, 'python')}"
