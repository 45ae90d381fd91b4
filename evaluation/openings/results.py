"""What a study of openings found."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ...agents.openings.models import Catalogue
from ...agents.openings.trajectories import UNDECIDED, WON, Openings
from ...maps import GameMap
from ..intervals import wilson
from .outcomes import Outcomes
from .tasks import Curve


@dataclass(frozen=True)
class Tally:
    """How often something was played, and how it went."""

    name: str
    played: int
    complete: int
    wins: int
    losses: int

    @classmethod
    def of(cls, name: str, openings: Openings) -> Tally:
        wins = int((openings.outcome == WON).sum())
        losses = int((openings.outcome != UNDECIDED).sum()) - wins
        return cls(name, len(openings), int(openings.complete.sum()), wins, losses)

    def to_dict(self) -> dict[str, Any]:
        decided = self.wins + self.losses
        return asdict(self) | {
            "win_rate": self.wins / decided if decided else None,
            "win_rate_interval": wilson(self.wins, decided) if decided else None,
        }


@dataclass
class SideOpenings:
    catalogue: Catalogue
    labels: list[str]  # such as T1
    tallies: list[Tally]
    team_openings: list[tuple[Tally, np.ndarray]]  # the commonest first, each with the rows of an example
    outcomes: Outcomes | None = None


@dataclass(repr=False)
class OpeningFigures:
    """The figures of an `OpeningAnalysis`, which describes the fields."""

    game_map: GameMap
    spacing: float
    sides: dict[str, SideOpenings] = field(default_factory=dict)
    entropy: dict[str, np.ndarray] = field(default_factory=dict)
    prediction: dict[str, Curve] = field(default_factory=dict)
    classification: dict[str, Curve] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return every figure, as plain values."""
        sides = {
            name: {
                "teams": np.unique(side.catalogue.openings.team).tolist(),
                "openings": [
                    {"label": label, **tally.to_dict(), "points": points.round(1).tolist()}
                    for label, tally, points in zip(
                        side.labels, side.tallies, side.catalogue.book.prototypes, strict=True
                    )
                ],
                "team_openings": [tally.to_dict() for tally, _ in side.team_openings],
                "tests": side.outcomes and asdict(side.outcomes),
            }
            for name, side in self.sides.items()
        }
        return {
            "spacing": self.spacing,
            "sides": sides,
            "mean_entropy": {name: mean_entropy(bits) for name, bits in self.entropy.items()},
            "prediction": {name: _curve_dict(curve) for name, curve in self.prediction.items()},
            "classification": {name: _curve_dict(curve) for name, curve in self.classification.items()},
            "skipped": dict(self.skipped),
        }


def mean_entropy(bits: np.ndarray) -> float | None:
    return None if np.isnan(bits).all() else float(np.nanmean(bits))


def _curve_dict(curve: Curve) -> dict[str, Any]:
    found = {
        "sizes": list(curve.sizes),
        "scores": curve.mean.tolist(),
        "standard_errors": curve.error.tolist(),
        "best_size": curve.sizes[curve.best],
        "best_score": float(curve.mean[curve.best]),
    }
    return found if curve.confusion is None else found | {"confusion": curve.confusion[curve.best].tolist()}
