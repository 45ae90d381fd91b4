"""What a second core gains, and how much of the work no number of cores could share.

Run by itself with the name of a workload, it works in one thread until it is killed, for the profiler.
"""

import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import cycle, islice
from unittest.mock import patch

import numpy as np
from figure import LOGS, Figure
from markup import number, table
from peers import in_turns, peer_programs
from speed import batch_rate, random_actions

from fogstrike.envs import batch, defuse_v0
from fogstrike.games import Rules
from fogstrike.training import load_dataset, stages
from fogstrike.training.data import fit_belief, gather
from fogstrike.training.networks import tuned_torch
from fogstrike.training.settings import choose_settings

GAMES = 1024
WORKLOADS = {"step": f"A step of {GAMES:,} games, without a belief", "update": "An update of `quick`"}


def stepped(threads):
    env = defuse_v0.batch_env(GAMES, load_dataset("dust2").map, threads=threads)
    return env, random_actions(env, 230)


def updates(workers, stack):
    """The figures of each update of the preset `quick`, after its cloning."""
    data = gather(None, None, None, "dust2", Rules())
    helpers = stack.enter_context(tuned_torch("cpu", workers))
    settings = choose_settings("quick", {})
    league = stages.begin(data, fit_belief(data, "tactical"), settings, None, "cpu", False)[0]
    return stages.go_on(league, data, 0, helpers)


def training_rate(figures):
    def rate():
        next(figures)  # its games were played before the turn, and those of one more are played within it
        start = time.perf_counter()
        return sum(one["decisions"] for one in islice(figures, 20)) / (time.perf_counter() - start)

    return rate


def unshared(programs, folder, workload, seconds):
    """The shares of one thread's time outside the jobs that threads share, and within them under lock."""
    with subprocess.Popen([sys.executable, __file__, workload], stdout=subprocess.PIPE) as process:

        def samples(*options):
            spy = [programs / "py-spy", "record", f"--pid={process.pid}", f"--duration={seconds}", *options]
            out = folder / "samples.txt"
            subprocess.run([*spy, "--rate=250", "--format=raw", f"--output={out}"], check=True)
            stacks = [line.rsplit(" ", 1) for line in out.read_text("utf-8").splitlines()]
            return np.bincount(["threads.py" in one for one, _ in stacks], [int(n) for _, n in stacks], 2)

        try:
            process.stdout.readline()
            (serial, shared), (_, locked) = samples(), samples("--gil")
        finally:
            process.kill()
    return {"serial": serial / (serial + shared), "locked": locked / (serial + shared)}


def measure_scaling(folder, *, turns=5, seconds=20):
    with ExitStack() as stack:
        rates = {"step": [batch_rate(*stepped(threads)) for threads in (1, 2)]}
        rates["update"] = [training_rate(updates(workers, stack)) for workers in (1, 2)]
        found = {name: in_turns([one], {name: two}, turns)[name] for name, (one, two) in rates.items()}
    programs = peer_programs(folder)
    return {name: found[name] | unshared(programs, folder, name, seconds) for name in WORKLOADS}


def show_scaling(result):
    rows = [
        [WORKLOADS[name], f"{round(own['rate'], -3):,.0f}", number(ratios[1], ".1f", ratios[::2])]
        + [f"{own[share]:.1%}" for share in ("serial", "locked")]
        for name, own in result.items()
        for ratios in own["ratios"]
    ]
    return table(
        ["", "Decisions a second on two cores", "Times one core", "Serial", "Holds Python's lock"], rows
    )


def work(workload):
    with ExitStack() as stack:
        if workload == "update":
            steps, warming = updates(1, stack), 10
        else:
            stack.enter_context(patch.object(batch, "standing_helpers", lambda _: None))
            env, actions = stepped(2)
            env.reset(seed=0)
            steps, warming = map(env.step, cycle(actions)), len(actions)
        for count, _ in enumerate(steps):
            if count == warming:
                print(flush=True)


FIGURES = [
    Figure(
        "scaling",
        (*LOGS, "rules/defuse", "beliefs/tactical", "bots/scripted", "trainer"),
        measure_scaling,
        {"scaling": show_scaling},
        alone=True,
    )
]

if __name__ == "__main__":
    work(sys.argv[1])
