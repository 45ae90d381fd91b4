"""`fogstrike serve` under load, on one core and the loopback address. It needs Linux, and stops by itself.

python benchmarks/serving.py steps --map dust2.map    # are the steps of 50 games on time?
python benchmarks/serving.py churn --seconds 600      # clients who join, leave, stall and send rubbish
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from fogstrike.games.engine.actions import SIZES
from fogstrike.rounds import read_rounds

STEP, ON_TIME = 0.5, 0.05  # seconds
RUBBISH = [
    "",
    "{",
    "[]",
    '{"type": "act"}',
    '{"type": "return", "key": "x"}',
    b"\xff" * 99,
    "x" * 3000,
    "x" * 99_000,
]


async def client(address, rng, on_state, game=None, rubbish=0.0):
    """Plays at random until it is cancelled or cut off. `on_state` gets its game and each state."""
    async with connect(address, proxy=None) as socket:
        join = {"type": "join", "agree": True, "game": game, "side": rng.choice(["t", "ct"])}
        await socket.send(json.dumps(join))
        await socket.send(json.dumps({"type": "choose", "heat": True}))
        async for text in socket:
            state = json.loads(text)
            game = state["game"] if state["type"] == "seated" else game
            if state["type"] == "state":
                on_state(game, state)
                act = {"type": "act", "tick": state["tick"], "action": [rng.randrange(n) for n in SIZES]}
                await socket.send(json.dumps(act if state["phase"] == "playing" else {"type": "ready"}))
            if rng.random() < rubbish:
                fault = rng.choice([*RUBBISH, "flood", "stall", '{"type": "leave"}'])
                for _ in range(500 if fault == "flood" else 1):
                    await socket.send(fault)
                await asyncio.sleep(60 * (fault == "stall"))


async def steps(address, server, options):
    arrivals, rng = {}, random.Random(0)

    def note(game, state):
        if state["phase"] == "playing" and state["time"] > 0:
            arrivals.setdefault((game, state["round"]), []).append(time.monotonic() - state["tick"] * STEP)

    tasks = []
    for _ in range(options.games):
        tasks.append(asyncio.create_task(client(address, rng, note)))
        await asyncio.sleep(rng.random() * 0.4)
    used = sum(server.cpu_times()[:2])
    await asyncio.sleep(options.seconds)
    share = (sum(server.cpu_times()[:2]) - used) / options.seconds
    # A round's steps are due half a second apart, from the time that its earliest one implies.
    late = np.concatenate([np.subtract(times, min(times)) for times in arrivals.values()])
    print(f"{len({game for game, _ in arrivals})} games, {len(late)} steps, {share:.0%} of the core")
    print(f"{np.mean(late <= ON_TIME):.2%} within {ON_TIME} s; median, 99th percentile and most in ms:")
    print(
        np.percentile(late * 1e3, [50, 99, 100]).round(1), sum(task.done() for task in tasks), "clients lost"
    )


async def churn(address, server, options):
    rng, finished, games, visits, end = random.Random(0), set(), [], 0, time.monotonic() + options.seconds

    def note(game, state):
        games[:] = [*games[-20:], game]
        if state["phase"] == "over" and state["result"]["why"] != "Only bots played.":
            finished.add((f"play-{game}", state["round"]))

    async def visitor():
        nonlocal visits
        while time.monotonic() < end:
            visits, game = visits + 1, rng.choice(games) if games and rng.random() < 0.7 else None
            with suppress(TimeoutError, WebSocketException, OSError):
                await asyncio.wait_for(client(address, rng, note, game, 0.01), rng.expovariate(1 / 5))

    visitors, memory = asyncio.gather(*(visitor() for _ in range(10))), []
    for _ in range(10):
        await asyncio.sleep(options.seconds / 10)
        memory.append(round(server.memory_info().rss / 1e6))
    await visitors
    server.kill()
    stored = {(one.match, one.number) for file in options.out.glob("play-*") for one in read_rounds(file)}
    print(
        f"{visits} visits saw {len(finished)} rounds end, of which {len(finished - stored)} are not stored."
    )
    print(f"{len(stored)} are stored in all. Megabytes of memory at each tenth of the time:", *memory)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("test", choices=["steps", "churn"])
    parser.add_argument("--map", default="default")
    parser.add_argument("--games", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=120)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.out = Path(folder)
        command = [
            sys.executable,
            "-m",
            "fogstrike.cli",
            "serve",
            "--json",
            "--map",
            options.map,
            "-o",
            folder,
        ]
        command += [
            "--with",
            "hunter",
            "--against",
            "hunter",
            "--speed",
            "1" if options.test == "steps" else "8",
        ]
        core = str(min(os.sched_getaffinity(0)))
        with subprocess.Popen(["taskset", "-c", core, *command], stdout=subprocess.PIPE) as process:
            try:
                address = json.loads(process.stdout.readline())["url"].replace("http", "ws", 1) + "socket"
                asyncio.run(globals()[options.test](address, psutil.Process(process.pid), options))
            finally:
                process.kill()


if __name__ == "__main__":
    main()
