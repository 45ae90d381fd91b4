"""What each part of `tactical` is worth, and the ideas that it leaves out, on training matches alone.

    python benchmarks/tactical_ideas.py --map MAP --rounds TRAINING_ROUNDS

Every third match is held out in turn. Every fifth step is scored, which is enough to compare.
"""

import argparse
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from fogstrike.evaluation.beliefs.measures import log_loss, matched_distances, rank_cells
from fogstrike.maps import load_map
from fogstrike.predictors import fit_predictor
from fogstrike.predictors.decoding import decode_team, latin_hypercube
from fogstrike.predictors.tactical.belief import TacticalBelief
from fogstrike.predictors.tactical.cues import no_weights, spread_tables
from fogstrike.predictors.tactical.motion import Detail
from fogstrike.predictors.tactical.phases import kinship
from fogstrike.predictors.tactical.predictor import FOLDS, fit_model, read_tracks, split
from fogstrike.predictors.tactical.step import Evidence
from fogstrike.rounds import read_rounds
from fogstrike.senses.logs import LoggedViews

STEP, EVERY, SAMPLES = 0.5, 5, 256
OPENING = 20.0  # seconds during which roles are dealt
ROLE_STEPS = slice(20, 70)  # the part of a round that shows a player's role

REFITTED = {
    "no long stays": (Detail(holds=False), Evidence()),
    "no headings": (Detail(headings=False), Evidence()),
    "no phases": (Detail(phases=False), Evidence()),
    "hard matching": (Detail(), Evidence(soft_matching=False)),
    "no evidence from teammates' deaths": (Detail(), Evidence(killers=False)),
    "all senses": (Detail(paces=True), Evidence(sounds=True)),
    "all senses, no evidence from silence": (Detail(paces=True), Evidence(sounds=True, silence=False)),
}


class Recording:
    """Logged views, sensed once for all the variants. Beliefs fitted for sight ignore the sounds."""

    def __init__(self, game_map, rounds, side):
        logged = LoggedViews(game_map, rounds, side, "all")
        self.games, self.opponents, self.lengths = logged.games, logged.opponents, logged.lengths
        self.seeds = logged.seeds
        self.steps = [(view.copy(), truth) for view, truth in logged]

    def __iter__(self):
        return iter(self.steps)


def decode_fully(game_map, rows):
    return decode_team(game_map, rows, latin_hypercube(rows.shape[1], SAMPLES))


class Variant(NamedTuple):
    belief: object
    decode: object = decode_fully


class WithRoles(TacticalBelief):
    """Roles as a hidden variable: in the opening, unseen opponents' mass is dealt to a slot per role."""

    def learn(self, tracks):
        patches, roles = len(self.motion.center), self.opponents
        walk = self.game_map.distance[np.ix_(self.motion.center, self.motion.center)]
        blur = np.exp(-(walk / 120))
        blur /= blur.sum(axis=1, keepdims=True)
        game, step, player = np.nonzero(tracks.known)
        patch = self.motion.patch[tracks.cell[game, step, player]]
        shows = (step >= ROLE_STEPS.start) & (step < ROLE_STEPS.stop)
        haunts = np.zeros((len(tracks.known), roles, patches))
        np.add.at(haunts, (game[shows], player[shows], patch[shows]), 1)
        haunts /= np.maximum(haunts.sum(axis=2, keepdims=True), 1)
        role = (haunts @ walk[walk.sum(axis=0).argmax()]).argsort().argsort()
        for _ in range(8):  # hard EM, with one player to a role in each round
            typical = np.stack([haunts[role == one].sum(axis=0) for one in range(roles)]) @ blur + 0.02
            role = np.stack([linear_sum_assignment(-fit)[1] for fit in haunts @ np.log(typical).T])
        visits = np.zeros((len(self.motion.chance), roles, patches))
        np.add.at(visits, (tracks.phase[game, step], role[game, player], patch), 1)
        visits = np.tensordot(kinship(len(self.game_map.site_names), 0.25), visits, 1) @ blur + 0.3
        self.claims = (visits / visits.sum(axis=1, keepdims=True))[..., self.terrain.state_patch]
        return self

    def update(self, view):
        if 0 < view.time[0] <= OPENING and view.time[0] % 2 == 0:
            claims, mass = self.claims[self._phase()[0]].T, self.filters.mass[:, 0, :, : self.opponents]
            free = (self.filters.living * (self.filters.engaged == 0))[:, None, : self.opponents]
            pooled, scale = (mass * free).sum(axis=2), free[:, 0]
            for _ in range(4):  # Sinkhorn: each state keeps its mass, and each role gets one opponent
                by_state = pooled / (scale @ claims.T + 1e-20)
                scale = free[:, 0] / (by_state @ claims + 1e-20)
            mass += free * (by_state[..., None] * claims * scale[:, None] - mass)
        super().update(view)


