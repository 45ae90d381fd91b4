"""People's guesses of where hidden opponents are (Hladky, section 6.2), stored as JSON.

    {"format": "fogstrike guesses", "version": 1, "map_hash": "...",
     "participants": [{"id": "k3x9", "experience_years": 2,
                       "rounds": [{"fingerprint": "...", "side": 0,
                                   "frames": [{"time": 2.5, "points": [[x, y, z], ...]}]}]}]}

`side` is the side that the participant watched. A frame has a point for each hidden opponent.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..._base.errors import InputError
from ..._base.files import PathLike, atomic_path
from ..._base.text import read_text

FORMAT = "fogstrike guesses"
VERSION = 1
EXPERT_YEARS = 1.0  # section 6.2.3
LARGEST = 1e9


class Guess(NamedTuple):
    """One participant's marks on one frame."""

    participant: str
    experience_years: float  # 0 if they did not say
    fingerprint: str  # of the round
    side: int
    time: float
    points: tuple[tuple[float, ...], ...]  # x, y, z


@dataclass(frozen=True)
class Guesses:
    """Guesses on one map. Of a participant's repeated answers to a frame, the first counts."""

    map_hash: str
    frames: tuple[Guess, ...]

    def __post_init__(self) -> None:
        first: dict[tuple[Any, ...], Guess] = {}
        for guess in self.frames:
            first.setdefault((guess.participant, guess.fingerprint, guess.side, guess.time), guess)
        object.__setattr__(self, "frames", tuple(first.values()))

    def experienced(self, years: float = EXPERT_YEARS) -> Guesses:
        """Keep the guesses of participants who have played for at least `years`."""
        return Guesses(
            self.map_hash, tuple(guess for guess in self.frames if guess.experience_years >= years)
        )

    def save(self, path: PathLike) -> None:
        people: dict[tuple[str, float], dict[tuple[str, int], list[Any]]] = {}
        for guess in self.frames:
            rounds = people.setdefault((guess.participant, guess.experience_years), {})
            frame = {"time": guess.time, "points": guess.points}
            rounds.setdefault((guess.fingerprint, guess.side), []).append(frame)
        participants = [
            {
                "id": name,
                "experience_years": years,
                "rounds": [{"fingerprint": key[0], "side": key[1], "frames": rounds[key]} for key in rounds],
            }
            for (name, years), rounds in people.items()
        ]
        content = {
            "format": FORMAT,
            "version": VERSION,
            "map_hash": self.map_hash,
            "participants": participants,
        }
        with atomic_path(path) as temporary:
            temporary.write_text(json.dumps(content, allow_nan=False) + "\n", encoding="utf-8")


def read_guesses(paths: PathLike | Iterable[PathLike]) -> Guesses:
    """Read and merge files of guesses, or folders of them."""
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = [file for path in given for file in (_json_files(path) if path.is_dir() else [path])]
    if not files:
        raise InputError(f"There is no .json file in {', '.join(map(str, given))}. Give a file of guesses.")
    parts = [_read_file(file) for file in files]
    for file, part in zip(files, parts, strict=True):
        if part.map_hash != parts[0].map_hash:
            raise InputError(f"{file} and {files[0]} hold guesses on different maps. Score them apart.")
    return Guesses(parts[0].map_hash, tuple(guess for part in parts for guess in part.frames))


def _json_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.suffix.lower() == ".json" and file.name[0] != ".")


def _read_file(file: Path) -> Guesses:
    text = read_text(file)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is cut short or is not JSON ({error}). Give a file of guesses.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{file} is not a file of {FORMAT}. Give one that `fogstrike study` stored.")
    version = content.get("version")
    if isinstance(version, int | float) and version > VERSION:
        raise InputError(
            f"{file} holds guesses of format version {version}, and this fogstrike reads up to {VERSION}. "
            "Upgrade fogstrike."
        )
    try:
        _number(content["version"], "version")
        return Guesses(str(content["map_hash"]), tuple(_frames(content["participants"])))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"an entry lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{file} is damaged: {cause}. Have it saved again.") from None


def _frames(participants: Any) -> Iterator[Guess]:
    for person in participants:
        years = _number(person.get("experience_years") or 0, "experience_years")
        for one in person["rounds"]:
            side = _number(one["side"], "side")
            if side < 0 or not side.is_integer():
                raise ValueError(f"side is {one['side']!r}, not a side's number")
            for frame in one["frames"]:
                points = tuple(
                    tuple(_number(part, "a coordinate") for part in point) for point in frame["points"]
                )
                if any(len(point) != 3 for point in points):
                    raise ValueError("a point is not [x, y, z]")
                time = _number(frame["time"], "time")
                yield Guess(str(person["id"]), years, str(one["fingerprint"]), int(side), time, points)


def _number(value: Any, what: str) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or abs(value) > LARGEST
        or math.isnan(value)
    ):
        raise ValueError(f"{what} is {str(value)[:40]!r}, not a number")
    return float(value)
