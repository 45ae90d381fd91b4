"""Where finished rounds go."""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

from .._base.errors import InputError
from ..rounds import Round, Rounds, read_rounds
from ..rounds.storage import holds_stored_rounds


class Keeper(Protocol):
    def keep(self, played: Round) -> None:
        """Store it now, or raise `InputError` or `OSError`."""


class Quota:
    """The bytes that some folders may hold between them, with what they held at the start."""

    def __init__(self, most: int, *folders: Path) -> None:
        files = {file.resolve() for folder in folders for file in folder.rglob("*") if file.is_file()}
        self.most, self.used = most, sum(file.stat().st_size for file in files)

    def check(self) -> None:
        if self.used >= self.most:
            raise InputError(f"The server has stored its limit of {self.most / 1e6:g} MB.")


class RoundFolder:
    """A file for each round."""

    def __init__(self, folder: Path, quota: Quota) -> None:
        self.folder, self._quota = folder, quota

    def keep(self, played: Round) -> None:
        self._quota.check()
        path = self.folder / f"{played.match}-{played.number:03d}.parquet"
        Rounds([played]).save(path)
        self._quota.used += path.stat().st_size


class RoundFile:
    """One file, which is rewritten after each round. What it held is kept."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not (path.is_file() and holds_stored_rounds(path)):
            raise InputError(
                f"{path} exists, and is not a file of stored rounds to add to. Give -o another name."
            )
        self.path, self.added = path, Rounds()
        self._stored()

    def _stored(self) -> Rounds:
        """Read each time, since another command may add to it too."""
        return read_rounds(self.path) if self.path.exists() else Rounds()

    def keep(self, played: Round) -> None:
        (self._stored() + [played]).save(self.path)
        self.added += [played]
