"""A few rules of thumb that are taught beside the logs, so that PPO starts from a bot that can win a round.

Logs alone make a poor fighter: people see less than the cells' sight allows and often hold their
fire, and a clone that looks away at one step in three loses every duel.
"""

from __future__ import annotations

import numpy as np

from ..agents import policy_intents as intents
from ..agents.policy_inputs import INPUTS
from ..agents.policy_intents import GO_AT, ITEM_AT, LOOK_AT, PACE_AT, TRIGGER_AT

RECENT = 0.7  # of the inputs that fade after a contact or an alert: about a second
FLASH_FARNESS = 0.4  # a flash lands behind an opponent who is nearer than this


def drill(inputs: np.ndarray, offers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(steps, 5) the choices of go, pace, look, trigger and item; and where a fight or the bomb demands them."""

    def value(name: str) -> np.ndarray:
        return inputs[:, INPUTS.index(name)]

    def first(*rules: tuple[np.ndarray | bool, int], otherwise: np.ndarray | int) -> np.ndarray:
        """The choice of the first rule that applies and is on offer."""
        return np.select([when & offers[:, choice] for when, choice in rules], [c for _, c in rules], otherwise)

    defends, on_duty, sees = value("self.side") > 0, value("on_duty") > 0, value("sightings.mine_0") > 0
    fights, alert, planted = value("contact") > RECENT, value("alert") > RECENT, value("objectives.planted") > 0
    works = offers[:, ITEM_AT + intents.WORK_ON_BOMB]
    go = first(
        (fights, GO_AT + intents.HOLD),
        (on_duty | planted, GO_AT + intents.TO_BOMB),
        (defends, GO_AT + intents.TO_LEADER),
        (defends & (value("last_sighting.recency") > 0.5), GO_AT + intents.TO_LAST_SIGHTING),
        (defends, GO_AT + intents.TO_THEIR_SPAWN),
        otherwise=GO_AT + intents.TO_SITE_0 + (value("target") > 0),
    )
    look = first(
        (alert, LOOK_AT + intents.AT_SIGHTING),
        (fights & (value("self.hit") == 0), LOOK_AT + intents.AT_LAST_SIGHTING),
        (alert, LOOK_AT + intents.AT_SOUND),
        (True, LOOK_AT + intents.AT_THREAT),
        otherwise=LOOK_AT + np.where(defends, intents.AT_THEIR_SPAWN, intents.AT_COURSE),
    )
    item = first(
        (sees & (value("sightings.farness_0") > FLASH_FARNESS), ITEM_AT + intents.FLASHBANG),
        (~sees, ITEM_AT + intents.WORK_ON_BOMB),
        otherwise=ITEM_AT,
    )
    choices = np.broadcast_arrays(go, PACE_AT, look, TRIGGER_AT + intents.SHOOT, item)
    return np.column_stack(choices), fights | on_duty | works
