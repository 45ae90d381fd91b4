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
        return np.select(
            [when & offers[:, choice] for when, choice in rules], [c for _, c in rules], otherwise
        )

    defends, on_duty, exposed = value("self.side") > 0, value("on_duty") > 0, value("exposed") > 0
    fights, alert = exposed | (value("contact") > RECENT), value("alert") > RECENT
    go = first(
        (fights, GO_AT + intents.HOLD),
        (True, GO_AT + intents.TO_BOMB),
        (defends, GO_AT + intents.TO_LIKELIEST),
        (defends, GO_AT + intents.TO_THEIR_SPAWN),
        otherwise=GO_AT + intents.TO_SITE_0 + (value("target") > 0),
    )
    look = first(
        (exposed, LOOK_AT + intents.AT_SIGHTING),
        (alert & (value("sound") > RECENT), LOOK_AT + intents.AT_SOUND),
        (fights, LOOK_AT + intents.AT_LAST_SIGHTING),
        (value("place_in_line") == 0, LOOK_AT + intents.AT_THREAT),
        otherwise=LOOK_AT + intents.AT_UNCOVERED,
    )
    far = value("sightings.mine_0") * value("sightings.farness_0") > FLASH_FARNESS
    item = first(
        (far, ITEM_AT + intents.FLASHBANG), (~exposed, ITEM_AT + intents.WORK_ON_BOMB), otherwise=ITEM_AT
    )
    pace = PACE_AT + np.where(on_duty, 0, intents.ABREAST)
    choices = np.broadcast_arrays(go, pace, look, TRIGGER_AT + intents.SHOOT, item)
    return np.column_stack(choices), fights | on_duty | offers[:, ITEM_AT + intents.WORK_ON_BOMB]
