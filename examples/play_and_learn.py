"""Serve games, learn a bot from what was played, and field it: `python play_and_learn.py FOLDER`.

A program stands in for the people here, through the page's own messages. So its rounds are stored as a
client's, and never as human. With people, run the same three commands and send them the link.
"""

import json
import math
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from websockets.sync.client import connect

FOGSTRIKE = [sys.executable, "-m", "fogstrike.cli"]
RULES = "t_players = 2\nct_players = 2\nround_seconds = 15\n"
WALK, AT_WILL, SPRAY, QUARTER_TURN = 7, 1, 2, 12


@contextmanager
def server(*options):
    """Yields the link."""
    command = [*FOGSTRIKE, "serve", "--json", "--speed", "10", "--belief", "none", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def play(link, rounds):
    """Walk ahead, turn at walls, and stand to shoot. Yields each result."""
    with connect(link.replace("http", "ws", 1) + "socket", proxy=None) as socket:
        socket.send(json.dumps({"type": "join", "name": "walker", "agree": True}))
        before = (0, 0)
        for state in map(json.loads, socket):
            if state["type"] != "state":
                continue
            if state["phase"] == "over":
                yield state["result"]
                if state["round"] == rounds:
                    return
            if state["phase"] != "playing":
                socket.send(json.dumps({"type": "ready"}))
                continue
            here = state["team"][state["me"]["index"]][:2]
            action = [0, WALK, QUARTER_TURN * (math.dist(here, before) < 0.3), 0, AT_WILL, 0, 0]
            if any(mark[0] == "sighting" for mark in state["marks"]):
                action = [0, 0, 0, 0, SPRAY, 0, 0]
            socket.send(json.dumps({"type": "act", "tick": state["tick"], "action": action, "hurry": True}))
            before = here


def main(folder):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rules.toml").write_text(RULES)
    game = ["--map", "tiny", "--rules", folder / "rules.toml"]
    with server(*game, "-o", folder / "played") as link:
        print("Stored", sum(result["kept"] for result in play(link, 8)), "rounds.")
    # `train --map tiny --rounds played/` learns from the same steps, and takes longer.
    fit = ["kronis", "fit", "--map", "tiny", "--rounds", folder / "played", "--hidden", "5"]
    subprocess.run([*FOGSTRIKE, *fit, "-o", folder / "imitator.bot"], check=True)
    with server(*game, "--against", folder / "imitator.bot", "-o", folder / "rematch") as link:
        print("Against its imitator:", *(result["words"] for result in play(link, 1)))


if __name__ == "__main__":
    main(sys.argv[1])
