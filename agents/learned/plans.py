"""Plans: the few facts of a round that a team agrees on at its start, and that its network is told.

A network that draws each step afresh has no purpose that lasts. So cloning reads, in hindsight, which site
a logged team went for, when, and who kept nearest to it. In play these are drawn as often as the logs had
them. What they mean for a player's moves is learned.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import i64, part
from ..._base.streams import below, quantile_index, uniform
from ...games.defuse.game import CLOCK, SITE_PLANTED, SITE_ROUTES, SITE_WIDTH, site_column
from ...games.engine import reading as seen
from ...games.engine.map_tables import MapTables
from ...games.engine.observation import MATES
from ...games.engine.points import HALF_FAR
from ...senses.scene import Record
from ..perception.memory import fields

SETTLED = 40  # steps, by when the players have taken their places
AT_SITE = 700.0
TEMPOS, ROLES = 11, MATES + 1
# In a player's record. Role 0 keeps nearest to the site, and the tempo is when T are to be there, as a share
# of the clock. `first` is the planted site, or else the player's own, and `other` the nearest of the rest.
PLAN = [*fields("i4", "site role first other"), ("tempo", "f4")]


class Plans(NamedTuple):
    sites: np.ndarray  # (2, sites) each side's probability of each
    tempos: np.ndarray  # (TEMPOS,) quantiles


def even_plans(sites: int) -> Plans:
    return Plans(np.full((2, sites), 1 / sites, np.float32), np.linspace(0.2, 0.8, TEMPOS, dtype=np.float32))


@part
def draw_plan(plans: Plans, rows: np.ndarray, team: np.ndarray, stream: np.ndarray, game: int) -> None:
    """Give each record of `team` its `PLAN`. `rows` (players, features) are their observations."""
    side = 0
    for row in rows:
        side |= int(row[seen.SIDE] > 0)
    site = quantile_index(plans.sites[side], uniform(stream, game))
    place, first_role = uniform(stream, game) * (TEMPOS - 1), below(stream, game, ROLES)
    low, high = plans.tempos[int(place)], plans.tempos[int(place) + 1]
    for mate, me in enumerate(team):
        me.site, me.tempo = site, low + (high - low) * (place - int(place))
        me.role = (first_role + int(abs(rows[mate, seen.SLOT]) * MATES + 0.5)) % ROLES


@part
def pick_sites(row: np.ndarray, me: Record, tables: MapTables) -> None:
    """Set `first` and `other`. Defenders of the last two roles take a site that the plan does not name."""
    me.first = me.site
    if row[seen.SIDE] > 0 and me.role > ROLES // 2:
        me.first = _nearest_other(me, tables)
    for site in range(len(tables.sites)):
        if row[site_column(site) + SITE_PLANTED] > 0:
            me.first = site
    me.other = _nearest_other(me, tables)


@part
def _nearest_other(me: Record, tables: MapTables) -> int:
    best, least = i64(me.first), np.inf
    for site, centre in enumerate(tables.sites):
        if site != me.first and tables.ground.travel[centre, me.cell] < least:
            best, least = site, float(tables.ground.travel[centre, me.cell])
    return best


def read_plan(
    tracks: list[np.ndarray], sites: int, rng: np.random.Generator
) -> tuple[int, np.ndarray, float]:
    """The site, the roles and the tempo of a team, from each player's observations while alive.

    A smaller team has some of the roles, drawn at random, so that the network meets them all.
    """
    columns = SITE_ROUTES + SITE_WIDTH * np.arange(sites)
    observed = [track[:, columns + seen.DISTANCE] for track in tracks]
    walks = [HALF_FAR * one / np.maximum(1 - one, 1e-3) for one in observed]
    settled = np.array([one[min(SETTLED, len(one) - 1)] for one in walks])
    # How much nearer each is to each site than to the others.
    lean = (settled.sum(axis=1, keepdims=True) - settled) / max(sites - 1, 1) - settled
    planted = sum(track[:, columns + SITE_PLANTED].sum(axis=0) for track in tracks)
    if tracks[0][0, seen.SIDE] > 0:
        site = int(np.median(lean, axis=0).argmax())
    else:
        site = int(np.argmax(planted if np.any(planted) else -sum(one[-1] for one in walks)))
    ranks = np.argsort(np.argsort(-lean[:, site], kind="stable"))
    arrivals = [track[one[:, site] < AT_SITE, CLOCK][:1] for track, one in zip(tracks, walks, strict=True)]
    tempo = 1 - np.concatenate(arrivals).max(initial=min(track[-1, CLOCK] for track in tracks))
    return site, np.sort(rng.permutation(ROLES)[: len(tracks)])[ranks], float(tempo)
