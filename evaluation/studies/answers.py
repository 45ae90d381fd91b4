"""The files that participants send back from a study page: reading them, and merging them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.text import read_text

VERSION = 1
MAX_YEARS = 100
Task = TypeVar("Task")
Answer = TypeVar("Answer")


@dataclass
class Participant(Generic[Task, Answer]):
    """One person's answers by task, from however many files they sent."""

    id: str
    years_game: float
    years_shooters: float
    answers: dict[Task, Answer] = field(default_factory=dict)


def file_header(kind: str) -> dict[str, Any]:
    """Return the entries that open every file of a kind, such as "spot answers"."""
    return {"format": f"fogstrike {kind}", "version": VERSION}


def read_study_file(path: PathLike, kind: str) -> dict[str, Any]:
    """Read a JSON file of the given kind, refusing any other and newer versions by name."""
    text = read_text(path)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        cause = "is cut short or is not JSON" if text.strip() else "is empty"
        raise InputError(f"{path} {cause}. Give a file of {kind}, unchanged.") from None
    found = content.get("format") if isinstance(content, dict) else None
    if found != f"fogstrike {kind}":
        what = f"holds {found}, not" if str(found).startswith("fogstrike ") else "is not a file of"
        raise InputError(f"{path} {what} {kind}. Leave it out, or check the command.")
    if not isinstance(content.get("version"), int | float):
        raise InputError(f"{path} has no format version. Give the file as it was saved.")
    if content["version"] > VERSION:
        raise InputError(
            f"{path} has format version {content.get('version')}, newer than this fogstrike reads "
            f"(up to {VERSION}). Upgrade fogstrike."
        )
    return dict(content)


def merge_answers(
    paths: PathLike | Iterable[PathLike],
    kind: str,
    parse: Callable[[Path, dict[str, Any]], Iterable[tuple[Task, Answer]]],
) -> list[Participant[Task, Answer]]:
    """Merge everyone's answers, from files and folders of them. A task sent twice counts once.

    `parse` gives the tasks and answers of one file, and may trip over a damaged one.
    """
    people: dict[str, Participant[Task, Answer]] = {}
    for path in _answer_files(paths, kind):
        content = read_study_file(path, kind)
        try:
            years = [_years(content["experience"][key]) for key in ("years_game", "years_shooters")]
            name, answers = str(content["participant"]), list(parse(path, content))
        except InputError:
            raise
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error!r}). Ask for it to be downloaded again.") from None
        person = people.setdefault(name, Participant(name, years[0], years[1]))
        for task, answer in answers:
            if person.answers.setdefault(task, answer) != answer:
                raise InputError(
                    f"{path} changes an answer that participant {name} had already given. "
                    "Answers are final: keep only that participant's first file."
                )
    answering = [people[name] for name in sorted(people) if people[name].answers]
    if not answering:
        raise InputError(f"Those files hold no {kind}. Give the files that participants sent back.")
    return answering


def whole_number(value: Any, limit: int) -> int:
    """Return `value`, if it is an index below `limit`."""
    if type(value) is not int or not 0 <= value < limit:
        raise ValueError(f"{value!r} is not a whole number below {limit}")
    return value


def _years(value: Any) -> float:
    if not 0 <= value <= MAX_YEARS:
        raise ValueError(f"{value!r} is not a number of years")
    return float(value)


def _answer_files(paths: PathLike | Iterable[PathLike], kind: str) -> Iterator[Path]:
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.is_dir():
            yield path
            continue
        for file in sorted(path.rglob("*")):
            if file.suffix.lower() == ".json" and not file.name.startswith(".") and not _is_other(file, kind):
                yield file


def _is_other(file: Path, kind: str) -> bool:
    """Return whether a file is another of ours, such as a key, which may lie in the same folder."""
    try:
        found = json.loads(read_text(file))["format"]
    except (ValueError, RecursionError, KeyError, TypeError):
        return False
    return str(found).startswith("fogstrike ") and found != f"fogstrike {kind}"
