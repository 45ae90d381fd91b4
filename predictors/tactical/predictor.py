"""`tactical`, the best of the built-in predictors. docs/tactical.md tells how it works."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.errors import InputError
from ..._base.progress import progress
from ...maps import GameMap
from ...maps.game_map import ZONES
from ...senses.logs import LoggedViews
from ..clock import check_step, observing_sides
from ..protocol import DEFAULT_STEP, Predictor
from . import lanes
from .belief import Model, TacticalBelief
from .cues import Examples, Weights, fit_weights, no_weights, spread_tables
from .motion import STORED_KEYS, Detail, Motion, Tracks, check_motion, fit_motion, lay_patches
from .phases import count_phases, phase_at
from .step import Evidence

if TYPE_CHECKING:
    from ...rounds import Round

FOLDS = 3
MOST_EXAMPLES = 8000  # steps that the cues are fitted on


class Tactical(Predictor):
    """A Bayes filter over patches and gaits, reweighted by cues. Each observing side has its own model."""

    name = "tactical"

    def __init__(self, models: Sequence[Model], senses: str, step: float, adapts: bool) -> None:
        self.models, self.senses, self.step, self.adapts = list(models), senses, step, adapts

    @classmethod
    def fit(
        cls,
        game_map: GameMap,
        rounds: Sequence[Round],
        senses: str = "sight",
        step: float = DEFAULT_STEP,
        adapt: bool = False,
    ) -> Tactical:
        if not isinstance(adapt, bool):
            raise InputError(f"adapt is {adapt!r}; it must be true or false.")
        step, hears, models = check_step(step), senses == "all", []
        for side in progress(observing_sides(rounds), "Fitting tactical"):
            views = LoggedViews(game_map, rounds, side, senses, step)
            models.append(fit_model(game_map, views, split(rounds), step, Detail(hears), Evidence(hears))[0])
        return cls(models, senses, step, adapt)

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> TacticalBelief:
        self.check_map(game_map)
        model = self.models[side % len(self.models)]
        if len(model.motion.patch) != game_map.n_cells or len(model.motion.probability) != count_phases(
            len(game_map.site_names)
        ):
            raise InputError(f"This belief's tables do not suit the map {game_map.name}. Fit it again.")
        return TacticalBelief(
            game_map, opponents, len(seeds), model, Evidence(self.senses == "all"), self.step, self.adapts
        )

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {
            f"{side}.{key}": array
            for side, model in enumerate(self.models)
            for key, array in {
                **dict(zip(STORED_KEYS, model.motion, strict=True)),
                "weights": model.weights.shared,
                "placed": model.weights.placed,
            }.items()
        }
        facts = {"period": self.models[0].period, "samples": self.models[0].samples, "adapts": self.adapts}
        return {**self.describe(), "sides": len(self.models), **facts}, arrays

    @classmethod
    def from_arrays(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Tactical:
        # Version 1 has no weights by place, and these for the rest.
        header, blank, models = {"period": 1, "samples": 64, "adapts": False, **header}, no_weights(), []
        period, samples = header["period"], header["samples"]
        if period not in range(1, 100) or samples not in range(1, 4097):
            raise ValueError("its period or its samples are out of range")
        for side in range(max(header["sides"], 1)):
            motion = Motion(*(np.array(arrays[f"{side}.{key}"]) for key in STORED_KEYS))
            check_motion(motion)
            stored = arrays[f"{side}.weights"], arrays.get(f"{side}.placed", blank.placed)
            weights = (
                np.array(one, "f4").reshape(like.shape) for one, like in zip(stored, blank, strict=True)
            )
            models.append(Model(motion, Weights(*weights), int(period), int(samples)))
        return cls(models, header["senses"], header["step"], bool(header["adapts"]))


def split(rounds: Sequence[Round]) -> np.ndarray:
    """Return (rounds,) cross-validation folds: by match, unless there are too few matches."""
    match = np.unique([one.match for one in rounds], return_inverse=True)[1]
    return (match if match.max() + 1 >= FOLDS else np.arange(len(rounds))) % FOLDS


def fit_model(
    game_map: GameMap, views: LoggedViews, fold: np.ndarray, step: float, detail: Detail, evidence: Evidence
) -> tuple[Model, Examples | None]:
    """Fit the Markov chain on all rounds, and the cues on out-of-fold posteriors, as in stacking.

    On its own training rounds a chain is too good, and cues fitted there would trust it too far.
    """
    tracks = read_tracks(views)
    patches = lay_patches(game_map, tracks)
    motion, beliefs = fit_motion(game_map, *patches, tracks, step, detail), []
    if len(fold) < FOLDS or not tracks.known.any():
        return Model(motion, no_weights()), None
    for held_out in range(FOLDS):
        partial = Model(
            fit_motion(game_map, *patches, tracks.of(fold != held_out), step, detail), no_weights(), period=1
        )
        beliefs.append(TacticalBelief(game_map, views.opponents, views.games, partial, evidence, step))
    examples = collect_examples(game_map, views, fold, beliefs)
    return Model(motion, fit_weights(examples, spread_tables(game_map), len(fold))), examples


def read_tracks(views: LoggedViews) -> Tracks:
    steps = []
    for view, truth in views:
        known = truth.alive & truth.valid & truth.active[:, None]
        steps.append(
            (truth.cell, truth.position[..., :2], known, phase_at(view.time, view.bomb_site, view.bomb_time))
        )
    return Tracks(*(np.stack(arrays, axis=1) for arrays in zip(*steps, strict=True)))


def collect_examples(
    game_map: GameMap, views: LoggedViews, fold: np.ndarray, beliefs: Sequence[TacticalBelief]
) -> Examples:
    """Run each fold's belief through that fold's rounds, and keep evenly spaced steps."""
    stride = -(-int(views.lengths.sum()) // MOST_EXAMPLES)
    parts = []
    for index, (view, truth) in enumerate(views):
        wanted = truth.alive & truth.valid & ~truth.sighted
        due = truth.active & wanted.any(axis=1) & ((index + np.arange(views.games)) % stride == 0)
        for held_out, belief in enumerate(beliefs):
            belief.update(view, truth.active & (fold == held_out))
            games, filters = np.flatnonzero(due & (fold == held_out)), belief.filters
            zones = lanes.from_lanes(filters.zones[games])
            hidden = (zones * (filters.sighted[games] < 0)[..., None])[:, : views.opponents]
            there = (game_map.zone[truth.cell[games, :, None]] == np.arange(ZONES)) & wanted[games, :, None]
            cues = belief.cues
            parts.append((cues.traces[games], cues.gates[games], hidden, there.sum(axis=1, dtype=np.float32)))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
