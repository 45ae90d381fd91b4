"""Builds the real maps from their training rounds and prints every target for maps.

    python benchmarks/maps.py [DATA]

DATA is the folder of real matches (see docs/data.md), FOGSTRIKE_DATA by default. Each map is built by the
`fogstrike map build` command in a process of its own, whose time and memory are reported (Linux and macOS).
The test rounds are used for the figures alone.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from fogstrike.maps import GameMap, load_map
from fogstrike.maps.building.fit import measure_fit, sight_density
from fogstrike.maps.readers.nav import read_nav
from fogstrike.rounds import Rounds, read_rounds

COMMAND = "import sys; from fogstrike.cli import main; sys.exit(main(sys.argv[1:]))"
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
PAIRS = 100_000


def build(*options: str | Path) -> tuple[GameMap, float, float, float]:
    """The map, the seconds of processor and of clock that it took, and the peak memory in GB."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "built.map"
        arguments = [sys.executable, "-c", COMMAND, "map", "build", *map(str, options), "-o", str(out)]
        silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        start = time.monotonic()
        _, status, usage = os.wait4(
            os.posix_spawn(sys.executable, arguments, os.environ, file_actions=silence), 0
        )
        clock = time.monotonic() - start
        if status:
            sys.exit("The build failed.")
        return (
            load_map(out),
            usage.ru_utime + usage.ru_stime,
            clock,
            usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e9,
        )


def print_row(label: str, test: Rounds, *options: str | Path) -> GameMap:
    game_map, processor, clock, memory = build(*options)
    fit = measure_fit(game_map, test)
    print(
        f"| {label} | {game_map.n_cells:,} | {fit['on_map']:.2%} | {fit['walkable']:.2%} "
        f"| {fit['kills_in_sight']:.1%} of {fit['kills']} | {fit['shuffled_in_sight']:.1%} "
        f"| {sight_density(game_map):.1%} | {fit['plants_on_site']:.0%} "
        f"| {processor:.0f} s ({clock:.0f} s) | {memory:.2f} GB |",
        flush=True,
    )
    return game_map


def compare_walks(game_map: GameMap, reference: GameMap, test: Rounds) -> str:
    feet = np.concatenate([played.position[played.alive & played.valid] for played in test])
    a, b = np.random.default_rng(0).choice(feet, (2, PAIRS))
    error = np.abs(game_map.walk_distance(a, b) - reference.walk_distance(a, b))
    return f"median {np.median(error):.0f} units, 99th percentile {np.quantile(error, 0.99):.0f}"


def compare_with_engine(nav: Path) -> str:
    """Against sight that the CSKnow project traced in the game, between the middles of the mesh's areas."""
    traced = np.array([list(line) for line in nav.with_suffix(".vis").read_text().split()]) == "t"
    middles = np.mean(read_nav(nav).polygons, axis=1)
    first, second = np.triu_indices(len(middles), 1)
    ours, truth = build("--nav", nav)[0].can_see(middles[first], middles[second]), traced[first, second]
    both = (ours & truth).sum()
    f1 = 2 * both / (ours.sum() + truth.sum())
    return f"F1 {f1:.3f} (precision {both / ours.sum():.3f}, recall {both / truth.sum():.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description="Print every target for maps.")
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("FOGSTRIKE_DATA"))
    data = parser.parse_args().data
    if data is None:
        parser.error("give the folder of real matches, or set FOGSTRIKE_DATA")
    print(
        "| Map | Cells | Positions on a cell | Walkable steps | Gun kills in sight | Shuffled pairs "
        "| All cell pairs | Plants on a site | CPU (clock) | Memory |\n" + "|---" * 10 + "|"
    )
    for name in ("nuke", "mirage", "dust2"):
        nav, train = data / name / f"de_{name}.nav.json", data / name / "train"
        test = read_rounds(data / name / "test")
        full = print_row(name, test, "--nav", nav, "--rounds", train)
    print_row("dust2, mesh alone", test, "--nav", nav)
    alone = print_row("dust2, rounds alone", test, "--rounds", train)
    print(
        f"\nWalks between test positions, rounds alone against the mesh: {compare_walks(alone, full, test)}"
    )
    nav = data / "formats" / "csgo" / "de_dust2.nav"
    if nav.with_suffix(".vis").exists():
        print(f"Sight from the CS:GO mesh against the engine's: {compare_with_engine(nav)}")
    print(
        "\nTargets: 99.5% of positions on a cell; F1 0.85; on dust2, 90% of kills in sight with at most 13% "
        "of cell pairs, built in 2 minutes and 2 GB; elsewhere, 80% of kills with at most 25% of shuffled "
        "pairs."
    )


if __name__ == "__main__":
    main()
