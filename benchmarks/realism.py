"""The simulator beside real matches: fights, replays, maps, and controls for the measures of likeness."""

import os
from pathlib import Path

import numpy as np
from figure import LOGS, MAPS, Figure
from markup import estimate, number, paragraphs, table

from fogstrike.envs import retrace, simulate
from fogstrike.evaluation import check_fidelity, compare
from fogstrike.evaluation.fidelity.fights import MEASURES as FIGHT_MEASURES
from fogstrike.evaluation.fidelity.report import AGREEMENTS, ROUND_FIGURES
from fogstrike.evaluation.likeness.controls import random_gaze, sped_up, turned_gaze, without_stops
from fogstrike.maps import build_map
from fogstrike.maps.building.fit import measure_fit, sight_density
from fogstrike.maps.readers.nav import read_nav
from fogstrike.rounds import Rounds
from fogstrike.training import load_dataset

MAP_COLUMNS = {
    "cells": ("Cells", ","),
    "on_map": ("Positions on a cell", ".2%"),
    "walkable": ("Walkable steps", ".2%"),
    "kills": ("Gun kills", ","),
    "kills_in_sight": ("Kills in sight", ".1%"),
    "shuffled_in_sight": ("Shuffled pairs in sight", ".1%"),
    "pairs_in_sight": ("Pairs of cells that may be in line", ".1%"),
    "plants_on_site": ("Plants on a site", ".0%"),
}
LIKENESS_HEADER = ["Detector AUC", "Opening accuracy", "Occupancy EMD (floor)", "Copied, spliced"]
LIKENESS_HEADER += ["Least variety", "Strongest tell, with its own AUC"]


def measure_fidelity(folder, *, maps=MAPS, repeats=10):
    found = {}
    for name in maps:
        game_map, train, test = load_dataset(name)
        found[name] = check_fidelity(game_map, test, train=train, repeats=repeats).to_dict()
        pairs = zip((one.resample(0.5) for one in test), retrace(game_map, test), strict=True)
        errors = [np.linalg.norm(a.position - b.position, axis=-1)[a.alive & a.valid] for a, b in pairs]
        found[name]["retracing"] = np.percentile(np.concatenate(errors), [50, 90])
    return found


def rows_by_map(result, measures, cell):
    """A row for each of `measures`, whose cell for a map joins the texts of `cell(figures, key, form)`."""
    return [
        [label, *(", ".join(cell(found, key, form)) for found in result.values())]
        for key, (label, form) in measures.items()
    ]


def show_fights(result):
    def fights(found, key, form):
        people, bots = (found["fights"][who][key] for who in ("logged", "scripted"))
        return number(people["value"], form, people["interval"]), number(bots["value"], form)

    def totals(found, key, form):
        return [number(found[who][key], form) for who in ("logged", "scripted")]

    rows = rows_by_map(result, ROUND_FIGURES, totals) + rows_by_map(result, FIGHT_MEASURES, fights)
    return table(["People, `scripted`", *result], rows)


def show_fidelity(result):
    def totals(found, key, form):
        return [number(found[who][key], form) for who in ("logged", "replayed", "rigid")]

    def agreement(found, key, form):
        return [number(found[key][who], form) for who in ("trivial", "replay", "rigid")]

    def models(found, key, form):
        if key == "retracing":
            return [number(error, form) for error in found[key]]
        return [number(found[key][model], form) for model in ("distance alone", "duel model")]

    others = {
        "duel_log_loss": ("Log loss of a hit in half a second: by distance alone, by the duel model", ".3f"),
        "retracing": ("Error of retracing a track, in world units: median, 90th percentile", ".1f"),
    }
    return paragraphs(
        table(["Log, replay, rigid replay", *result], rows_by_map(result, ROUND_FIGURES, totals)),
        table(["Trivial guess, replay, rigid replay", *result], rows_by_map(result, AGREEMENTS, agreement)),
        table(["The models alone", *result], rows_by_map(result, others, models)),
    )


def headline_fidelity(result):
    found = result["dust2"]
    bots, people = (found["fights"][who]["lone_against_two"]["value"] for who in ("scripted", "logged"))
    fights = (
        f"A lone player gets {bots:.0%} of the kills against two in `scripted` play; a person {people:.0%}"
    )
    replays = (
        f"{found['replayed']['kills_per_round']:.1f} deaths a round, where the logs have "
        f"{found['logged']['kills_per_round']:.1f}. The logged winner wins "
        f"{found['same_winner']['replay']:.0%} of them; a constant guess names it in "
        f"{found['same_winner']['trivial']:.0%}"
    )
    return [("Fights", fights), ("Replays of logged rounds, with simulated combat", replays)]


