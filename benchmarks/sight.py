"""Sight and throws against the real game: its collision geometry, and where people's grenades landed."""

import gzip
import json
import os
from pathlib import Path

import numpy as np
from figure import LOGS, MAPS, Figure
from markup import number, table

from fogstrike._base.bits import unpack
from fogstrike._base.compiled import kernel
from fogstrike.envs import simulate
from fogstrike.games import Rules
from fogstrike.games.defuse.retracing import recover_moves
from fogstrike.games.engine.actions import USE
from fogstrike.games.engine.map_tables import landing_after, make_map_tables
from fogstrike.games.logged import throw_steps
from fogstrike.maps import build_map
from fogstrike.maps.datasets import fetch, source_files
from fogstrike.maps.geometry import NO_SPANS, blocked, make_geometry
from fogstrike.rounds import Event, Weapon
from fogstrike.rounds.throws import throws_in
from fogstrike.senses.scene import spot_of
from fogstrike.senses.staging import player_slots, side_sizes
from fogstrike.training import load_dataset

SIGHT_COLUMNS = {
    "precision": ("Precision", ".2f"),
    "recall": ("Recall", ".2f"),
    "pairs_past_the_table": ("Pairs that pass the table", ".1%"),
    "scripted_with_no_line": ("`scripted`'s gun kills with no true line", ".1%"),
    "people_with_no_line": ("People's", ".1%"),
}
KINDS, NEAR = ("Smoke", "Flash", "Explosive", "Fire"), 150.0


def collision_triangles(name):
    """The map's triangles, from the CS2-Map-Files-Meshs-Hulls repository's two files."""
    folder = Path(os.environ.get("FOGSTRIKE_DATA", ""), "geometry")
    files = (folder / f"de_{name}{part}.baston" for part in ("", "_hulls"))
    listed = [one for file in files for one in json.loads(gzip.decompress(file.read_bytes()))]
    return np.array([[[one[corner][axis] for axis in "XYZ"] for corner in "ABC"] for one in listed], "<f4")


def yardstick(triangles):
    """A function that says whether pairs of players, by their feet (n, 3), are truly in line."""
    geometry, up = make_geometry(NO_SPANS, np.ones(4, "f4"), triangles), np.array([0.0, 0.0, 1.0])

    def in_line(a, b):
        aside = np.cross(up, b - a)
        aside /= np.linalg.norm(aside, axis=1, keepdims=True) + 1e-6
        body = 66 * up, 48 * up, 54 * up + 14 * aside, 54 * up - 14 * aside
        rays = (
            np.stack([eye + 64 * up, other + point], 1) for eye, other in ((a, b), (b, a)) for point in body
        )
        return ~np.all([blocked(geometry, ray) for ray in rays], axis=0)

    return in_line


def opposed_pairs(rounds):
    """(2, n, 3) the feet of all pairs of living opponents, at each half second."""
    pairs = []
    for one in (one.resample(0.5) for one in rounds):
        present = one.alive & one.valid
        frame, a, b = np.nonzero(present[:, :, None] & present[:, None] & (one.side[:, None] < one.side))
        pairs.append([one.position[frame, a], one.position[frame, b]])
    return np.concatenate(pairs, axis=1)


def kills_with_no_line(in_line, rounds):
    """The share of gun kills with no true line at the frame before, nor at the one after."""
    feet = []
    for one in rounds:
        kills = one.events[(one.events["kind"] == Event.KILL) & (one.events["actor"] >= 0)]
        kills = kills[(kills["weapon"] >= Weapon.PISTOL) & (kills["weapon"] <= Weapon.SNIPER)]
        after = np.searchsorted(one.time, kills["time"] - 1e-6).clip(1, len(one.time) - 1)
        feet.append(
            [[one.position[at, kills[role]] for role in ("actor", "target")] for at in (after - 1, after)]
        )
    return 1 - np.any([in_line(*pair) for pair in np.concatenate(feet, axis=2)], axis=0).mean()


def agreement(game_map, pairs, truth):
    ours, cells = game_map.can_see(*pairs), tuple(game_map.locate(pairs))
    table_says = unpack(game_map.sight, game_map.n_cells)[cells]
    return {
        "precision": truth[ours].mean(),
        "recall": ours[truth].mean(),
        "pairs_past_the_table": table_says.mean(),
    }


def measure_sight(folder, *, maps=("dust2", "mirage"), count=500):
    found = {}
    for name in maps:
        (learned, train, test), triangles = load_dataset(name), collision_triangles(name)
        triangles.tofile(folder / f"{name}.tri")
        (nav,) = fetch([one for one in source_files(name) if one.file.endswith(".json")])
        exact = build_map(nav, train, triangles=folder / f"{name}.tri")
        in_line, pairs = yardstick(triangles), opposed_pairs(test)
        truth, people = in_line(*pairs), kills_with_no_line(in_line, test)
        for how, game_map in (("from mesh and logs", learned), ("with `--triangles`", exact)):
            bots = kills_with_no_line(in_line, simulate(game_map, count=count))
            found[f"{name}, {how}"] = agreement(game_map, pairs, truth) | {
                "scripted_with_no_line": bots,
                "people_with_no_line": people,
            }
    return found


def show_sight(result):
    rows = [
        [name, *(number(found[key], form) for key, (_, form) in SIGHT_COLUMNS.items())]
        for name, found in result.items()
    ]
    return table(["Map", *(label for label, _ in SIGHT_COLUMNS.values())], rows)


def headline_sight(result):
    learned, exact = (found for name, found in result.items() if name.startswith("dust2"))
    text = "Precision {precision:.2f} and recall {recall:.2f}".format(**learned)
    text += ", learned from a nav mesh and logs; {precision:.2f} and {recall:.2f} given the mesh".format(
        **exact
    )
    return [("Who is in line of sight, against the game's own geometry", text)]


@kernel
def lands_at(tables, use, players, slot):
    return landing_after(tables, use, spot_of(players[slot]), players[slot].yaw).spot


def recovered_throws(game_map, rounds):
    """By kind, the share of the logged throws whose recovered action lands NEAR where they did."""
    tables, near = make_map_tables(game_map, Rules()), [[] for _ in KINDS]
    for one in rounds:
        (actions, players), throws = recover_moves(one, game_map, tables, throwing=True), throws_in(one)
        slots = player_slots(one, side_sizes([one]))[throws["actor"]]
        for throw, at, slot in zip(throws, throw_steps(throws, tables.step), slots, strict=True):
            use = actions[at - 1, slot, USE] if at < len(players) else 0
            miss = np.subtract(lands_at(tables, use, players[at], slot)[:3], throw["end"]) if use else np.inf
            near[throw["kind"]].append(np.linalg.norm(miss) <= NEAR)
    return [np.mean(some) for some in near]


def measure_throws(folder, *, maps=MAPS):
    return {name: recovered_throws(load_dataset(name).map, load_dataset(name).test) for name in maps}


def show_throws(result):
    return table(["Map", *KINDS], [[name, *map(number, shares)] for name, shares in result.items()])


FIGURES = [
    Figure(
        "sight",
        (*LOGS, "rules/defuse", "bots/scripted"),
        measure_sight,
        {"sight": show_sight},
        headline_sight,
    ),
    Figure("throws", (*LOGS, "rules/defuse"), measure_throws, {"throws": show_throws}),
]
