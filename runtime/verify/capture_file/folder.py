"""The folder of a capture. Its files appear only when whole, and never replace another."""

import importlib
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

FILE_NAME = "capture.h5"


def require_h5py() -> Any:
    try:
        return importlib.import_module("h5py")
    except ImportError as error:
        message = f"captures need h5py ({error}); install it with `pip install 'ndport[capture]'`"
        raise ImportError(message) from None


def kernel_files(kernel: str) -> tuple[str, str]:
    """The names of the source and of the manifest."""
    return f"{kernel}_numpy.py", f"{kernel}.yaml"


class Staging:
    """A hidden folder inside the output folder, so that publishing a file is one rename."""

    def __init__(self, path: Path, made: tuple[Path, ...] = ()) -> None:
        self.path, self.output, self._made = path, path.parent, made

    @classmethod
    def create(cls, output: Path, kernel: str) -> "Staging":
        """Raises `OSError` now, and not after the program has run, if this cannot work."""
        for name in (FILE_NAME, *kernel_files(kernel)):
            _require_absent(output / name)
        if output.exists() and not output.is_dir():
            raise NotADirectoryError(f"cannot write into {output}: it is not a folder")
        output = output.absolute()  # the program may change its directory
        made = tuple(one for one in (output, *output.parents) if not one.exists())
        output.mkdir(parents=True, exist_ok=True)
        return cls(Path(tempfile.mkdtemp(prefix=".ndport-partial-", dir=output)), made)

    @property
    def is_claimed(self) -> bool:
        return (self.path / "claimed").exists()

    def claim(self) -> bool:
        """Whether this is the first of the program's processes to reach the call."""
        try:
            (self.path / "claimed").mkdir()
        except (FileExistsError, FileNotFoundError):
            return False
        self.report(claimed=True)
        return True

    def publish(self, names: list[str]) -> None:
        for name in names:
            _require_absent(self.output / name)
        for name in names:
            os.rename(self.path / name, self.output / name)

    def report(self, **facts: object) -> None:
        """Tell the process that started the capture. It may be gone, and the folder with it."""
        with suppress(OSError), (self.path / f"{os.getpid()}.report").open("a") as file:
            file.write(json.dumps(facts) + "\n")

    def facts(self) -> list[dict[str, Any]]:
        texts = (path.read_text() for path in sorted(self.path.glob("*.report")))
        return [json.loads(line) for text in texts for line in text.split("\n")[:-1]]

    def reports(self) -> dict[str, Any]:
        """What any process reported. Each counts its own calls, so the most are given."""
        facts = sorted(self.facts(), key=lambda one: one.get("calls", 0))
        return {name: value for one in facts for name, value in one.items()}

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        with suppress(OSError):
            for folder in self._made:
                folder.rmdir()


def _require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(f"{path} exists; choose another folder, or remove that file")
