"""`Driver`: a bot that plays one team in somebody else's game loop."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.streams import game_seeds, sealed
from ...games.deathmatch.game import Deathmatch
from ...games.deathmatch.rules import DeathmatchRules
from ...games.defuse.bomb import T
from ...games.defuse.game import Defuse
from ...games.defuse.rules import MAX_TEAM, Rules
from ...games.engine.actions import INTERACT, MASK_STARTS, MASK_WIDTH, USE
from ...games.engine.game import AIM_STREAM, Game
from ...maps import GameMap, load_map
from ...maps.loading import MapLike
from ...predictors.protocol import BeliefLike
from ...predictors.tracker.feed import Feed, Frame, Points, Sightings, Visible
from ...predictors.tracker.frames import Bomb, FrameReader, entries, side_index, whole
from ...rounds.settings import WorldOptions
from ...senses import BombState, Sound
from ..believing import belief_for
from ..bot import BotLike, is_borrowing_instance
from ..registry import load_bot
from ..seating import BotAssignment, RunningBot
from .bodies import Body, Command
from .gear import DrivenPlayers, read_gear
from .worksites import Worksites

if TYPE_CHECKING:
    from ...predictors.tracker.doubts import Doubts

AFTERMATH = 15.0  # seconds for which a game may go on after a round has ended
SPARSE_FRAMES = 2  # in a row; no player can be steered seconds apart


class Driver:
    """Frames in, a command for each teammate out. See docs/driver.md.

    Args:
        bot: anything that `load_bot` takes, such as "humanlike(skill=0.6)" or a stored bot's path.
        game_map: the map of the game's level: a name, a path or a `GameMap`.
        side: the team's own: "t", "ct", one of `sides`, or its index.
        team, opponents: how many players it has, and faces. By default, as in the rules.
        rules: `Rules`, for the game's clocks and speeds; or `DeathmatchRules`, for a bot of that game.
        belief: for the bot to observe, in place of its own.
        people: the indices of teammates whom the bot does not move.
        seed: of the bot's choices. They go on from round to round.
        settings: a file or a mapping of the settings that the game's logs are read with.
        units, up_axis, mirror, yaw_unit, yaw_zero, yaw_clockwise, sides, field_of_view: those that matter
            here, as for `read_rounds`. Frames and commands then use the game's own units and axes.
    """

    _gaps: tuple[float, float]  # between the last three frames; infinite until they have come

    def __init__(
        self,
        bot: BotLike,
        game_map: MapLike,
        side: str | int,
        team: int | None = None,
        opponents: int | None = None,
        *,
        rules: Rules | DeathmatchRules | None = None,
        belief: BeliefLike | None = None,
        people: Iterable[int] = (),
        seed: int = 0,
        settings: Mapping[str, Any] | PathLike | None = None,
        **options: Unpack[WorldOptions],
    ) -> None:
        from ...predictors.tracker.doubts import Doubts
        from ...rounds.settings import world_settings

        world, self.game_map = world_settings(settings, options), load_map(game_map)
        if not isinstance(rules, Rules | DeathmatchRules | None):
            raise InputError(f"rules is {rules!r}; the driver takes Rules or DeathmatchRules.")
        rules = rules or Rules()
        rules = replace(rules, field_of_view=world.field_of_view or rules.field_of_view)
        self._side = side = side_index(side, world.sides or tuple(rules.sides()))
        self._game = game = _make_game(self.game_map, rules, side, team, opponents)
        game.match_rounds = 0  # the user's game says when one ends
        lent = is_borrowing_instance(bot)
        loaded = load_bot(bot, self.game_map, game.name, belief=None if lent else belief)
        senses, slots = loaded.senses or "all", list(range(len(game.agents))[game.teams[side]])
        predictor = belief_for(belief if lent else loaded.belief, game, senses)
        self._assigned = BotAssignment(loaded, side, slots, predictor)
        others = [slot for slot in range(len(game.agents)) if slot not in slots]
        self._reader = FrameReader(self.game_map, world, len(slots), len(others))
        identities = others * game.shows_identities
        self._feed = Feed(self._reader, game.world.optics, rules.step, senses, True, identities, strays=True)
        self._rows = np.zeros((1, len(game.agents), game.features), np.float32)
        self._masks = np.zeros((1, len(game.agents), MASK_WIDTH), bool)
        self._seeds = game_seeds(whole("seed", seed, 0, 10**9), 1)
        self._start(Doubts(self._reader, SPARSE_FRAMES))
        self._warm_up()
        self._start(Doubts(self._reader, SPARSE_FRAMES))
        self.people = people

    @property
    def people(self) -> Iterable[int]:
        """The teammates whom the bot does not move. Assign others at any time."""
        return np.flatnonzero(~self._running.seat.moves[0]).tolist()

    @people.setter
    def people(self, given: Iterable[int]) -> None:
        listed = entries("people", list(given) if isinstance(given, set | range) else given)
        chosen = [whole("One of people", one, 0, self._reader.team - 1) for one in listed]
        self._running.seat.moves[0] = ~np.isin(range(self._reader.team), chosen)

    def reset(self, match: bool = False) -> None:
        """Start a new round; with `match`, the first against new opponents, for a belief that adapts."""
        if match and (belief := self._running.seat.belief) and belief.habits:
            belief.habits.forget(np.ones(1, bool))
        state, team = self._game.state, self._game.teams[self._side]
        self._feed.reset()
        self._doubts.reset()
        self._was_planted = False
        self._driven = DrivenPlayers(state.scene.players[0, team], state.gear[0, team])
        self._bodies: dict[int, Body] = {}  # of the living whom the bot moves
        self._chose_at, self._bomb_then, self._told_of_bomb = -1.0, Bomb().state, False

    def update(
        self,
        time: float,
        teammates: Points,
        sightings: Sightings | None = None,
        deaths: Points | None = None,
        *,
        respawns: int = 0,
        alive: ArrayLike | None = None,
        blind: ArrayLike | None = None,
        health: ArrayLike | None = None,
        smokes: Points | None = None,
        fires: Points | None = None,
        bomb: Mapping[str, Any] | None = None,
        sounds: Sequence[Mapping[str, str | float]] | None = None,
        visible: Visible | None = None,
        gear: Sequence[Mapping[str, Any] | None] | None = None,
    ) -> list[Command]:
        """Take in one frame, and give a command for each teammate. A frame that is refused changes nothing.

        Args:
            time, teammates, sightings, deaths, respawns, alive, blind, health, smokes, fires, bomb, sounds:
                as for `Tracker.update`.
            visible: likewise.
            gear: for each teammate, None or any of "weapon", "weapons", "smokes", "flashes", "grenades",
                "molotovs" and "kit". Without it a player has a rifle, a pistol and a knife, and draws as
                commanded.
        """
        feed, last = self._feed, self._feed.frame
        frame = feed.read(
            time,
            teammates,
            sightings,
            deaths,
            respawns,
            alive,
            blind,
            health,
            smokes,
            fires,
            bomb,
            sounds,
            visible,
        )
        told = read_gear(gear, self._reader.team)
        self._check_clock(frame, last is None)
        self._doubts.check(frame)

        self._told_of_bomb |= bomb is not None
        frame = frame if self._told_of_bomb else self._with_a_carrier(frame)
        self._note(frame, last, told)
        since = frame.time - last.time if last else 0.0
        if since:
            self._gaps = (self._gaps[1], since)
        for body in self._bodies.values():
            body.advance(since)
        for is_now in feed.take(frame):
            if is_now:
                self._choose(frame)
            else:
                self._running.sense()
        return self._commands(feed.frame or frame)

    def _check_clock(self, frame: Frame, is_first: bool) -> None:
        """A round of defuse may be joined late, but bots who think that it is over do nothing."""
        rules = self._game.rules
        if isinstance(rules, Rules):
            planted = self._was_planted or frame.bomb.state == BombState.PLANTED
            end = rules.round_seconds + rules.fuse_seconds * planted
            if frame.time > end + AFTERMATH * (not is_first):
                raise InputError(
                    f"time is {frame.time:g} s, and by the rules the round is over at {end:g} s. Give "
                    "seconds since the round began, reset before each, and set round_seconds in rules."
                )
            self._was_planted = planted

    def _start(self, doubts: Doubts) -> None:
        self._doubts = doubts
        self._running = RunningBot(self._game, self._assigned, self._seeds, self._feed.view)
        self._rng = np.random.default_rng(sealed(self._seeds, AIM_STREAM)[0])
        self._worksites = Worksites(self._game) if isinstance(self._game, Defuse) else None
        self._gaps, self._reports_hits = (math.inf, math.inf), False
        self.reset()

    def _warm_up(self) -> None:
        """Frames that are thrown away load the kernels, so that the game's first are as quick as the rest."""
        spot = self._reader.to_game(self.game_map.centers[0]).tolist()
        for step in range(2):
            self.update(step * self._game.rules.step, [[*spot, 0.0]] * self._reader.team, [spot])
        Body.warm_up(self._game)

    def _with_a_carrier(self, frame: Frame) -> Frame:
        """Attackers who have not been told of the bomb take the first of them to have it."""
        able = (frame.alive & self._running.seat.moves[0]).nonzero()[0]
        if isinstance(self._game, Defuse) and self._side == T:
            return frame._replace(bomb=Bomb(BombState.CARRIED, carrier=int(able[0])) if len(able) else Bomb())
        return frame

    def _note(self, frame: Frame, last: Frame | None, told: list[dict[str, int]]) -> None:
        """Keep hits and gear for the next step. Lost health is a hit, in a game that reports none."""
        for sound in frame.heard or ():
            if sound.kind == Sound.HIT:
                self._driven.hit[sound.listener] = self._reports_hits = True
        if last and not (self._reports_hits or frame.fires):  # a burn is no hit
            self._driven.hit |= frame.health < last.health
        for kept, new in zip(self._driven.told, told, strict=False):
            kept.update(new)

    def _choose(self, frame: Frame) -> None:
        game, view, driven, bodies = self._game, self._feed.view, self._driven, self._bodies
        seconds = frame.time - self._chose_at if self._chose_at >= 0 else 0.0
        working = [
            mate in bodies and bodies[mate].action[USE] == INTERACT for mate in range(self._reader.team)
        ]
        driven.pose(self._feed.players, seconds, np.array(working) & (frame.bomb.state == self._bomb_then))
        view.weapon[0] = driven.players["weapon"]
        self._chose_at, self._bomb_then = frame.time, frame.bomb.state
        game.follow(view, self._side)
        game.observe(view, self._side, game.every_game, self._rows, self._masks)
        actions = self._running.act(self._running.observe(self._rows, self._masks)).astype(np.int64)
        self._running.check_range(actions)
        legal = actions[0] * np.take_along_axis(self._running.seat.masks[0], actions[0] + MASK_STARTS, axis=1)
        for mate in np.flatnonzero(frame.alive & self._running.seat.moves[0]).tolist():
            if mate not in bodies:
                bodies[mate] = Body(game, self._reader, self._assigned.bot.skill, self._rng)
            action = legal[mate].tolist()
            if self._worksites:
                self._worksites.mend(action, frame, mate, *driven.gear[["work", "kit"]][mate].tolist())
            in_hand, steady = int(driven.players["weapon"][mate]), seconds < 2 * game.rules.step
            bodies[mate].choose(frame, mate, action, in_hand, steady)
            driven.carry_out(mate, action)

    def _commands(self, frame: Frame) -> list[Command]:
        commands, driven, ahead = [], (frame.alive & self._running.seat.moves[0]).tolist(), min(self._gaps)
        for mate, pose in enumerate(frame.poses.tolist()):
            if not driven[mate]:
                self._bodies.pop(mate, None)
            if (body := self._bodies.get(mate)) is None:
                commands.append(Command(np.zeros(3), self._reader.settings.from_yaw(pose[3])))
                continue
            seen = [(index, one) for index, one in enumerate(frame.sightings) if one.viewers >> mate & 1]
            # A choice that was made with the opponent already in sight needs no second one.
            if body.watch(frame.time, bool(seen)) and frame.time > self._chose_at:
                self._feed.hurry_at = min(self._feed.hurry_at, body.notices_at)
            commands.append(body.command(frame.time, ahead, pose, seen))
        return commands


def _make_game(
    game_map: GameMap, rules: Rules | DeathmatchRules, side: int, team: Any, opponents: Any
) -> Game:
    sizes = list(rules.sides().values())
    if side >= len(sizes):
        raise InputError(f"side is {side}, but the rules have {len(sizes)} sides.")
    usual = sizes[side], sum(sizes) - sizes[side]
    team, opponents = usual[0] if team is None else team, usual[1] if opponents is None else opponents
    if isinstance(rules, DeathmatchRules):
        if (team, opponents) != usual:
            raise InputError(f"The rules have {usual[0]} against {usual[1]}. Set their players and teams.")
        return Deathmatch(game_map, rules, 1)
    sizes[side] = whole("team", team, 1, MAX_TEAM)
    sizes[1 - side] = whole("opponents", opponents, 1, MAX_TEAM)
    return Defuse(game_map, replace(rules, t_players=sizes[0], ct_players=sizes[1]), 1)