class WithNetwork(TacticalBelief):
    """A small network, shared by all zones, adds to the tilt that the linear cues give."""

    def learn(self, examples):
        torch.manual_seed(0)
        self.spreads, self.weights = (
            torch.tensor(spread_tables(self.game_map)),
            torch.tensor(self.cues.weights.shared),
        )
        traces, gates, hidden, truth = map(torch.tensor, examples)
        self.scale = self.features(traces[:: len(traces) // 256 + 1], gates[:1])[0].std(dim=(0, 1)) + 0.05
        layers = (
            torch.nn.Linear(len(self.scale) + gates.shape[1], 16),
            torch.nn.ReLU(),
            torch.nn.Linear(16, 1),
        )
        self.network = torch.nn.Sequential(*layers)
        optimiser = torch.optim.Adam(self.network.parameters(), 0.01, weight_decay=2e-3)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, 150)
        for chosen in torch.randint(len(traces), (150, 128)):
            linear, extra = self.logits(traces[chosen], gates[chosen])
            tilted = hidden[chosen] * (linear + extra).softmax(dim=1)[:, None]
            density = (tilted / (tilted.sum(dim=2, keepdim=True) + 1e-12)).sum(dim=1)
            optimiser.zero_grad()
            (-(truth[chosen] * (density + 1e-5).log()).sum() / truth[chosen].sum()).backward()
            optimiser.step()
            schedule.step()
        self.network.requires_grad_(False)
        return self

    def features(self, traces, gates):
        spread = torch.einsum("bty,syz->bzst", traces, self.spreads).flatten(2)
        return spread, (spread @ (self.weights.flatten(0, 1) @ gates.T).T[..., None])[..., 0]

    def logits(self, traces, gates):
        spread, linear = self.features(traces, gates)
        inputs = torch.cat([spread / self.scale, gates[:, None].expand(-1, spread.shape[1], -1)], dim=2)
        return linear, self.network(inputs)[..., 0]

    def probabilities(self):
        extra = self.logits(torch.tensor(self.cues.traces), torch.tensor(self.cues.gates))[1]
        rows = super().probabilities() * extra.softmax(dim=1).numpy()[:, None, self.game_map.zone]
        return rows / (rows.sum(axis=2, keepdims=True) + 1e-30)


def together(correlation):
    """Teammates who move together: decode from teams whose players' quantiles are correlated."""

    def decode(game_map, rows):
        draws = np.random.default_rng(0).normal(size=(1 + rows.shape[1], SAMPLES))
        mixed = correlation**0.5 * draws[0] + (1 - correlation) ** 0.5 * draws[1:]
        return decode_team(game_map, rows, mixed.argsort(axis=1))

    return decode


def likeliest_cells(game_map, rows):
    return np.where(rows.any(axis=2), rows.argmax(axis=2), -1)


def variants(game_map, rounds, side, test):
    train, fold, batch = (
        Recording(game_map, rounds, side),
        split(rounds),
        (game_map, test.opponents, test.games),
    )

    def start(model, kind=TacticalBelief):
        return kind(*batch, model, Evidence(), STEP)

    model, examples = fit_model(game_map, train, fold, STEP, Detail(), Evidence())
    yield "tactical", Variant(start(model))
    yield (
        "clock",
        Variant(
            fit_predictor("clock", game_map, rounds).start(game_map, side, test.opponents, test.seeds),
            decode_team,
        ),
    )
    yield "no cues", Variant(start(model._replace(weights=no_weights())))
    unplaced = model.weights._replace(placed=no_weights().placed)
    yield "no weights by place", Variant(start(model._replace(weights=unplaced)))
    yield "cues weighed at every step", Variant(start(model._replace(period=1)))
    yield "64 teams in decoding", Variant(start(model), decode_team)
    yield "likeliest cells, not team decoding", Variant(start(model), likeliest_cells)
    yield "with roles", Variant(start(model, WithRoles).learn(read_tracks(train)))
    yield "with teammates together", Variant(start(model), together(0.3))
    yield "with a network over the cues", Variant(start(model, WithNetwork).learn(examples))
    for name, (detail, evidence) in REFITTED.items():
        refitted = fit_model(game_map, train, fold, STEP, detail, evidence)[0]
        yield name, Variant(TacticalBelief(*batch, refitted, evidence, STEP))


def score(game_map, variant, test):
    """(3, rounds) sums of 1, error and log loss over opponent-steps."""
    sums = np.zeros((3, test.games))
    for index, (view, truth) in enumerate(test):
        variant.belief.update(view)
        if index % EVERY == EVERY // 2:
            rows = variant.belief.probabilities() * truth.active[:, None, None]
            counted = truth.alive & truth.valid & truth.active[:, None]
            cells, ranks = np.where(counted, truth.cell, -1), np.zeros((*counted.shape, 3), np.float32)
            rank_cells(rows.sum(axis=1), cells, ranks)
            errors = matched_distances(game_map.distance, variant.decode(game_map, rows), cells)
            sums += np.sum([counted, errors * counted, log_loss(ranks, game_map.n_cells) * counted], axis=2)
    return sums


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", required=True)
    parser.add_argument("--rounds", required=True)
    arguments = parser.parse_args()
    game_map, rounds = load_map(arguments.map), read_rounds(arguments.rounds)
    fold, sums = split(rounds), {}
    for held_out in range(FOLDS):
        for predicted in (0, 1):
            test = Recording(game_map, rounds[fold == held_out], 1 - predicted)
            for name, variant in variants(game_map, rounds[fold != held_out], 1 - predicted, test):
                table = sums.setdefault(name, np.zeros((2, 3, len(rounds))))
                table[predicted][:, fold == held_out] = score(game_map, variant, test)

    match = np.unique([one.match for one in rounds], return_inverse=True)[1]
    draws = np.random.default_rng(0).multinomial(
        match.max() + 1, np.ones(match.max() + 1) / (match.max() + 1), 2000
    )
    errors = {name: table[:, 1] / table[:, 0] for name, table in sums.items()}
    print("| Variant | PAE, T | PAE, CT | Change in the mean (95% interval) | NLL |\n|---|---|---|---|---|")
    for name, table in sums.items():
        change = (errors[name] - errors["tactical"]).mean(axis=0)
        low, high = np.percentile(draws[:, match] @ change / draws[:, match].sum(axis=1), [2.5, 97.5])
        t, ct = errors[name].mean(axis=1)
        nll = (table[:, 2].sum(axis=1) / table[:, 0].sum(axis=1)).mean()
        print(
            f"| {name} | {t:.0f} | {ct:.0f} | {change.mean():+.0f} ({low:+.0f} to {high:+.0f}) | {nll:.3f} |"
        )


if __name__ == "__main__":
    main()
