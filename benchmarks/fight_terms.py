"""What each term of the fitted physics is worth, and the candidates that they leave out.

    python benchmarks/fight_terms.py dust2 mirage nuke

Each model is fitted to the training rounds of all the maps, with and without a term, and scored on their test
rounds. A figure is the loss that the term saves, in thousandths of a nat a row, with a 95% interval by round.
"""

import sys
from dataclasses import fields

import numpy as np

from fogstrike.games.duels import SAME_MOMENT, find_duels
from fogstrike.games.engine.physics import GUNS, AimWeights, DuelWeights
from fogstrike.games.engine.terms import FINEST_AIM, FITTED_STEP, HALF_BODY
from fogstrike.games.fitting import fit_logistic
from fogstrike.games.logged import playable
from fogstrike.rounds import Rounds
from fogstrike.rounds.types import Event, Weapon
from fogstrike.training import load_dataset

DUEL_COLUMNS = ["base"] * GUNS + ["distance"] * GUNS + [item.name for item in fields(DuelWeights)][2:]
AIM_COLUMNS = [item.name for item in fields(AimWeights)]
CANDIDATES = ["opponents in sight", "teammates on the target", "a teammate in the line"]


def candidates(game_map, one, shots):
    _, step, shooter, target = shots.where.T
    crowd = np.bincount(shots.chance())[shots.chance()]
    sharing = np.bincount(step * 10 + target)[step * 10 + target]
    players = playable(game_map, one, FITTED_STEP, (5, 5)).players[step]
    at, rows = players["x"] + 1j * players["y"], np.arange(len(step))
    line = (at[rows, target] - at[rows, shooter] + 1e-6)[:, None]
    along = (at - at[rows, shooter, None]) / line  # 0 at the shooter and 1 at the target
    between = (along.real > 0) & (along.real < 1) & (np.abs(along.imag * np.abs(line)) < HALF_BODY)
    mates = players["alive"] & (players["side"] == players["side"][rows, shooter, None])
    return np.column_stack([np.log(crowd), np.log(sharing), (between & mates).any(axis=1)])


def tables(pairs):
    """For each model: its design, its outcomes, the share of each trial that ran, and each row's round."""
    found = {"hit": [], "notice": [], "aim": []}
    for number, (game_map, one) in enumerate(pairs):
        shots, turns, _ = find_duels(game_map, Rounds([one]))
        shots = shots.only(shots.sighted)
        widened = np.hstack([shots.design(), candidates(game_map, one, shots)])
        terms, error = turns.aiming()
        for name, (design, outcome), lasted in (
            ("hit", (widened, shots.damage > 0), shots.lasted),
            ("notice", turns.to_notice(), 1.0),
            ("aim", (terms, np.log(error + FINEST_AIM)), 1.0),
        ):
            found[name].append(
                (design, outcome, np.ones(len(outcome)) * lasted, np.full(len(outcome), number))
            )
    return {
        name: [np.concatenate(column) for column in zip(*rows, strict=True)] for name, rows in found.items()
    }


def losses(train, test, columns):
    design, outcome, lasted, _ = test
    if outcome.dtype == bool:
        weights = fit_logistic(train[0][:, columns], train[1], np.zeros(columns.sum()), train[2])
        chance = 1 / (1 + np.exp(-design[:, columns] @ weights))
        return -np.log(np.where(outcome, chance, 1 - lasted * chance))
    weights = np.linalg.lstsq(train[0][:, columns], train[1], rcond=None)[0]
    spread = np.std(train[1] - train[0][:, columns] @ weights)
    return ((outcome - design[:, columns] @ weights) / spread) ** 2 / 2 + np.log(spread * np.sqrt(2 * np.pi))


def saved(worse, better, played):
    by_round = np.bincount(played, worse - better - np.mean(worse - better))
    return f"{1000 * np.mean(worse - better):.1f} ± {1960 * np.linalg.norm(by_round) / len(played):.1f}"


def damage_shares(rounds):
    """Of all damage: by explosive grenades, and by whatever else is no gun or knife, such as fire."""
    totals = np.zeros(3)
    for one in rounds:
        hurts, bursts = (one.events[one.events["kind"] == kind] for kind in (Event.DAMAGE, Event.GRENADE))
        other = hurts["weapon"] == Weapon.OTHER
        blast = (np.abs(hurts["time"][:, None] - bursts["time"]) < SAME_MOMENT).any(axis=1)
        totals += [hurts["amount"][rows].sum() for rows in (other & blast, other & ~blast, slice(None))]
    return (100 * totals[:2] / totals[2]).round(1)


sets = [load_dataset(name) for name in sys.argv[1:]]
train, test = (
    tables([(one.map, r) for one in sets for r in getattr(one, part)]) for part in ("train", "test")
)
for model, names in {"hit": DUEL_COLUMNS + CANDIDATES, "notice": AIM_COLUMNS, "aim": AIM_COLUMNS}.items():
    data, used, played = (train[model], test[model]), ~np.isin(names, CANDIDATES), test[model][-1]
    whole = losses(*data, used)
    print(f"{model}: {len(whole)} rows, loss {whole.mean():.3f}, base alone", end=" ")
    print(f"{losses(*data, np.equal(names, 'base')).mean():.3f}")
    if model == "hit":
        plain = losses(*data, np.arange(len(names)) <= names.index("off_aim"))
        print(f"  all the terms after off_aim: {saved(plain, whole, played)}")
    for name in list(dict.fromkeys(names))[1:]:
        changed = losses(*data, used ^ np.equal(names, name))
        print(f"  {name}: {saved(*((whole, changed) if name in CANDIDATES else (changed, whole)), played)}")
print(
    "Per cent of damage by explosives, and by fire and the rest:",
    damage_shares(r for s in sets for r in s.train),
)
