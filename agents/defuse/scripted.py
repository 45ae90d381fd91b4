"""`scripted`: a team that plays defuse on any map from what it can sense, with no belief."""

from __future__ import annotations

from typing import cast

import numpy as np

from ..._base.compiled import part, pinned
from ..._base.streams import streams
from ...games.defuse.bomb import T
from ...games.defuse.rules import Rules
from ...games.engine.map_tables import make_map_tables
from ..bot import Bot, KernelPolicy, Policy, Seat
from ..perception.sensed import Agent, sense
from ..skill import retention
from .attack import attack, plan_attack
from .defence import defend, plan_defence
from .fighting import attend, react
from .plans import PLAN, ROLE, Team
from .playbook import playbook
from .tactics import Tactics


class Scripted(Bot):
    name = "scripted"
    reads_belief = reads_seen_cells = False

    def start(self, seat: Seat) -> Policy:
        return KernelPolicy(play_scripted, make_team(seat, Tactics()))


def make_team(seat: Seat, tactics: Tactics) -> Team:
    rules, tables = cast(Rules, seat.rules), make_map_tables(seat.game_map, seat.rules)
    return Team(
        sensed=seat.view,
        tables=tables,
        book=playbook(seat.game_map, tables),
        side=seat.side,
        round_seconds=float(rules.round_seconds),
        fuse_seconds=float(rules.fuse_seconds),
        plans=np.zeros(len(seat.seeds), PLAN),
        roles=np.zeros(seat.view.alive.shape, ROLE),
        stream=streams(seat.seeds),
        masks=seat.masks,
        moves=seat.moves,
        tactics=tactics._replace(attention_seconds=tactics.attention_seconds * float(retention(seat.skill))),
        site_threat=np.zeros((0, len(tables.sites))),
    )


@pinned
def play_scripted(rows: np.ndarray, actions: np.ndarray, team: Team) -> None:
    for game in range(len(actions)):
        make_plans(team, game)
        for mate in range(actions.shape[1]):
            if team.sensed.alive[game, mate]:
                action, row, me = actions[game, mate], rows[game, mate], sense(team.sensed, game, mate)
                follow_plan(action, row, me, team)
                attend(me, team)
                react(action, row, me, team)


@part
def make_plans(team: Team, game: int) -> None:
    if team.sensed.fresh[game]:
        plan = team.plans[game]
        plan.planted, plan.going, plan.saving = False, False, False
        for kind in range(len(plan.thrown_at)):
            plan.thrown_at[kind], plan.thrown_to[kind] = -np.inf, 0
        for role in team.roles[game]:
            role.post, role.wait_until = -1, 0.0
            role.attention_until, role.calm_at = 0.0, team.sensed.time[game]
    if team.side == T:
        plan_attack(team, game)
    else:
        plan_defence(team, game)


@part
def follow_plan(action: np.ndarray, row: np.ndarray, me: Agent, team: Team) -> None:
    if team.side == T:
        attack(action, row, me, team)
    else:
        defend(action, me, team)
