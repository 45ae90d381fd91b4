"""`compare`: every measure of human-likeness, each beside what other humans score."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..._base.errors import InputError
from ...maps import GameMap, load_map
from ...maps.loading import MapLike
from ...rounds import Rounds, read_rounds
from ...rounds.reading import RoundsLike
from ...rounds.stretches import has_people
from ...viewer.reports.document import Document
from ..discretisation import Discretisation, matches_of
from ..folds import Tracks, halves
from ..runs import course_runs, match_runs, quickest_wins
from ..shortage import REFERENCE, TooFew, noting, require
from .consistency import measure_consistency
from .detector import LEAST_TRACKS, Detector
from .distributions import QUANTITIES, matched_draws, measure_distribution, measure_occupancy
from .nearest import LEAST_OPENINGS, check_copies, openings, recognise_openings
from .results import LikenessFigures

MEASURES = ("openings", "occupancy", "detector", "distributions", "copies", "consistency")
LEAST_ROUNDS = 10
LEAST_MATCHES = 3  # to cross-validate by match
FLOOR_MATCHES = 2  # in each of the two groups of people that give a floor
FLOOR_HALVINGS = 3
MATCH_RUNS, COURSE_RUNS = 100, 2000  # judged for consistency


class Comparison(LikenessFigures):
    """The result of `compare`: its figures, and their report. A measure that was not taken is None.

    Attributes:
        humans, bots: the rounds that were compared.
        discretisation: the cells, facings and step that both were put on.
        recognition, opening_floor: opening accuracy, and the same between two halves of the humans.
        opening_tracks: the humans' openings and the bots'.
        detection, detector_floor: the detector's AUC with its tells, and its AUC between those halves.
        occupancy: the earth mover's distance between where they spend their time, in world units.
        distributions: the same distance for lifetime, kill distance and so on, by name.
        copies: whether the bots replay known tracks, or always play alike.
        consistency: Youngblood and Holder's shares of runs.
        skipped: each measure that had too little data, and what it needs.
    """

    def report(self) -> Document:
        """Build a self-contained page with maps, plots and the verdict; `.save(path)` writes it."""
        from .report import likeness_report

        return likeness_report(self)


def compare(
    game_map: MapLike | None,
    humans: RoundsLike,
    bots: RoundsLike,
    *,
    train: RoundsLike | None = None,
    side: str | None = None,
    measures: Sequence[str] = MEASURES,
    seed: int = 0,
) -> Comparison:
    """Measure how like a reference set, usually of people, the bots play.

    Each measure stands beside its floor: what it gives between two halves of the reference set.

    Args:
        game_map: a bundled name, a path or a `GameMap`. Runs of `course_v0` need none.
        humans, bots: the two sets of rounds, as anything that `read_rounds` takes.
        train: the rounds that the bots learned from, without which they cannot pass the copy check.
        side: judge the side of this name alone.
        measures: any of "openings", "occupancy", "detector", "distributions", "copies" and "consistency".
        seed: of every sample and fold.

    Returns:
        The figures, with `verdict`, `to_dict()` and `report()`. A measure that lacks data is left out, and
            `skipped` says what it needs.
    """
    if unknown := [name for name in measures if name not in MEASURES]:
        raise InputError(f"There is no measure {unknown[0]!r}. Choose from {', '.join(MEASURES)}.")
    sets = {"humans": read_rounds(humans), "bots": read_rounds(bots)}
    if has_people(sets["humans"]):  # on a server, a bot may have stood in for every one of them
        sets["humans"] = sets["humans"].filter(
            lambda one: "stretches" not in one.extra or one.source != "simulated"
        )
    if train is not None:
        sets["training rounds"] = read_rounds(train)
    require("A comparison", "round", 1, {name: len(rounds) for name, rounds in sets.items()})
    games = {one.game for rounds in sets.values() for one in rounds} - {"other"}
    if "course" in games and len(games) > 1:
        raise InputError(f"The rounds are of different games ({', '.join(sorted(games))}). Compare one game.")
    result = Comparison(sets["humans"], sets["bots"])
    if "course" in games:
        runs = course_runs(result.humans), course_runs(result.bots)
        with noting(result.skipped, "consistency"):
            result.consistency = measure_consistency(*runs, COURSE_RUNS, np.random.default_rng(seed))
        return result
    if game_map is None:
        raise InputError("Only runs of course_v0 can be compared without a map. Give the rounds' map.")

    measurer = _Measures(result, load_map(game_map), sets.get("training rounds"), side)
    for index, name in enumerate(MEASURES):
        if name in measures:
            with noting(result.skipped, name):
                # Each measure has its own stream, so leaving one out changes no other.
                getattr(measurer, name)(np.random.default_rng([seed, index]))
    return result


class _Measures:
    """Fills in a `Comparison`, with a method for each of `MEASURES`."""

    def __init__(self, result: Comparison, game_map: GameMap, train: Rounds | None, side: str | None) -> None:
        sets = [result.humans, result.bots, *([] if train is None else [train])]
        for rounds in sets:
            game_map.check_rounds(rounds)
        self.result = result
        self.discretisation = result.discretisation = Discretisation.shared_by(
            game_map, result.humans, result.bots
        )
        self.humans = self.discretisation.plays(result.humans, True, side)
        self.bots = self.discretisation.plays(_named_as_twins(result.bots, result.humans), False, side)
        self.train = self.humans if train is None else self.discretisation.plays(train, True, side)

    def openings(self, rng: np.random.Generator) -> None:
        sets = [openings(plays, self.discretisation) for plays in (self.humans, self.bots)]
        self._require_tracks("Opening accuracy", "openings of 20 s", LEAST_OPENINGS, *sets)
        self.result.recognition = recognise_openings(sets[0], sets[1], rng)
        self.result.opening_tracks = sets[0], sets[1]
        with noting(self.result.skipped, "openings floor"):
            self.result.opening_floor = self._floor(
                "opening accuracy", sets[0], lambda a, b: recognise_openings(a, b, rng).accuracy, rng
            )

    def detector(self, rng: np.random.Generator) -> None:
        self._require_rounds("The detector", LEAST_MATCHES, LEAST_MATCHES)
        detector = Detector(self.discretisation)
        humans, bots = detector.describe(self.humans), detector.describe(self.bots)
        self._require_tracks("The detector", "players' tracks", LEAST_TRACKS, humans, bots)
        self.result.detection = detector.detect(humans, bots, rng)
        with noting(self.result.skipped, "detector floor"):
            self.result.detector_floor = self._floor(
                "the detector", humans, lambda a, b: detector.auc(a, b, rng), rng
            )

    def occupancy(self, rng: np.random.Generator) -> None:
        self._require_rounds("Occupancy", 2, 1)
        draws = matched_draws(self.humans, self.bots, rng)
        self.result.occupancy = measure_occupancy(self.humans, self.bots, self.discretisation, draws)

    def distributions(self, rng: np.random.Generator) -> None:
        self._require_rounds("Comparing distributions", 2, 1)
        draws = matched_draws(self.humans, self.bots, rng)
        for name in QUANTITIES:
            if name != "plant_time" or self.result.humans[0].game == "defuse":
                with noting(self.result.skipped, name):
                    found = measure_distribution(name, self.humans, self.bots, self.discretisation, draws)
                    self.result.distributions[name] = found

    def copies(self, rng: np.random.Generator) -> None:
        require("The copy check", "matches", 2, {"training rounds": len(matches_of(self.train))})
        require(
            "The copy check", "rounds", LEAST_ROUNDS, {REFERENCE: len(self.train), "bots": len(self.bots)}
        )
        found = check_copies(self.train, self.bots, self.discretisation, rng)
        self.result.copies = replace(found, searched_training=self.train is not self.humans)
        if self.result.copies.replays is None:
            raise TooFew(
                "The search for replayed tracks needs the rounds that the bots learned from (--train)."
            )

    def consistency(self, rng: np.random.Generator) -> None:
        self._require_rounds("The consistency measure", 2, 1)
        ideal = quickest_wins(self.humans, self.discretisation)
        humans, bots = (match_runs(plays, self.discretisation, ideal) for plays in (self.humans, self.bots))
        self.result.consistency = measure_consistency(humans, bots, MATCH_RUNS, rng)

    def _require_rounds(self, measure: str, human_matches: int, bot_matches: int) -> None:
        sets = {REFERENCE: (self.humans, human_matches), "bots": (self.bots, bot_matches)}
        short = [
            f"{LEAST_ROUNDS} rounds from {needed} {'match' if needed == 1 else 'matches'} of the {name}, "
            f"who have {len(plays)} from {len(matches_of(plays))}"
            for name, (plays, needed) in sets.items()
            if len(plays) < LEAST_ROUNDS or len(matches_of(plays)) < needed
        ]
        if short:
            raise TooFew(f"{measure} needs at least {'; and '.join(short)}.")

    def _require_tracks(self, measure: str, what: str, least: int, humans: Tracks, bots: Tracks) -> None:
        self._require_rounds(measure, LEAST_MATCHES, LEAST_MATCHES)
        require(measure, what, least, {REFERENCE: len(humans), "bots": len(bots)})
        matches = {REFERENCE: len(humans.matches), "bots": len(bots.matches)}
        require(measure, f"matches with {what}", LEAST_MATCHES, matches)

    def _floor(
        self, name: str, humans: Tracks, measure: Callable[[Tracks, Tracks], float], rng: np.random.Generator
    ) -> float:
        """Return the measure between two halves of the reference matches, averaged over several splits."""
        require(f"The floor of {name}", "matches", 2 * FLOOR_MATCHES, {REFERENCE: len(humans.matches)})
        sides = [np.isin(humans.match, half) for half in halves(humans.matches.tolist(), FLOOR_HALVINGS, rng)]
        return float(np.mean([measure(humans[inside], humans[~inside]) for inside in sides]))


def _named_as_twins(bots: Rounds, humans: Rounds) -> Rounds:
    """Give a renamed copy of a reference match that match's name, so that both fall in one fold."""
    known = {one.fingerprint: one.match for one in humans}
    twins = {one.match: known[one.fingerprint] for one in bots if one.fingerprint in known}
    return Rounds(replace(one, match=twins[one.match]) if one.match in twins else one for one in bots)
