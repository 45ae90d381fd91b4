"""Makes the spot-the-bot study: line-ups (Kronis et al., 4.2) and blind clips, with their key."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.files import PathLike, atomic_path
from ...maps import GameMap
from ...maps.heights import on_floor
from ...rounds import Player, Round, Rounds
from ...viewer.pages.page import Page
from ...viewer.pages.study_pages import spot_task, study_page
from ...viewer.plan import Plan
from .answers import file_header

LINEUP_SIZE = 10
STEP = 0.5
#: A track is used only if its player lives through this share of the time on show.
LEAST_SHARE_ALIVE = 1 / 3
PEOPLE, BOTS = 0, 1  # the answers to a clip
_HUMAN = None  # in place of a bot's name


class Track(NamedTuple):
    round: Round
    player: int

    @property
    def role(self) -> int:
        """The side, where sides differ in what they do and where they start."""
        return int(self.round.side[self.player]) if len(self.round.sides) == 2 else 0


class Task(NamedTuple):
    kind: str
    tracks: list[Track]
    bot: str | None
    answer: int


@dataclass(frozen=True)
class SpotStudy:
    """The page to send out, and the key to keep."""

    page: Page
    key: dict[str, Any]

    def save(self, path: PathLike) -> Path:
        """Write the page, and its key beside it. Returns the key's path."""
        key_path = Path(path).with_suffix(".key.json")
        if key_path.is_file() and self.key["study"].encode() not in key_path.read_bytes():
            raise InputError(
                f"{key_path} is the key of another study, whose answers cannot be scored without it. "
                "Choose another name, or delete that key."
            )
        with atomic_path(key_path) as temporary:
            temporary.write_text(json.dumps(self.key, indent=1), encoding="utf-8")
            self.page.save(path)
        return key_path


def spot_study(
    game_map: GameMap,
    humans: Rounds,
    bots: Rounds | Mapping[str, Rounds],
    *,
    lineups: int = 3,
    clips: int = 4,
    lineup_seconds: float = 60.0,
    clip_seconds: float = 30.0,
    practice: bool = True,
    seed: int | None = None,
    title: str = "Spot the bot",
    note: str = "",
) -> SpotStudy:
    """Make `lineups` and `clips` of each bot, and as many clips of people, all in a random order.

    Bots go by the names of `bots`, or else by their players' `team`. No track is shown twice.
    With a `seed`, anyone who knows it and has the rounds can work out the key.
    """
    if min(lineups, clips) < 0 or lineups + clips == 0 or not min(lineup_seconds, clip_seconds) >= 1:
        raise InputError("Ask for at least one line-up or clip, of at least a second.")
    named = dict(bots) if isinstance(bots, Mapping) else {"": bots}
    for rounds in (humans, *named.values()):
        game_map.check_rounds(rounds)
    pool = _Pool(humans, named, np.random.default_rng(seed))
    seconds = {"lineup": lineup_seconds, "clip": clip_seconds}

    def draw(names: Sequence[str], lineups: int, clips: int) -> list[Task]:
        tasks = [task for name in names for _ in range(clips) for task in pool.clip_pair(name, clip_seconds)]
        tasks += [pool.lineup(name, lineup_seconds) for name in names for _ in range(lineups)]
        return [tasks[index] for index in pool.rng.permutation(len(tasks))]

    tasks = draw(pool.bots, lineups, clips)
    warm_ups = draw(pool.bots[:1], min(lineups, 1), min(clips, 1)) if practice else []
    plan = Plan(game_map)

    def packed(task: Task, answer: int | None) -> str:
        return spot_task(plan, task.kind, draw_alike(game_map, task.tracks, seconds[task.kind]), answer)

    page, study = study_page(
        plan,
        "spot",
        title,
        file_header("spot answers"),
        [packed(task, None) for task in tasks],
        [packed(task, task.answer) for task in warm_ups],
        note=note,
        taskKinds=sorted({task.kind for task in tasks}),
    )
    entries = [
        {
            "kind": task.kind,
            "bot": task.bot,
            "answer": task.answer,
            "choices": len(task.tracks) if task.kind == "lineup" else 2,
            "tracks": [[track.round.match, track.round.number, track.player] for track in task.tracks],
        }
        for task in tasks
    ]
    return SpotStudy(page, {**file_header("spot key"), "study": study, "tasks": entries})


def draw_alike(game_map: GameMap, tracks: Sequence[Track], seconds: float) -> Round:
    """Draw the tracks as one round in which only behaviour tells who played.

    All have the same rate and length, and lie inside the map's cells. Names, health, weapons and
    events are left out, and the end of a round looks like a death.
    """
    time = np.arange(int(seconds / STEP) + 1) * STEP
    columns = []
    for one, player in tracks:
        even = on_floor(game_map, one).resample(STEP)
        frames = even.frames_at(time)
        alive = even.alive[frames, player] & (time <= one.duration)
        # The dead keep what they had when last alive, whatever their source records for them.
        frames = frames[np.maximum.accumulate(np.where(alive, np.arange(len(time)), 0))]
        columns.append((even.position[frames, player], even.yaw[frames, player], alive))
    position, yaw, alive = (np.stack(part, axis=1) for part in zip(*columns, strict=True))
    centers, reach = (
        game_map.centers[game_map.locate(position)],
        np.array([0.499, 0.499, 0]) * game_map.cell_size,
    )
    return Round(
        players=tuple(Player(str(index), side=track.role) for index, track in enumerate(tracks)),
        time=time,
        position=np.clip(position, centers - reach, centers + reach),
        yaw=yaw,
        alive=alive,
    )


