"""The simulator's speed, as ratios to a peer that is timed in turn with it; and the driver's latency."""

import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
from figure import LOGS, Figure
from markup import number, paragraphs, table
from peers import MAGENT, PUFFERLIB, build_pufferlib, in_turns, peer, peer_programs

from fogstrike.agents import Driver
from fogstrike.envs import defuse_v0
from fogstrike.predictors import Tracker, fit_predictor
from fogstrike.training import load_dataset

NO_BELIEF = "No belief"


def random_actions(env, steps):
    shape = (steps, env.num_envs, len(env.agents), len(env.action_names))
    return np.random.default_rng(0).integers(env.single_action_space.nvec, size=shape)


def scripted_actions(env, steps):
    """They are played again from the same seed, so that the bot's own time does not count."""
    policies = {side: env.policy("scripted", side) for side in env.sides}
    observations, actions = env.reset(seed=0)[0], []
    for _ in range(steps):
        actions.append(np.hstack([policies[side](observations[:, team]) for side, team in env.teams.items()]))
        observations = env.step(actions[-1])[0]
    return actions


def random_choices(env, steps):
    """Discrete actions that the masks allow, when they are played again from the same seed."""
    rng, mask, actions = np.random.default_rng(0), env.reset(seed=0)[1]["action_mask"], []
    for _ in range(steps):
        actions.append((rng.random(mask.shape) * mask).argmax(axis=-1))
        mask = env.step(actions[-1])[-1]["action_mask"]
    return actions


def batch_rate(env, actions):
    def rate():
        agents, info, start = 0, env.reset(seed=0)[1], time.perf_counter()
        for action in actions:
            agents += np.count_nonzero(info["alive"])
            info = env.step(action)[-1]
        return agents / (time.perf_counter() - start)

    return rate


def one_game_rate(env, steps):
    actions = np.random.default_rng(0).integers(env.action_space("t_0").nvec, size=(steps, 10, 7))

    def rate():
        agents, infos, start = 0, env.reset(seed=0)[1], time.perf_counter()
        for rows in actions:
            if not env.agents:
                infos = env.reset()[1]
            agents += sum(info["alive"] for info in infos.values())
            infos = env.step(dict(zip(env.agents, rows, strict=True)))[-1]
        return agents / (time.perf_counter() - start)

    return rate


def measure_speed(folder, *, games=256, steps=230, turns=5, beliefs=("hsmm", "tactical")):
    python, (game_map, train, _) = peer_programs(folder) / "python", load_dataset("dust2")
    pufferlib = build_pufferlib(folder, python)

    def env(games=games, **options):
        return defuse_v0.batch_env(games, game_map, **options)

    envs = {NO_BELIEF: env()}
    envs |= {f"`{name}`": env(belief=fit_predictor(name, game_map, train, "all")) for name in beliefs}
    plays = {"random": random_actions(env(), steps), "scripted": scripted_actions(env(), steps)}
    ours = {f"{name}, {play} actions": batch_rate(envs[name], plays[play]) for name in envs for play in plays}
    discrete = env(actions="discrete")
    ours[f"{NO_BELIEF}, random discrete actions"] = batch_rate(discrete, random_choices(discrete, steps))
    with ExitStack() as stack:
        *usual, twelve_agents = (
            stack.enter_context(peer(python, pufferlib, *game))
            for game in (("battle", 45), ("moba", 128), ("breakout", 1024), ("battle", 16))
        )
        batches = in_turns(usual, ours, turns)
        one_game = one_game_rate(defuse_v0.parallel_env(map=game_map), 4000)
        alone = in_turns([twelve_agents], {"one": one_game}, turns)["one"]
    code = "from fogstrike.envs import defuse_v0 as game; env = game.batch_env(1); env.reset()"
    for _ in range(2):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", f"{code}; env.step([[[0] * 7] * 10])"], check=True)
    seconds = time.perf_counter() - start
    return {
        "peers": [MAGENT, PUFFERLIB],
        "games": games,
        "turns": turns,
        "batches": batches,
        "one_game": alone,
        "start": seconds,
    }


