"""A few rules of thumb that are taught beside the logs, so that PPO starts from a bot that can win a round.

Logs alone make a poor fighter: a clone that draws each step afresh looks away in the middle of a duel.
PPO may unlearn any of these rules, and its penalty is for leaving the clone that was taught none.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..agents import policy_intents as intents
from ..agents.policy_inputs import INPUTS
from ..agents.policy_intents import GO_AT, ITEM_AT, LOOK_AT, PACE_AT

# Thresholds on the network's inputs.
RECENT = 0.7  # of those that fade after a contact or a sound: about a second
WORTH_WATCHING, WORTH_WAITING, WORTH_A_FLASH = 0.2, 0.5, 0.7  # of `danger`
AIMED = 0.4  # of `off_threat`: 15 degrees
STRIKE = 0.46  # of `to_strike`: 20 s before the planned plant
OPENING = 0.82  # of the clock: the first 20 s
NEAREST_FLASH, FURTHEST_FLASH = 0.35, 0.66  # farnesses between which a flash lands in front of an opponent
FACING = 0.7  # the cosine of half the field of view
DISTANT = 0.53  # the farness beyond which a guided player walks on, as people do


class Drill(NamedTuple):
    choices: np.ndarray  # (steps, 4) of go, pace, look and item
    own_way: np.ndarray  # (steps,) where a guide is to be left
    own_gaze: np.ndarray  # and its gaze


def drill(inputs: np.ndarray, offers: np.ndarray, guided: bool) -> Drill:
    """Stop and aim at whoever is in line; watch the belief's threats; move abreast; see to the bomb."""

    def value(name: str) -> np.ndarray:
        return inputs[:, INPUTS.index(name)]

    def first(*rules: tuple[np.ndarray | bool, int], otherwise: np.ndarray | int) -> np.ndarray:
        """The choice of the first rule that applies and is on offer."""
        applies = [when & offers[:, choice] for when, choice in rules]
        return np.select(applies, [choice for _, choice in rules], otherwise)

    is_ct, planted, exposed = value("self.side") > 0, value("objectives.planted") > 0, value("exposed") > 0
    fights, on_duty = exposed | (value("contact") > RECENT), value("on_duty") > 0
    waits = (is_ct != planted) & (value("danger") > WORTH_WAITING)
    strikes = ~is_ct & ~planted & (value("to_strike") < STRIKE) & (value("objectives.clock") < OPENING)
    # A belief has already taken sounds in, and places them better than one bearing does.
    listens = (value("self.hit") > 0) | (~offers[:, LOOK_AT + intents.AT_THREAT] & (value("alert") > RECENT))
    to_site_0, to_site_1 = value("objectives.site_0_farness"), value("objectives.site_1_farness")
    go = first(
        (fights | waits, GO_AT + intents.HOLD),
        (True, GO_AT + intents.TO_BOMB),
        # A defender who has lost their guide will find another at the nearer site.
        (guided & is_ct & (to_site_0 < to_site_1), GO_AT + intents.TO_SITE_0),
        (guided & is_ct, GO_AT + intents.TO_SITE_1),
        (is_ct, GO_AT + intents.TO_LIKELIEST),
        (is_ct, GO_AT + intents.TO_THEIR_SPAWN),
        otherwise=GO_AT + intents.TO_SITE_0 + (value("target") > 0),
    )
    look = first(
        (exposed, LOOK_AT + intents.AT_SIGHTING),
        (listens & (value("sound") > RECENT), LOOK_AT + intents.AT_SOUND),
        (fights, LOOK_AT + intents.AT_LAST_SIGHTING),
        (value("place_in_line") < 1, LOOK_AT + intents.AT_THREAT),
        otherwise=LOOK_AT + intents.AT_UNCOVERED,
    )
    farness = value("sightings.mine_0") * value("sightings.farness_0")
    far = (farness > NEAREST_FLASH) & (farness < FURTHEST_FLASH) & (value("sightings.faces_me_0") > FACING)
    peeks = ~exposed & (is_ct == planted) & (value("danger") > WORTH_A_FLASH) & (value("off_threat") < AIMED)
    distant = (value("sightings.farness_0") > DISTANT) & (value("self.hit") == 0)
    # People seldom fight at first sight down a long lane.
    ignores = guided & distant & fights & ~planted
    item = first(
        ((far & ~ignores) | peeks, ITEM_AT + intents.FLASHBANG),
        (~exposed, ITEM_AT + intents.WORK_ON_BOMB),
        otherwise=ITEM_AT,
    )
    careful = ~planted & (value("danger") > WORTH_WATCHING)
    pace = PACE_AT + np.select([on_duty, careful], [0, intents.WALK_ABREAST], intents.ABREAST)
    stops = (fights & ~(distant & (value("self.sniper") == 0))) | waits
    for_the_bomb = strikes | on_duty | (is_ct & planted) | (item == ITEM_AT + intents.WORK_ON_BOMB)
    own_way = (stops & ~ignores) | for_the_bomb
    own_gaze = own_way | ((fights | listens | (value("danger") > WORTH_WATCHING)) & ~ignores)
    return Drill(np.column_stack([go, pace, look, item]), own_way, own_gaze)