class _Pool:
    """The tracks not yet used, in a random order, by the bot that made them."""

    def __init__(self, humans: Rounds, bots: Mapping[str, Rounds], rng: np.random.Generator) -> None:
        self.rng = rng
        self.tracks: dict[str | None, list[Track]] = defaultdict(list)
        for one in _distinct(humans):
            for index, player in enumerate(one.players):
                if player.human or one.source == "unknown":
                    self.tracks[_HUMAN].append(Track(one, index))
        if not self.tracks[_HUMAN]:
            raise InputError("The rounds given as human are all simulated. Give logs, or rounds from `play`.")
        for name, rounds in bots.items():
            found = [
                Track(one, i) for one in _distinct(rounds) for i, p in enumerate(one.players) if not p.human
            ]
            if not found:
                raise InputError(
                    f"The rounds given as {name or 'the bots'} hold no bot. Give simulated rounds."
                )
            for track in found:
                self.tracks[name or track.round.players[track.player].team or "bot"].append(track)
        for name_or_human, tracks in self.tracks.items():
            self.tracks[name_or_human] = [tracks[index] for index in rng.permutation(len(tracks))]
        self.bots = sorted(name for name in self.tracks if name is not _HUMAN)
        self.used: set[tuple[str, int]] = set()

    def lineup(self, bot: str, seconds: float) -> Task:
        """Draw a line-up of one bot among nine people.

        A round in which they really met is shown as it is. Otherwise every track comes from a
        different round, since a bot pasted into one round would be the only one to ignore the rest.
        """
        candidates = self._usable(bot, seconds)
        for track in candidates:
            people = [Track(track.round, i) for i, player in enumerate(track.round.players) if player.human]
            if len(people) == len(track.round.players) - 1 >= LINEUP_SIZE - 1:
                return self._line_up(bot, track, people)
        humans = self._usable(_HUMAN, seconds)
        roles = sorted({track.role for track in candidates} & {track.role for track in humans})
        if not roles:
            raise self._too_few(bot if humans else _HUMAN, "line-ups", seconds)
        # The bot's slot is drawn evenly from all, so that its side says nothing.
        slots = [roles[index % len(roles)] for index in self.rng.permutation(LINEUP_SIZE)]
        chosen = [next(track for track in candidates if track.role == slots[0])]
        for role in slots[1:]:
            fresh = (t for t in humans if t.role == role and all(t.round is not o.round for o in chosen))
            person = next(fresh, None)
            if person is None:
                raise self._too_few(_HUMAN, f"line-ups, which take {LINEUP_SIZE - 1} rounds each", seconds)
            chosen.append(person)
        return self._line_up(bot, chosen[0], chosen[1:])

    def clip_pair(self, bot: str, seconds: float) -> list[Task]:
        """Draw a clip of a bot's team and one of people, on the same side and of the same size."""
        teams = [self._teams(name, seconds) for name in (bot, _HUMAN)]
        sizes = [Counter(len(team) for team in found).most_common(1) for found in teams]
        if not all(sizes):
            raise self._too_few(_HUMAN if sizes[0] else bot, "clips", seconds)
        size = min(common[0][0] for common in sizes)
        for team in teams[0]:
            people = next((t for t in teams[1] if len(t) >= size and t[0].role == team[0].role), None)
            if len(team) >= size and people:
                return [
                    self._take(Task("clip", team[:size], bot, BOTS)),
                    self._take(Task("clip", people[:size], _HUMAN, PEOPLE)),
                ]
        raise self._too_few(_HUMAN, f"clips on the side that {bot} played", seconds)

    def _line_up(self, name: str, bot: Track, people: list[Track]) -> Task:
        order = self.rng.permutation(len(people) + 1)
        return self._take(
            Task("lineup", [[bot, *people][index] for index in order], name, int(order.argmin()))
        )

    def _take(self, task: Task) -> Task:
        self.used.update((track.round.fingerprint, track.player) for track in task.tracks)
        return task

    def _teams(self, name: str | None, seconds: float) -> list[list[Track]]:
        teams: dict[tuple[int, int], list[Track]] = defaultdict(list)
        for track in self._usable(name, seconds):
            teams[id(track.round), track.round.side[track.player]].append(track)
        return list(teams.values())

    def _usable(self, name: str | None, seconds: float) -> list[Track]:
        """Unused tracks with enough to watch, and with no gap, which only a real log would have."""

        def usable(one: Round, player: int) -> bool:
            shown = np.searchsorted(one.time, seconds, "right")
            alive = one.alive[:shown, player]
            enough = alive.mean() * min(one.duration, seconds) >= LEAST_SHARE_ALIVE * seconds
            return bool(enough and one.valid[:shown, player][alive].all())

        return [
            t for t in self.tracks[name] if (t.round.fingerprint, t.player) not in self.used and usable(*t)
        ]

    def _too_few(self, name: str | None, what: str, seconds: float) -> InputError:
        return InputError(
            f"There are too few tracks of {'people' if name is _HUMAN else name} that last "
            f"{LEAST_SHARE_ALIVE * seconds:.0f} s for these {what}. Give more rounds, or ask for fewer "
            "or shorter tasks."
        )


def _distinct(rounds: Rounds) -> list[Round]:
    return list({one.fingerprint: one for one in rounds}.values())
