"""A guard against leakage: no round that is scored on may have been learned from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from .._base.errors import InputError
from ..rounds import Rounds


def refuse_overlap(test: Rounds, fingerprints: Iterable[str], what: str) -> None:
    """Raise `InputError` if a test round has one of the `fingerprints`, which `what` describes.

    Rounds are known by their tracks, whatever their files, matches and players are called.
    """
    known = set(fingerprints)
    repeated = Counter(one.match for one in test if one.fingerprint in known)
    if repeated:
        match, count = repeated.most_common(1)[0]
        others = f", and so are rounds of {len(repeated) - 1} more" if len(repeated) > 1 else ""
        raise InputError(
            f"{count} test round{'s' * (count > 1)} of the match {match} {'are' if count > 1 else 'is'} also "
            f"among {what}{others}. Split by match, so that no round is in both."
        )
