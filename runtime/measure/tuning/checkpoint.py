"""The state of one search, which is written down at every step so that it can be resumed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ndport.runtime.native.tuned.store import (
    Entry,
    Key,
    Outcome,
    cost_of,
    stored_entry,
    write_entry,
)
from ndport.translator.options import Settings


class Checkpoint:
    """A search's entry in the tuning file: its trials so far, and at last its winner."""

    def __init__(self, path: Path, key: Key, content: str) -> None:
        self.path, self.key = path, key
        self._entry = stored_entry(path, key, content) or Entry(key, content, unfinished={})
        self.trials = dict(self._entry.unfinished or {})

    @property
    def settings(self) -> Settings:
        """The last winner, which stays in use while a search goes on."""
        return self._entry.settings

    @property
    def is_finished(self) -> bool:
        return self._entry.unfinished is None

    def best(self) -> Settings:
        return min(self.trials, key=lambda settings: cost_of(self.trials[settings]), default=())

    def note(self, settings: Settings, outcome: Outcome) -> None:
        self.trials[settings] = outcome
        self.write(replace(self._entry, unfinished=dict(self.trials)))

    @contextmanager
    def noting_if_crashed(self, settings: Settings, outcome: Outcome) -> Iterator[None]:
        """The outcome stands if the process does not get to the end of the block."""
        self.write(replace(self._entry, unfinished=self.trials | {settings: outcome}))
        try:
            yield
        finally:
            self.write(replace(self._entry, unfinished=dict(self.trials)))

    def conclude(
        self, settings: Settings, default: float, tuned: float | None, finished: bool
    ) -> None:
        seconds = {"default": default} | ({"tuned": tuned} if tuned else {})
        unfinished = None if finished else dict(self.trials)
        self.write(replace(self._entry, settings=settings, seconds=seconds, unfinished=unfinished))

    def write(self, entry: Entry) -> None:
        self._entry = entry
        write_entry(self.path, entry)
