"""Does one job on a worker: a parcel comes on standard input, and the answer goes to the output.

It is a process of its own, as jobs fork, use signals and import the user's modules.
"""

import os
import pickle
import sys
import tempfile

from ndport.runtime.base.cluster.packing import Parcel, pack_answer
from ndport.runtime.base.processes import Died, isolated
from ndport.runtime.base.version import translator_version


def main() -> None:
    if (ours := translator_version()) != sys.argv[1]:
        sys.exit(f"it has ndport {ours}, and this machine has {sys.argv[1]}")
    parcel: Parcel = pickle.load(sys.stdin.buffer)
    # The job leaves the worker's folder, which this may be relative to.
    if cache := os.environ.get("NDPORT_CACHE_DIR"):
        os.environ["NDPORT_CACHE_DIR"] = os.path.abspath(os.path.expanduser(cache))
    with tempfile.TemporaryDirectory(prefix="ndport-job-") as folder:
        root = os.path.realpath(folder)

        def run() -> object:
            work, manifest = parcel.unpack(root)
            return work(manifest)

        outcome: tuple[object, Exception | None]
        try:
            outcome = isolated(run)[0], None
        except Died as death:
            outcome = death.as_failure("the translator"), None
        except Exception as error:
            outcome = None, error
    sys.stdout.buffer.write(pack_answer(outcome, root))


if __name__ == "__main__":
    main()
