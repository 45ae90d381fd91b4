"""`scripted`: a team that plays defuse on any map from what it can sense, with no belief."""

from __future__ import annotations

from typing import cast

import numpy as np

from ..._base.compiled import kernel, part
from ..._base.streams import streams
from ...games.defuse.bomb import T
from ...games.defuse.rules import Rules
from ...games.engine.actions import SIZES
from ...maps.ground import Ground, make_ground
from ...senses import TeamView
from ..bot import Bot, Policy, Seat
from ..skill import retention
from .attack import attack, plan_attack
from .defence import defend, plan_defence
from .fighting import attend, react
from .plans import PLAN, ROLE, Team
from .playbook import Playbook, playbook
from .tactics import Tactics


class Scripted(Bot):
    name = "scripted"
    reads_belief = reads_seen_cells = False

    def start(self, seat: Seat) -> Policy:
        return ScriptedPolicy(seat)


class ScriptedPolicy:
    def __init__(self, seat: Seat, tactics: Tactics | None = None) -> None:
        self.seat, self.ground, self.book = seat, make_ground(seat.game_map), playbook(seat.game_map)
        rules, shape = cast(Rules, seat.rules), seat.view.alive.shape
        tactics = tactics or Tactics()
        self.team = Team(
            side=seat.side,
            step=float(rules.step),
            top=rules.physics.top_speed,
            round_seconds=float(rules.round_seconds),
            fuse_seconds=float(rules.fuse_seconds),
            plans=np.zeros(shape[0], PLAN),
            roles=np.zeros(shape, ROLE),
            stream=streams(seat.seeds),
            masks=seat.masks,
            moves=seat.moves,
            tactics=tactics._replace(attention_seconds=tactics.attention_seconds * retention(seat.skill)),
            site_threat=np.zeros((0, len(self.book.sites))),
        )

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions = np.zeros((*observations.shape[:2], len(SIZES)), np.int64)
        rows = np.ascontiguousarray(observations, np.float32)
        play_scripted(rows, self.seat.view, self.ground, self.book, self.team, actions)
        return actions


@kernel
def play_scripted(
    rows: np.ndarray, view: TeamView, ground: Ground, book: Playbook, team: Team, actions: np.ndarray
) -> None:
    for game in range(len(actions)):
        make_plans(view, game, ground, book, team)
        for mate in range(actions.shape[1]):
            if view.alive[game, mate]:
                action, row = actions[game, mate], rows[game, mate]
                follow_plan(action, row, view, game, mate, ground, book, team)
                attend(view, game, mate, ground, book, team)
                react(action, row, view, game, mate, ground, book, team)


@part
def make_plans(view: TeamView, game: int, ground: Ground, book: Playbook, team: Team) -> None:
    if view.fresh[game]:
        _forget(team, game, view.time[game])
    if team.side == T:
        plan_attack(view, game, ground, book, team)
    else:
        plan_defence(view, game, ground, book, team)


@part
def follow_plan(
    action: np.ndarray,
    row: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    book: Playbook,
    team: Team,
) -> None:
    if team.side == T:
        attack(action, row, view, game, mate, ground, book, team)
    else:
        defend(action, row, view, game, mate, ground, book, team)


@part
def _forget(team: Team, game: int, time: float) -> None:
    plan = team.plans[game]
    plan.planted = plan.going = plan.saving = False
    plan.flashed_until = 0.0
    for role in team.roles[game]:
        role.post = -1
        role.wait_until = role.attention_until = 0.0
        role.calm_at = time