def show_speed(result):
    def cells(own):
        ratios = (number(one[1], ".1f" if one[1] >= 1 else ".2f", one[::2]) for one in own["ratios"])
        return [f"{round(own['rate'], -3):,.0f}", *ratios]

    (magent, pufferlib), (rate, ratio) = result["peers"], cells(result["one_game"])
    peers = ["Times MAgent2", "Times PufferLib's MOBA", "Times its Breakout"]
    return paragraphs(
        f"The median of {result['turns']} turns and their range, against `{magent}` and `{pufferlib}`:",
        table(
            [f"{result['games']} games on one core", "Agent-steps a second", *peers],
            [[name, *cells(own)] for name, own in result["batches"].items()],
        ),
        f"One game in `parallel_env`, with no belief, makes {rate}: {ratio} times MAgent2 with 12 agents.",
        f"With its kernels compiled, a new process reaches its first step in {result['start']:.1f} s.",
    )


def headline_speed(result):
    plain, hsmm, tactical = (
        result["batches"][f"{name}, random actions"] for name in (NO_BELIEF, "`hsmm`", "`tactical`")
    )
    magent, moba, breakout = (one[1] for one in plain["ratios"])
    text = (
        f"{plain['rate'] / 1e6:.1f} million agent-steps a second: {magent:.1f} times MAgent2, "
        f"{moba:.1f} times PufferLib's MOBA and {breakout:.1f} times its Breakout. "
        f"{hsmm['ratios'][0][1]:.1f} times MAgent2 with an HSMM for each opponent; "
        f"{tactical['ratios'][0][1]:.1f} times with `tactical`"
    )
    return [(f"Speed of {result['games']} games on one core", text)]


def logged_frames(game_map, played, frame_seconds):
    """T's frames until the round's first death, as `Driver.update` takes them: time, poses and sightings."""
    fine = played.resample(frame_seconds)
    ours = fine.side == 0
    for index in np.flatnonzero(fine.alive.all(axis=1)):
        poses, others = (
            np.column_stack([fine.position[index], fine.yaw[index]])[ours],
            fine.position[index, ~ours],
        )
        yield fine.time[index], poses, others[game_map.can_see(poses[:, None, :3], others).any(axis=0)]


def measure_driver(folder, *, bots=("hunter", "veteran", "humanlike", "strong"), rounds=4, rate=60):
    game_map, train, test = load_dataset("dust2")
    belief = fit_predictor("tactical", game_map, train, "all")
    users = {"`Tracker`": Tracker(belief, game_map, "t")}
    users |= {f"`Driver` with `{bot}`": Driver(bot, game_map, "t", belief=belief) for bot in bots}
    played, found = [list(logged_frames(game_map, one, 1 / rate)) for one in test[: rounds + 1]], {}
    for name, user in users.items():
        seconds = []
        for frames in played:
            user.reset()
            for frame in frames:
                start = time.perf_counter()
                user.update(*frame)
                seconds.append(time.perf_counter() - start)
        found[name] = 1e3 * np.percentile(seconds[len(played[0]) :], [50, 99])  # the first round warms up
    return {"rate": rate, "milliseconds": found}


def show_driver(result):
    rows = [[name, *(f"{time:.2f} ms" for time in times)] for name, times in result["milliseconds"].items()]
    return table([f"At {result['rate']} frames a second", "Median", "99th percentile"], rows)


FIGURES = [
    Figure(
        "speed",
        (*LOGS, "rules/defuse", "beliefs/hsmm", "beliefs/tactical", "bots/scripted"),
        measure_speed,
        {"speed": show_speed},
        headline_speed,
        alone=True,
    ),
    Figure(
        "driver",
        (*LOGS, "driver", "beliefs/tactical", "bots/hunter", "bots/veteran", "bots/humanlike", "bots/strong"),
        measure_driver,
        {"driver": show_driver},
        alone=True,
    ),
]
