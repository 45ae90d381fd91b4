"""Plans: the few facts of a round that a team agrees on at its start, and that its network is told.

A network that draws each step afresh has no purpose that lasts. So cloning reads, in hindsight, which site
a logged team went for, when, and who kept nearest to it. In play these are drawn as often as the logs had
them. What they mean for a player's moves is learned.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import part
from ..._base.streams import below, uniform
from ...games.engine.observation import MATES
from ...games.engine.points import HALF_FAR
from .. import reading as seen
from .memory import ROLES

SETTLED = 40  # steps, by when the players have taken their places
AT_SITE = 700.0
TEMPOS = 11


class Plans(NamedTuple):
    sites: np.ndarray  # (2, sites) each side's chance of each
    tempos: np.ndarray  # (TEMPOS,) quantiles of when T get there, as a share of the clock


def even_plans(sites: int) -> Plans:
    return Plans(np.full((2, sites), 1 / sites, np.float32), np.linspace(0.2, 0.8, TEMPOS, dtype=np.float32))


@part
def draw_plan(plans: Plans, rows: np.ndarray, team: np.ndarray, stream: np.ndarray, game: int) -> None:
    side, luck, site = 0, uniform(stream, game), 0
    for mate in range(len(rows)):
        side |= int(rows[mate, seen.SIDE] > 0)
    while site < plans.sites.shape[1] - 1 and luck >= plans.sites[side, site]:
        luck, site = luck - plans.sites[side, site], site + 1
    place, first_role = uniform(stream, game) * (TEMPOS - 1), below(stream, game, ROLES)
    low, high = plans.tempos[int(place)], plans.tempos[int(place) + 1]
    for mate in range(len(team)):
        me = team[mate]
        me.site, me.tempo = site, low + (high - low) * (place - int(place))
        me.role = (first_role + int(abs(rows[mate, seen.SLOT]) * MATES + 0.5)) % ROLES


def read_plan(
    tracks: list[np.ndarray], sites: int, rng: np.random.Generator
) -> tuple[int, np.ndarray, float]:
    """The site, the roles and the tempo of a team, from each player's observations while alive.

    A smaller team has some of the roles, drawn at random, so that the network meets them all.
    """
    columns = seen.SITE_0 + seen.SITE_WIDTH * np.arange(sites)
    farness = [track[:, columns + seen.FARNESS] for track in tracks]
    walks = [HALF_FAR * one / np.maximum(1 - one, 1e-3) for one in farness]
    settled = np.array([one[min(SETTLED, len(one) - 1)] for one in walks])
    # How much nearer each is to each site than to the others.
    lean = (settled.sum(axis=1, keepdims=True) - settled) / max(sites - 1, 1) - settled
    planted = sum(track[:, columns + seen.SITE_PLANTED].sum(axis=0) for track in tracks)
    if tracks[0][0, seen.SIDE] > 0:
        site = int(np.median(lean, axis=0).argmax())
    else:
        site = int(np.argmax(planted if np.any(planted) else -sum(one[-1] for one in walks)))
    ranks = np.argsort(np.argsort(-lean[:, site], kind="stable"))
    arrivals = [
        track[one[:, site] < AT_SITE, seen.CLOCK][:1] for track, one in zip(tracks, walks, strict=True)
    ]
    tempo = 1 - np.concatenate(arrivals).max(initial=min(track[-1, seen.CLOCK] for track in tracks))
    return site, np.sort(rng.permutation(ROLES)[: len(tracks)])[ranks], float(tempo)
