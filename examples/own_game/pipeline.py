"""From the logs of game.py to a trained bot that plays it: `python pipeline.py FOLDER [UPDATES] [ROUNDS]`.

The logs are of the game's own bot, so nothing here is human play.
"""

import csv
import sys
from pathlib import Path
from types import SimpleNamespace

import game

from fogstrike.agents import Driver
from fogstrike.games import Rules
from fogstrike.maps import build_map
from fogstrike.rounds import read_rounds
from fogstrike.training import train

WORLD = {
    "units": "metres",
    "up_axis": "y",
    "yaw_zero": 90,
    "yaw_clockwise": True,
    "sides": ["raiders", "guards"],
}
CLOCKS = {"round_seconds": game.ROUND, "fuse_seconds": game.FUSE, "defuse_seconds": 5}
RULES = Rules(t_players=3, ct_players=3, loadout="rifle", grenades=False, **CLOCKS)


def write_logs(path, seeds):
    events_path = path.with_stem(f"{path.stem}-events")
    with open(path, "w", newline="") as tracks, open(events_path, "w", newline="") as events:
        tracks, events = csv.writer(tracks), csv.writer(events)
        tracks.writerow(
            ["match", "round", "time", "player", "side", "x", "y", "z", "yaw", "health", "winner", "weapon"]
        )
        events.writerow(["match", "round", "time", "kind", "actor", "target"])
        for seed in seeds:
            played = game.Round(seed, game.SimpleBot("raiders", seed), game.SimpleBot("guards", -seed)).play()
            tracks.writerows([*divmod(seed, 10), *row, played.winner, "rifle"] for row in played.rows)
            events.writerows([*divmod(seed, 10), *row] for row in played.events)
    return read_rounds([path, events_path], game="defuse", played_by="bots", **WORLD)


def unopposed(seed, raiders):
    """A round whose guards stand still and never fire, and cannot be seen."""
    still = SimpleNamespace(velocity=[0, 0, 0], yaw=0, fire=False, interact=False)
    played = game.Round(seed, raiders, SimpleNamespace(reset=lambda: None, update=lambda **_: [still] * 3))
    for guard in played.living("guards"):
        guard.x = guard.z = -10.0
    return played.play()


def main(folder, updates=60, count=100):
    folder, count = Path(folder), int(count)
    folder.mkdir(parents=True, exist_ok=True)
    rounds, test = (
        write_logs(folder / "train.csv", range(10, 70)),
        write_logs(folder / "test.csv", range(70, 80)),
    )
    game_map = build_map(rounds=rounds, name="yard")
    game_map.save(folder / "yard.map")
    # `progress` pays for nearing a site, without which a bot that wins its fights is in no hurry to plant.
    settings = {"init": "strong", "updates": int(updates), "progress": 6.0, "against": [], "count": 50}
    train(game_map, rounds, test, out=folder / "run", rules=RULES, **settings)

    raiders, guards = (
        Driver(folder / "run" / "bot", game_map, side, rules=RULES, **WORLD) for side in WORLD["sides"]
    )
    seeds = range(1000, 1000 + count)
    plants = sum(bool(unopposed(seed, raiders).planted_at) for seed in seeds)
    attacks = sum(
        game.Round(seed, raiders, game.SimpleBot("guards", seed)).play().winner == "raiders" for seed in seeds
    )
    defences = sum(
        game.Round(seed, game.SimpleBot("raiders", seed), guards).play().winner == "guards" for seed in seeds
    )
    print(f"Of {count} each: planted {plants} unopposed, won {attacks} as raiders and {defences} as guards.")


if __name__ == "__main__":
    main(*sys.argv[1:])
