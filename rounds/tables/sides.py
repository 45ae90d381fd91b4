"""What the values of a table's side column mean."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._base.errors import InputError
from ..draft import DEFUSE_SIDES
from ..frames import natural_order
from .columns import plain_name

_COUNTER_STRIKE = {
    **dict.fromkeys(("t", "terrorist", "terrorists", "tside", "2"), "t"),
    **dict.fromkeys(("ct", "counterterrorist", "counterterrorists", "ctside", "3"), "ct"),
}
_ONLOOKERS = ("spectator", "spectators", "spec", "observer", "unassigned", "coach")
_ONLOOKER_CODES = ("0", "1")  # Counter-Strike's numbers for the unassigned and the spectators


class SideNames:
    """Counter-Strike's two sides in any spelling, the sides of the settings, or those the table has."""

    def __init__(self, written: Sequence[str], given: Sequence[str], keep_spelling: bool) -> None:
        spellings = {_key(word): word for word in sorted(written) if word and _key(word) not in _ONLOOKERS}
        words = {key for key in spellings if not key.isdecimal()}
        if given:
            self.counter_strike = [_COUNTER_STRIKE.get(_key(name)) for name in given] == ["t", "ct"]
        elif not words and {"2", "3"} < spellings.keys() <= {"2", "3", *_ONLOOKER_CODES}:
            raise InputError(
                f"its sides {', '.join(spellings)} may be teams, or Counter-Strike's numbers for spectators, "
                "T and CT. List the sides that play in the sides setting."
            )
        else:
            numbered = bool(spellings) and spellings.keys() <= {"2", "3"}
            self.counter_strike = numbered or not words.isdisjoint(_COUNTER_STRIKE)
        self.fixed = bool(given) or self.counter_strike
        if self.counter_strike:
            self.names: tuple[str, ...] = DEFUSE_SIDES
            self._index = {key: DEFUSE_SIDES.index(side) for key, side in _COUNTER_STRIKE.items()}
            self._index |= dict.fromkeys(_ONLOOKER_CODES, -1)
        else:
            found = [word if keep_spelling else word.lower() for word in spellings.values()]
            self.names = tuple(given or sorted(found, key=natural_order))
            self._index = {_key(name): index for index, name in enumerate(self.names)}

    def index(self, word: str) -> int | None:
        """Return the side's index into `names`; -1 for one who only watches; None for an unknown word."""
        return self._index.get(_key(word), -1 if _key(word) in _ONLOOKERS else None)


def _key(word: str) -> str:
    return plain_name(re.sub(r"(?<=[0-9])[.,]0+$", "", word)) or word
