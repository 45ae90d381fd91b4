"""What `compare` found, as figures and a verdict."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from ...rounds import Rounds
from ...viewer.reports.document import listed
from ..discretisation import Discretisation
from ..folds import Tracks
from ..intervals import show_interval, show_share
from .consistency import Consistency
from .detector import Detection
from .distributions import Distribution, Occupancy
from .nearest import CopyCheck, Recognition

# Past these, and clear of its floor, a measure tells two sets apart. Groups of professional
# matches differ among themselves, but by less.
OPENING_LIMIT = 0.60
DETECTOR_LIMIT = 0.65
FLOOR_MARGIN = 0.05
OCCUPANCY_LIMIT = 1.5  # times the floor
TELLING_AUC = 0.6
SHOWN_TELLS = 12


@dataclass(repr=False)
class LikenessFigures:
    """The figures of a `Comparison`, which describes the fields."""

    humans: Rounds
    bots: Rounds
    discretisation: Discretisation | None = None
    recognition: Recognition | None = None
    opening_floor: float | None = None
    opening_tracks: tuple[Tracks, Tracks] | None = None
    detection: Detection | None = None
    detector_floor: float | None = None
    occupancy: Occupancy | None = None
    distributions: dict[str, Distribution] = field(default_factory=dict)
    copies: CopyCheck | None = None
    consistency: Consistency | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Comparison({self.verdict!r})"

    @property
    def names(self) -> tuple[str, str]:
        """What to call the two sets: only rounds known to be people's are "humans"."""
        reference = {"human": "humans", "mixed": "humans", "simulated": "reference bots"}
        compared = {"human": "other humans", "mixed": "bots", "simulated": "bots"}
        return (
            reference.get(self.humans.source, "reference players"),
            compared.get(self.bots.source, "compared players"),
        )

    @property
    def told_apart_by(self) -> list[str]:
        """The headline measures that set the bots apart."""
        apart = []
        if self.detection and self.detection.auc > _limit(DETECTOR_LIMIT, self.detector_floor):
            apart.append("their whole tracks")
        if self.recognition and self.recognition.accuracy > _limit(OPENING_LIMIT, self.opening_floor):
            apart.append("their openings")
        if self.occupancy and self.occupancy.gap.distance > OCCUPANCY_LIMIT * self.occupancy.gap.floor:
            apart.append("where they spend their time")
        return apart

    @property
    def verdict(self) -> str:
        """The findings in a few plain sentences."""
        return f"{self.conclusion} {self.giveaways}".strip()

    @property
    def giveaways(self) -> str:
        """A sentence that names the most telling features; empty, if the sets are not told apart."""
        tells = self.detection.tells[:3] if self.detection and self.told_apart_by else []
        named = [tell.feature for tell in tells if tell.auc >= TELLING_AUC]
        return f"What gives them away most: {'; '.join(named)}." if named else ""

    @property
    def conclusion(self) -> str:
        """Whether the sets can be told apart, and whether the bots copy or lack variety."""
        humans, bots = self.names
        measured = [part for part in (self.detection, self.recognition, self.occupancy) if part]
        said = []
        if apart := self.told_apart_by:
            said.append(f"The {bots} can be told from the {humans} by {listed(apart)}.")
        elif measured:
            some = "" if self.detection and self.recognition and self.occupancy else " that could be taken"
            said.append(f"No measure{some} tells the {bots} from the {humans}.")
        elif self.consistency and self.discretisation is None:
            shares = self.consistency.bots
            said.append(f"The {bots} completed {shares.completed} of {shares.runs} runs.")
            if shares.judged:
                said.append(
                    f"Of {shares.judged} judged, {shares.within_band} were within the performance of the "
                    f"{humans} and {shares.consistent} were consistent with them."
                )
        else:
            said.append("No verdict: none of the three main measures was taken.")
        if self.copies and self.copies.replays:
            said.append(
                f"They fail the copy check: {self.copies.copied:.0%} of their tracks replay known ones, and "
                f"{self.copies.spliced:.0%} of their stretches of a few seconds do."
            )
        if self.copies and self.copies.one_behaviour:
            said.append(
                "They lack variety: on at least one side, they play nearly the same way in every round."
            )
        return " ".join(said)

    def headlines(self) -> list[tuple[str, str, str]]:
        """Return the main table's rows: a measure, its value with an interval, and its floor."""

        def floor(value: float | None) -> str:
            return "–" if value is None else f"{value:.2f}"

        rows = []
        if found := self.detection:
            rows.append(
                ("Detector AUC", show_interval(found.auc, found.interval), floor(self.detector_floor))
            )
        if known := self.recognition:
            value = show_interval(known.accuracy, known.interval)
            rows.append(("Opening accuracy", value, floor(self.opening_floor)))
        gaps = {"Occupancy EMD (units)": self.occupancy.gap} if self.occupancy else {}
        for name, one in self.distributions.items():
            gaps[f"{name.replace('_', ' ').capitalize()} EMD ({one.unit})"] = one.gap
        for name, gap in gaps.items():
            form = ".0f" if gap.floor >= 30 else ".1f"
            value = show_interval(gap.distance, gap.distance_range, form)
            rows.append((name, value, show_interval(gap.floor, gap.floor_range, form)))
        if copies := self.copies:
            if copies.replays is not None:
                rows.append(
                    ("Tracks that replay known ones", f"{copies.copied:.0%}", f"{copies.copied_floor:.0%}")
                )
                rows.append(
                    (
                        "Stretches spliced from known tracks",
                        f"{copies.spliced:.0%}",
                        f"{copies.spliced_floor:.0%}",
                    )
                )
            rows += [
                (f"Variety of rounds, {side.upper()}", f"{ratio:.2f}", "1.00")
                for side, ratio in copies.variety.items()
            ]
        if self.consistency:
            bots, humans = self.consistency.bots.to_dict(), self.consistency.humans.to_dict()
            for name, key in (
                ("Within the Time-Score band", "within_band"),
                ("Clustered with a peer", "consistent"),
            ):
                rows.append((name, show_share(bots, key), show_share(humans, key)))
        return rows

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain values, as `compare --json` prints them. One not taken is None."""
        found, known, occupancy, copies = self.detection, self.recognition, self.occupancy, self.copies
        groups = ("bots", "humans", "scrambled")
        return {
            "verdict": self.verdict,
            "opening_accuracy": known and known.accuracy,
            "opening_accuracy_interval": known and known.interval,
            "opening_accuracy_floor": self.opening_floor,
            "detector_auc": found and found.auc,
            "detector_auc_interval": found and found.interval,
            "detector_auc_floor": self.detector_floor,
            "occupancy_emd": occupancy and occupancy.gap.distance,
            "occupancy_emd_floor": occupancy and occupancy.gap.floor,
            "occupancy_emd_all_rounds": occupancy and occupancy.all_rounds,
            "tells": [asdict(tell) for tell in found.tells[:SHOWN_TELLS]] if found else [],
            "distributions": {
                name: {"emd": one.gap.distance, "emd_floor": one.gap.floor}
                for name, one in self.distributions.items()
            },
            "copy_check": copies
            and asdict(copies)
            | {"passed": copies.passed, "replays": copies.replays, "one_behaviour": copies.one_behaviour}
            | ({"copied": None, "spliced": None} if copies.replays is None else {}),
            "consistency": self.consistency
            and {name: getattr(self.consistency, name).to_dict() for name in groups},
            "skipped": dict(self.skipped),
        } | {
            name: {"rounds": len(rounds), "matches": len(rounds.matches), "source": rounds.source}
            for name, rounds in (("humans", self.humans), ("bots", self.bots))
        }


def _limit(least: float, floor: float | None) -> float:
    return least if floor is None else max(least, floor + FLOOR_MARGIN)