def likeness(dataset, rounds):
    """The main figures of `compare`, for `rounds` against the test rounds."""
    measures = ("detector", "openings", "occupancy", "copies")
    found = compare(dataset.map, dataset.test, rounds, train=dataset.train, measures=measures).to_dict()
    kept = {key: found[key] for key in found if key.startswith(("detector", "opening", "occupancy", "copy"))}
    return kept | {"tell": next(iter(found["tells"]), None)}


def likeness_cells(found):
    copies = found["copy_check"]
    return [
        *(estimate(found, key, ".2f") for key in ("detector_auc", "opening_accuracy")),
        f"{number(found['occupancy_emd'], '.0f')} ({number(found['occupancy_emd_floor'], '.0f')})",
        f"{number(copies['copied'])}, {number(copies['spliced'])}" + ": fails" * bool(copies["replays"]),
        number(min(copies["variety"].values(), default=None), ".2f") + ": fails" * copies["one_behaviour"],
        "{feature}, {auc:.2f}".format(**found["tell"]) if found["tell"] else "–",
    ]


def measure_controls(folder, *, bots=("random", "rusher", "scripted"), count=120):
    dataset, rng = load_dataset("dust2"), np.random.default_rng(0)
    game_map, train, _ = dataset
    controls = {
        "Other people": train,
        "The same, driven through the env's actions": retrace(game_map, train),
        "The same, sped up by a fifth": map(sped_up, train),
        "The same, without their stops": map(without_stops, train),
        "The same, with a random gaze": (random_gaze(one, rng) for one in train),
        "The same, with their gaze offset": (turned_gaze(one, rng) for one in train),
        **{f"`{bot}`, {count} rounds": simulate(game_map, bot, bot, count) for bot in bots},
    }
    return {name: likeness(dataset, Rounds(rounds)) for name, rounds in controls.items()}


def show_controls(result):
    rows = [[name, *likeness_cells(found)] for name, found in result.items()]
    return table(["Against the test rounds", *LIKENESS_HEADER], rows)


def measure_maps(folder, *, maps=MAPS):
    datasets = {name: load_dataset(name) for name in maps}
    built = {name: (dataset.map, dataset.test) for name, dataset in datasets.items()}
    built["dust2, without its nav mesh"] = build_map(rounds=datasets["dust2"].train), datasets["dust2"].test
    rows = {
        name: measure_fit(game_map, test)
        | {"cells": game_map.n_cells, "pairs_in_sight": sight_density(game_map)}
        for name, (game_map, test) in built.items()
    }
    nav = Path(os.environ.get("FOGSTRIKE_DATA", ""), "formats", "csgo", "de_dust2.nav")
    return {"maps": rows, "engine": sight_against_engine(nav) if nav.with_suffix(".vis").exists() else None}


def sight_against_engine(nav):
    """Against sight that the CSKnow project traced in the game, between the middles of the mesh's areas."""
    traced = np.array([list(line) for line in nav.with_suffix(".vis").read_text().split()]) == "t"
    middles = np.mean(read_nav(nav).polygons, axis=1)
    first, second = np.triu_indices(len(middles), 1)
    ours, truth = build_map(nav).can_see(middles[first], middles[second]), traced[first, second]
    return {"precision": (ours & truth).sum() / ours.sum(), "recall": (ours & truth).sum() / truth.sum()}


def show_maps(result):
    rows = [
        [name, *(number(found[key], form) for key, (_, form) in MAP_COLUMNS.items())]
        for name, found in result["maps"].items()
    ]
    parts = [table(["Map", *(label for label, _ in MAP_COLUMNS.values())], rows)]
    if result["engine"]:
        parts.append(
            "From the CS:GO dust2 mesh alone, sight has a precision of {precision:.2f} and a recall of "
            "{recall:.2f} against the sight that the CSKnow project traced in the game's engine. That is not "
            "held out: the margin round the floor was chosen against it.".format(**result["engine"])
        )
    return paragraphs(*parts)


FIGURES = [
    Figure(
        "fidelity",
        (*LOGS, "rules/defuse", "bots/scripted", "bots/logged", "measures/fidelity"),
        measure_fidelity,
        {"fights": show_fights, "fidelity": show_fidelity},
        headline_fidelity,
    ),
    Figure(
        "controls",
        (*LOGS, "rules/defuse", "measures/likeness", "bots/random", "bots/rusher", "bots/scripted"),
        measure_controls,
        {"controls": show_controls},
    ),
    Figure("maps", LOGS, measure_maps, {"maps": show_maps}),
]
