"""Compare random kernels in NumPy with their translations. Exits with 1 on any fault."""

import argparse
import gc
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from textwrap import indent

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "3")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

from ndport.runtime.toolchains import LANGUAGES, find_toolchain
from ndport.translator.options import TARGETS
from tests.fuzz import campaign
from tests.fuzz.harness import translated
from tests.fuzz.shrink import cpu_seconds, shrink


def _positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _targets(text):
    if not set(text.split(",")) <= set(TARGETS):
        raise argparse.ArgumentTypeError(f"choose from {','.join(TARGETS)}")
    return tuple(text.split(","))


def _arguments():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    add = parser.add_argument
    add("--count", type=_positive, default=100, help="how many kernels")
    add("--seed", type=int, default=0, help="the number of the first kernel")
    add("-j", "--jobs", type=_positive, default=1)
    add("-t", "--targets", type=_targets, default=TARGETS)
    add("--sanitize", action="store_true", help="ASan, UBSan and -fcheck=all; needs GCC")
    add("--shrink", type=float, default=20, metavar="SECONDS", help="CPU time for each failure")
    add("--examples", type=int, default=2, help="how many failures of one cause to show")
    add("--refusals", action="store_true", help="shrink and show refused kernels too")
    add("--listing", action="store_true", help="show the generated source of each failure")
    arguments = parser.parse_args()
    if arguments.seed < 0:
        parser.error("argument --seed: must not be negative")
    return arguments


def _restart_under_asan():
    """Its runtime must be the first library of the process."""
    compiler = find_toolchain("c").command
    libraries = [
        subprocess.check_output([*compiler, f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    os.environ.update(LD_PRELOAD=" ".join(libraries), ASAN_OPTIONS="detect_leaks=0")
    os.execv(sys.executable, sys.orig_argv)


def _show(kernel, finding, arguments):
    if arguments.shrink:
        kernel, finding = shrink(kernel, finding, arguments.shrink)
    print(
        f"\n--- kernel {kernel.seed}: {finding.kind}, {finding.target or 'any'}, {finding.variant}"
    )
    print(indent(finding.detail.rstrip(), "  "), kernel, sep="\n", flush=True)
    if arguments.listing and finding.target:
        with tempfile.TemporaryDirectory() as folder:
            files = translated(kernel, "case", folder, finding.variant).files
        print(files[f"case_fp64{LANGUAGES[finding.target].extension}"])


def main():
    arguments = _arguments()
    if arguments.sanitize and "libasan" not in os.environ.get("LD_PRELOAD", ""):
        _restart_under_asan()
    gc.set_threshold(100_000)  # the IR has no cycles, so collecting only costs time
    groups, done = defaultdict(list), 0
    batches = campaign.run(
        arguments.seed, arguments.count, arguments.jobs, arguments.targets, arguments.sanitize
    )
    for batch in batches:
        for kernel, finding in batch:
            if finding:
                groups[finding.kind, finding.cause].append((kernel, finding))
                print(f"kernel {kernel.seed}: {finding.kind}: {finding.cause}", file=sys.stderr)
        done += len(batch)
        print(f"{done} of {arguments.count}", file=sys.stderr)
    seconds = cpu_seconds()
    for (kind, _), members in sorted(groups.items()):
        if kind != "refused" or arguments.refusals:
            for member in sorted(members, key=lambda m: len(m[0].code))[: arguments.examples]:
                _show(*member, arguments)
    for (kind, cause), members in sorted(groups.items()):
        seeds = ", ".join(str(kernel.seed) for kernel, _ in members[:8])
        print(f"{len(members):5} {kind}: {cause} (kernels {seeds})")
    refused = sum(len(members) for (kind, _), members in groups.items() if kind == "refused")
    faults = sum(map(len, groups.values())) - refused
    print(
        f"{done} kernels: {done - refused - faults} agree, {refused} refused, {faults} faulty; "
        f"{seconds / done:.2f} CPU-seconds each"
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
