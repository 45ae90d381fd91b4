"""The files of a run's folder, and how an earlier run makes room for the next."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from pathlib import Path

from .._base.errors import InputError
from .._base.files import check_file
from .._base.folders import check_folder
from .._base.progress import say
from ..predictors.specs import mentioned_files

BOT, BELIEF, REPORT, RECORD, CHECKPOINT = FILES = ("bot", "belief", "report.html", "run.json", "checkpoint")
RESULTS = "results.json"  # of many runs
LOGS, EARLIER = "tensorboard", "earlier"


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
    """Move a finished run to `earlier`/N. An unfinished one, which is being restarted, is deleted."""
    files = [folder / name for name in FILES if (folder / name).exists()]
    files += (folder / LOGS).glob("events.out.*")
    if (folder / CHECKPOINT).exists():
        for file in files:
            file.unlink()
    elif files:
        kept = next(one for k in itertools.count(1) if not (one := folder / EARLIER / str(k)).exists())
        for file in files:
            moved = kept / file.relative_to(folder)
            moved.parent.mkdir(parents=True, exist_ok=True)
            file.rename(moved)
        say(f"The run that was in {folder} is now in {kept}.")
