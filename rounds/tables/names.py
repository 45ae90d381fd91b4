"""Which player of a round an event means by a name or an id."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ..draft import Draft
from .columns import plain_name
from .players import KEEP_DIGITS, LOST_DIGITS, is_float_id

# For each player, every name under "player" and every id under "player_id" that the tracks give them.
Aliases = Sequence[Mapping[str, set[str]]]
_NOBODY = ("", "world", "none", "null", "na", "nan", "bomb", "0")


class PlayerFinder:
    """Finds the players of one round by the names and ids that events give them."""

    def __init__(self, draft: Draft, aliases: Aliases) -> None:
        self._number = draft.number
        self._slots: dict[tuple[str, str], set[int]] = {}
        for slot, (player, own) in enumerate(zip(draft.players, aliases, strict=True)):
            names, ids = own["player"], map(_whole, own["player_id"])
            keys = [("id", one) for one in (player.id, *ids)] + [("name", one) for one in names]
            for key in (*keys, *(("any case", one.casefold()) for one in names)):
                self._slots.setdefault(key, set()).add(slot)
        self._long_ids = {
            float(text) for kind, text in self._slots if kind == "id" and re.fullmatch("[0-9]{16,}", text)
        }

    def find(self, name: str, player_id: str, has_names: bool) -> int:
        """Return the player's slot, or -1 for nobody.

        Raises `LookupError` with a cause and perhaps a remedy.
        """
        slots = self._slots
        by_name = (
            slots.get(("name", name))
            or slots.get(("id", _whole(name)))
            or slots.get(("any case", name.casefold()))
        )
        by_id = slots.get(("id", _whole(player_id))) or slots.get(("name", player_id))
        found = by_id & by_name if by_id and by_name else by_id or by_name
        if found and len(found) == 1:
            return min(found)
        for text in (player_id, name):
            rounded = text.isdecimal() and ("id", text) not in slots and float(text) in self._long_ids
            if is_float_id(text) or rounded:
                raise LookupError(f"{text[:40]!r} fits nobody, as {LOST_DIGITS}", KEEP_DIGITS)
        if by_id and by_name and not found:
            raise LookupError(
                f"the name {name[:40]!r} and the id {player_id[:40]!r} are those of two players"
            )
        written = name if has_names else player_id
        if plain_name(_whole(written)) in _NOBODY and not by_name:
            return -1
        if found and player_id and not by_id:
            raise LookupError(f"the id {player_id[:40]!r} is that of no player of round {self._number}")
        if found:
            raise LookupError(
                f"{len(found)} players of round {self._number} are called {written[:40]!r}",
                "Give both tables their ids, as in player_id, attacker_id and victim_id",
            )
        raise LookupError(f"{written[:40]!r} is not a player of round {self._number}")


def _whole(text: str) -> str:
    """Return an id such as "12.0" as "12", unless it is too long for a float to have held, and ungrouped."""
    if re.fullmatch(r"[0-9]{1,3}([,.\s][0-9]{3}){2,}", text):
        return re.sub("[^0-9]", "", text)
    return re.sub(r"^([0-9]{1,15})[.,]0+$", r"\1", text)
