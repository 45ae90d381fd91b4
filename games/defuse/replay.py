"""Logs inside defuse: rounds that start from a logged moment, and players who follow their tracks."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ...rounds.sequence import Rounds
from ...rounds.types import Event, Round
from ...senses.staging import side_sizes
from ..engine.actions import AT_WILL, FIRE, INTERACT, USE
from ..engine.game import Game
from ..engine.state import PISTOL, POCKETS
from .following import CUE
from .game import Defuse
from .rules import MAX_TEAM
from .scripts import KNOWN, make_script


@dataclass(frozen=True)
class Logs:
    """How an env uses logged rounds: where its rounds start, and who follows their tracks.

    Args:
        rounds: anything that `read_rounds` takes.
        start: seconds into a round; "plant"; or a function from a `Round` to seconds, or to None
            to leave that round out. Rounds that never reach the moment are left out.
            Where the rules' teams are smaller, those who are then alive and nearest to the bomb play.
        follow: the sides and agents that follow their logged tracks.
        shuffle: draw rounds at random, or else give them to the games in order.
        react: once the round departs from the log, followers play on, with their own side's knowledge.
    """

    rounds: RoundsLike
    start: float | str | Callable[[Round], float | None] = 0.0
    follow: Sequence[str] = ()
    shuffle: bool = True
    react: bool = False

    def slots(self, game: Game) -> list[int]:
        """Return the indices, among the agents of `game`, of those whom `follow` names."""
        follow = {self.follow} if isinstance(self.follow, str) else set(self.follow)
        for name in follow - {*game.sides, *game.agents}:
            raise InputError(f"follow has {name!r}, which is no side or agent. Choose from t, ct, t_0...")
        return [slot for slot, agent in enumerate(game.agents) if {agent, agent.split("_")[0]} & follow]

    def start_of(self, one: Round) -> float | None:
        """Return the second at which the round `one` starts in the env, or None if it is left out."""
        start = self.start(one) if callable(self.start) else self.start
        if start == "plant":
            return next(iter(one.events["time"][one.events["kind"] == Event.PLANT]), None)
        if start is None and callable(self.start):
            return None
        if not isinstance(start, int | float | np.number) or not start >= 0:
            raise InputError(f"start is {start!r}; give seconds from 0, 'plant', or a function.")
        return start


class SideLog(NamedTuple):
    """One side's own part of the logs, for its reacting followers. The rounds' steps lie end to end."""

    tracks: np.ndarray  # (rows, team) CUE
    known: np.ndarray  # (rows,) KNOWN
    row: np.ndarray  # (games,) the present step of each game's logged round
    last: np.ndarray  # (games,) its last row, in which every track has ended
    cues: np.ndarray  # (games, team) to be filled for the coming step


class Replay:
    """Plays `Logs` into one `Game`, whose games are numbers `indices` of a batch of `total`.

    The `reacting` slots are given their cues by a bot, which reads `side_log`.
    At most `sizes` of each side play.
    """

    def __init__(
        self,
        logs: Logs,
        game: Game,
        reacting: list[int],
        indices: np.ndarray,
        total: int,
        sizes: Sequence[int],
    ) -> None:
        assert isinstance(game, Defuse)
        self.game, self.shuffle, self.indices, self.total = game, logs.shuffle, indices, total
        self.followers = [slot for slot in logs.slots(game) if slot not in reacting]
        slots = np.arange(len(game.agents))
        self.logged = np.isin(slots, self.followers + reacting)
        roles = self.logged, np.isin(slots, reacting)
        rounds = rounds_that_fit(read_rounds(logs.rounds), (MAX_TEAM, MAX_TEAM))
        game.game_map.check_rounds(rounds)
        starts = [(one, logs.start_of(one)) for one in rounds]
        scripts = (make_script(game, one, start, sizes, *roles) for one, start in starts if start is not None)
        self.scripts = [script for script in scripts if script]
        if not self.scripts:
            raise InputError(
                f"None of the {len(rounds)} rounds is still being played at the start, {logs.start!r}."
            )
        self.cues = np.concatenate([script.cues for script in self.scripts], dtype=CUE)
        self.known = np.concatenate([script.known for script in self.scripts], dtype=KNOWN)
        self.bounds = np.cumsum([0, *(len(script.cues) for script in self.scripts)])
        self.playing, self.cursor, self.last, self.rounds_begun = (
            np.zeros(game.games, np.int64) for _ in range(4)
        )
        if self.logged.any():
            game.cues = np.zeros(game.state.gear.shape, CUE)
        # Arrays of their own, since a copy of the env would cut views off from `game.cues`.
        self.side_cues: dict[int, np.ndarray] = {}

    def side_log(self, side: int) -> SideLog:
        team = self.game.teams[side]
        tracks, known = self.cues[:, team].copy(), self.known[:, side].copy()
        cues = self.side_cues.setdefault(side, self.game.cues[:, team].copy())
        return SideLog(tracks, known, self.cursor, self.last, cues)

    def begin(self, games: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        """Replace the fresh rounds of the listed games with logged moments."""
        state = self.game.state
        for game in games:
            in_order = (self.indices[game] + self.rounds_begun[game] * self.total) % len(self.scripts)
            index = generators[game].integers(len(self.scripts)) if self.shuffle else in_order
            script, self.playing[game] = self.scripts[index], index
            self.cursor[game], self.last[game] = self.bounds[index], self.bounds[index + 1] - 1
            self.rounds_begun[game] += 1
            for live, logged in zip(state.scene, script.scene, strict=True):
                live[game] = logged[0]
            gear = state.gear[game]
            state.outcome["steps"][game], gear["weapons"], gear["kit"] = (
                round(script.scene.round["time"][0] / self.game.rules.step),
                script.weapons,
                script.kits,
            )
            means = self.game.spawn_table.grenades[(script.weapons >> (PISTOL + 1) > 0).astype(int)]
            drawn = np.maximum((means + generators[game].random(means.shape)).astype(int) - script.spent, 0)
            for name, counts in zip(POCKETS, np.where(self.logged, script.to_throw.T, drawn.T), strict=True):
                gear[name] = counts
            state.thrown[game, : len(script.flying)] = script.flying
            state.outcome["flying"][game] = (1 << len(script.flying)) - 1
        self.game.look(games)

    def cue(self, actions: np.ndarray) -> None:
        """Move on a step, and give the followers who do not react their cues and actions."""
        np.minimum(self.cursor + 1, self.last, out=self.cursor)
        for side, cues in self.side_cues.items():
            self.game.cues[:, self.game.teams[side]] = cues
        if self.followers:
            cues = self.game.cues[:, self.followers] = self.cues[self.cursor[:, None], self.followers]
            actions[:, self.followers] = 0
            actions[:, self.followers, FIRE] = AT_WILL
            actions[:, self.followers, USE] = INTERACT * cues["works"]


def rounds_that_fit(rounds: Rounds, sizes: Sequence[int]) -> Rounds:
    """Leave out, with a warning, the rounds with more players than the rules have slots for."""
    kept = rounds.filter(lambda one: len(one.sides) == 2 and np.less_equal(side_sizes([one]), sizes).all())
    if not len(kept):
        raise InputError(f"No logged round fits two teams of at most {sizes[0]} and {sizes[1]}.")
    if len(kept) < len(rounds):
        warnings.warn(
            f"{len(rounds) - len(kept)} rounds have too many players, and are left out.", stacklevel=2
        )
    return kept
