"""The files of a run's folder, and how an earlier run makes room for the next."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from .._base.errors import InputError
from .._base.files import check_file
from .._base.folders import EARLIER, RECORD, REPORT, check_folder, set_aside
from ..predictors.specs import mentioned_files

BOT, BELIEF, CHECKPOINT, LOGS = "bot", "belief", "checkpoint", "tensorboard"
FILES = (BOT, BELIEF, REPORT, RECORD, CHECKPOINT)
RESULTS = "results.json"  # of many runs


def check_run_folder(folder: Path, bots: Iterable[str]) -> None:
    """Refuse a folder that cannot take a run, or whose bot the run needs, as an opponent or to start from."""
    for inner in (folder, folder / LOGS, folder / EARLIER):
        check_folder(inner)
    for name in FILES:
        check_file(folder / name)
    for bot in bots:
        if (folder / BOT).exists() and any(map((folder / BOT).samefile, mentioned_files(bot))):
            raise InputError(f"The bot {bot} is the file that this run writes. Give another --out.")


def make_room(folder: Path) -> None:
    """Move the run that is there, finished or not, to `earlier`/N."""
    set_aside(folder, [*(folder / name for name in (*FILES, RESULTS)), *(folder / LOGS).glob("events.out.*")])
