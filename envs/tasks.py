"""The benchmark: named tasks of defuse. A task's version rises whenever its scores would not compare."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from types import MappingProxyType

import numpy as np

from .._base.errors import InputError
from ..agents.bot import BotLike
from ..games.defuse.replay import Logs
from ..games.defuse.rules import Rules
from ..games.defuse.scenarios import Scenario, Start
from ..maps import GameMap, load_map
from ..maps.datasets import DATASETS, load_dataset
from ..maps.loading import MapLike
from ..rounds import Event, Round, Rounds
from ..senses.staging import event_steps

SPLITS = ("train", "test")
_dataset = cache(load_dataset)


@dataclass(frozen=True, kw_only=True)
class Task:
    """A benchmark task for one side. `dataclasses.replace` makes a variant, which `task=` also takes.

    Args:
        summary: what it asks, in a line.
        map: a data set's name, which may need a download, or any map.
        side: who learns, "t" or "ct".
        opponent: who plays the other side.
        held_out: an opponent to be met in evaluation alone.
        rules, scenario: as for an env.
        start: if given, rounds start from the data set's logs, as by `Logs.start`.
        split: which of those logs, "train" or "test".
        samples: the budget of training, in steps of one learner.
    """

    summary: str
    map: MapLike
    side: str = "t"
    opponent: BotLike = "scripted"
    held_out: BotLike = "hunter"
    rules: Rules = field(default_factory=Rules)
    scenario: Scenario | None = None
    start: float | str | Callable[[Round], float | None] | None = None
    split: str = "train"
    samples: int = 1_000_000

    def __post_init__(self) -> None:
        if self.side not in ("t", "ct") or self.split not in SPLITS:
            raise InputError(
                f"side is {self.side!r} and split {self.split!r}; give t or ct, and train or test."
            )
        if not isinstance(self.rules, Rules):
            raise InputError(f"rules is {self.rules!r}; a task takes a Rules.")
        if self.start is not None and not self.downloads:
            raise InputError(f"A task that starts from logs needs a data set's map: {', '.join(DATASETS)}.")

    @property
    def downloads(self) -> bool:
        """Whether the task needs a data set, which may have to be downloaded."""
        return self.map in DATASETS

    @property
    def other_side(self) -> str:
        """The side that the opponent plays, "t" or "ct"."""
        return "ct" if self.side == "t" else "t"

    def game_map(self) -> GameMap:
        """Return the task's map, building and caching it if need be."""
        return _dataset(str(self.map)).map if self.downloads else load_map(self.map)

    def logged_rounds(self, split: str) -> Rounds:
        """Return the data set's rounds of a `split`, "train" or "test"."""
        return getattr(_dataset(str(self.map)), split)

    def logs(self) -> Logs | None:
        """Return the `Logs` that the task's rounds start from, or None if they start from spawns."""
        return None if self.start is None else Logs(self.logged_rounds(self.split), self.start)


def task_named(given: str | Task) -> Task:
    if isinstance(given, Task):
        return given
    if not isinstance(given, str) or given not in TASKS:
        stem = str(given).rpartition("-v")[0]
        for name in (name for name in TASKS if name.rpartition("-v")[0] == stem):
            raise InputError(
                f"There is no task {given!r}. Use {name}, whose scores are not comparable with it."
            )
        raise InputError(f"There is no task {given!r}. Choose from {', '.join(TASKS)}.")
    return TASKS[given]


@dataclass(frozen=True)
class _PlantWith:
    """Starts a logged round at its plant, if each side then has at least `players` alive."""

    players: int

    def __call__(self, one: Round) -> float | None:
        steps = one.resample(Rules.step)
        for time in one.events["time"][one.events["kind"] == Event.PLANT]:
            alive = steps.alive[min(int(event_steps(time, Rules.step)), len(steps.time) - 1)]
            return float(time) if np.bincount(one.side[alive], minlength=2).min() >= self.players else None
        return None


