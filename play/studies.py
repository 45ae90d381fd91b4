"""Study pages that a server offers, and the answers that they send back."""

from __future__ import annotations

import html
import json
import re
import zlib
from pathlib import Path
from typing import Annotated, Any

import msgspec

from .._base.errors import InputError
from .._base.files import atomic_path
from .._base.text import read_text
from ..evaluation.studies.answers import MAX_YEARS
from ..viewer.pages.page import Page, unpack_header
from .keeping import Quota

LONGEST_ANSWERS = 1_000_000  # bytes
Years = Annotated[float, msgspec.Meta(ge=0, le=MAX_YEARS)]


class Experience(msgspec.Struct):
    years_game: Years
    years_shooters: Years


class Marked(msgspec.Struct):
    time: float
    cells: list[int]


class Guessed(msgspec.Struct):
    round: str
    side: int
    guesses: list[Marked]


class Spotted(msgspec.Struct):
    task: int
    choice: int


class Sent(msgspec.Struct):
    study: str
    participant: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]
    experience: Experience
    answers: list[Any]


class Study:
    """One that `study guess` or `study spot` wrote at `path`. Only its data is served, in today's page."""

    def __init__(self, path: Path, folder: Path, quota: Quota) -> None:
        self._folder, self._quota, text = folder, quota, read_text(path)
        found = re.search(r'<title>(.*?)</title>.*?<script id="data"[^>]*>(.*?)</script>', text, re.S)
        try:
            self._data = data = json.loads(found[2] if found else "")
            self._tasks = [unpack_header(task) for task in data["tasks"]]
            squares = unpack_header(data["map"])["square"]
            self._cells, self._answer = (squares["to"] - squares["from"]) // 4, _ANSWERS[data["kind"]]
            self.id = str(data["study"])
        except (ValueError, KeyError, TypeError, zlib.error):
            raise InputError(f"{path} is not a page from `study guess` or `study spot`. Give one.") from None
        self.title = html.unescape(found[1] if found else "")
        scripts = ["study.js", f"{data['kind']}.js"]
        self.page = Page(self.title, "study.html", scripts, {**data, "collects": True}, served=True)

    def collect(self, body: bytes) -> None:
        """Store a participant's answers so far. One bad file would stop the scoring, so all is checked."""
        try:
            sent = msgspec.json.decode(body, type=Sent)
            sent.answers = msgspec.convert(sent.answers, list[self._answer])  # type: ignore[name-defined]
        except (ValueError, RecursionError) as error:
            raise InputError(f"These answers make no sense: {str(error)[:200]}.") from None
        tasks = [self._task_of(answer) for answer in sent.answers]
        if sent.study != self._data["study"] or None in tasks or not 0 < len(set(tasks)) == len(tasks):
            raise InputError("These are not answers to this study's tasks.")
        content = {**self._data["header"], **msgspec.to_builtins(sent)}
        path = self._folder / self._data["study"] / f"{self._data['kind']}-{sent.participant}.json"
        earlier = path.read_bytes() if path.exists() else b""
        if earlier and any(one not in content["answers"] for one in json.loads(earlier)["answers"]):
            raise InputError("Answers are final, and these leave out or change one that was sent before.")
        self._quota.check()
        with atomic_path(path) as temporary:
            self._quota.used += temporary.write_text(json.dumps(content), encoding="utf-8") - len(earlier)

    def _task_of(self, answer: Guessed | Spotted) -> int | None:
        """Return the index of the task that this answers; None if it is incomplete or impossible."""
        if isinstance(answer, Spotted):
            task = self._tasks[answer.task] if 0 <= answer.task < len(self._tasks) else None
            choices = 0 if task is None else len(task["clip"]["side"]) if task["kind"] == "lineup" else 2
            return answer.task if 0 <= answer.choice < choices else None
        given = answer.round, answer.side, [(one.time, len(one.cells)) for one in answer.guesses]
        if all(0 <= cell < self._cells for one in answer.guesses for cell in one.cells):
            for index, task in enumerate(self._tasks):
                asked = [(one["time"], one["hidden"]) for one in task["questions"]]
                if given == (task["round"], task["knowledge"]["side"], asked):
                    return index
        return None


_ANSWERS: dict[str, Any] = {"guess": Guessed, "spot": Spotted}