def _last_attacker(one: Round) -> float | None:
    """Return the first time at which one T is left against two CT or more, or None."""
    steps = one.resample(Rules.step)
    attackers, defenders = (steps.alive[:, one.side == side].sum(axis=1) for side in range(2))
    return next(iter(steps.time[(attackers == 1) & (defenders >= 2)].tolist()), None)


def _small(t: int, ct: int, **rules: float) -> Rules:
    return Rules(t_players=t, ct_players=ct, loadout="rifle", grenades=False, **rules)  # type: ignore[arg-type]


# The hidden are weak, so that finding them decides the round.
_HIDDEN = Scenario(
    players={"t": Start(at="Mid"), "ct": Start(at="Mid", within=(1000, 2600), weapon="pistol", health=25)},
    bomb="none",
)
_CORNER = (96.0, 96.0)  # of tiny, out of everybody's way

TASKS: Mapping[str, Task] = MappingProxyType(
    {
        "plant-v1": Task(
            summary="Reach a site and plant, unopposed",
            map="tiny",
            opponent="idle",
            held_out="lurker",
            rules=_small(1, 1, round_seconds=30, fuse_seconds=0.5),
            scenario=Scenario(players={"t": Start(weapon="melee"), "ct": Start(at=_CORNER, weapon="melee")}),
            samples=100_000,
        ),
        "duel-v1": Task(
            summary="Find and win a duel with rifles",
            map="tiny",
            opponent="lurker",
            held_out="scripted",
            rules=_small(1, 1, round_seconds=20),
            scenario=Scenario(players={"ct": Start(at="anywhere")}, bomb="none"),
            samples=300_000,
        ),
        "skirmish-v1": Task(
            summary="Three find and beat three who are scattered",
            map="tiny",
            opponent="lurker",
            held_out="scripted",
            rules=_small(3, 3, round_seconds=20),
            scenario=Scenario(players={"ct": Start(at="anywhere")}, bomb="none"),
            samples=500_000,
        ),
        "hold-v1": Task(
            summary="Two hold a site, with the bomb planted, against three",
            map="default",
            rules=_small(2, 3),
            scenario=Scenario(players={"t": Start(at="site")}, bomb="planted", clock=35),
            samples=500_000,
        ),
        "search-v1": Task(
            summary="Inference: find a hidden player from their rare shots",
            map="default",
            opponent="lurker(rest=1000, shots=0.1)",
            held_out="lurker(rest=10, shots=0.1)",
            rules=_small(1, 1, round_seconds=40),
            scenario=_HIDDEN,
            samples=500_000,
        ),
        "sweep-v1": Task(
            summary="Inference: two find three who hide apart",
            map="default",
            opponent="lurker(rest=1000, shots=0.1)",
            held_out="lurker(rest=10, shots=0.1)",
            rules=_small(2, 3, round_seconds=60),
            scenario=_HIDDEN,
            samples=600_000,
        ),
        "tiny-scripted-v1": Task(summary="A whole round on the smallest map", map="tiny", samples=2_000_000),
        **{
            f"retake-{size}v{size}-v1": Task(
                summary=f"Retake a site from a logged plant, {size} against {size}",
                map="dust2",
                side="ct",
                opponent="logged",
                held_out="scripted",
                rules=Rules(t_players=size, ct_players=size),
                start=_PlantWith(size),
            )
            for size in (2, 3)
        },
        "clutch-v1": Task(
            summary="The last attacker of a logged round, against two of those left",
            map="dust2",
            opponent="logged",
            held_out="scripted",
            rules=Rules(t_players=1, ct_players=2),
            start=_last_attacker,
            samples=500_000,
        ),
        **{
            f"dust2-{name}-v1": Task(
                summary=f"A whole round against {whom}",
                map="dust2",
                opponent=name,
                held_out=held_out,
                start=0.0 if name == "logged" else None,
                samples=3_000_000,
            )
            for name, whom, held_out in (
                ("rusher", "rusher", "scripted"),
                ("scripted", "scripted", "hunter"),
                ("hunter", "hunter", "scripted"),
                ("logged", "logged people who react", "scripted"),
            )
        },
    }
)
